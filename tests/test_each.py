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


@pytest.mark.parametrize(("name", "message"), [("each:y", "leak"), ("each", "no depth"), ("each:mean(a)", "rows")])
def test_a_wrong_call_is_named(name, message):
    with pytest.raises(dgprune.ModelError, match=message):
        dgprune.model(name)


def test_a_sample_gives_each_value_a_rate_of_its_own():
    shops = np.arange(40_000) % 40
    rates = np.bincount(shops, dgprune.simulate("each:shop", X={"shop": shops}, seed=0)) / 1000
    assert rates.std() > 0.25
