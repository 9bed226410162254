"""Symbol counts. A counter is a count for each symbol or, for large alphabets, a total and a list.

A list entry is two slots: a count, then the symbol in the high half and the next entry's offset in the low.
"""

from dgprune.graphs.kernels.layout import HIGH_HALF, LOW_HALF_MASK
from dgprune.jit.compiling import Array, helper, inlined, unsigned

MOST_DENSE = 12
ENTRY_LINK = 1  # the slot of a list's entry, or of its total, that leads to the next entry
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
def next_entry(words: Array, entry: int) -> int:
    """The entry after `entry`, or 0. A counter stands at the head of its own list."""
    following: int = words[entry + ENTRY_LINK] & LOW_HALF_MASK
    return following


@inlined
def symbol_of(words: Array, entry: int) -> int:
    """The symbol that an entry counts."""
    symbol: int = words[entry + ENTRY_LINK] >> HIGH_HALF
    return symbol


@helper
def _append(words: Array, status: Array, last: int, symbol: int) -> int:
    entry: int = status[0].used
    status[0].used += 2
    words[last + ENTRY_LINK] |= entry
    words[entry] = 0
    words[entry + ENTRY_LINK] = symbol << HIGH_HALF
    return entry


@helper
def _listed_slot(words: Array, status: Array, counter: int, symbol: int) -> int:
    """Where a symbol's count is, or 0 if it is new to the list and there is no room for it."""
    last, entry = counter, next_entry(words, counter)
    while entry and symbol_of(words, entry) != symbol:
        last, entry = entry, next_entry(words, entry)
    return entry if entry or status[0].full else _append(words, status, last, symbol)


@helper
def _fade_list(pool: Array, words: Array, counter: int, discount: float) -> None:
    entry = counter
    while entry:
        pool[entry] = pool[entry] * discount + _TRACE
        entry = next_entry(words, entry)


@inlined
def observe(
    pool: Array, words: Array, status: Array, counter: int, symbols: int, symbol: int, discount: float
) -> float:
    """Count `symbol`, and return its count before."""
    dense = symbols <= MOST_DENSE
    slot = unsigned(counter + symbol if dense else _listed_slot(words, status, counter, symbol))
    if not dense and not slot:
        return 0.0
    before: float = pool[slot]
    if discount != 1.0:
        if dense:
            for other in range(symbols):
                pool[unsigned(counter + other)] = pool[unsigned(counter + other)] * discount + _TRACE
        else:
            _fade_list(pool, words, counter, discount)
    pool[slot] += 1.0
    if not dense:
        pool[counter] += 1.0
    return before


@helper
def _listed_count(pool: Array, words: Array, counter: int, symbol: int) -> float:
    entry = next_entry(words, counter)
    while entry and symbol_of(words, entry) != symbol:
        entry = next_entry(words, entry)
    return pool[entry] if entry else 0.0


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
    while entry:
        sums[symbol_of(words, entry)] += factor * pool[entry]
        entry = next_entry(words, entry)


@helper
def unshare_list(words: Array, status: Array, counter: int) -> None:
    """Give a counter that was copied slot by slot a list of its own."""
    last, entry = counter, next_entry(words, counter)
    words[counter + ENTRY_LINK] = 0
    while entry:
        last = _append(words, status, last, symbol_of(words, entry))
        words[last] = words[entry]
        entry = next_entry(words, entry)
