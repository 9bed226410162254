"""Prunings of a graph's generated trees."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.generators.base import START, Context
from dgprune.graphs.kernels import tree_search
from dgprune.graphs.kernels.layout import AT_START, CHILDREN, FIRST_ROOT, OFFSET_MASK, SCORED, USED, Memory
from dgprune.graphs.kernels.tree_search import CHAIN, Costs
from dgprune.graphs.program import Plan

_TABULATED = 1024


class TreePruning(NamedTuple):
    loss: float
    terminals: int
    terminal_levels: int  # summed over the terminal edges
    deepest: int  # terminals at the last level, other than start leaves
    start_leaves: int


class Forest:
    """The visited rows of every generated tree, with their losses."""

    def __init__(self, plan: Plan, memory: Memory) -> None:
        self._plan, self._memory = plan, memory
        self.chains = np.empty(0, CHAIN)
        links = memory.words[FIRST_ROOT : FIRST_ROOT + len(plan.trees)]
        self.visited = np.flatnonzero(links)
        if roots := len(self.visited):
            self.chains = np.empty((memory.clock[USED] - plan.fixed_slots) // plan.shape.width, CHAIN)
            first = self.chains[:roots]
            first["link"], first["tree"], first["top"] = links[self.visited], self.visited, 0
            starts = plan.shape.alpha, plan.shape.alpha * plan.shape.symbols
            tables = [
                np.cumsum(np.log(np.append(1.0, start + np.arange(min(_TABULATED, memory.clock[SCORED] + 1)))))
                for start in starts
            ]
            count = tree_search.list_chains(
                memory, plan.shape, plan.program.trees, tables[0], tables[1], self.chains, roots
            )
            self.chains = self.chains[:count]

    def prune(self, costs: Costs) -> tuple[list[TreePruning], Array]:
        """Each tree's cheapest pruning, and the chains at which they end."""
        plan = self._plan
        totals, marks = np.zeros((len(plan.trees), tree_search.TOTALS)), np.empty(len(self.chains), np.uint8)
        if len(self.chains):
            arities = np.array([tree.arity for tree in plan.trees])
            tree_search.choose(self.chains, plan.program.trees, arities, costs, np.empty(len(marks)), marks, totals)
        prunings = []
        for tree, (loss, *counts) in zip(plan.trees, totals.tolist(), strict=True):
            arity, depth = tree.arity, tree.generator.levels
            interior, interior_levels, last_interior, starts, start_levels = map(int, counts)
            if tree.generator.only_leaves_predict or not depth:
                leaves, levels, deepest = arity**depth, depth * arity**depth, arity**depth
            else:
                leaves, deepest = 1 + (arity - 1) * interior, arity * last_interior
                levels = (arity - 1) * interior_levels + arity * interior
            prunings.append(TreePruning(loss, leaves + starts, levels + start_levels, deepest, starts))
        return prunings, np.flatnonzero(marks == tree_search.TERMINAL)

    def start_depths(self) -> Array:
        """The depth in the whole graph of each start leaf that was visited."""
        leaves = self.chains[self.chains["link"] >> 32 == AT_START]
        depths: Array = np.array([tree.depth for tree in self._plan.trees], np.int64)[leaves["tree"]] + leaves["top"]
        return depths

    def full_losses(self) -> Array:
        leaves = self.chains["children"] == 0
        return np.bincount(self.chains["tree"][leaves], self.chains["loss"][leaves], len(self._plan.trees))

    def root_loss(self) -> float:
        return math.fsum(self.chains["loss"][: len(self.visited)])

    def rows(self, chains: Array) -> Array:
        rows: Array = self.chains["link"][chains] & OFFSET_MASK
        return rows

    def context(self, index: int) -> Context:
        """The context of a chain's first predicting node."""
        chain = leaf = self.chains[index]
        while leaf["children"]:
            leaf = self.chains[leaf["first_child"]]
        _, _, bits, shift, stride, first_level, _, columns = self._plan.program.trees[chain["tree"]].item()
        at, words = (int(leaf["link"]) & OFFSET_MASK) + CHILDREN, self._memory.words
        key, floor = words[at : at + 2].tolist()
        if bits > 64:
            source, stride = (words, 1) if columns else (self._memory.tape, stride)
            parts = source[list(range(key, floor, -stride)[: bits // 64 + 1])]
            key = int.from_bytes(parts.astype("<i8").tobytes(), "little")
        width = 1 << shift
        last = self._plan.trees[chain["tree"]].arity - 1
        at_start = chain["link"] >> 32 == AT_START
        levels = int(chain["top"]) - 1 if at_start else max(int(chain["top"]), first_level)
        symbols = tuple(min(key >> level * width & (1 << width) - 1, last) for level in range(levels))
        return (*symbols, START) if at_start else symbols
