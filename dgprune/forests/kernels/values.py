"""The table of values: what has been learned of each value of each column, in a fixed amount of memory.

A key has a few places. When they are full, the one that has gone unused longest gives way.
"""

from dgprune.forests.kernels.layout import CODE, CODES, LAST_USED, PER_SYMBOL, State
from dgprune.jit.compiling import Array, index, inlined, scrambled, signed

_PLACES = 4


@inlined
def key_of(number: int, word: int) -> int:
    """For a value of the input with this number. It is never 0."""
    return scrambled(word ^ signed(number + 1) * 0x2545F4914F6CDD1D) | 1


@inlined
def _first_place(keys: Array, key: int) -> int:
    return key >> 8 & (len(keys) - _PLACES)


@inlined
def find(keys: Array, key: int) -> int:
    """A key's entry, or -1."""
    first, found = _first_place(keys, key), -1
    for place in range(first, first + _PLACES):
        found = place if keys[index(place)] == key else found
    return found


@inlined
def enter(state: State, key: int, symbols: int, variance: float) -> int:
    """Make a new entry, with no code."""
    entries = state.entries
    oldest = first = _first_place(state.keys, key)
    for place in range(first + 1, first + _PLACES):
        if entries[place, LAST_USED] < entries[oldest, LAST_USED]:
            oldest = place
    state.keys[oldest] = key
    for slot in range(entries.shape[1]):
        entries[oldest, slot] = 0.0
    entries[oldest, CODE] = -1.0
    for symbol in range(symbols):
        entries[oldest, PER_SYMBOL + 3 * symbol + 1] = variance
    return oldest


@inlined
def code_of(coded: Array, number: int, word: int) -> int:
    """A label's place among the first of its input, or -1 if it came too late for one."""
    for code in range(CODES):
        if coded[number, code] == 0:
            coded[number, code] = word
        if coded[number, code] == word:
            return code
    return -1
