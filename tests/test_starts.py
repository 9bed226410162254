"""The start of a sequence is its own context."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune

from helpers import close
from strategies import several_sequences
from zoo import MODELS, data_for

VISIT = ["login", "browse", "add", "pay"]
MATCH = 'alphabet "a", "b"\nnode n = learn match y[-2] { "a": x, "b": z }\nnode x = learn\nnode z = learn'


def rules_of(pruning):
    return {" and ".join(rule.when): (rule.rounds, rule.rates) for rule in pruning.rules()}


def test_the_first_event_of_a_visit_follows_the_start(command):
    table = "id,y\n" + "".join(f"{case},{event}\n" for case in range(50) for event in VISIT)
    report = dgprune.evaluate("markov:1", sequences=[VISIT] * 50)
    assert report.alphabet == ("add", "browse", "login", "pay")
    rules = rules_of(report.best)
    assert (rules['y[-1] == "add"'], rules["at the start"]) == ((50, (0, 0, 0, 1)), (50, (0, 0, 1, 0)))
    shown = command("report markov:1 d.csv --group id", d_csv=table).out.splitlines()
    assert [line.split()[0] for line in shown if line.endswith("login:1.000  pay:0.000   at the start")] == ["50"]


def test_auto_learns_aab_as_it_learns_bba():
    one, other = (dgprune.evaluate("auto", sequences=[list(word)] * 1000).losses for word in ("aab", "bba"))
    assert one == close(other)
    assert one[-3:].sum() < 0.01


@pytest.mark.parametrize(
    "name",
    ["vlmm:3", "vlmm:70,decay=0.8,share=0.01,discount=0.98", "markov:2", "ctw:4", "auto", "bayes:over=markov:0..2"],
)
@settings(max_examples=15)
@given(st.data(), st.sampled_from([2, 3, 14]))
def test_renaming_the_symbols_changes_no_loss(name, data, symbols):
    parts, order = data.draw(several_sequences(symbols)), data.draw(st.permutations(range(symbols)))
    one, other = (dgprune.evaluate(name, sequences=parts, alphabet=each) for each in (range(symbols), order))
    assert one.losses == close(other.losses)
    assert one.best.loss == close(other.best.loss)


@pytest.mark.parametrize("name", ["vlmm:2,y,a", "vlmm:3,loss=absolute", "markov:2,loss=square"])
def test_flipping_the_bits_changes_no_loss(name):
    ys, a = np.random.default_rng(0).integers(0, 2, (2, 200))
    one, other = (dgprune.evaluate(name, each, {"a": a}, groups=np.arange(200) // 5) for each in (ys, 1 - ys))
    assert one.losses == close(other.losses)


@pytest.mark.parametrize(
    ("test", "holds"),
    [("missing(y[-2])", [1, 1, 1, 0]), ("y[-1] == 0", [0, 1, 1, 0]), ("y[-1] != 1", [0, 1, 1, 0])],
)
def test_an_outcome_before_the_start_is_missing(test, holds):
    model = dgprune.parse(f"node n = none if {test} then yes else no\nnode yes = 1\nnode no = 0")
    report = dgprune.evaluate(model, [0, None, 1, 1] * 2, groups=[0] * 4 + [1] * 4)
    assert report.p.tolist() == holds * 2
    assert report.missing == ({} if "missing" in test else {"y": 2})


def test_a_match_with_no_else_has_a_start_leaf_that_counts_once_it_is_visited():
    model, parts = dgprune.parse(MATCH), [list("bbaaaaaa"), list("bbabbbbb")] * 20
    report = dgprune.evaluate(model, sequences=parts)
    assert (report.specialists, report.best.terminal_edges, report.missing) == (4, 3, {})
    assert rules_of(report.best)["y[-1] at the start"] == (80, (0, 1))
    assert report.best.bound == close(3 * math.log(4 / 3))
    warmed = dgprune.evaluate(model, sequences=parts, warmup=2)
    assert (warmed.specialists, warmed.best.terminal_edges) == (3, 2)
    assert dgprune.parse(str(model)) == model == dgprune.from_networkx(dgprune.to_networkx(model))


def test_contexts_and_rules_name_each_visited_start_leaf():
    best = dgprune.evaluate("markov:2", sequences=[[1, 0, 0]] * 3).best
    assert best.contexts == ["^", "00", "01", "10", "11", "1^"]
    assert set(rules_of(best)) == {"at the start", "y[-1] == 0 and y[-2] == 1", "y[-1] == 1 and y[-1] at the start"}
    assert len(best.contexts) == best.terminal_edges


@pytest.mark.parametrize("name", ["vlmm:4", "markov:3", "vlmm:2,y,a"])
def test_a_pruned_tree_keeps_its_start_leaves(name):
    ys, groups = np.tile([1, 1, 0, 1, 0, 0, 0], 60), np.arange(420) // 7
    best = dgprune.evaluate(name, ys, {"a": ys[::-1]}, groups=groups).best
    again = dgprune.evaluate(dgprune.parse(str(best.graph())), ys, {"a": ys[::-1]}, groups=groups)
    assert "at the start" in rules_of(best)
    assert (again.full_loss, again.best.terminal_edges) == (close(best.loss), best.terminal_edges)


def test_a_sample_and_a_look_ahead_begin_at_the_start_leaf():
    model = dgprune.parse("node n = none if y[-2] then a else b at start 0\nnode a = 0\nnode b = 1")
    assert dgprune.simulate(model, 6).tolist() == [0, 0, 1, 1, 0, 0]
    predictor = dgprune.Predictor("markov:2")
    for _ in range(9):
        predictor.run([1, 0, 0, 0])
        predictor.restart()
    assert predictor.ahead(2)["1", "0"] == close(0.95**2)


def test_generate_and_draw_show_start_leaves(command):
    assert command("generate vlmm:1").out.splitlines()[0].endswith("else c_0 at start learn")
    assert command("draw vlmm:2").out.count('label="at the start"') == 3
    assert "at start" not in command("generate bytes:1").out


@pytest.mark.parametrize("name", ["vlmm:6", "bytes:9", "lookup:2", "graph", "auto", "auto:bytes"])
@pytest.mark.parametrize("warmup", [0, 2])
def test_many_short_sequences_in_one_block_equal_single_rounds(name, warmup):
    model, predictor, p = MODELS[name], dgprune.Predictor(MODELS[name], warmup=warmup), []
    ys, rows = data_for(model, 0, 600)
    groups = np.cumsum(np.random.default_rng(0).random(600) < 0.15)
    for y, row, is_new in zip(ys, rows, np.diff(groups, prepend=groups[0]), strict=True):
        if is_new:
            predictor.restart()
        p.append(predictor.predict(row))
        predictor.update(y, row)
    assert np.array_equal(p, dgprune.evaluate(model, ys, rows, groups=groups, warmup=warmup).p)
