"""An online logistic regression, with a weight for each number and for each value of a column.

Each weight has a variance, and moves as in an extended Kalman filter that keeps only the diagonal. So there is no
step size to suit to the number of columns, and a rare value learns as fast as it should.
"""

from dgprune.forests.kernels.layout import (
    CODE,
    LABEL,
    LAST_USED,
    PER_SYMBOL,
    RECENT,
    REGRESSION,
    ROUNDS,
    Batch,
    Scratch,
    State,
    recent_at,
)
from dgprune.forests.kernels.values import code_of, enter
from dgprune.forests.model import Settings
from dgprune.jit.compiling import index, inlined
from dgprune.specialists.blending import first_free, normalise, symbols_in

_LONGEST_RECORD = 500.0  # rounds
_CAUTION = 0.1
_VALUE_DRIFT = 0.1  # as a share of the drift of a number's weight


@inlined
def regress(state: State, scratch: Scratch, many: int | None) -> None:
    """Fill in the regression's forecast."""
    scratch.said[REGRESSION, 0] = 0.0
    for symbol in range(first_free(many), symbols_in(many)):
        score = state.weights[0, symbol, 0]
        for number in range(state.status[0].inputs):
            entry = scratch.entries[index(number)]
            if entry >= 0:
                score += state.entries[index(entry), index(PER_SYMBOL + 3 * symbol)]
            else:
                score += state.weights[index(number + 1), symbol, 0] * scratch.scaled[index(number)]
        scratch.said[REGRESSION, symbol] = score
    normalise(scratch.said[REGRESSION], symbols_in(many))


@inlined
def enter_values(settings: Settings, state: State, scratch: Scratch, batch: Batch, row: int, symbols: int) -> None:
    """Count the values of a round that is being learned, and give an entry to each that is new."""
    for number in range(state.status[0].inputs):
        if not scratch.keys[index(number)]:
            continue
        entry = scratch.entries[index(number)]
        if entry < 0 or state.keys[index(entry)] != scratch.keys[index(number)]:
            own = state.inputs[number]
            source, own.values = state.sources[own.source], own.values + 1
            # A number has a weight as a number too, so its own value needs less room to move.
            variance = settings.value_variance if source.kind >= LABEL else settings.value_variance / 2
            entry = scratch.entries[number] = enter(state, scratch.keys[number], symbols, variance)
            if source.kind == LABEL:
                state.entries[entry, CODE] = code_of(state.coded, number, batch.words[source.first, row])
                if state.entries[entry, CODE] >= 0:
                    state.recent[recent_at(number, state.status[0].learned % RECENT)] = state.entries[entry, CODE]
        state.entries[index(entry), LAST_USED] = state.status[0].learned + 1
        state.entries[index(entry), ROUNDS] += 1.0


@inlined
def learn_regression(settings: Settings, state: State, scratch: Scratch, outcome: int, many: int | None) -> None:
    """Move the weights, and add the round to the record of each of its values."""
    inputs, weights, entries, drift = state.status[0].inputs, state.weights, state.entries, settings.drift
    for symbol in range(first_free(many), symbols_in(many)):
        p, at = scratch.said[REGRESSION, symbol], index(PER_SYMBOL + 3 * symbol)
        spread, curvature, residual = weights[0, symbol, 1], p * (1.0 - p), (symbol == outcome) - p
        for number in range(inputs):
            entry = scratch.entries[index(number)]
            if entry >= 0:
                spread += entries[index(entry), at + index(1)]
            else:
                spread += weights[index(number + 1), symbol, 1] * scratch.scaled[index(number)] ** 2
        # Counting a little of the residual as curvature keeps one great surprise from throwing the weights far.
        damping = 1.0 / (1.0 + (curvature + _CAUTION * abs(residual)) * spread)
        step, shrink = residual * damping, curvature * damping
        weights[0, symbol, 0] += step * weights[0, symbol, 1]
        weights[0, symbol, 1] += drift - shrink * weights[0, symbol, 1] ** 2
        surprise = (symbol == outcome) - state.rates[symbol]
        for number in range(inputs):
            entry = scratch.entries[index(number)]
            if entry >= 0:
                variance = entries[index(entry), at + index(1)]
                entries[index(entry), at] += step * variance
                entries[index(entry), at + index(1)] += drift * _VALUE_DRIFT - shrink * variance**2
                entries[index(entry), at + index(2)] += surprise
            elif scratch.scaled[index(number)]:
                gain = weights[index(number + 1), symbol, 1] * scratch.scaled[index(number)]
                weights[index(number + 1), symbol, 0] += step * gain
                weights[index(number + 1), symbol, 1] += drift - shrink * gain**2
        state.rates[symbol] += surprise / min(state.status[0].learned + 2.0, _LONGEST_RECORD)
    for number in range(inputs):
        entry = scratch.entries[index(number)]
        if entry >= 0 and entries[index(entry), ROUNDS] > _LONGEST_RECORD:
            entries[entry, ROUNDS] *= 0.75
            for symbol in range(symbols_in(many)):
                entries[entry, PER_SYMBOL + 3 * symbol + 2] *= 0.75
