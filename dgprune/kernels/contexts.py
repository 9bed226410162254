"""Generated trees, as binary tries over the bits of the context, latest first.

Only visited contexts exist, and a chain of nodes without a branch is one row: its nodes share their counts
and their ratio of weight to prior, so the row holds their total weight. A leaf's child slots hold its
context: the bits themselves if they fit in a word, or else where to read them.
"""

from typing import Any, NamedTuple

from numba.cpython.unsafe.numbers import trailing_zeros

from dgprune.kernels.compiling import Array, inlined, signed, unsigned
from dgprune.kernels.counters import MOST_DENSE, unshare_list
from dgprune.kernels.layout import (
    BYTE,
    BYTE_TREES,
    CHILDREN,
    COUNTER,
    CTW_TREE,
    OFFSET_MASK,
    RECENT,
    TALLY,
    TAPE_HEAD,
    USED,
    Shape,
)
from dgprune.kernels.routing import earlier_cell, earlier_outcome
from dgprune.kernels.wide import Wide, load, over, plus, store, times


class Context(NamedTuple):
    """Word n of a context is source[position - n * stride], or 0 at and below `floor`."""

    recent: int  # word 0
    position: int
    floor: int
    stride: int


@inlined
def context_word(source: Array, position: int, floor: int, stride: int, number: int) -> int:
    at = position - number * stride
    return source[at] if at > floor else 0


@inlined
def pushed(recent: int, byte: int, style: int, symbol_bits: int, outcome: int) -> tuple[int, int]:
    """The latest 64 bits of context after an outcome, and the current byte's bits so far after a leading 1."""
    if style != BYTE_TREES:
        return recent << symbol_bits | outcome, byte
    byte = byte << 1 | outcome
    if byte < 256:
        return recent, byte
    for bit in range(8):
        recent = recent << 1 | byte >> bit & 1
    return recent, 1


@inlined
def remember_outcome(tape: Array, clock: Array, style: int, symbol_bits: int, outcome: int) -> None:
    clock[RECENT], clock[BYTE] = pushed(clock[RECENT], clock[BYTE], style, symbol_bits, outcome)
    if len(tape) and clock[BYTE] == 1:
        clock[TAPE_HEAD] += 1
        tape[clock[TAPE_HEAD]] = clock[RECENT]


@inlined
def child(words: Array, link: int, word: int) -> int:
    """Follow a row's branch, given the word of the context that holds its bit."""
    below: int = words[(link & OFFSET_MASK) + CHILDREN + (word >> (link >> 32 & 63) & 1)]
    return below


