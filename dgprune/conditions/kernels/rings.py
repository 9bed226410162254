"""Lags and windows. Each keeps its latest values in a ring, and a round costs the same however long that is.

A window never subtracts the value that leaves it, which would let rounding errors and infinities linger. Each time
that its ring has gone round, every entry is replaced by the total of itself and the later ones. The window is then
the entry at the cursor, combined with the total of the values that have come since.
"""

import math

from dgprune.conditions.kernels.kinds import (
    FIRST_ROOM,
    HEAD_COUNT,
    HEAD_CURSOR,
    HEAD_RING,
    HEAD_ROOM,
    HEAD_TOTAL,
    MAXIMUM,
    MEAN,
    MINIMUM,
    SHORT_RING,
    WINDOW_ENTRY,
)
from dgprune.conditions.kernels.layout import Memory
from dgprune.jit.compiling import Array, helper, index, inlined, signed

Entry = tuple[float, float, float]  # a sum or an extreme, what rounding took from the sum, and the count of values
_SPLITTER = 2.0**27 + 1


@helper
def _grow(words: Array, statuses: Array, head: int, size: int, slots: int) -> None:
    """Move a full ring to more room. It has not yet gone round, so its entries stay in their places."""
    old, held, new, room = words[head + HEAD_RING], words[head + HEAD_ROOM], head + HEAD_TOTAL, size
    if slots > 1 or size > SHORT_RING:
        new, room = statuses[0].used, min(max(2 * held, FIRST_ROOM), size)
        statuses[0].used += room * slots
    for slot in range(held * slots):
        words[new + slot] = words[old + slot]
    words[head + HEAD_RING], words[head + HEAD_ROOM] = new, room


@inlined
def next_entry(memory: Memory, head: int, size: int, slots: int) -> int:
    """Where a ring's next entry goes. The cursor moves past it."""
    words = memory.words
    cursor = words[index(head + HEAD_CURSOR)]
    if cursor == words[index(head + HEAD_ROOM)]:
        _grow(words, memory.status, head, size, slots)
    words[index(head + HEAD_CURSOR)] = cursor + 1 if cursor + 1 < size else 0
    at: int = words[index(head + HEAD_RING)] + cursor * slots
    return at


@inlined
def lagged(memory: Memory, head: int, size: int, lag: int) -> float:
    """The `lag`th latest value, or NaN if there have been fewer."""
    words = memory.words
    if lag > words[index(head + HEAD_COUNT)]:
        return math.nan
    place = words[index(head + HEAD_CURSOR)] - lag
    value: float = memory.cells[index(words[index(head + HEAD_RING)] + (place + size if place < 0 else place))]
    return value


@inlined
def _load(cells: Array, at: int) -> Entry:
    return cells[index(at)], cells[index(at + 1)], cells[index(at + 2)]


@inlined
def _store(cells: Array, at: int, entry: Entry) -> None:
    cells[index(at)], cells[index(at + 1)], cells[index(at + 2)] = entry


@inlined
def _combined(kind: int, a: Entry, b: Entry) -> Entry:
    """An entry with no values is all zeros."""
    if kind in (MINIMUM, MAXIMUM):
        is_b = not a[2] or (b[2] != 0 and (b[0] < a[0] if kind == MINIMUM else b[0] > a[0]))
        return b[0] if is_b else a[0], 0.0, a[2] + b[2]
    total = a[0] + b[0]
    from_b = total - a[0]
    return total, a[1] + b[1] + ((a[0] - (total - from_b)) + (b[0] - from_b)), a[2] + b[2]


@inlined
def add_to_window(memory: Memory, head: int, kind: int, size: int, value: float) -> None:
    """A missing value takes its place in the window, and adds nothing."""
    cells, entry = memory.cells, (value, 0.0, 1.0) if value == value else (0.0, 0.0, 0.0)
    at = next_entry(memory, head, size, signed(WINDOW_ENTRY))
    _store(cells, at, entry)
    if memory.words[index(head + HEAD_CURSOR)]:
        _store(cells, head + HEAD_TOTAL, _combined(kind, _load(cells, head + HEAD_TOTAL), entry))
        return
    for _ in range(size - 1):
        at -= WINDOW_ENTRY
        entry = _combined(kind, _load(cells, at), entry)
        _store(cells, at, entry)
    _store(cells, head + HEAD_TOTAL, (0.0, 0.0, 0.0))


@inlined
def _quotient(high: float, low: float, count: float) -> float:
    """(high + low) / count, rounded once, so that the mean of equal values is that value."""
    rough = high / count
    # Each half of it times a count of up to 2^26 is exact.
    scaled = _SPLITTER * rough
    upper = scaled - (scaled - rough)
    correction = ((high - upper * count) - (rough - upper) * count + low) / count
    return rough + correction if correction == correction else rough


@inlined
def window_value(memory: Memory, head: int, kind: int, size: int) -> float:
    """NaN if the window holds no value."""
    words, entry = memory.words, _load(memory.cells, head + HEAD_TOTAL)
    if words[index(head + HEAD_COUNT)] >= size:
        oldest = words[index(head + HEAD_RING)] + words[index(head + HEAD_CURSOR)] * WINDOW_ENTRY
        entry = _combined(kind, _load(memory.cells, oldest), entry)
    high, low, count = entry
    if not count:
        return math.nan
    if kind == MEAN:
        return _quotient(high, low, count)
    return high + low if low == low else high  # beside an infinity, the low part is NaN
