"""A graph's edges, trees and tests, checked against an alphabet. Nothing here needs numba."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.operands import OUTCOME, Operand, RoundNumber
from dgprune.conditions.tests import Comparison, Condition, Missing, Truth, atoms
from dgprune.data.alphabet import Alphabet
from dgprune.errors import LimitError, quoted
from dgprune.graphs.dag import Node, Prediction, StartLeaf
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph


class Tree(NamedTuple):
    """One generated tree."""

    generator: Generator
    edge: int  # the edge into it
    depth: int  # of the edge into its root, for the prior
    arity: int
    root: int  # which of the generator's trees it is


def before_start(lagged: Operand) -> Condition:
    """Holds when a lag reaches before the start. A column can be missing for other reasons, but y cannot."""
    return Missing(lagged) if lagged.is_symbol else Comparison(RoundNumber(), "<", float(lagged.lag))


class CheckedGraph:
    """The first half of compiling a graph, which finds all that can be wrong with it.

    Edges are numbered in the order of `graph.edges()`.
    """

    def __init__(self, graph: Graph, alphabet: Alphabet) -> None:
        self.graph, self.alphabet = graph, alphabet
        self.edges = list(graph.edges())
        self.depths = np.array([0 if tail is None else graph.distances[tail.name] + 1 for tail, _, _ in self.edges])
        self.trees = self._find_trees()
        self._check_alphabet()
        nodes = [graph.nodes[name] for name in graph.distances]
        context = [Truth(replace(column, lag=1)) for tree in self.trees for column in tree.generator.columns]
        tested = [atom for node in nodes for test in node.tests for atom in atoms(test)]
        self.comparisons = Comparisons([*tested, *context], alphabet, graph.fail, graph.pads_history)
        self.columns = self.comparisons.columns
        self.features = self.columns.features
        column_depths = [max(tree.generator.depth, 1) for tree in self.trees if not tree.generator.on_outcomes]
        self.longest_lag = max([*(atom.operand.recent_rounds for atom in tested), *column_depths], default=0)
        self.recent_size = self._recent_size()
        self.jumps = self._first_comparisons(nodes)
        self.distributions = {
            owner.prediction: self._distribution(node, owner.prediction)
            for node in nodes
            for owner in (node, node.start_leaf)
            if owner and not isinstance(owner.prediction, str)
        }
        self.start_edges = np.flatnonzero([isinstance(head, StartLeaf) for _, _, head in self.edges])

    @property
    def specialist_count(self) -> int:
        """Without the start leaves, which count only once they are visited."""
        count = sum(isinstance(head, str) and self.graph.nodes[head].prediction != "none" for _, _, head in self.edges)
        for tree in self.trees:
            arity, depth = tree.arity, tree.generator.levels
            count += arity**depth if tree.generator.only_leaves_predict else (arity ** (depth + 1) - 1) // (arity - 1)
        return count * self.graph.specialists_per_edge

    def _first_comparisons(self, nodes: list[Node]) -> dict[str, int]:
        """Where each node's tests begin, or -1 if it has none."""
        jumps, first_edge = {}, 1
        for node in nodes:
            jump = otherwise = ~(first_edge + len(node.tests)) if node.tests else -1
            for branch in reversed(range(len(node.tests))):
                missing = otherwise if len(node.tests) > 1 else None
                jump = self.comparisons.add(node.tests[branch], ~(first_edge + branch), jump, missing)
            if node.start_leaf:
                for operand in node.furthest_back:
                    jump = self.comparisons.add(before_start(operand), ~(first_edge + len(node.targets)), jump)
            jumps[node.name] = jump
            first_edge += len(node.heads)
        return jumps

    def _find_trees(self) -> list[Tree]:
        return [
            Tree(head, edge, int(self.depths[edge]) + head.root_depth(root), head.arity(len(self.alphabet)), root)
            for edge, (_, _, head) in enumerate(self.edges)
            if isinstance(head, Generator)
            for root in range(head.roots)
        ]

    def _check_alphabet(self) -> None:
        graph, symbols = self.graph, len(self.alphabet)
        if symbols > 2:
            if graph.loss != "log" or (graph.generator and graph.generator.two_symbols_only):
                graph.fail(None, f"{graph.name} under {graph.loss} loss needs two symbols, not {symbols}")
            if any(OUTCOME in tree.generator.columns and not tree.generator.on_outcomes for tree in self.trees):
                graph.fail(None, f"a context of several columns must be binary, but y has {symbols} symbols")

    def _recent_size(self) -> int:
        """The length of the circular buffers of recent rounds."""
        size = 1 << (self.longest_lag - 1).bit_length() if self.longest_lag else 0
        if size * (1 + self.columns.lagged) > limits.LAGGED_CELLS:
            raise LimitError(f"the longest lag times the lagged columns passes {limits.LAGGED_CELLS:,} cells")
        return size

    def _distribution(self, node: Node, given: Prediction) -> tuple[float, ...]:
        numbers = given if isinstance(given, tuple) else (1 - float(given), float(given))
        if len(numbers) != len(self.alphabet):
            self.graph.fail(
                node.position,
                f"node {quoted(node.name)} gives {len(numbers)} probabilities, but the alphabet has"
                f" {len(self.alphabet)} symbols; write a list with one for each",
            )
        return tuple(number / math.fsum(numbers) for number in numbers) if isinstance(given, tuple) else numbers