@inlined
def column_context(
    words: Array, clock: Array, rings: Array, misses: Array, columns: Array, tree: Any, peek: bool
) -> Context:
    """Spell out a context of several columns at the free end of the pool, where a new leaf can keep it."""
    floor = clock[USED] - 1
    clock[USED] += tree.bits // 64 + 1
    position = clock[USED] - 1
    for at in range(floor + 1, position + 1):
        words[at] = 0
    bit = 0
    for lag in range(1, tree.bits // tree.columns + 1):
        for column in range(tree.first_column, tree.first_column + tree.columns):
            feature = columns[column]
            value = earlier_outcome(rings, clock, lag) if feature < 0 else earlier_cell(rings, clock, feature, lag)
            if value != value:
                misses[0, feature] += not peek
            else:
                words[position - (bit >> 6)] |= signed(value != 0.0) << (bit & 63)
            bit += 1
    return Context(words[position], position, floor, signed(1))


@inlined
def first_level_below(tree: Any, bits: int) -> int:
    """The shallowest predicting level that fixes more than `bits` bits."""
    level: int = (bits >> tree.shift) + 1
    return level if level > tree.first_level else tree.first_level


@inlined
def levels_between(tree: Any, above: int, bits: int) -> int:
    levels: int = (bits >> tree.shift) + 1 - first_level_below(tree, above)
    return levels if levels > 0 else 0


@inlined
def _entry(table: Array, index: int) -> Wide:
    return table[2 * index], table[2 * index + 1]


@inlined
def _new_leaf(
    pool: Array,
    words: Array,
    clock: Array,
    shape: Shape,
    powers: Array,
    sums: Array,
    tree: Any,
    above: int,
    key: Context,
) -> int:
    at: int = clock[USED]
    clock[USED] += shape.width
    for slot in range(at, at + shape.width):
        words[slot] = 0
    words[at + CHILDREN] = key.recent if tree.bits <= 64 else key.position
    words[at + CHILDREN + 1] = key.floor
    if shape.style == CTW_TREE:
        pool[at] = 1.0
    else:
        top = times((tree.prior, tree.prior_sunk), _entry(powers, first_level_below(tree, above)))
        prior = times(top, _entry(sums, levels_between(tree, above, tree.bits)))
        store(pool, at, prior)
        store(pool, at + shape.prior, prior)
    if shape.ledger:
        pool[at + shape.ledger] = 1.0
    return at


@inlined
def _split(
    pool: Array,
    shape: Shape,
    powers: Array,
    sums: Array,
    old: int,
    new: int,
    upper: int,
    lower: int,
    leaf: bool,
    keep: bool,
) -> None:
    """Share the weight of row `old` between its `upper` levels, in row `new`, and its `lower` levels."""
    ctw = shape.style == CTW_TREE
    below = _entry(powers, upper)
    if ctw and leaf:
        stop = 1.0 - powers[2] if powers[3] == 0.0 else 1.0
        above = times(_entry(sums, upper), (stop, 0.0))
    else:
        whole = _entry(sums, upper + lower) if upper + lower else (1.0, 0.0)
        above = over(_entry(sums, upper), whole)
        below = over(times(below, _entry(sums, lower)), whole)
    for part in range(2 if shape.prior and not ctw else 1):
        slot = part * shape.prior
        weight = load(pool, old + slot)
        store(pool, new + slot, times(weight, above))
        if ctw:
            # The weight is the chance of stopping in this chain, and the prior's slot that of passing through.
            stopping, passing = times(weight, below), load(pool, old + shape.prior)
            reaching = plus(stopping, passing)
            store(pool, new + shape.prior, reaching)
            if keep:
                store(pool, old, over(stopping, reaching))
                store(pool, old + shape.prior, over(passing, reaching))
        elif keep:
            store(pool, old + slot, times(weight, below))


@inlined
def descend(
    words: Array, root: int, bits: int, source: Array, key: Context, rows: Array, depths: Array, count: int
) -> int:
    """Append the rows on the way to the leaf that agrees with `key` at every branch. Returns the new count."""
    link = words[root]
    in_word = bits if bits < 64 else 64
    while link >> 32 < in_word:
        rows[unsigned(count)], depths[unsigned(count)] = link & OFFSET_MASK, link >> 32
        count += 1
        link = child(words, link, key.recent)
    while link >> 32 < bits:
        rows[count], depths[count] = link & OFFSET_MASK, link >> 32
        count += 1
        link = child(words, link, context_word(source, key.position, key.floor, key.stride, link >> 38))
    rows[count], depths[count] = link & OFFSET_MASK, bits
    return count + 1


@inlined
def shared_bits(words: Array, leaf: int, bits: int, source: Array, key: Context) -> int:
    """How many bits of `key` agree with a leaf's context, up to `bits`."""
    position, floor = words[leaf + CHILDREN], words[leaf + CHILDREN + 1]
    number, difference = 0, position ^ key.recent
    if bits > 64:
        while True:
            difference = context_word(source, position, floor, key.stride, number)
            difference ^= context_word(source, key.position, key.floor, key.stride, number)
            if difference or (number + 1) * 64 >= bits:
                break
            number += 1
    shared: int = number * 64 + trailing_zeros(difference)
    return shared if shared < bits else bits


@inlined
def _bit(source: Array, key: Context, number: int) -> int:
    word = key.recent if number < 64 else context_word(source, key.position, key.floor, key.stride, number >> 6)
    return word >> (number & 63) & 1


@inlined
def branch_off(
    pool: Array,
    words: Array,
    clock: Array,
    shape: Shape,
    powers: Array,
    sums: Array,
    tree: Any,
    root: int,
    source: Array,
    key: Context,
    rows: Array,
    depths: Array,
    first: int,
    shared: int,
    keep: bool,
) -> int:
    """End the path in `rows` with a new leaf, for a context that leaves the tree after `shared` bits.

    The tree itself changes only if `keep`. Returns the new count of rows.
    """
    slot, link, count = root, 0, first
    if words[root]:
        while depths[count] <= shared:
            count += 1
        above = depths[count - 1] if count > first else -1
        if count > first:
            slot = rows[count - 1] + CHILDREN + _bit(source, key, above)
        old, new = signed(rows[count]), clock[USED]
        clock[USED] += shape.width
        for part in range(shape.width):
            words[new + part] = words[old + part]
        if shape.symbols > MOST_DENSE:
            unshare_list(words, clock, new + COUNTER)
            if shape.ledger:
                unshare_list(words, clock, new + shape.ledger + TALLY)
        upper, lower = levels_between(tree, above, shared), levels_between(tree, shared, depths[count])
        _split(pool, shape, powers, sums, old, new, upper, lower, depths[count] == tree.bits, keep)
        rows[count], depths[count] = new, shared
        count += 1
        link = shared << 32 | new
    leaf = _new_leaf(pool, words, clock, shape, powers, sums, tree, shared, key)
    rows[count], depths[count] = leaf, tree.bits
    if link:
        side = _bit(source, key, shared)
        words[(link & OFFSET_MASK) + CHILDREN + side] = tree.bits << 32 | leaf
        words[(link & OFFSET_MASK) + CHILDREN + 1 - side] = words[slot]
    if keep:
        words[slot] = link if link else tree.bits << 32 | leaf
    return count + 1


@inlined
def drop_silent(tree: Any, rows: Array, depths: Array, first: int, count: int) -> int:
    """Keep only the rows that hold a predicting level."""
    kept, above = first, -1
    for i in range(first, count):
        rows[kept] = rows[i]
        kept += levels_between(tree, above, depths[i]) > 0
        above = depths[i]
    return kept
