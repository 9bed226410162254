"""Generated trees, as binary tries over the bits of the context, latest first.

Only visited contexts exist, and a chain of nodes without a branch is one row: its nodes share their counts
and their ratio of weight to prior, so the row holds their total weight. A leaf holds its whole context.

Early in a sequence the context is too short for the tree. Its path ends with a row that fixes just the bits
there are, and that row's start leaf. Such a row may have one ordinary child, which both child slots then link
to, or none, and then both link to the start leaf. So a walk down the tree always ends at some leaf.
"""

from typing import Any

from dgprune.graphs.kernels.contexts import Context, context_word
from dgprune.graphs.kernels.counters import ENTRY_LINK, MOST_DENSE, unshare_list
from dgprune.graphs.kernels.kneser_ney import count_each_once
from dgprune.graphs.kernels.layout import (
    AT_START,
    CHILDREN,
    COUNTER,
    LEAF_CONTEXT,
    LEAF_FLOOR,
    State,
    Tables,
    bits_of,
    link_to,
    row_of,
)
from dgprune.graphs.kernels.styles import CTW_TREE, KNESER_NEY_TREE
from dgprune.jit.compiling import Array, flag, helper, inlined, signed, trailing_zeros, unsigned
from dgprune.specialists.wide import Wide, load, over, plus, store, times


@inlined
def child(words: Array, link: int, word: int) -> int:
    """Follow a row's branch, given the word of the context that holds its bit."""
    below: int = words[row_of(link) + CHILDREN + (word >> (bits_of(link) & 63) & 1)]
    return below


@inlined
def first_level_below(tree: Any, bits: int) -> int:
    """The shallowest predicting level that fixes more than `bits` bits."""
    level: int = (bits >> tree.shift) + 1
    return level if level > tree.first_level else tree.first_level


@inlined
def levels_between(tree: Any, above: int, bits: int) -> int:
    """How many predicting levels fix more than `above` bits, and at most `bits`."""
    levels: int = (bits >> tree.shift) + 1 - first_level_below(tree, above)
    return levels if levels > 0 else 0


@inlined
def _entry(table: Array, index: int) -> Wide:
    return table[2 * index], table[2 * index + 1]


@inlined
def _stopping_within(powers: Array, sums: Array, levels: int) -> Wide:
    """The prior chance that context-tree weighting stops at one of so many levels."""
    passing, sunk = _entry(powers, signed(1))
    stop = 1.0 - passing if sunk == 0.0 else 1.0
    return times(_entry(sums, levels), (stop, 0.0))


@inlined
def _new_row(graph: Tables, state: State, tree: Any, top: int, levels: int, leaf: bool) -> int:
    """A row that has seen nothing, for `levels` predicting levels from `top` down."""
    pool, powers, sums = state.pool, graph.powers, graph.sums
    at: int = state.status[0].used
    state.status[0].used += graph.width
    for slot in range(at, at + graph.width):
        state.words[slot] = 0
    if graph.style != CTW_TREE:
        prior = times(times((tree.prior, tree.prior_sunk), _entry(powers, top)), _entry(sums, levels))
        store(pool, at, prior)
        store(pool, at + graph.prior_at, prior)
    elif leaf:
        pool[at] = 1.0
    else:
        store(pool, at, _stopping_within(powers, sums, levels))
        store(pool, at + graph.prior_at, _entry(powers, levels))
    if graph.loss_at:
        pool[at + graph.loss_at] = 1.0
    return at


@inlined
def _keep_context(words: Array, leaf: int, tree: Any, key: Context) -> None:
    words[leaf + LEAF_CONTEXT] = key.latest if tree.bits <= 64 else key.position
    words[leaf + LEAF_FLOOR] = key.floor


@inlined
def _split(graph: Tables, pool: Array, old: int, new: int, upper: int, lower: int, leaf: bool, keep: bool) -> None:
    """Share the weight of row `old` between its `upper` levels, in row `new`, and its `lower` levels."""
    powers, sums, ctw = graph.powers, graph.sums, graph.style == CTW_TREE
    below = _entry(powers, upper)
    if ctw and leaf:
        above = _stopping_within(powers, sums, upper)
    else:
        whole = _entry(sums, upper + lower) if upper + lower else (1.0, 0.0)
        above = over(_entry(sums, upper), whole)
        below = over(times(below, _entry(sums, lower)), whole)
    weight = load(pool, old)
    store(pool, new, times(weight, above))
    if ctw:
        # The weight is the chance of stopping in this chain, and the prior's slot that of passing through.
        stopping, passing = times(weight, below), load(pool, old + graph.prior_at)
        reaching = plus(stopping, passing)
        store(pool, new + graph.prior_at, reaching)
        if keep:
            store(pool, old, over(stopping, reaching))
            store(pool, old + graph.prior_at, over(passing, reaching))
        return
    if keep:
        store(pool, old, times(weight, below))
    if graph.prior_at:
        prior = load(pool, old + graph.prior_at)
        store(pool, new + graph.prior_at, times(prior, above))
        if keep:
            store(pool, old + graph.prior_at, times(prior, below))


@inlined
def descend(
    words: Array, root: int, bits: int, source: Array, key: Context, rows: Array, depths: Array, count: int
) -> int:
    """Append the rows on the way to the leaf that agrees with `key` at every branch. Returns the new count."""
    link = words[root]
    in_word = bits if bits < 64 else 64
    while bits_of(link) < in_word:
        rows[unsigned(count)], depths[unsigned(count)] = row_of(link), bits_of(link)
        count += 1
        link = child(words, link, key.latest)
    while bits_of(link) < bits:
        rows[count], depths[count] = row_of(link), bits_of(link)
        count += 1
        link = child(words, link, context_word(source, key.position, key.floor, key.stride, bits_of(link) >> 6))
    rows[count], depths[count] = row_of(link), bits_of(link)
    return count + 1


