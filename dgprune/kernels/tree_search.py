"""The best pruning of generated trees: list the rows, then one pass up and one pass down."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.kernels.compiling import Array, inlined, kernel, unsigned
from dgprune.kernels.counters import MOST_DENSE, next_entry, total_count
from dgprune.kernels.layout import CHILDREN, COUNTER, LOOKUP_TREE, OFFSET_MASK, Shape
from dgprune.kernels.specialists import BAYES
from dgprune.kernels.wide import LOG_STEP

# Chains of nodes, parents first. A chain's two children are neighbours.
CHAIN = np.dtype(
    [
        ("link", "i8"),
        ("loss", "f8"),
        ("children", "i4"),  # 0 for a leaf
        ("tree", "i4"),
        ("top", "i4"),  # the level of its first node
        ("nodes", "i4"),  # 0 if it only branches within a symbol
    ]
)
PASSED, TERMINAL = 1, 2
# The columns of a tree's totals.
LOSS, INTERIOR, INTERIOR_LEVELS, LAST_INTERIOR = range(4)


class Costs(NamedTuple):
    interior: float
    leaf: float
    deepest_leaf: float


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


@kernel
def list_chains(
    pool: Array, words: Array, shape: Shape, trees: Array, of_symbol: Array, of_all: Array, chains: Array, count: int
) -> int:
    """Complete a list that starts with the `count` roots. Returns its length."""
    index = 0
    while index < count:
        chain = chains[index]
        at, bits, tree = chain.link & OFFSET_MASK, chain.link >> 32, trees[chain.tree]
        chain.loss = _row_loss(pool, words, shape, at, of_symbol, of_all)
        chain.nodes = (bits >> tree.shift) + 1 - chain.top
        chain.children = count if bits < tree.bits else 0
        for side in range(2 if bits < tree.bits else 0):
            below = chains[count]
            below.link, below.tree, below.top = words[at + CHILDREN + side], chain.tree, chain.top + chain.nodes
            count += 1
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
        if chain.children:
            passing = values[chain.children] + values[chain.children + 1]
            if not tree.first_level:
                passing += chain.nodes * (costs.interior + (arity - 1) * costs.leaf)
            if chain.nodes and (chain.top + chain.nodes) << tree.shift == tree.bits:
                passing += arity * (costs.deepest_leaf - costs.leaf)
            if passing < chain.loss or not chain.nodes or tree.first_level:
                marks[index], values[index] = PASSED, passing
    for index in range(len(chains)):
        chain = chains[index]
        tree, total = trees[chain.tree], chain.tree
        if marks[index] == TERMINAL:
            totals[total, LOSS] += chain.loss
        elif marks[index] == PASSED:
            totals[total, INTERIOR] += chain.nodes
            totals[total, INTERIOR_LEVELS] += chain.nodes * (chain.top + (chain.nodes - 1) / 2)
            totals[total, LAST_INTERIOR] += chain.nodes > 0 and (chain.top + chain.nodes) << tree.shift == tree.bits
        if chain.children and marks[index] != PASSED:
            marks[chain.children] = marks[chain.children + 1] = 0
