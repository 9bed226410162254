"""The best pruning of generated trees: list the rows, then one pass up and one pass down."""

import math
from typing import Any, NamedTuple

import numpy as np

from dgprune.graphs.kernels.counters import MOST_DENSE, next_entry, total_count
from dgprune.graphs.kernels.layout import AT_START, CHILDREN, COUNTER, OFFSET_MASK, Memory, Shape
from dgprune.graphs.kernels.styles import LOOKUP_TREE
from dgprune.jit.compiling import Array, inlined, kernel, signed, unsigned
from dgprune.specialists.weights import BAYES
from dgprune.specialists.wide import LOG_STEP

# Chains of nodes, parents first. A chain's children are neighbours, with its start leaf last.
CHAIN = np.dtype(
    [
        ("link", "i8"),
        ("loss", "f8"),
        ("first_child", "i4"),
        ("children", "i4"),  # how many
        ("tree", "i4"),
        ("top", "i2"),  # the level of its first node
        ("nodes", "i2"),  # 0 if it only branches within a symbol
    ]
)
PASSED, TERMINAL = 1, 2
# The columns of a tree's totals.
LOSS, INTERIOR, INTERIOR_LEVELS, LAST_INTERIOR, START_LEAVES, START_LEVELS = range(6)
TOTALS = 6


class Costs(NamedTuple):
    interior: float
    leaf: float
    final_leaf: float  # one with no question to ask: a leaf of the last level, or a start leaf


@inlined
def _log_rising(table: Array, start: float, count: float) -> float:
    """ln(start (start + 1) ... (start + count - 1)), from a table of the first few."""
    return table[unsigned(count)] if count < len(table) else math.lgamma(start + count) - math.lgamma(start)


@inlined
def _row_loss(pool: Array, words: Array, shape: Shape, at: int, of_symbol: Array, of_all: Array) -> float:
    counter, ledger = at + COUNTER, at + shape.ledger
    loss: float
    if shape.style == LOOKUP_TREE:
        loss = pool[counter] if pool[counter] < pool[counter + 1] else pool[counter + 1]
    elif shape.ledger:
        loss = pool[ledger + 1] * LOG_STEP - math.log(pool[ledger]) if shape.rule == BAYES else pool[ledger + 1]
    else:
        # Undiscounted forecasts multiply out to a function of the final counts.
        loss = _log_rising(of_all, shape.alpha * shape.symbols, total_count(pool, counter, shape.symbols))
        for symbol in range(shape.symbols if shape.symbols <= MOST_DENSE else 0):
            loss -= _log_rising(of_symbol, shape.alpha, pool[counter + symbol])
        entry = next_entry(words, counter) if shape.symbols > MOST_DENSE else 0
        while entry:
            loss -= _log_rising(of_symbol, shape.alpha, pool[entry])
            entry = next_entry(words, entry)
    return loss


@inlined
def _list_child(chains: Array, count: int, parent: Any, link: int) -> int:
    below = chains[count]
    below.link, below.tree, below.top = link, parent.tree, parent.top + parent.nodes
    return count + 1


@kernel
def list_chains(
    memory: Memory, shape: Shape, trees: Array, of_symbol: Array, of_all: Array, chains: Array, count: int
) -> int:
    """Complete a list that starts with the `count` roots. Returns its length."""
    words, index = memory.words, 0
    while index < count:
        chain = chains[index]
        at, bits, tree = chain.link & OFFSET_MASK, chain.link >> 32, trees[chain.tree]
        chain.loss = _row_loss(memory.pool, words, shape, at, of_symbol, of_all)
        chain.nodes = 1 if bits == AT_START else (bits >> tree.shift) + 1 - chain.top
        chain.first_child = count
        if bits < tree.bits:
            zero, one = words[at + CHILDREN], words[at + CHILDREN + 1]
            if zero >> 32 != AT_START:
                count = _list_child(chains, count, chain, zero)
            if one != zero:
                count = _list_child(chains, count, chain, one)
            start_leaf = memory.start_leaves[unsigned(at) // unsigned(shape.width)]
            if start_leaf:
                count = _list_child(chains, count, chain, AT_START << 32 | signed(start_leaf))
        chain.children = count - chain.first_child
        index += 1
    return count


@kernel
def choose(
    chains: Array, trees: Array, arities: Array, costs: Costs, values: Array, marks: Array, totals: Array
) -> None:
    """Mark the cheapest pruning of each tree, and add up its totals.

    A chain's value is what it costs beyond an unvisited leaf in its place. Its nodes all have the same loss, so
    a pruning either stops at the first or passes through them all.
    """
    for index in range(len(chains) - 1, -1, -1):
        chain = chains[index]
        tree, arity = trees[chain.tree], arities[chain.tree]
        marks[index], values[index] = TERMINAL, chain.loss
        if chain.link >> 32 == AT_START:
            values[index] += costs.final_leaf  # unvisited, it would cost nothing
        if chain.children:
            passing = 0.0
            for below in range(chain.first_child, chain.first_child + chain.children):
                passing += values[below]
            if not tree.first_level:
                passing += chain.nodes * (costs.interior + (arity - 1) * costs.leaf)
            if chain.nodes and (chain.top + chain.nodes) << tree.shift == tree.bits:
                passing += arity * (costs.final_leaf - costs.leaf)
            if passing < chain.loss or not chain.nodes or tree.first_level:
                marks[index], values[index] = PASSED, passing
    for index in range(len(chains)):
        chain = chains[index]
        tree, total = trees[chain.tree], chain.tree
        if marks[index] == TERMINAL:
            totals[total, LOSS] += chain.loss
            if chain.link >> 32 == AT_START:
                totals[total, START_LEAVES] += 1
                totals[total, START_LEVELS] += chain.top
        elif marks[index] == PASSED:
            totals[total, INTERIOR] += chain.nodes
            totals[total, INTERIOR_LEVELS] += chain.nodes * (chain.top + (chain.nodes - 1) / 2)
            totals[total, LAST_INTERIOR] += chain.nodes > 0 and (chain.top + chain.nodes) << tree.shift == tree.bits
        if marks[index] != PASSED:
            for below in range(chain.first_child, chain.first_child + chain.children):
                marks[below] = 0
