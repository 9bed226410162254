"""Generated trees, as binary tries over the bits of the context, latest first.

Only visited contexts exist, and a chain of nodes without a branch is one row: its nodes share their counts
and their ratio of weight to prior, so the row holds their total weight. A leaf's child slots hold its
context: the bits themselves if they fit in a word, or else where to read them.

Early in a sequence the context is too short for the tree. Its path ends with a row that fixes just the bits
there are, and that row's start leaf. Such a row may have one ordinary child, which both child slots then link
to, or none, and then both link to the start leaf. So a walk down the tree always ends at some leaf.
"""

from typing import Any, NamedTuple

from dgprune.conditions.kernels.routing import earlier_cell, earlier_outcome
from dgprune.graphs.kernels.counters import MOST_DENSE, unshare_list
from dgprune.graphs.kernels.layout import (
    AT_START,
    BYTE,
    CHILDREN,
    COUNTER,
    KNOWN,
    OFFSET_MASK,
    POSITION,
    RECENT,
    TALLY,
    TAPE_FLOOR,
    TAPE_HEAD,
    USED,
    Memory,
    Program,
    Shape,
)
from dgprune.graphs.kernels.styles import BYTE_TREES, CTW_TREE
from dgprune.jit.compiling import Array, flag, helper, inlined, kernel, signed, trailing_zeros, unsigned
from dgprune.specialists.wide import Wide, load, over, plus, store, times


class Context(NamedTuple):
    """Word n of a context is source[position - n * stride], or 0 at and below `floor`."""

    recent: int  # word 0
    position: int
    floor: int
    stride: int
    bits: int  # fewer than the tree's if it reaches back to the start of the sequence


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


@kernel
def restart(clock: Array) -> None:
    """Begin a sequence, with no history."""
    clock[POSITION] = clock[KNOWN] = clock[RECENT] = 0
    clock[TAPE_FLOOR], clock[BYTE] = clock[TAPE_HEAD], 1


@inlined
def child(words: Array, link: int, word: int) -> int:
    """Follow a row's branch, given the word of the context that holds its bit."""
    below: int = words[(link & OFFSET_MASK) + CHILDREN + (word >> (link >> 32 & 63) & 1)]
    return below


@inlined
def outcome_context(clock: Array, tree: Any, padded: int) -> Context:
    """The context of a tree on the outcomes alone. Its source is the tape."""
    short = not padded and clock[KNOWN] < tree.bits >> tree.shift
    bits = clock[KNOWN] << tree.shift if short else tree.bits
    return Context(clock[RECENT], clock[TAPE_HEAD], clock[TAPE_FLOOR], tree.stride, bits)


@inlined
def column_context(memory: Memory, columns: Array, tree: Any, padded: int, peek: bool) -> Context:
    """Spell out a context of several columns at the free end of the pool, where a new leaf can keep it."""
    words, clock, rings = memory.words, memory.clock, memory.rings
    floor = clock[USED] - 1
    position = floor + tree.bits // 64 + 1
    if tree.bits > 64:  # a leaf holds a shorter one itself
        clock[USED] = position + 1
    for at in range(floor + 1, position + 1):
        words[at] = 0
    bit, lag, column = signed(0), signed(1), signed(0)
    while bit < tree.bits:
        feature = columns[tree.first_column + column]
        if not padded and lag > clock[KNOWN if feature < 0 else POSITION]:
            break
        value = earlier_outcome(rings, clock, lag) if feature < 0 else earlier_cell(rings, clock, feature, lag)
        if value == value:
            words[position - (bit >> 6)] |= signed(value != 0.0) << (bit & 63)
        elif feature >= 0 and not peek:
            memory.misses[0, feature] += 1
        bit, column = bit + 1, column + 1
        if column == tree.columns:
            lag, column = lag + 1, signed(0)
    return Context(words[position], position, floor, signed(1), bit)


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
def _stopping_within(powers: Array, sums: Array, levels: int) -> Wide:
    """The prior chance that context-tree weighting stops at one of so many levels."""
    stop = 1.0 - powers[2] if powers[3] == 0.0 else 1.0
    return times(_entry(sums, levels), (stop, 0.0))


@inlined
def _new_row(memory: Memory, shape: Shape, program: Program, tree: Any, top: int, levels: int, leaf: bool) -> int:
    """A row that has seen nothing, for `levels` predicting levels from `top` down."""
    pool, powers, sums = memory.pool, program.powers, program.sums
    at: int = memory.clock[USED]
    memory.clock[USED] += shape.width
    for slot in range(at, at + shape.width):
        memory.words[slot] = 0
    if shape.style != CTW_TREE:
        prior = times(times((tree.prior, tree.prior_sunk), _entry(powers, top)), _entry(sums, levels))
        store(pool, at, prior)
        store(pool, at + shape.prior, prior)
    elif leaf:
        pool[at] = 1.0
    else:
        store(pool, at, _stopping_within(powers, sums, levels))
        store(pool, at + shape.prior, _entry(powers, levels))
    if shape.ledger:
        pool[at + shape.ledger] = 1.0
    return at


