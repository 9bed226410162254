"""From a round's columns to the inputs of the regression and the trees."""

import math
from typing import Any

from dgprune.forests.kernels import cells
from dgprune.forests.kernels.layout import (
    CODE,
    CODES,
    DIFFERENCE,
    HOUR,
    HOURS,
    LABEL,
    MONTH,
    MONTHS,
    NUMBER,
    PER_SYMBOL,
    RECENT,
    RECORD,
    ROUNDS,
    SYMBOL,
    VALUE,
    WEEKDAY,
    Batch,
    Scratch,
    State,
    recent_at,
)
from dgprune.forests.kernels.values import find, key_of
from dgprune.jit.compiling import Array, helper, index, inlined, signed

_SHRINKAGE = 8.0  # rounds, by which a value's record leans towards 0
_CLIP = 5.0  # scales from the centre
_LOOK_EVERY = 512  # values, once an input has had that many


@inlined
def number_of(source: Any, batch: Batch, row: int) -> float:
    """A source's number or code, or NaN. A label has none of its own."""
    kind, cell = source.kind, float(batch.columns[index(source.first), row])
    if kind in (NUMBER, VALUE, SYMBOL):
        return cell if cell == cell else math.nan
    if kind == DIFFERENCE:
        return cell - float(batch.columns[index(source.second), row])
    word = batch.words[index(source.first), row]
    held = cells.kind_of(cell, word)
    if kind in (HOURS, HOUR) and held in (cells.DATE, cells.TIME):
        hours = cells.hours_of(word)
        if hours or held == cells.TIME or source.input >= 0:  # a date alone is its midnight
            return hours if kind == HOURS else math.floor(hours)
    if held != cells.DATE or kind not in (MONTHS, MONTH, WEEKDAY):
        return math.nan
    if kind == WEEKDAY:
        return cells.weekday_of(word)
    return cells.months_of(word) if kind == MONTHS else math.floor(cells.months_of(word))


@inlined
def has_label(source: Any, batch: Batch, row: int) -> bool:
    """Whether the source's cell is one."""
    column = index(source.first)
    return cells.kind_of(batch.columns[column, row], batch.words[column, row]) == cells.LABEL


@inlined
def scaled(value: float, own: Any) -> float:
    """A number as the regression takes it, by the centre and scale of an input. A missing one is at the centre."""
    deviation = (value - own.centre) / own.scale
    return max(min(deviation, _CLIP), -_CLIP) if deviation == deviation and own.scale else 0.0


@inlined
def bit_of(value: float) -> int:
    """A code as a set of one, and otherwise the empty set."""
    return 1 << signed(value) if 0.0 <= value < CODES else 0


@inlined
def _record(state: State, scratch: Scratch, source: Any) -> float:
    """How much more often than usual a symbol has come with the value that another input has in this round."""
    parent = state.sources[index(source.second)].input
    entry = scratch.entries[index(parent)]
    if entry < 0:
        return 0.0 if scratch.keys[index(parent)] else math.nan
    total: float = state.entries[index(entry), index(PER_SYMBOL + 3 * source.symbol + 2)]
    return total / float(state.entries[index(entry), ROUNDS] + _SHRINKAGE)


@inlined
def _key(number: int, own: Any, source: Any, batch: Batch, row: int, value: float) -> int:
    """That of an input's value in the table of values, or 0 if it has none."""
    word = batch.words[index(source.first), row]
    if source.kind == LABEL:
        return key_of(number, word) if has_label(source, batch, row) else 0
    if value != value:
        return 0
    if source.kind != VALUE:
        return key_of(number, signed(value))
    # Measurements seldom come back, and would only crowd the table.
    return key_of(number, word if value else 0) if own.values <= CODES or value == math.floor(value) else 0


@inlined
def read_inputs(state: State, scratch: Scratch, batch: Batch, row: int) -> None:
    """Fill in each input's value, and either its scaled value or its entry."""
    for number in range(state.status[0].inputs):
        own = state.inputs[index(number)]
        source = state.sources[index(own.source)]
        value = _record(state, scratch, source) if source.kind == RECORD else number_of(source, batch, row)
        key = _key(number, own, source, batch, row, value) if source.kind >= VALUE else 0
        entry = find(state.keys, key) if key else -1
        if source.kind == LABEL and entry >= 0 and state.entries[index(entry), CODE] >= 0:
            value = state.entries[index(entry), CODE]
        scratch.values[index(number)], scratch.keys[index(number)], scratch.entries[index(number)] = value, key, entry
        scratch.scaled[index(number)] = scaled(value, own) if source.kind < VALUE else 0.0
        scratch.bits[index(number)] = bit_of(value) if source.kind > VALUE else 0


@helper
def _refit(own: Any, recent: Array, number: int, learned: int, ordered: Array) -> None:
    """Move an input's centre and scale to those of its latest values, if they are far off. Outliers move neither."""
    count, step = 0, max(min(own.seen, RECENT // 4) // len(ordered), 1)
    for back in range(0, min(learned + 1, step * len(ordered)), step):
        value = recent[recent_at(number, (learned - back) % RECENT)]
        if value == value:
            place, count = count, count + 1
            while place and ordered[place - 1] > value:
                ordered[place], place = ordered[place - 1], place - 1
            ordered[place] = value
    if not count or ordered[0] == ordered[count - 1]:
        own.centre = ordered[0] if count and not own.scale else own.centre
        return
    trimmed = (count + 8) // 16
    trimmed = trimmed if ordered[trimmed] < ordered[count - 1 - trimmed] else 0
    low, high, centre, spread = ordered[trimmed], ordered[count - 1 - trimmed], 0.0, 0.0
    for place in range(count):
        centre += (max(min(ordered[place], high), low) - low) / count
    centre += low
    for place in range(count):
        spread += abs(max(min(ordered[place], high), low) - centre) / count
    spread = max(1.25 * spread, (high - low) / 4)
    if not own.scale / 1.5 < spread < 1.5 * own.scale or abs(centre - own.centre) > spread / 2:
        own.centre, own.scale = centre, spread


@inlined
def keep_inputs(state: State, scratch: Scratch) -> None:
    """Add a learned round's inputs to the recent ones."""
    learned = state.status[0].learned
    for number in range(state.status[0].inputs):
        own, value = state.inputs[index(number)], scratch.values[index(number)]
        state.recent[recent_at(number, learned % RECENT)] = value
        if value == value:
            own.seen += 1
            is_due = own.seen % _LOOK_EVERY == 0 or (own.seen < _LOOK_EVERY and own.seen & (own.seen - 1) == 0)
            is_first_change = not own.scale and value != own.centre
            if (is_due or is_first_change) and state.sources[index(own.source)].kind < VALUE:
                _refit(own, state.recent, number, learned, scratch.sorted)
