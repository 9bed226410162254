"""A graph's edges, trees and tests, checked against an alphabet."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.features import Feature, Identity
from dgprune.conditions.kernels.kinds import NO_COLUMN, WHOLE_BYTES
from dgprune.conditions.operands import OUTCOME, Named, Outcome
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import Alphabet
from dgprune.errors import quoted
from dgprune.graphs.baselines import Probability
from dgprune.graphs.dag import Correction, Node, Prediction, StartLeaf
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.kernels.styles import BYTE_TREES

_VALUE_SHIFT = 6  # a value takes a whole word


class Tree(NamedTuple):
    """One generated tree."""

    generator: Generator
    edge: int  # the edge into it
    depth: int  # of the edge into its root, for the prior
    arity: int
    root: int  # which of the generator's trees it is

    @property
    def shift(self) -> int:
        """A level takes 2^shift bits of context."""
        return _VALUE_SHIFT if self.generator.on_values else _shift(self.arity)


class Level(NamedTuple):
    """The column that one level of a generated tree reads."""

    column: int
    reach: int  # the column of how far back its lag could reach
    lag: int
    counted_under: int  # these three are as in a comparison
    counted: bool
    in_own_row: bool


def _shift(symbols: int) -> int:
    """A symbol takes 2^shift bits, so that symbols never straddle words."""
    return ((symbols - 1).bit_length() - 1).bit_length()


class CheckedGraph:
    """The first half of compiling a graph, which finds all that can be wrong with it.

    Edges are numbered in the order of `graph.edges()`. With a `group`, or if `delayed`, each row comes with its place
    in its sequence and with its context, since the kernel cannot tell them from the rounds before it.
    """

    def __init__(self, graph: Graph, alphabet: Alphabet, group: str | None = None, delayed: bool = False) -> None:
        self.graph, self.alphabet = graph, alphabet
        self.edges = list(graph.edges())
        self.depths = np.array([0 if tail is None else graph.distances[tail.name] + 1 for tail, _, _ in self.edges])
        self.trees = self._find_trees()
        self._check_alphabet()
        nodes = [graph.nodes[name] for name in graph.distances]
        self.comparisons = Comparisons(
            (test for node in nodes for test in node.tests),
            alphabet,
            graph.fail,
            operands=[operand for tree in self.trees if tree.generator.on_values for operand in tree.generator.columns],
            hidden=outcome_columns(graph.outcome),
            padded=graph.pads_history,
            group=group,
        )
        generators = dict.fromkeys(tree.generator for tree in self.trees)
        self.levels = {each: self._levels(each) for each in generators if not each.on_outcomes}
        self.jumps = self._first_comparisons(nodes)
        self.symbol_bits = (
            WHOLE_BYTES if graph.generator and graph.generator.style == BYTE_TREES else 1 << _shift(len(alphabet))
        )
        self.position_column = self.packed_column = NO_COLUMN
        if group is not None or delayed:
            self.position_column = self.comparisons.columns.round_numbers()
            if bits := [tree.generator.levels << tree.shift for tree in self.trees if tree.generator.on_outcomes]:
                self.packed_column = self.comparisons.columns.context(max(-(-max(bits) // 64), 1), self.symbol_bits)
        # They are asked for together, and so lie side by side in a block.
        self.baseline_columns = [self.comparisons.columns.of_cells(Probability(c.name)) for c in graph.baseline_cells]
        self.features = self.comparisons.columns.features
        self.distributions: dict[Prediction, tuple[float, ...]] = {
            owner.prediction: self._distribution(node, owner.prediction)
            for node in nodes
            for owner in (node, node.start_leaf)
            if owner and not isinstance(owner.prediction, str)
        }
        self.start_edges = np.flatnonzero([isinstance(head, StartLeaf) for _, _, head in self.edges])

    @property
    def specialist_count(self) -> int:
        """Without the start leaves and the nodes for values, which count only once they are visited."""
        count = sum(isinstance(head, str) and self.graph.nodes[head].prediction != "none" for _, _, head in self.edges)
        for tree in self.trees:
            arity, depth = tree.arity, tree.generator.levels
            count += arity**depth if tree.generator.only_leaves_predict else (arity ** (depth + 1) - 1) // (arity - 1)
        return count * self.graph.specialists_per_edge

    def _first_comparisons(self, nodes: list[Node]) -> dict[str, int]:
        """Where each node's tests begin, or -1 if it has none."""
        jumps, first_edge = {}, 1
        for node in nodes:
            jump = self.comparisons.add_branches(node.tests, first_edge) if node.tests else -1
            if node.start_leaf:
                for lag in node.furthest_back:
                    jump = self.comparisons.add_start(lag, ~(first_edge + len(node.targets)), jump)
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

    def _levels(self, generator: Generator) -> list[Level]:
        """For a tree that is not on the outcomes alone. Even one of no depth reads its columns."""
        comparisons, columns, levels = self.comparisons, self.comparisons.columns, []
        for operand in map(generator.level_operand, range(max(generator.levels, len(generator.columns)))):
            reach, lag = NO_COLUMN, 0
            if isinstance(operand, Named) and not generator.on_values:
                reach, lag = columns.lag(operand.unlagged_in(columns, Feature), 0), operand.lag
            column = comparisons.column_of(operand, Identity if generator.on_values else Feature)
            counted = not isinstance(operand, Outcome)
            levels.append(Level(column, reach, lag, comparisons.counted_under(operand), counted, bool(operand.own_row)))
        return levels

    def _distribution(self, node: Node, given: Prediction) -> tuple[float, ...]:
        """The probabilities of a fixed prediction, or the factors of a correction."""
        if isinstance(given, Correction):
            numbers, noun = given.by_symbol(len(self.alphabet)), "factors"
        else:
            numbers, noun = given if isinstance(given, tuple) else (1 - float(given), float(given)), "probabilities"
        if len(numbers) != len(self.alphabet):
            self.graph.fail(
                node.position,
                f"node {quoted(node.name)} gives {len(numbers)} {noun}, but the alphabet has"
                f" {len(self.alphabet)} symbols; write a list with one for each",
            )
        return tuple(number / math.fsum(numbers) for number in numbers) if isinstance(given, tuple) else numbers