@inlined
def _keep_context(words: Array, leaf: int, tree: Any, key: Context) -> None:
    words[leaf + CHILDREN] = key.recent if tree.bits <= 64 else key.position
    words[leaf + CHILDREN + 1] = key.floor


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
        above = _stopping_within(powers, sums, upper)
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
    rows[count], depths[count] = link & OFFSET_MASK, link >> 32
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
def _cut_chain(
    memory: Memory, shape: Shape, program: Program, tree: Any, link: int, above: int, bits: int, keep: bool
) -> int:
    """A new row for the part of a chain that fixes at most `bits` bits. The rest of the chain is its only child."""
    words, clock = memory.words, memory.clock
    old, depth = link & OFFSET_MASK, link >> 32
    new: int = clock[USED]
    clock[USED] += shape.width
    for part in range(shape.width):
        words[new + part] = words[old + part]
    words[new + CHILDREN] = words[new + CHILDREN + 1] = link
    if shape.symbols > MOST_DENSE:
        unshare_list(words, clock, new + COUNTER)
        if shape.ledger:
            unshare_list(words, clock, new + shape.ledger + TALLY)
    upper, lower = levels_between(tree, above, bits), levels_between(tree, bits, depth)
    _split(memory.pool, shape, program.powers, program.sums, old, new, upper, lower, depth == tree.bits, keep)
    return new


@inlined
def _link_below(words: Array, parent: int, side: int, link: int, replaced: int) -> None:
    """Make `link` a child. It takes the other side too if that only stood in, for `replaced` or for no child."""
    other = words[parent + CHILDREN + 1 - side]
    words[parent + CHILDREN + side] = link
    if other == replaced or other >> 32 == AT_START:
        words[parent + CHILDREN + 1 - side] = link


@inlined
def _start_leaf(
    memory: Memory, shape: Shape, program: Program, tree: Any, parent: int, key: Context, keep: bool
) -> int:
    """The start leaf of a row, which is new if it had none."""
    words, leaf = memory.words, signed(memory.start_leaves[parent // shape.width])
    if not leaf:
        leaf = _new_row(memory, shape, program, tree, (key.bits >> tree.shift) + 1, signed(1), flag(True))
        _keep_context(words, leaf, tree, key)
        if keep:
            memory.start_leaves[parent // shape.width] = leaf
        if not words[parent + CHILDREN]:
            words[parent + CHILDREN] = words[parent + CHILDREN + 1] = AT_START << 32 | leaf
    return leaf


@helper
def branch_off(
    memory: Memory,
    shape: Shape,
    program: Program,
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
    """Complete the path in `rows` for a context that ends, or leaves the tree, after `shared` bits.

    The tree itself changes only if `keep`. Returns the new count of rows.
    """
    words, count = memory.words, first
    if words[root]:
        while depths[count] < shared:
            count += 1
        if depths[count] > shared:
            above = signed(depths[count - 1]) if count > first else signed(-1)
            old = signed(depths[count]) << 32 | signed(rows[count])
            new = _cut_chain(memory, shape, program, tree, old, above, shared, keep)
            rows[count], depths[count] = new, shared
            if keep and count > first:
                _link_below(words, signed(rows[count - 1]), _bit(source, key, above), shared << 32 | new, old)
            elif keep:
                words[root] = shared << 32 | new
        count += 1
    if shared < key.bits:
        top, levels = first_level_below(tree, shared), levels_between(tree, shared, key.bits)
        new = _new_row(memory, shape, program, tree, top, levels, key.bits == tree.bits)
        if key.bits == tree.bits:
            _keep_context(words, new, tree, key)
        rows[count], depths[count] = new, key.bits
        if keep and count > first:
            _link_below(words, signed(rows[count - 1]), _bit(source, key, shared), key.bits << 32 | new, signed(0))
        elif keep:
            words[root] = key.bits << 32 | new
        count += 1
    if key.bits < tree.bits:
        rows[count] = _start_leaf(memory, shape, program, tree, signed(rows[count - 1]), key, keep)
        depths[count] = AT_START
        count += 1
    return count


@inlined
def drop_silent(tree: Any, rows: Array, depths: Array, first: int, count: int) -> int:
    """Keep only the rows that hold a predicting level."""
    kept, above = first, -1
    for i in range(first, count):
        rows[kept] = rows[i]
        kept += levels_between(tree, above, depths[i]) > 0
        above = depths[i]
    return kept
