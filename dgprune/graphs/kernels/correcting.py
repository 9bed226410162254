"""Consulting the nodes of a graph that has a baseline, in which `learn` corrects the forecast that comes with a row."""

import numpy as np

from dgprune.graphs.kernels.counters import add_counts, observe
from dgprune.graphs.kernels.ctw import find_stops
from dgprune.graphs.kernels.layout import BASELINE_LOSS, BASELINE_MISSING, COUNTER, Baseline, Batch, Path, State, Tables
from dgprune.graphs.kernels.styles import CTW_TREE
from dgprune.jit.compiling import Array, index, inlined, log, signed
from dgprune.specialists.corrections import correction
from dgprune.specialists.losses import loss_of
from dgprune.specialists.rounds import DEFER, LEARN, teaches
from dgprune.specialists.weights import BAYES, find_shares, loss_under

# No factor could correct a probability of 0, and a rounded forecast often has one.
_LEAST_PROBABILITY = 1e-6


@inlined
def _normalise(chances: Array) -> None:
    total = 0.0
    for symbol in range(len(chances)):
        total += chances[symbol]
    for symbol in range(len(chances)):
        chances[symbol] /= total


@inlined
def _read(baseline: Baseline, batch: Batch, row: int) -> bool:
    """Fill in the round's baseline. Returns whether it is missing, and so uniform."""
    chances, first = baseline.chances, batch.columns[index(baseline.first_column), index(row)]
    is_missing: bool = first != first
    if is_missing:
        chances[:] = 1.0
    elif len(chances) == 2:
        chances[0], chances[1] = max(1.0 - first, _LEAST_PROBABILITY), max(first, _LEAST_PROBABILITY)
    else:
        for symbol in range(len(chances)):
            chances[symbol] = max(batch.columns[index(baseline.first_column + symbol), index(row)], _LEAST_PROBABILITY)
    _normalise(chances)
    return is_missing


@inlined
def _say_learned(graph: Tables, state: State, baseline: Baseline, counter: int) -> None:
    said = baseline.said
    said[:] = 0.0
    add_counts(state.pool, state.words, counter, graph.symbols, 1.0, said)
    for symbol in range(graph.symbols):
        expected = state.pool[index(counter + baseline.expected_at + symbol)]
        said[symbol] = baseline.chances[symbol] * correction(said[symbol], expected, graph.alpha)
    _normalise(said)


@inlined
def _say_fixed(graph: Tables, baseline: Baseline, fixed: int) -> None:
    corrects = baseline.corrects[fixed]
    for symbol in range(graph.symbols):
        baseline.said[symbol] = graph.fixed[fixed, symbol] * (baseline.chances[symbol] if corrects else 1.0)
    if corrects:
        _normalise(baseline.said)


@inlined
def _expect(pool: Array, baseline: Baseline, counter: int, discount: float) -> None:
    """Add the round's baseline to the expected counts that follow a counter."""
    for symbol in range(len(baseline.chances)):
        at = index(counter + baseline.expected_at + symbol)
        pool[at] = pool[at] * discount + baseline.chances[symbol]


@inlined
def _tally(graph: Tables, pool: Array, baseline: Baseline, rows: Array, outcome: int, is_missing: bool) -> None:
    """Add what the baseline expected, and what it lost, to the tallies of the awake rows."""
    if graph.rule == BAYES:
        loss = 0.0 - log(baseline.chances[outcome])
    else:
        loss = loss_of(loss_under(graph.rule), baseline.chances[1], np.float64(outcome))
    for i in range(len(rows)):
        tally = signed(rows[i]) + graph.tally_at
        _expect(pool, baseline, tally, 1.0)
        totals = tally + baseline.expected_at + graph.symbols
        pool[totals + BASELINE_LOSS] += loss
        pool[totals + BASELINE_MISSING] += is_missing


@inlined
def consult_with_baseline(
    graph: Tables,
    state: State,
    path: Path,
    baseline: Baseline | None,
    batch: Batch,
    row: int,
    written: int,
    count: int,
    outcome: int,
    mode: int,
    mixes: bool,
) -> None:
    """Take down what the head of each awake edge says, and teach it if the mode does.

    If it `mixes`, their weighted mean is added to `path.forecast`.
    """
    if baseline is None:
        return  # numba sees this from the argument's type, so a graph without one compiles none of the rest
    pool, awake, said = state.pool, path.awake, baseline.said
    is_missing = _read(baseline, batch, row)
    if mixes and graph.style == CTW_TREE:
        find_stops(pool, awake, count, graph.prior_at)
    elif mixes:
        find_shares(pool, awake, count, graph.prior_at)
    for i in range(count):
        counter = signed(graph.edges[path.edges[i]].counter if i < written else awake.offsets[i] + COUNTER)
        if counter:
            _say_learned(graph, state, baseline, counter)
        else:
            _say_fixed(graph, baseline, signed(graph.edges[path.edges[i]].fixed))
        awake.says[i], awake.factors[i] = said[1], said[max(outcome, 0)]
        for symbol in range(graph.symbols if mixes else 0):
            path.forecast[symbol] += awake.shares[i] * said[symbol]
        if counter and outcome >= 0 and teaches(mode):
            observe(pool, state.words, state.status, counter, graph.symbols, outcome, graph.discount)
            _expect(pool, baseline, counter, graph.discount)
    if graph.loss_at and outcome >= 0 and mode in (LEARN, DEFER):
        _tally(graph, pool, baseline, awake.offsets[:count], outcome, is_missing)
