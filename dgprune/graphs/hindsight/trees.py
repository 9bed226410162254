"""Prunings of a graph's generated trees."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.generators.base import START, Context
from dgprune.graphs.kernels import tree_search
from dgprune.graphs.kernels.layout import (
    AT_START,
    FIRST_ROOT,
    HIGH_HALF,
    LEAF_CONTEXT,
    LEAF_FLOOR,
    LOW_HALF_MASK,
    State,
)
from dgprune.graphs.kernels.styles import FROM_STATUS
from dgprune.graphs.kernels.tree_search import CHAIN, Costs
from dgprune.graphs.state import used_slots

_TABULATED = 1024


class TreePruning(NamedTuple):
    """The totals of one tree's pruning."""

    loss: float
    terminals: int
    terminal_levels: int  # summed over the terminal edges
    deepest: int  # terminals at the last level, other than start leaves
    start_leaves: int
    nodes: int  # that it takes to write out


class PrunedTree(NamedTuple):
    """The visited part of one tree's pruning."""

    ends: dict[Context, int]  # the chain at each terminal context
    interior: set[Context]


class Forest:
    """The visited rows of every generated tree, with their losses."""

    def __init__(self, compiled: CompiledGraph, state: State) -> None:
        self._compiled, self._state = compiled, state
        self.chains = np.empty(0, CHAIN)
        links = state.words[FIRST_ROOT : FIRST_ROOT + len(compiled.trees)]
        self.visited = np.flatnonzero(links)
        if roots := len(self.visited):
            self.chains = np.empty((used_slots(state) - compiled.fixed_slots) // compiled.tables.width, CHAIN)
            first = self.chains[:roots]
            first["link"], first["tree"], first["top"] = links[self.visited], self.visited, 0
            starts = compiled.tables.alpha, compiled.tables.alpha * compiled.tables.symbols
            scored = int(state.progress.counts["scored"][0])
            of_symbol, of_all = [
                np.cumsum(np.log(np.append(1.0, start + np.arange(min(_TABULATED, scored + 1))))) for start in starts
            ]
            count = tree_search.list_chains(compiled.tables, state, of_symbol, of_all, self.chains, roots)
            self.chains = self.chains[:count]

    def prune(self, costs: Costs) -> tuple[list[TreePruning], Array]:
        """Each tree's cheapest pruning, and the chains at which they end."""
        compiled = self._compiled
        totals, marks = np.zeros(len(compiled.trees), tree_search.TOTALS), np.empty(len(self.chains), np.uint8)
        if len(self.chains):
            arities = np.array([tree.arity for tree in compiled.trees])
            tree_search.choose(self.chains, compiled.tables.trees, arities, costs, np.empty(len(marks)), marks, totals)
        prunings = []
        for tree, total in zip(compiled.trees, totals, strict=True):
            arity, depth = tree.arity, tree.generator.levels
            interior, starts = int(total["interior"]), int(total["start_leaves"])
            if tree.generator.on_values:
                leaves, levels, deepest = int(total["leaves"]) if interior else 1, int(total["leaf_levels"]), 0
            elif tree.generator.only_leaves_predict or not depth:
                leaves, levels, deepest = arity**depth, depth * arity**depth, arity**depth
            else:
                leaves, deepest = 1 + (arity - 1) * interior, arity * int(total["last_interior"])
                levels = (arity - 1) * int(total["interior_levels"]) + arity * interior
            levels += int(total["start_levels"])
            nodes = leaves + (interior if tree.generator.on_values else (leaves - 1) // (arity - 1))
            prunings.append(TreePruning(float(total["loss"]), leaves + starts, levels, deepest, starts, nodes))
        return prunings, np.flatnonzero(marks == tree_search.TERMINAL)

    def visited_depths(self) -> Array:
        """The depth in the whole graph of each node that counts only once visited.

        Those are the start leaves and, in a tree on values, all but the root.
        """
        trees, chains = self._compiled.trees, self.chains
        counted = chains["link"] >> HIGH_HALF == AT_START
        if any(tree.generator.on_values for tree in trees):
            counted |= np.array([tree.generator.on_values for tree in trees])[chains["tree"]]
        numbers, tops, nodes = (chains[field][counted].astype(np.int64) for field in ("tree", "top", "nodes"))
        levels = np.repeat(tops - np.cumsum(nodes) + nodes, nodes) + np.arange(nodes.sum())
        root_depths = np.array([tree.depth for tree in trees], np.int64)
        depths: Array = (root_depths[np.repeat(numbers, nodes)] + levels)[levels > 0]
        return depths

    def full_losses(self) -> Array:
        """For each tree, the loss of its leaves."""
        leaves = self.chains["children"] == 0
        return np.bincount(self.chains["tree"][leaves], self.chains["loss"][leaves], len(self._compiled.trees))

    def root_loss(self) -> float:
        """The loss of the roots alone."""
        return math.fsum(self.chains["loss"][: len(self.visited)])

    def rows(self, chains: Array) -> Array:
        """Where these chains are in the pool."""
        rows: Array = self.chains["link"][chains] & LOW_HALF_MASK
        return rows

    def pruned_trees(self, chains: Array) -> defaultdict[int, PrunedTree]:
        """By number, the trees of a pruning that ends at these chains."""
        trees = defaultdict[int, PrunedTree](lambda: PrunedTree({}, set()))
        for chain in chains.tolist():
            tree, context = trees[self.tree_of(chain)], self.context(chain)
            tree.ends[context] = chain
            while context and (context := context[:-1]) not in tree.interior:
                tree.interior.add(context)
        return trees

    def tree_of(self, chain: int) -> int:
        """The number of the tree that a chain is in."""
        return int(self.chains["tree"][chain])

    def context(self, index: int) -> Context:
        """The context of a chain's first predicting node."""
        chain = leaf = self.chains[index]
        while leaf["children"]:
            leaf = self.chains[leaf["first_child"]]
        tree, words = self._compiled.tables.trees[chain["tree"]], self._state.words
        row = int(leaf["link"]) & LOW_HALF_MASK
        bits, key, floor = int(tree["bits"]), int(words[row + LEAF_CONTEXT]), int(words[row + LEAF_FLOOR])
        if bits > 64:
            source, stride = (self._state.history, int(tree["stride"])) if tree["source"] == FROM_STATUS else (words, 1)
            parts = source[list(range(key, floor, -stride)[: bits // 64 + 1])]
            key = int.from_bytes(parts.astype("<i8").tobytes(), "little")
        width = 1 << int(tree["shift"])
        last = (self._compiled.trees[chain["tree"]].arity or 1 << width) - 1
        at_start = chain["link"] >> HIGH_HALF == AT_START
        levels = int(chain["top"]) - 1 if at_start else max(int(chain["top"]), int(tree["first_level"]))
        symbols = tuple(min(key >> level * width & (1 << width) - 1, last) for level in range(levels))
        return (*symbols, START) if at_start else symbols
