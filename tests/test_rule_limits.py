"""The best pruning with at most so many rules."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune

import naive
from helpers import EXAMPLES, close
from strategies import graphs, losses, sequences, tables

RAIN = f"{EXAMPLES / 'rain.dg'} {EXAMPLES / 'seattle-weather.csv'}"


def assert_follows_the_hull(report, slow):
    points = [(size, loss) for loss, size, _ in slow.prunings().values()]
    corners = naive.hull(points)
    for most in range(1, corners[-1][0] + 2) if corners else ():
        if most < corners[0][0]:
            with pytest.raises(dgprune.ModelError, match=f"the fewest is {corners[0][0]},"):
                report.pruning(rules=most)
            continue
        found = report.pruning(rules=most)
        assert found.terminal_edges <= most
        # A pruning on a side of the hull is tied with its corners, so it may be found too.
        assert found.loss <= min(loss for size, loss in corners if size <= most) + 1e-6
        assert found.loss == pytest.approx(np.interp(found.terminal_edges, *zip(*corners, strict=True)), abs=1e-6)


@given(graphs(), tables(), losses)
def test_the_search_finds_each_corner_of_a_dags_hull(graph, table, loss):
    report = dgprune.evaluate(dgprune.parse(graph[0]).with_settings(**loss), *table)
    assert_follows_the_hull(report, naive.Run(graph[1], *table, **loss))


@given(sequences(), st.sampled_from(["vlmm", "markov"]))
def test_the_search_finds_each_corner_of_a_trees_hull(ys, kind):
    slow = naive.Run(naive.full_tree(3, inner="learn" if kind == "vlmm" else "none"), ys)
    assert_follows_the_hull(dgprune.evaluate(f"{kind}:3", ys, alphabet=[0, 1]), slow)


def test_the_search_reaches_every_size_that_a_fine_grid_of_penalties_does():
    report = dgprune.evaluate("vlmm:12", (EXAMPLES / "rain.dg").read_bytes())
    reached = {p.terminal_edges: p.loss for p in map(report.pruning, np.geomspace(0.05, 300, 150))}
    assert len(reached) > 30
    assert {size: report.pruning(rules=size).loss for size in reached} == close(reached)


def test_a_tree_with_more_leaves_than_a_double_can_count_hides_no_corner():
    lines = ["node s = 0.5 if a then deep else zero", "node deep = 0.6 if b then markov(1100) else one"]
    graph = dgprune.parse("\n".join([*lines, "node zero = 0.45", "node one = 0.99"]))
    report = dgprune.evaluate(graph, [1, 1, 0], {"a": [1, 1, 0], "b": [0, 0, 0]})
    assert report.best.terminal_edges > 2**1100
    assert report.pruning(rules=5).loss == close(-math.log(0.6 * 0.6 * 0.55))


def test_every_output_follows_the_limit(command):
    summary = json.loads(command(f"report {RAIN} --rules 4 --json --pruned p.dg --html p.html").out)
    assert (summary["compact"]["terminal_edges"], len(summary["compact"]["rules"])) == (3, 3)
    assert [name for name, node in dgprune.load("p.dg").nodes.items() if node.targets] == summary["compact"]["interior"]
    assert "No penalty gives a larger pruning within 4 rules." in Path("p.html").read_text()


def test_all_the_rules_that_were_asked_for_are_listed():
    report = dgprune.evaluate("ctw:12", (EXAMPLES / "rain.dg").read_bytes())
    report.max_rules = 150
    shown = len(report.compact.rules())
    assert 100 < shown == len(report.to_dict()["compact"]["rules"])
    assert len(str(report).splitlines()) > shown
    assert "most probable" not in str(report)


def test_the_limit_and_the_penalty_replace_each_other():
    report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
    report.max_rules = 1
    assert pickle.loads(pickle.dumps(report)).compact.terminal_edges == 1
    report.penalty = 1
    assert (report.max_rules, report.compact.terminal_edges) == (None, 3)


@pytest.mark.parametrize("choice", [{}, {"penalty": 1, "rules": 2}, {"rules": 0}, {"rules": 2.5}, {"rules": "2"}])
def test_a_bad_limit_is_refused(choice):
    with pytest.raises(dgprune.ModelError, match="number of rules"):
        dgprune.evaluate("vlmm:1", [0, 1]).pruning(**choice)


@pytest.mark.parametrize(
    ("line", "message"),
    [("vlmm:2 --penalty 1", "not both"), ("auto", "go with a graph"), ("markov:2", "to 2 rules: the fewest is 6")],
)
def test_the_command_says_why_it_cannot_meet_a_limit(command, line, message):
    assert message in command(f"report {line} s.txt --rules 2", 2, s_txt="0110").err
