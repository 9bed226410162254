"""Symbol counts. A counter is a count for each symbol or, for large alphabets, a total and a list.

A list has an entry for each symbol that has come:

    counter: total | size, first entry
    entry:   count | symbol, next entry | right, left

The entries are also a digital search tree on the bits of their symbols, whose root is the first. So finding one takes
16 steps at most. The slot before the first entry holds the list's unit, which multiplies every count, so that a
discount need not visit them all.
"""

from dgprune.graphs.kernels.layout import HIGH_HALF, LOW_HALF_MASK
from dgprune.jit.compiling import Array, helper, index, inlined, kernel, signed, unsigned

MOST_DENSE = 12
ENTRY_LINK = 1  # the slot of a list's entry, or of its counter, that leads to the next entry
ENTRY_SLOTS = 3
UNIT = -1  # from the first entry
_BRANCHES = 2
# Far too small to show beside alpha, this keeps a fading count from turning subnormal, which is slow.
_TRACE = 1e-100


def counter_size(symbols: int) -> int:
    """The slots that a counter takes, without the entries of its list."""
    return symbols if symbols <= MOST_DENSE else 2


@inlined
def total_count(pool: Array, counter: int, symbols: int) -> float:
    """The sum of a counter's counts."""
    total: float = pool[counter]
    if symbols <= MOST_DENSE:
        for symbol in range(1, symbols):
            total += pool[counter + symbol]
    return total


@inlined
def distinct_count(pool: Array, words: Array, counter: int, symbols: int) -> int:
    """How many symbols a counter has seen."""
    distinct = 0 if symbols <= MOST_DENSE else words[index(counter + ENTRY_LINK)] >> HIGH_HALF
    for symbol in range(symbols if symbols <= MOST_DENSE else 0):
        distinct += pool[index(counter + symbol)] > 0.0
    return distinct


@inlined
def next_entry(words: Array, entry: int) -> int:
    """The entry after `entry`, or 0. A counter stands at the head of its own list."""
    following: int = words[index(entry + ENTRY_LINK)] & LOW_HALF_MASK
    return following


@inlined
def symbol_of(words: Array, entry: int) -> int:
    """The symbol that an entry counts."""
    symbol: int = words[index(entry + ENTRY_LINK)] >> HIGH_HALF
    return symbol


@inlined
def _search(words: Array, counter: int, symbol: int) -> tuple[int, int, int]:
    """A symbol's entry or 0, and then the entry that it hangs from and on which side, as a shift."""
    entry, parent, side, bits = next_entry(words, counter), 0, 0, symbol
    while entry and symbol_of(words, entry) != symbol:
        parent, side, bits = entry, (bits & 1) * HIGH_HALF, bits >> 1
        entry = words[index(entry + _BRANCHES)] >> side & LOW_HALF_MASK
    return entry, parent, side


@helper
def _entry_for(pool: Array, words: Array, status: Array, counter: int, symbol: int, may_add: bool) -> int:
    """A symbol's entry, or 0 if it has none and may not have one. A new entry comes second in the list."""
    entry, parent, side = _search(words, counter, symbol)
    if entry or not may_add:
        return entry
    before, entry = next_entry(words, counter), status[0].used
    if parent:
        words[parent + _BRANCHES] |= entry << side
    else:
        before, entry = counter, entry - UNIT
        pool[entry + UNIT] = 1.0
    status[0].used = entry + ENTRY_SLOTS
    pool[entry], words[entry + _BRANCHES] = 0.0, 0
    words[entry + ENTRY_LINK] = symbol << HIGH_HALF | next_entry(words, before)
    words[before + ENTRY_LINK] = words[before + ENTRY_LINK] & ~LOW_HALF_MASK | entry
    words[counter + ENTRY_LINK] += 1 << HIGH_HALF
    return signed(entry)


@helper
def _observe_listed(pool: Array, words: Array, status: Array, counter: int, symbol: int, discount: float) -> float:
    entry = _entry_for(pool, words, status, counter, symbol, not status[0].full)
    if not entry:
        return 0.0
    first = next_entry(words, counter)
    before: float = pool[entry] * pool[first + UNIT]
    pool[first + UNIT] *= discount
    if pool[first + UNIT] < _TRACE:
        other = first
        while other:
            pool[other], other = pool[other] * pool[first + UNIT] + _TRACE, next_entry(words, other)
        pool[first + UNIT] = 1.0
    pool[entry] += 1.0 / pool[first + UNIT]
    pool[counter] = pool[counter] * discount + 1.0
    return before


@inlined
def observe(
    pool: Array, words: Array, status: Array, counter: int, symbols: int, symbol: int, discount: float
) -> float:
    """Count `symbol`, and return its count before. In a full tree, a symbol that is new to a list is not counted."""
    if symbols > MOST_DENSE:
        return _observe_listed(pool, words, status, counter, symbol, discount)
    slot = unsigned(counter + symbol)
    before: float = pool[slot]
    if discount != 1.0:
        for other in range(symbols):
            pool[unsigned(counter + other)] = pool[unsigned(counter + other)] * discount + _TRACE
    pool[slot] += 1.0
    return before


@helper
def _listed_count(pool: Array, words: Array, counter: int, symbol: int) -> float:
    entry, _, _ = _search(words, counter, symbol)
    return pool[entry] * pool[next_entry(words, counter) + UNIT] if entry else 0.0


@inlined
def count_of(pool: Array, words: Array, counter: int, symbols: int, symbol: int) -> float:
    """One symbol's count."""
    return pool[counter + symbol] if symbols <= MOST_DENSE else _listed_count(pool, words, counter, symbol)


@inlined
def add_counts(pool: Array, words: Array, counter: int, symbols: int, factor: float, sums: Array) -> None:
    """Add `factor` times each symbol's count to `sums`."""
    if symbols <= MOST_DENSE:
        for symbol in range(symbols):
            sums[symbol] += factor * pool[unsigned(counter + symbol)]
        return
    entry = next_entry(words, counter)
    factor *= pool[entry + UNIT] if entry else 0.0
    while entry:
        sums[index(symbol_of(words, entry))] += factor * pool[index(entry)]
        entry = next_entry(words, entry)


@helper
def unshare_list(pool: Array, words: Array, status: Array, counter: int) -> None:
    """Give a counter that was copied slot by slot a list of its own."""
    first = entry = next_entry(words, counter)
    words[counter + ENTRY_LINK] = 0
    while entry:
        pool[_entry_for(pool, words, status, counter, symbol_of(words, entry), entry != 0)] = pool[entry]
        entry = next_entry(words, entry)
    if first:
        pool[next_entry(words, counter) + UNIT] = pool[first + UNIT]


@kernel
def fill_lists(
    pool: Array, words: Array, status: Array, counters: Array, sizes: Array, symbols: Array, counts: Array
) -> None:
    """Give each empty counter the next so many symbols and counts, in their order."""
    first = 0
    for number in range(len(counters)):
        for step in range(sizes[number]):
            place = first + (sizes[number] - step if step else 0)
            pool[_entry_for(pool, words, status, counters[number], symbols[place], step >= 0)] = counts[place]
        first += sizes[number]