@inlined
def shared_bits(words: Array, leaf: int, bits: int, source: Array, key: Context) -> int:
    """How many bits of `key` agree with a leaf's context, up to `bits`."""
    position, floor = words[leaf + LEAF_CONTEXT], words[leaf + LEAF_FLOOR]
    number, difference = 0, position ^ key.latest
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
    word = key.latest if number < 64 else context_word(source, key.position, key.floor, key.stride, number >> 6)
    return word >> (number & 63) & 1


@inlined
def _part_list(state: State, old: int, new: int, counts_above: bool, counts_below: bool, keep: bool) -> None:
    """The counter at `new` has borrowed the list at `old`. A list may be long, so it is copied only if both need it."""
    if not counts_above or (keep and not counts_below):
        unused = old if counts_above else new
        state.pool[unused], state.words[unused + ENTRY_LINK] = 0.0, 0
    elif keep or state.status[0].full:  # or else the round teaches nothing
        unshare_list(state.pool, state.words, state.status, new)


@inlined
def _cut_chain(graph: Tables, state: State, tree: Any, link: int, above: int, bits: int, keep: bool) -> int:
    """A new row for the part of a chain that fixes at most `bits` bits. The rest of the chain is its only child."""
    words, status = state.words, state.status[0]
    old, depth = row_of(link), bits_of(link)
    new: int = status.used
    status.used += graph.width
    for part in range(graph.width):
        words[new + part] = words[old + part]
    words[new + CHILDREN] = words[new + CHILDREN + 1] = link
    upper, lower = levels_between(tree, above, bits), levels_between(tree, bits, depth)
    if graph.style == KNESER_NEY_TREE:  # all its levels count, though only the last predicts
        counts_above, counts_below = bits >> tree.shift > above >> tree.shift, depth >> tree.shift > bits >> tree.shift
    else:
        counts_above, counts_below = upper > 0, lower > 0
    if graph.symbols > MOST_DENSE:
        _part_list(state, old + COUNTER, new + COUNTER, counts_above, counts_below, keep)
        if graph.loss_at:
            _part_list(state, old + graph.tally_at, new + graph.tally_at, upper > 0, lower > 0, keep)
    if graph.style == KNESER_NEY_TREE and counts_above and counts_below:
        count_each_once(state.pool, words, new + COUNTER, graph.symbols, keep or status.full != 0)
    _split(graph, state.pool, old, new, upper, lower, depth == tree.bits, keep)
    return new


@inlined
def _link_below(words: Array, parent: int, side: int, link: int, replaced: int) -> None:
    """Make `link` a child. It takes the other side too if that only stood in, for `replaced` or for no child."""
    other = words[parent + CHILDREN + 1 - side]
    words[parent + CHILDREN + side] = link
    if other == replaced or bits_of(other) == AT_START:
        words[parent + CHILDREN + 1 - side] = link


@inlined
def _start_leaf(graph: Tables, state: State, tree: Any, parent: int, key: Context, keep: bool) -> int:
    """The start leaf of a row, which is new if it had none."""
    words, leaf = state.words, signed(state.start_leaves[parent // graph.width])
    if not leaf:
        leaf = _new_row(graph, state, tree, (key.bits >> tree.shift) + 1, signed(1), flag(True))
        _keep_context(words, leaf, tree, key)
        if keep:
            state.start_leaves[parent // graph.width] = leaf
        if not words[parent + CHILDREN]:
            words[parent + CHILDREN] = words[parent + CHILDREN + 1] = link_to(leaf, signed(AT_START))
    return leaf


@helper
def branch_off(
    graph: Tables,
    state: State,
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
    words, count = state.words, first
    if words[root]:
        while depths[count] < shared:
            count += 1
        if depths[count] > shared:
            above = signed(depths[count - 1]) if count > first else signed(-1)
            old = link_to(signed(rows[count]), signed(depths[count]))
            new = _cut_chain(graph, state, tree, old, above, shared, keep)
            rows[count], depths[count] = new, shared
            if keep and count > first:
                _link_below(words, signed(rows[count - 1]), _bit(source, key, above), link_to(new, shared), old)
            elif keep:
                words[root] = link_to(new, shared)
        count += 1
    if shared < key.bits:
        top, levels = first_level_below(tree, shared), levels_between(tree, shared, key.bits)
        new = _new_row(graph, state, tree, top, levels, key.bits == tree.bits)
        if key.bits == tree.bits:
            _keep_context(words, new, tree, key)
        rows[count], depths[count] = new, key.bits
        if keep and count > first:
            _link_below(words, signed(rows[count - 1]), _bit(source, key, shared), link_to(new, key.bits), signed(0))
        elif keep:
            words[root] = link_to(new, key.bits)
        count += 1
    if key.bits < tree.bits:
        rows[count] = _start_leaf(graph, state, tree, signed(rows[count - 1]), key, keep)
        depths[count] = AT_START
        count += 1
    return count


@inlined
def drop_silent(tree: Any, rows: Array, depths: Array, first: int, count: int) -> int:
    """Keep only the rows that hold a predicting level."""
    kept, above = first, signed(-1)
    for i in range(first, count):
        rows[kept] = rows[i]
        kept += levels_between(tree, above, signed(depths[i])) > 0  # arithmetic: a branch would be mispredicted
        above = signed(depths[i])
    return kept
