"""The loss that each column's tests save."""

import math
import re

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import dgprune
from dgprune.graphs.expansion import written_out

import naive
from helpers import PENALTY, close
from strategies import graphs, losses, tables


@given(st.sampled_from([2, 2, 3, 20]).flatmap(lambda n: st.tuples(st.just(n), graphs(n), tables(n))), st.data())
def test_the_savings_equal_the_naive_ones(case, data):
    symbols, (text, graph), table = case
    for name in data.draw(st.sets(st.sampled_from(list(graph)))):  # plenty of nodes that only route
        if graph[name][2]:
            text, graph[name] = re.sub(f"{name} = .*? if", f"{name} = none if", text), ("none", *graph[name][1:])
    loss = data.draw(losses) if symbols == 2 else {}
    slow = naive.Run(graph, *table, symbols, **loss)
    assume(math.inf not in slow.edge_losses.values())
    tests = dict(re.findall(r"node (\w+) = .* if (.*) then", text))
    pruning = dgprune.evaluate(dgprune.parse(text).with_settings(**loss), *table).pruning(0)
    expected = naive.savings(slow, pruning.interior, lambda node: set(re.findall(r"\b[abcty]\b", tests[node])))
    assert pruning.savings == close(dict.fromkeys(pruning.savings, 0) | expected)
    assert list(pruning.savings.values()) == sorted(pruning.savings.values(), reverse=True)


@pytest.mark.parametrize("call", ["vlmm(3)", "markov(2)", "vlmm(2, y, a)", "markov(2, a, y, b)", "markov(2, a)"])
@pytest.mark.parametrize(
    "top", ["start {}", "node s = learn if b then {} else vlmm(1)", "node s = none if b then {} else {}"]
)
@pytest.mark.parametrize("rounds", [7, 300])
def test_a_generated_tree_saves_what_its_written_form_does(call, top, rounds):
    a, b, noise = np.random.default_rng(0).random((3, rounds)) < [[0.5], [0.7], [0.1]]
    ys, graph = np.roll(a, 1) & np.roll(a, 2) ^ noise, dgprune.parse(top.replace("{}", call))
    generated, written = (dgprune.evaluate(g, ys, {"a": a, "b": b}) for g in (graph, written_out(graph)))
    for penalty in (0, PENALTY):
        assert generated.pruning(penalty).savings == close(written.pruning(penalty).savings)


@pytest.mark.parametrize(("model", "loss"), [("bytes:3", "log"), ("lookup:2", "absolute")])
def test_a_model_with_no_start_forecast_is_measured_against_the_best_constant(model, loss):
    ys = [0, 1, 1] * 40
    best = dgprune.evaluate(model, ys).best
    assert best.savings == close({"y": naive.constant_loss(ys, loss) - best.loss})


def test_each_level_of_a_tree_on_values_saves_for_the_columns_that_it_reads():
    a, b, c = np.random.default_rng(0).integers(0, 3, (3, 400))
    X, ys = {"a": a, "b": b, "c": c}, (a == 1) | (b - c == 1)
    first, both = (dgprune.evaluate(dgprune.parse(f"start each({call})"), ys, X) for call in ("a", "a, b - c"))
    deeper = (first.best.loss - both.best.loss) / 2
    assert both.best.savings == close({"a": first.start_loss - first.best.loss, "b": deeper, "c": deeper})


def test_an_infinite_loss_between_two_tests_of_one_column_cancels():
    lines = ["node s = 0.5 if a > 0 then sure else low", "node sure = 1 if a > 1 then high else low"]
    graph = dgprune.parse("\n".join([*lines, "node low = 0.25", "node high = 0.75"]))
    assert dgprune.evaluate(graph, [0, 1], {"a": [1, 2]}).best.savings == close({"a": 2 * math.log(1.5)})


def test_the_text_and_the_json_name_each_column(command, report):
    files = {"g_dg": "node s = 0.5 if a then x else z\nnode x = 1 if b then z else z\nnode z = 0"}
    files["d_csv"] = "a,b,y\n" + "1,0,1\n0,0,0\n" * 5
    assert "Loss saved by each column's tests (nats): a 6.93." in command("report g.dg d.csv", **files).out
    assert report("g.dg d.csv")["compact"]["savings"] == close({"a": 10 * math.log(2), "b": 0})
