"""Runs the manual. Blocks marked bash install things or need outside data or machines; every other kind is checked."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dgprune
from dgprune import cli

from helpers import EXAMPLES, PENALTY, PROJECT

PAGES = [PROJECT / "README.md", EXAMPLES / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))


def shell(script):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=os.environ | path, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


@every_page
def test_every_example_runs_and_prints_what_the_page_shows(page, folder):
    shutil.copytree(EXAMPLES, "examples")
    names, printed = {"dgprune": dgprune}, ""
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if kind == "sh" or (kind == "bash" and "&& dgprune" in block):
            printed = shell(block if kind == "sh" else block.rpartition("&& ")[2])
        elif kind == "text":
            assert block in printed
        elif kind == "dg":
            assert dgprune.parse(block).distances
        elif kind == "pycon":
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            names = examples.globs
        else:
            assert kind in ("bash", "")


@every_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def test_every_option_and_public_name_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    options = [option.opts[-1] for command in cli.commands.commands.values() for option in command.params]
    assert [
        name for name in [*dgprune.__all__, *(o for o in options if o.startswith("--"))] if name not in manual
    ] == []


def test_the_parity_dag_beats_every_context_tree_with_as_many_nodes():
    dag = dgprune.load(EXAMPLES / "parity.dg")
    ys = dgprune.simulate(dag, 5000, seed=0)
    trees, leaves = dgprune.evaluate("vlmm:8", ys), (len(dag.nodes) + 1) // 2
    # For any penalty, this is below the loss of every tree with at most that many leaves.
    floors = [
        (best := trees.pruning(PENALTY * scale)).loss + PENALTY * scale * (best.terminal_edges - leaves)
        for scale in (1, 4, 16)
    ]
    assert dgprune.evaluate(dag, ys).loss < 0.6 * max(floors)


def test_the_scripts_reach_the_right_conclusions():
    assert re.findall(r"(\w) help\? (\w+)", shell(f"python {EXAMPLES / 'spikes.py'}")) == [("B", "yes"), ("C", "no")]
    learned, guessed = map(float, re.findall(r"([\d.]+)%", shell(f"python {EXAMPLES / 'text_categories.py'}")))
    assert learned < guessed / 3
