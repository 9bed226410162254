"""A new operand is one class. The classes here are known to no kernel, engine or saving code."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

import dgprune
from dgprune.conditions.operands import FUNCTIONS, CellFunction, HistoryOperand
from dgprune.conditions.tests import Comparison
from dgprune.data import cells, dates
from dgprune.data.symbols import symbol_text
from dgprune.graphs.language import builder

GRAPH = dgprune.parse("""node s = learn if known > 0.5 then m else vlmm(2)
node m = learn if a[-2] < 0.5 then x else z
node x = learn
node z = learn""")


def mean_of(values):
    present = values[~np.isnan(values)]
    return present.mean() if len(present) else math.nan


@dataclass(frozen=True)
class Mean(HistoryOperand):
    """A column's mean over the three rows before this one."""

    @property
    def columns(self):
        return (self.name,)

    def first_history(self):
        return {"window": np.full(3, np.nan)}

    def advance(self, history, cells, outcomes):
        values = np.append(history["window"], cells[0])
        history["window"][:] = values[-3:]
        return np.array([mean_of(values[row : row + 3]) for row in range(len(outcomes))])

    def peek(self, history, cells):
        return mean_of(history["window"])

    def __str__(self):
        return f"mean({self.name}, 3)"


@dataclass(frozen=True)
class Rate(HistoryOperand):
    """The mean of all the sequence's known outcomes, from a history that grows."""

    name: str = "y"

    @property
    def columns(self):
        return ()

    def first_history(self):
        return {"outcomes": np.zeros(0)}

    def advance(self, history, cells, outcomes):
        before = len(history["outcomes"])
        history["outcomes"] = values = np.append(history["outcomes"], np.where(outcomes < 0, np.nan, outcomes))
        return np.array([mean_of(values[: before + row]) for row in range(len(outcomes))])

    def peek(self, history, cells):
        return mean_of(history["outcomes"])

    def __str__(self):
        return "rate(y)"


def graph_that_tests(operand):
    """GRAPH, with the operand in place of the column `known`."""
    start = replace(GRAPH.nodes["s"], tests=(Comparison(operand, ">", 0.5),))
    return replace(GRAPH, nodes=GRAPH.nodes | {"s": start})


def precomputed(operand, ys, rows, starts=(0,)):
    """The rows with the operand's value as the column `known`."""
    values = np.array([row["a"] for row in rows] if operand.columns else ys, float)
    with_values = []
    for number, row in enumerate(rows):
        earlier = values[max(start for start in starts if start <= number) : number]
        with_values.append(row | {"known": mean_of(earlier[-3:] if operand.columns else earlier)})
    return with_values


@pytest.fixture(params=[Mean("a"), Rate()], ids=str)
def operand(request):
    return request.param


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    ys = [None if random.random() < 0.1 else int(y) for y in random.integers(0, 2, 80)]
    return ys, [{"a": a} for a in np.where(random.random(80) < 0.3, np.nan, random.random(80)).tolist()]


def test_a_block_of_sequences_equals_the_precomputed_column(operand, data):
    ys, rows = data
    groups = np.arange(80) // 25
    report = dgprune.evaluate(graph_that_tests(operand), ys, rows, groups=groups)
    expected = dgprune.evaluate(GRAPH, ys, precomputed(operand, ys, rows, range(0, 80, 25)), groups=groups)
    assert np.array_equal(report.p, expected.p)
    assert sum(report.missing.values()) == sum(expected.missing.values())
    assert report.known_in_advance == []


def test_single_rounds_peeks_and_restarts_equal_the_precomputed_column(operand, data):
    ys, rows = data
    expected = dgprune.evaluate(GRAPH, ys, precomputed(operand, ys, rows, (0, 40)), groups=np.arange(80) // 40).p
    predictor = dgprune.Predictor(graph_that_tests(operand))
    for number, (y, row) in enumerate(zip(ys, rows, strict=True)):
        if number == 40:
            predictor.restart()
        assert predictor.predict_many(rows[:3]).tolist() == [expected[number]] * 3
        assert predictor.predict(row) == predictor.report().next == expected[number]
        predictor.update(y, row)


def test_the_history_goes_with_a_copy_and_with_the_saved_arrays(operand, data):
    ys, rows = data
    expected = dgprune.evaluate(GRAPH, ys, precomputed(operand, ys, rows)).p
    for cut in range(30, 40):
        original, copied, restored = (dgprune.Predictor(graph_that_tests(operand)) for _ in range(3))
        original.run(ys[:cut], rows[:cut])
        copied.engine = original.engine.copy()
        restored.engine.restore(original.engine.arrays())
        for predictor in (original, copied, restored):
            assert np.array_equal(predictor.run(ys[cut:], rows[cut:]), expected[cut:])


def test_a_saved_history_of_another_shape_is_refused():
    engine = dgprune.Predictor(graph_that_tests(Mean("a"))).engine
    with pytest.raises(dgprune.StateError, match="window"):
        engine.restore(engine.arrays() | {"operand0.window": np.zeros(4)})


def test_an_ensemble_runs_the_history_too(operand, data):
    ys, rows = data
    ours, theirs = (dgprune.combine("bayes", over=[graph, "markov:1"]) for graph in (graph_that_tests(operand), GRAPH))
    expected = dgprune.evaluate(theirs, ys, precomputed(operand, ys, rows)).p
    assert np.array_equal(dgprune.evaluate(ours, ys, rows).p, expected)


def test_a_sample_feeds_its_own_draws_to_the_history(operand, data):
    _, rows = data
    ys = dgprune.simulate(graph_that_tests(operand), X=rows, seed=1)
    assert np.array_equal(ys, dgprune.simulate(GRAPH, X=precomputed(operand, ys, rows), seed=1))


class Hour(CellFunction):
    function = "hour"

    @staticmethod
    def of_cell(value):
        return math.nan if cells.is_missing(value) else dates.moment(symbol_text(value)).clock.hour


@pytest.mark.parametrize("kind", [str, "datetime64[s]"])
def test_a_function_of_a_date_is_one_class_and_its_entry_in_the_registry(monkeypatch, kind):
    monkeypatch.setitem(FUNCTIONS, "hour", Hour)
    monkeypatch.setattr(builder, "_FUNCTIONS", ("missing", *FUNCTIONS))  # read from the registry on import
    graph = dgprune.parse("node s = none if hour(time) < 12 then am else pm\nnode am = 0.25\nnode pm = 0.75")
    times = np.array(["2024-01-31T09:00", "2024-01-31T15:00"] * 200, kind)
    assert dgprune.evaluate(graph, [0, 1] * 200, {"time": times}).p.tolist() == [0.25, 0.75] * 200
    assert dgprune.Predictor(graph).predict({"time": times[1]}) == 0.75
