"""When a source becomes an input.

Most do once they have had a value in a learned round. So a column that has been empty so far has changed nothing, and
it makes no difference whether it was there. A column's earlier values are first on trial, since in a table that has no
order they would only be noise.
"""

import math

from dgprune.forests.kernels.inputs import has_label, number_of, scaled
from dgprune.forests.kernels.layout import (
    LABEL,
    RECENT,
    RECORD,
    VALUE,
    Batch,
    Scratch,
    State,
    recent_at,
)
from dgprune.forests.model import Settings
from dgprune.jit.compiling import flag, index, inlined, scrambled
from dgprune.specialists.blending import first_free, symbols_in

# The slots of a source's evidence, before its sum for each symbol.
_VARIANCE, _PRODUCTS, _SQUARES, _SUMS = range(4)
_CONVINCING = 12.0  # a squared number of standard errors
_SLOW = 0.4  # the correlation of a column with its lag
_SETTLED = 32  # values, after which a centre and a scale are good enough for a trial
_USUAL_INPUTS = 20
# Most sources never wake. So after so many rounds they are looked at in only one in so many, at random.
_EAGER, _SELDOM = 2048, 4


@inlined
def _goes_with_errors(
    state: State, scratch: Scratch, number: int, deviation: float, outcome: int, many: int | None
) -> bool:
    """A score test, of whether the source would improve the forest's forecasts."""
    evidence, symbols, squares = state.evidence[index(number)], symbols_in(many), 0.0
    for symbol in range(first_free(many), symbols):
        p = scratch.node_said[0, symbol]
        evidence[_SUMS + symbol] += deviation * ((symbol == outcome) - p)
        evidence[_VARIANCE] += deviation**2 * p * (1.0 - p)
        squares += evidence[_SUMS + symbol] ** 2
    return flag(squares > (_CONVINCING + symbols - 2) * (evidence[_VARIANCE] + 1.0) / (symbols - 1))


@inlined
def _goes_with_latest(state: State, number: int, deviation: float, latest: float) -> bool:
    """Whether a column moves slowly, so that its changes mean something."""
    evidence = state.evidence[index(number)]
    evidence[_PRODUCTS] += deviation * latest
    evidence[_SQUARES] += deviation**2
    lead = evidence[_PRODUCTS] - _SLOW * evidence[_SQUARES]
    return flag(lead > 0.0 and lead**2 > _CONVINCING * (evidence[_SQUARES] + 1.0))


@inlined
def _is_ready(state: State, scratch: Scratch, batch: Batch, row: int, number: int, many: int | None) -> bool:
    source = state.sources[index(number)]
    if source.kind == RECORD:
        parent = state.sources[index(source.second)].input
        return flag(parent >= 0 and state.inputs[index(parent)].values > source.fewest)
    if source.kind == LABEL:
        return has_label(source, batch, row)
    if source.gate >= 0 and state.sources[index(source.gate)].input >= 0:
        return True
    value = number_of(source, batch, row)
    if source.reference < 0:
        return flag(source.gate < 0 and value == value)
    reference = state.sources[index(source.reference)].input
    if reference < 0 or value != value or state.inputs[index(reference)].seen < _SETTLED:
        return False
    deviation = scaled(value, state.inputs[index(reference)])
    if _goes_with_errors(state, scratch, number, deviation, batch.outcomes[row], many):
        return True
    return source.is_lag and _goes_with_latest(state, number, deviation, scratch.scaled[index(reference)])


@inlined
def wake_sources(settings: Settings, state: State, scratch: Scratch, batch: Batch, row: int, many: int | None) -> None:
    """Make inputs of the sources that are ready after this learned round."""
    status, before = state.status[0], state.status[0].inputs
    if status.learned >= _EAGER and scrambled(status.learned) % _SELDOM:
        return
    for number in state.waking_order:
        source = state.sources[index(number)]
        if source.input < 0 and _is_ready(state, scratch, batch, row, number, many):
            source.input, status.inputs = status.inputs, status.inputs + 1
            state.inputs[source.input].source = number
            if source.kind != VALUE:
                state.tested[status.tested], status.tested = source.input, status.tested + 1
            for slot in range(min(status.learned + 1, RECENT)):
                state.recent[recent_at(source.input, slot)] = math.nan
    for number in range(before, status.inputs):
        is_current = state.sources[state.inputs[number].source].is_current
        variance = settings.number_variance if is_current else settings.earlier_variance
        variance /= math.sqrt(_USUAL_INPUTS * max(status.tested, 1))  # among many inputs, each probably matters less
        for symbol in range(symbols_in(many)):
            state.weights[number + 1, symbol, 1] = variance
