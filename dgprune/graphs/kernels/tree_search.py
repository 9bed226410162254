"""The best pruning of generated trees: list the rows, then one pass up and one pass down."""

import math
from typing import Any, NamedTuple

from dgprune.graphs.kernels.counters import MOST_DENSE, next_entry, total_count
from dgprune.graphs.kernels.layout import (
    AT_START,
    CHILDREN,
    COUNTER,
    SUMMED_LOSS,
    State,
    Tables,
    bits_of,
    link_to,
    row_of,
)
from dgprune.graphs.kernels.styles import LOOKUP_TREE
from dgprune.jit.compiling import Array, inlined, kernel, prefetch, record, signed, sized_kernel, unsigned
from dgprune.specialists.weights import BAYES
from dgprune.specialists.wide import SUNK, nats

# Chains of nodes, parents first. A chain's children are neighbours, with its start leaf last.
CHAIN = record(
    link="i8",
    loss="f8",
    first_child="i4",
    children="i4",  # how many
    tree="i4",
    top="i2",  # the level of its first node
    nodes="i2",  # 0 if it only branches within a symbol
)
_AHEAD = 16  # chains
# What a pruning does with a chain.
CUT_AWAY, PASSED, TERMINAL = range(3)
# The totals of one tree's pruning.
TOTALS = record(
    loss="f8",
    interior="i8",  # nodes
    interior_levels="i8",  # the sum of their levels
    last_interior="i8",  # those whose children are at the last level
    start_leaves="i8",
    start_levels="i8",
    leaves="i8",  # the other terminal nodes that were visited
    leaf_levels="i8",
)


class Costs(NamedTuple):
    """What a pruning pays for each node, beside its loss."""

    interior: float
    leaf: float
    final_leaf: float  # one with no question to ask: a leaf of the last level, or a start leaf


@inlined
def _log_rising(table: Array, start: float, count: float) -> float:
    """ln(start (start + 1) ... (start + count - 1)), from a table of the first few."""
    return table[unsigned(count)] if count < len(table) else math.lgamma(start + count) - math.lgamma(start)


@inlined
def _row_loss(pool: Array, words: Array, graph: Tables, at: int, of_symbol: Array, of_all: Array) -> float:
    counter, loss_at = at + COUNTER, at + graph.loss_at
    loss: float
    if graph.style == LOOKUP_TREE:
        tally = at + graph.tally_at if graph.tally_at else counter
        loss = pool[tally] if pool[tally] < pool[tally + 1] else pool[tally + 1]
    elif graph.loss_at:
        loss = nats((pool[loss_at], pool[loss_at + SUNK])) if graph.rule == BAYES else pool[loss_at + SUMMED_LOSS]
    else:
        # Undiscounted forecasts multiply out to a function of the final counts.
        loss = _log_rising(of_all, graph.alpha * graph.symbols, total_count(pool, counter, graph.symbols))
        if graph.symbols <= MOST_DENSE:
            for symbol in range(graph.symbols):
                loss -= _log_rising(of_symbol, graph.alpha, pool[counter + symbol])
        else:
            entry = next_entry(words, counter)
            while entry:
                loss -= _log_rising(of_symbol, graph.alpha, pool[entry])
                entry = next_entry(words, entry)
    return loss


@inlined
def _list_child(chains: Array, count: int, parent: Any, link: int) -> int:
    below = chains[count]
    below.link, below.tree, below.top = link, parent.tree, parent.top + parent.nodes
    return count + 1


@sized_kernel(lambda graph, state, *_: state.status["used"][0])
def list_chains(graph: Tables, state: State, of_symbol: Array, of_all: Array, chains: Array, count: int) -> int:
    """Complete a list that starts with the `count` roots. Returns its length."""
    words, index = state.words, 0
    while index < count:
        if index + _AHEAD < count:  # the rows lie in the order in which they were made, and not in this one
            prefetch(words, row_of(chains[index + _AHEAD].link) + CHILDREN)
            prefetch(words, row_of(chains[index + _AHEAD].link) + graph.width - 1)
        chain = chains[index]
        at, bits, tree = row_of(chain.link), bits_of(chain.link), graph.trees[chain.tree]
        chain.loss = _row_loss(state.pool, words, graph, at, of_symbol, of_all)
        chain.nodes = 1 if bits == AT_START else (bits >> tree.shift) + 1 - chain.top
        chain.first_child = count
        if bits < tree.bits:
            zero, one = words[at + CHILDREN], words[at + CHILDREN + 1]
            if bits_of(zero) != AT_START:
                count = _list_child(chains, count, chain, zero)
            if one != zero:
                count = _list_child(chains, count, chain, one)
            start_leaf = state.start_leaves[unsigned(at) // unsigned(graph.width)]
            if start_leaf:
                count = _list_child(chains, count, chain, link_to(signed(start_leaf), signed(AT_START)))
        chain.children = count - chain.first_child
        index += 1
    return count


@kernel
def choose(
    chains: Array, trees: Array, arities: Array, costs: Costs, values: Array, marks: Array, totals: Array
) -> None:
    """Mark the cheapest pruning of each tree, and add up its totals.

    A chain's value is what it costs beyond an unvisited leaf in its place. Its nodes all have the same loss, so
    a pruning either stops at the first or passes through them all. A tree whose arity is 0 has no unvisited leaves.
    """
    for index in range(len(chains) - 1, -1, -1):
        chain = chains[index]
        tree, arity = trees[chain.tree], arities[chain.tree]
        marks[index], values[index] = TERMINAL, chain.loss
        if bits_of(chain.link) == AT_START or not arity:
            values[index] += costs.final_leaf  # unvisited, it would cost nothing
        if chain.children:
            passing = 0.0
            for below in range(chain.first_child, chain.first_child + chain.children):
                passing += values[below]
            if not tree.first_level:
                passing += chain.nodes * (costs.interior + max(arity - 1, 0) * costs.leaf)
            if chain.nodes and (chain.top + chain.nodes) << tree.shift == tree.bits:
                passing += arity * (costs.final_leaf - costs.leaf)
            if passing < values[index] or not chain.nodes or tree.first_level:
                marks[index], values[index] = PASSED, passing
    for index in range(len(chains)):
        chain = chains[index]
        tree, total = trees[chain.tree], totals[chain.tree]
        if marks[index] == TERMINAL:
            total.loss += chain.loss
            if bits_of(chain.link) == AT_START:
                total.start_leaves += 1
                total.start_levels += chain.top
            else:
                total.leaves += 1
                total.leaf_levels += chain.top
        elif marks[index] == PASSED:
            top, nodes = signed(chain.top), signed(chain.nodes)
            total.interior += nodes
            total.interior_levels += nodes * top + nodes * (nodes - 1) // 2
            if nodes and (top + nodes) << tree.shift == tree.bits:
                total.last_interior += 1
        if marks[index] != PASSED:
            for below in range(chain.first_child, chain.first_child + chain.children):
                marks[below] = CUT_AWAY
