import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune

import naive
from helpers import PENALTY, close
from strategies import graph_settings, graphs, losses, tables


@st.composite
def cases(draw):
    symbols = draw(st.sampled_from([2, 2, 2, 3, 20]))
    text, graph = draw(graphs(symbols))
    ys, rows = draw(tables(symbols))
    settings = draw(graph_settings) | (draw(losses) if symbols == 2 else {})
    return dgprune.parse(text).with_settings(**settings), ys, rows, naive.Run(graph, ys, rows, symbols, **settings)


@given(cases())
def test_the_fast_path_equals_the_naive_one(case):
    model, ys, rows, slow = case
    report = dgprune.evaluate(model, ys, rows)
    assert report.p == close(np.array(slow.p))
    assert (report.loss, report.rounds, report.specialists) == (close(slow.loss), slow.rounds, slow.specialists)
    assert np.nansum(report.losses) == close(slow.loss)


@given(cases(), st.sampled_from([0, 0, PENALTY, 0.1]))
def test_the_minimum_cut_equals_enumeration(case, penalty):
    model, ys, rows, slow = case
    found, interior = dgprune.evaluate(model, ys, rows).pruning(penalty), slow.cheapest(penalty)
    assert set(found.interior) == interior
    loss, size, bound = slow.pruning(interior)
    assert (found.loss, found.terminal_edges, found.bound) == (close(loss), size, close(bound))


@given(graphs(), tables(), graph_settings, losses)
def test_the_bound_holds_for_every_pruning_against_an_adversary(graph, table, settings, loss):
    model, rows = dgprune.parse(graph[0]).with_settings(**settings, **loss), table[1]
    predictor, ys = dgprune.Predictor(model), []
    for row in rows:
        ys.append(int(0 < (p := predictor.predict(row)) < 0.5 or p == 1))
        predictor.update(ys[-1], row)
    report = predictor.report()
    assert report.within_bound
    for pruning_loss, _, bound in naive.Run(graph[1], ys, rows, **settings, **loss).prunings().values():
        assert report.loss <= pruning_loss + (0 if pruning_loss == math.inf else bound) + 1e-7


@given(graphs(), tables(), st.integers(0, 3), st.sets(st.integers(1, 59), max_size=3))
def test_warmup_and_groups_restart_the_history_and_keep_the_learning(graph, table, warmup, starts):
    ys, rows = table
    groups = np.cumsum([number in starts for number in range(len(ys))])
    report = dgprune.evaluate(dgprune.parse(graph[0]), ys, rows, groups=groups, warmup=warmup)
    slow = naive.Run(graph[1], ys, rows, warmup=warmup, groups=groups.tolist())
    assert (report.p, report.rounds, report.loss) == (close(np.array(slow.p)), slow.rounds, close(slow.loss))


@given(cases())
def test_a_pruned_graph_loads_again_with_the_same_terminal_edges(case):
    model, ys, rows, _ = case
    compact = dgprune.evaluate(model, ys, rows).compact
    for freeze in (False, True):
        pruned = dgprune.parse(str(compact.graph(freeze)))
        assert {name for name, node in pruned.nodes.items() if node.targets} == set(compact.interior)
    assert sum(rule.rounds for rule in compact.rules()) == sum(y is not None for y in ys)


@given(cases())
def test_a_frozen_graph_forecasts_the_same_after_any_training(case):
    model, ys, rows, _ = case
    frozen = dgprune.parse(str(dgprune.evaluate(model, ys, rows).compact.graph(freeze=True)))
    trained = dgprune.Predictor(frozen)
    for symbol in (0, 1, 1):
        trained.run([symbol] * len(ys), rows)
        trained.restart()
    assert trained.run(ys, rows) == close(dgprune.Predictor(frozen).run(ys, rows))


def test_a_specialist_comes_back_from_far_beyond_the_range_of_a_double():
    model = dgprune.parse("node s = 0.001 if t >= 0 then a else a\nnode a = 0.999")
    report = dgprune.evaluate(model, [0] * 20_000 + [1] * 20_002)
    assert report.p[[39_999, 40_000, 40_001]] == pytest.approx([0.001998, 0.5, 0.998002], abs=1e-6)


def test_a_sunken_weight_keeps_an_outcome_possible():
    model = dgprune.parse("node s = 1 if t >= 0 then a else a\nnode a = 0.5")
    assert dgprune.evaluate(model, [1] * 5000 + [0]).loss == close(5002 * math.log(2))


def test_an_impossible_outcome_costs_infinity_and_no_nan():
    report = dgprune.evaluate(dgprune.parse("node s = 1"), [1, 0, 1])
    summary = report.to_dict()
    assert (summary["loss"], summary["regret"], summary["first_infinite_round"]) == ("inf", None, 1)
    assert report.losses.tolist() == [0, math.inf, 0]
    assert "round 1" in str(report)


def test_the_minimum_cut_is_exact_across_many_orders_of_magnitude():
    text = "node s = 0.5 if t < 2000000 then bulk else odd\nnode bulk = 0.5\nnode odd = 0.5000001"
    report = dgprune.evaluate(dgprune.parse(text), np.ones(2_000_001, bool))
    assert report.best.interior == ["s"]
    assert (
        dgprune.evaluate(dgprune.parse(text.replace("0.5000001", "0.5")), np.ones(2_000_001, bool)).best.interior == []
    )


def test_a_chain_of_100_000_nodes_needs_no_recursion():
    lines = [f"node n{i} = 0.5 if a then n{i + 1} else leaf" for i in range(100_000)]
    model = dgprune.parse("\n".join([*lines, "node n100000 = 0.99", "node leaf = 0.5"]))
    report = dgprune.evaluate(model, [1, 1], {"a": [1, 1]})
    assert len(report.best.interior) == 100_000
    assert len(str(report).splitlines()) < 40


def test_the_report_counts_missing_values_and_names_what_the_next_round_needs():
    model = dgprune.parse("node s = learn if a > 0 and b[-1] then x else x\nnode x = learn")
    report = dgprune.evaluate(model, [0, 1, 1], {"a": [1, None, 1], "b": [1, None, 0]})
    assert (report.missing, report.known_in_advance, report.next) == ({"a": 1, "b": 2}, ["a"], None)
    assert "needs the next row's a" in str(report)


def test_the_penalty_can_be_set_after_the_compact_pruning_was_read():
    report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
    assert report.compact.terminal_edges > 1
    report.penalty = 1000
    assert report.compact.terminal_edges == 1
    with pytest.raises(dgprune.ModelError, match="penalty"):
        report.penalty = -1


def test_an_earlier_report_does_not_change():
    predictor = dgprune.Predictor("vlmm:3")
    predictor.run([0, 1] * 10)
    report = predictor.report()
    predictor.run([1] * 50)
    assert report.to_dict() == dgprune.evaluate("vlmm:3", [0, 1] * 10).to_dict()
