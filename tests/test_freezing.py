"""A frozen pruning predicts by its rules alone."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune

from helpers import EXAMPLES, close
from strategies import graph_settings, graphs, tables


def assert_frozen_forecasts_are_the_rules(report, ys, rows, groups=None):
    frozen = dgprune.parse(str(report.best.graph(freeze=True)))
    p = dgprune.evaluate(frozen, ys, rows, groups=groups).p[[y is not None for y in ys]]
    by_rules = Counter()
    for rule in report.best.rules():
        by_rules[round(rule.frozen[-1], 7)] += rule.rounds
    assert Counter(round(float(np.ravel(each)[-1]), 7) for each in p) == by_rules


@given(st.data(), st.sampled_from([2, 3]), graph_settings)
def test_a_frozen_graph_gives_each_rule_its_forecast(data, symbols, chosen):
    model, table = dgprune.parse(data.draw(graphs(symbols))[0]).with_settings(**chosen), data.draw(tables(symbols))
    assert_frozen_forecasts_are_the_rules(dgprune.evaluate(model, *table), *table)


@given(st.sampled_from(["vlmm:4", "markov:2", "ctw:3", "vlmm:2,a,y", "bytes:2"]), tables())
def test_a_frozen_tree_gives_each_rule_its_forecast(name, table):
    ys, rows, groups = [y or 0 for y in table[0]], table[1], np.arange(len(table[0])) // 9
    assert_frozen_forecasts_are_the_rules(dgprune.evaluate(name, ys, rows, groups=groups), ys, rows, groups)


def test_rain_frozen_makes_five_forecasts(command):
    data = EXAMPLES / "seattle-weather.csv"
    assert "841.05" in command(f"report {EXAMPLES / 'rain.dg'} {data} --pruned frozen.dg --freeze").out
    header, *lines = (line.split(",") for line in command(f"predict frozen.dg {data}").out.splitlines())
    assert sorted(Counter(line[header.index("p")] for line in lines).values()) == [117, 263, 275, 402, 404]


def test_rules_that_end_at_one_node_each_keep_their_own_rate():
    model = dgprune.parse("node s = none if a then x else x\nnode x = learn")
    frozen = dgprune.evaluate(model, [1, 1, 1, 0], {"a": [1, 1, 1, 0]}).best.graph(freeze=True)
    assert dgprune.evaluate(frozen, [0, 0, 0], {"a": [1, 0, 1]}).p.tolist() == [3.5 / 4, 0.5 / 2, 3.5 / 4]


def test_freezing_writes_the_learned_rates():
    root, *leaves = dgprune.evaluate("vlmm:3", [0, 1] * 20).compact.graph(freeze=True).nodes.values()
    assert [node.prediction for node in (root, root.start_leaf, *leaves)] == ["none", 0.25, 0.5 / 20, 20.5 / 21]


@pytest.mark.parametrize("model", ["vlmm:0,discount=0.5", "g.dg"])
def test_under_a_discount_the_report_tells_the_rate_from_the_frozen_forecast(command, model):
    files = {"d_txt": "0" * 30 + "1" * 10, "g_dg": "set discount = 0.5\nnode n = learn"}
    shown = [line.split() for line in command(f"report {model} d.txt --pruned f.dg --freeze", **files).out.splitlines()]
    heading = shown.index(["rounds", "rate", "of", "1", "when"])
    (node,) = dgprune.load("f.dg").nodes.values()
    assert node.prediction == close((2.5 - 2**-9) / 3)
    assert (shown[heading + 1][:2], shown[heading + 2]) == (["40", "0.250"], ["frozen", f"{node.prediction:.3f}"])
