"""each(...), against the graph that names every value."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune

import naive
from helpers import PENALTY, close
from strategies import graph_settings, sequences, tables


def naive_tree(rows, names):
    """A node for each run of values that some row begins with. A missing value leads to a leaf."""
    paths = [tuple(itertools.takewhile(lambda value: value is not None, map(row.get, names))) for row in rows]
    tree = {}
    for level in range(len(names) + 1):
        for context in dict.fromkeys(path[:level] for path in paths if len(path) >= level):
            below = [*dict.fromkeys(path[level] for path in paths if path[:level] == context and path[level:]), None]

            def choose(row, history, t, below=below, level=level):
                return below.index(row[names[level]])

            targets = [(*context, naive.START if value is None else value) for value in below]
            tree[context] = ("learn", choose, targets) if level < len(names) else ("learn", None, [])
            tree[(*context, naive.START)] = ("learn", None, [])
    return tree


@given(st.data(), st.sampled_from([2, 2, 3, 20]), st.sampled_from(["c", "cb", "bca"]), graph_settings)
def test_each_equals_the_tree_of_the_values_seen(data, symbols, names, settings):
    ys, rows = data.draw(tables(symbols))
    ys = [y or 0 for y in ys]
    slow = naive.Run(naive_tree(rows, names), ys, rows, symbols, **settings)
    report = dgprune.evaluate(dgprune.each(*names, **settings), ys, rows, alphabet=range(symbols))
    assert (report.p, report.specialists) == (close(np.array(slow.p)), slow.specialists)
    for penalty in (0, 0.3, PENALTY):
        found = report.pruning(penalty)
        assert found.loss + penalty * found.terminal_edges == close(slow.cheapest_in_tree(penalty))
    assert report.within_bound


def test_its_bound_is_that_of_the_written_graph():
    ys, table = [1, 0, 0] * 30, {"shop": ["north", "south", "east"] * 30}
    written = (
        'node s = learn match shop { "north": a, "south": b, else: c }\nnode a = learn\nnode b = learn\nnode c = learn'
    )
    ours, theirs = (
        dgprune.evaluate(graph.with_settings(decay=0.5), ys, table)
        for graph in (dgprune.each("shop"), dgprune.parse(written))
    )
    assert (ours.best.loss, ours.best.bound) == (close(theirs.best.loss), close(theirs.best.bound))


@given(sequences(5))
def test_each_of_lags_is_a_context_tree(ys):
    ours, theirs = (dgprune.evaluate(name, ys, alphabet=range(5)) for name in ("each:y[-1],y[-2]", "vlmm:2"))
    assert (ours.p, ours.best.loss) == (close(theirs.p), close(theirs.best.loss))


def test_it_takes_any_operand_and_may_be_a_target():
    graph = dgprune.parse('node s = learn if a > 0 then each(hour(at), (b == "x"), b[-1] by a) else each(sum(y, 2))')
    table = {"a": [1, 0, 1], "b": ["x", "z", "z"], "at": ["09:00"] * 3}
    assert dgprune.parse(str(graph)) == graph
    assert dgprune.evaluate(graph, [1, 0, 1], table).known_in_advance == ["a", "at", "b"]
    assert dgprune.model("each:wind speed,sum(y, 2),decay=0.5") == dgprune.each("wind speed", "sum(y, 2)", decay=0.5)


@pytest.mark.parametrize(
    "operand",
    ["a >= 5", 'a == "x, z"', "a in {1, 2}", "t % 7", "t by a", "`a,b`", "(a - b)", '(a > "9:30" and max(b, 2) > 1)'],
)
def test_a_name_takes_the_operands_that_a_file_does(operand):
    named = dgprune.model(f"each:{operand},b,decay=0.5")
    assert str(named) == str(dgprune.parse(f"set decay = 0.5\nstart each({operand}, b)"))


@pytest.mark.parametrize(("name", "message"), [("each:y", "leak"), ("each", "no depth"), ("each:mean(a)", "rows")])
def test_a_wrong_call_is_named(name, message):
    with pytest.raises(dgprune.ModelError, match=message):
        dgprune.model(name)


def test_a_sample_gives_each_value_a_rate_of_its_own():
    shops = np.arange(40_000) % 40
    rates = np.bincount(shops, dgprune.simulate("each:shop", X={"shop": shops}, seed=0)) / 1000
    assert rates.std() > 0.25


SHOPS = {"shop": ["a b", "7", None, "a-b", "7"] * 60, "till": [1, 2, 1, 2, None] * 60}


def test_its_rules_name_the_values_in_blocks_single_rounds_and_saved_states(tmp_path):
    ys, predictor = [1, 1, 0, 0, 0] * 60, dgprune.Predictor("each:shop,till")
    for y, shop, till in zip(ys, *SHOPS.values(), strict=True):
        predictor.update(y, {"shop": shop, "till": till})
    predictor.save(tmp_path / "state")
    for report in (dgprune.evaluate("each:shop,till", ys, SHOPS), dgprune.Predictor.load(tmp_path / "state").report()):
        assert sorted(" and ".join(rule.when) for rule in report.compact.rules()) == [
            "missing(shop)",
            'shop == "7" and missing(till)',
            'shop == "7" and till == 2',
            'shop == "a b"',
            'shop == "a-b"',
        ]


@given(tables(), st.sampled_from(["c", "cb", "bca"]))
def test_its_frozen_pruning_gives_each_rule_its_own_forecast(table, names):
    ys, rows = table
    best = dgprune.evaluate(dgprune.each(*names), ys, rows).best
    p = dgprune.evaluate(dgprune.parse(str(best.graph(freeze=True))), ys, rows).p
    expected = [rule.frozen[1] for rule in best.rules() for _ in range(rule.rounds)]
    assert sorted(p[[y is not None for y in ys]]) == close(sorted(expected))
    assert dgprune.evaluate(dgprune.parse(str(best.graph())), ys, rows).full_loss == close(best.loss)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (["TRUE", "false", "maybe"], ['"false"', '"maybe"', '"true"']),
        ([True, False], ["0", "1"]),
        (["2024-01-01T10:00Z", "2024-01-01T10:00+02:00"], [f'"2024-01-01 {hour}:00:00+00:00"' for hour in ("08", 10)]),
    ],
)
def test_its_rules_and_its_pruned_graph_match_the_values_that_they_name(values, named, tmp_path):
    ys, table = [int(number == 1) for number in range(len(values))] * 50, {"a": values * 50}
    predictor = dgprune.Predictor("each:a")
    predictor.run(ys, table)
    predictor.save(tmp_path / "state")
    best = dgprune.Predictor.load(tmp_path / "state").report().best
    assert sorted(rule.when for rule in best.rules()) == [(f"a == {value}",) for value in named]
    assert dgprune.evaluate(dgprune.parse(str(best.graph())), ys, table, keep_order=True).full_loss == close(best.loss)


def test_a_frozen_pruning_gives_a_new_value_the_rate_of_its_parent():
    frozen = dgprune.evaluate("each:shop", [1, 1, 0, 0, 1] * 60, SHOPS).compact.graph(freeze=True)
    assert dgprune.Predictor(frozen).predict({"shop": "new"}) == close(180.5 / 301)


def test_it_is_drawn_and_written_as_a_call(command):
    assert "each(a)" in command("draw each:a").out
    assert "no written form" in command("generate each:a", 2).err
    assert "each(a)" in command("generate g.dg", g_dg="node s = learn if b then each(a) else vlmm(1)").out
