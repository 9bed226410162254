"""Interpolated Kneser-Ney along one path, with a learned discount for each level. docs/method.md defines it.

Above a leaf, a symbol's count is the number of children that have seen it. So in a chain every node but the last has
counts of 1, and the chain acts as its last node would with the product of their discounts.
"""

from dgprune.graphs.kernels.counters import (
    MOST_DENSE,
    count_of,
    distinct_count,
    next_entry,
    observe,
    symbol_of,
    total_count,
)
from dgprune.graphs.kernels.layout import AT_START, COUNTER, DISCOUNTS, Path, State, Tables
from dgprune.jit.compiling import Array, helper, index, inlined, signed

LEAST_DISCOUNT, MOST_DISCOUNT = 0.02, 0.995
_STEP = 0.05  # on a discount's log-odds
_UNIFORM = 1e-12  # its share of every forecast, so that no depth can make a chance 0


@helper
def count_each_once(pool: Array, words: Array, counter: int, symbols: int, has_own_list: bool) -> None:
    """For the top of a chain that is cut, whose one child has seen all of these symbols."""
    if symbols <= MOST_DENSE:
        for symbol in range(symbols):
            pool[counter + symbol] = min(pool[counter + symbol], 1.0)
        return
    pool[counter] = distinct_count(pool, words, counter, symbols)
    entry = next_entry(words, counter) if has_own_list else 0
    while entry:
        pool[entry], entry = 1.0, next_entry(words, entry)


@inlined
def _discounted(count: float, total: float, distinct: int, discount: float) -> float:
    """Under a total that is just the number of symbols each count is 1, whatever a borrowed list says."""
    return 0.0 if not count else (1.0 if total == distinct else count) - discount


@inlined
def _keep_levels(pool: Array, shift: int, rows: Array, bits: Array, discounts: Array, count: int) -> int:
    """Keep the rows that hold a level. Each gets its last level in place of its bits, and its discount."""
    kept, top = 0, 0
    for i in range(count):
        last = top if bits[index(i)] == AT_START else bits[index(i)] >> shift
        rows[index(kept)], bits[index(kept)], discount = rows[index(i)], last, 1.0
        for level in range(top, last + 1):
            discount *= pool[index(DISCOUNTS + level)]
        discounts[index(kept)], kept, top = discount, kept + (last >= top), last + 1
    return kept


@helper
def _chance_of(graph: Tables, state: State, path: Path, count: int, symbol: int) -> float:
    """Also leaves, for each row, the share that it passes on and the slope of its chance against its log discount."""
    pool, words, symbols, awake = state.pool, state.words, graph.symbols, path.awake
    chance = 1.0 / symbols
    for i in range(count):
        counter, discount = signed(awake.offsets[index(i)]) + COUNTER, awake.says[index(i)]
        total, distinct = total_count(pool, counter, symbols), distinct_count(pool, words, counter, symbols)
        awake.shares[index(i)], awake.factors[index(i)] = 1.0, 0.0
        if not total:
            continue
        seen = count_of(pool, words, counter, symbols, symbol)
        if not i and distinct < symbols:
            chance = 0.0 if seen else 1.0 / (symbols - distinct)
        awake.shares[index(i)] = discount * distinct / total
        awake.factors[index(i)] = discount * (distinct * chance - (seen > 0.0)) / total
        chance = _discounted(seen, total, distinct, discount) / total + awake.shares[index(i)] * chance
    return float(chance * (1.0 - _UNIFORM) + _UNIFORM / symbols)


@helper
def _mix(graph: Tables, state: State, path: Path, count: int) -> float:
    """Add the forecast to `path.forecast`, but for a part that is the same for every symbol, which is returned."""
    pool, words, symbols, awake, reaching = state.pool, state.words, graph.symbols, path.awake, 1.0 - _UNIFORM
    even = 0.0
    for i in range(count - 1, -1, -1):
        counter, discount = signed(awake.offsets[index(i)]) + COUNTER, awake.says[index(i)]
        total, distinct = total_count(pool, counter, symbols), distinct_count(pool, words, counter, symbols)
        factor, reaching = reaching / max(total, 1.0), reaching * awake.shares[index(i)]
        even = 0.0 if i else reaching / (symbols - distinct or symbols)
        denied = even if distinct < symbols else 0.0  # what the root passes on is for the symbols that it has not seen
        entry = counter if symbols <= MOST_DENSE else next_entry(words, counter)
        for place in range(symbols if symbols <= MOST_DENSE else distinct):
            symbol, seen = place if symbols <= MOST_DENSE else symbol_of(words, entry), pool[index(entry)]
            path.forecast[index(symbol)] += factor * _discounted(seen, total, distinct, discount) - (seen > 0) * denied
            entry = entry + 1 if symbols <= MOST_DENSE else next_entry(words, entry)
    return float(even + _UNIFORM / symbols)


@helper
def _learn(graph: Tables, state: State, path: Path, count: int, outcome: int, chance: float) -> None:
    """Take a gradient step on each discount, and count the outcome from the leaf up to a node that had seen it."""
    pool, awake, reaching, is_new = state.pool, path.awake, _STEP / chance, True
    for i in range(count - 1, -1, -1):
        for level in range(path.bits[index(i - 1)] + 1 if i else 0, path.bits[index(i)] + 1):
            discount = pool[index(DISCOUNTS + level)]
            discount += reaching * awake.factors[index(i)] * discount * (1.0 - discount) ** 2
            pool[index(DISCOUNTS + level)] = min(max(discount, LEAST_DISCOUNT), MOST_DISCOUNT)
        reaching *= awake.shares[index(i)]
        if is_new:
            counter = signed(awake.offsets[index(i)]) + COUNTER
            is_new = observe(pool, state.words, state.status, counter, graph.symbols, outcome, 1.0) == 0.0


@helper
def consult_kneser_ney(
    graph: Tables, state: State, path: Path, count: int, outcome: int, learn: bool, mixes: bool
) -> float:
    """Leave the path's leaf as its one specialist, with what the whole path says. If it `mixes`, as `_mix`."""
    awake = path.awake
    count = _keep_levels(state.pool, graph.trees[0].shift, awake.offsets, path.bits, awake.says, count)
    second = _chance_of(graph, state, path, count, signed(1)) if graph.symbols == 2 else 1.0
    chance = _chance_of(graph, state, path, count, max(outcome, 0))
    smoothing = _mix(graph, state, path, count) if mixes else 0.0
    if learn:
        _learn(graph, state, path, count, outcome, chance)
    awake.offsets[0], awake.says[0], awake.factors[0] = awake.offsets[count - 1], second, chance
    return smoothing
