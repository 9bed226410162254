import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import dgprune

NAME = '<script>&lt;"\\N$x^$'
GRAPH = f"node `{NAME}` = learn if `{NAME}` then a else vlmm(1)\nnode a = learn"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href")) and value[0] != "#"]

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_a_drawing(command):
    command("draw g.dg g.svg", g_dg=GRAPH)
    assert f"`{NAME}`?" in [element.text for element in ElementTree.parse("g.svg").iter()]
    command("draw g.dg -o g.png")
    assert Path("g.png").read_bytes().startswith(b"\x89PNG")
    assert command("draw vlmm:2").out.count("->") == 9


@pytest.mark.parametrize(("model", "least"), [(dgprune.parse(GRAPH, NAME), 3), ("fixed-share", 2)])
def test_a_page_is_self_contained_and_names_stay_text(model, least):
    page = Page(dgprune.evaluate(model, [1, 1, 0] * 5, {NAME: [1, 1, 0] * 5}).html())
    assert ("script" in page.tags, page.links) == (False, [])
    assert sum(text.strip("`?") == NAME or text == f"dgprune: {NAME}" for text in page.texts) >= least


def test_a_long_run_on_a_large_tree_makes_a_small_page(command):
    command(
        "report vlmm:20 b.bin --format bits --html page.html",
        b_bin=np.random.default_rng(0).choice(list(b"etaoin shrdlu"), 40_000).astype(np.uint8).tobytes(),
    )
    html = Path("page.html").read_text()
    assert len(html) < 2_000_000
    assert all(title in html for title in ("busiest rules", "Regret over time", "Calibration", "Loss against size"))


@pytest.mark.parametrize("model", ["vlmm:2", "fixed-share"])
def test_the_users_matplotlib_settings_neither_matter_nor_change(model):
    report = dgprune.evaluate(model, [1, 1, 0] * 5, {"a": [0.9, 0.8, 0.1] * 5})
    usual = report.html()
    theirs = {"text.usetex": True, "font.size": 40, "axes.facecolor": "black", "savefig.bbox": "tight"}
    with matplotlib.rc_context(theirs):
        assert report.html() == usual
        assert {name: matplotlib.rcParams[name] for name in theirs} == theirs


def test_jupyter_shows_graphs_and_reports():
    predictor = dgprune.Predictor("vlmm:2")
    predictor.run([0, 1, 1])
    assert dgprune.vlmm(2)._repr_html_().startswith("<svg")
    assert "<svg" in predictor.report()._repr_html_()


def test_without_the_extra_the_message_gives_the_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert 'pip install ".[plot]"' in command("draw vlmm:2 g.svg", 2).err
    assert "node c = learn" in dgprune.parse("node c = learn")._repr_html_()
