"""Symbol counts. A counter is a count for each symbol or, for large alphabets, a total and a list.

A list entry is two slots: a count, then the symbol in the high half and the next entry's offset in the low.
"""

from dgprune.graphs.kernels.layout import FULL, OFFSET_MASK, TALLY, USED
from dgprune.jit.compiling import Array, helper, inlined, unsigned
from dgprune.specialists.wide import scale

MOST_DENSE = 12
# Far too small to show beside alpha, this keeps a fading count from turning subnormal, which is slow.
_TRACE = 1e-100


def counter_size(symbols: int) -> int:
    return symbols if symbols <= MOST_DENSE else 2


@inlined
def total_count(pool: Array, counter: int, symbols: int) -> float:
    total: float = pool[counter]
    for symbol in range(1, symbols if symbols <= MOST_DENSE else 1):
        total += pool[counter + symbol]
    return total


@inlined
def next_entry(words: Array, entry: int) -> int:
    """The entry after `entry`, or 0. A counter stands at the head of its own list."""
    following: int = words[entry + 1] & OFFSET_MASK
    return following


@helper
def _append(words: Array, clock: Array, last: int, symbol: int) -> int:
    entry: int = clock[USED]
    clock[USED] += 2
    words[last + 1] |= entry
    words[entry] = 0
    words[entry + 1] = symbol << 32
    return entry


@helper
def _listed_slot(words: Array, clock: Array, counter: int, symbol: int) -> int:
    """Where a symbol's count is, or 0 if it is new to the list and there is no room for it."""
    last, entry = counter, next_entry(words, counter)
    while entry and words[entry + 1] >> 32 != symbol:
        last, entry = entry, next_entry(words, entry)
    return entry if entry or clock[FULL] else _append(words, clock, last, symbol)


@helper
def _fade_list(pool: Array, words: Array, counter: int, discount: float) -> None:
    entry = counter
    while entry:
        pool[entry] = pool[entry] * discount + _TRACE
        entry = next_entry(words, entry)


@inlined
def observe(pool: Array, words: Array, clock: Array, counter: int, symbols: int, symbol: int, discount: float) -> float:
    """Count `symbol`, and return its count before."""
    dense = symbols <= MOST_DENSE
    slot = unsigned(counter + symbol if dense else _listed_slot(words, clock, counter, symbol))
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


@inlined
def enter_in_ledger(
    pool: Array, words: Array, clock: Array, ledger: int, symbols: int, symbol: int, chance: float
) -> None:
    scale(pool, ledger, chance)
    observe(pool, words, clock, ledger + TALLY, symbols, symbol, 1.0)


@inlined
def add_counts(pool: Array, words: Array, counter: int, symbols: int, factor: float, sums: Array) -> None:
    """Add `factor` times each symbol's count to `sums`."""
    if symbols <= MOST_DENSE:
        for symbol in range(symbols):
            sums[symbol] += factor * pool[unsigned(counter + symbol)]
        return
    entry = next_entry(words, counter)
    while entry:
        sums[words[entry + 1] >> 32] += factor * pool[entry]
        entry = next_entry(words, entry)


@helper
def unshare_list(words: Array, clock: Array, counter: int) -> None:
    """Give a counter that was copied slot by slot a list of its own."""
    last, entry = counter, next_entry(words, counter)
    words[counter + 1] = 0
    while entry:
        last = _append(words, clock, last, words[entry + 1] >> 32)
        words[last] = words[entry]
        entry = next_entry(words, entry)
