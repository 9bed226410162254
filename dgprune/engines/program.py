"""Compiles a graph into the tables that its kernel reads, and the pool that it starts from."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array
from dgprune.engines.comparisons import Comparisons
from dgprune.errors import LimitError, quoted
from dgprune.kernels import layout
from dgprune.kernels.counters import MOST_DENSE, counter_size
from dgprune.kernels.layout import COUNTER, EDGE, FIRST_ROOT, TALLY, TREE, Program, Shape
from dgprune.kernels.specialists import ABSOLUTE, AGGREGATING, BAYES
from dgprune.kernels.wide import from_logs, stored_from_logs
from dgprune.models.conditions import Truth, atoms
from dgprune.models.expansion import BYTE_ROOTS, PLACE_TESTS, bits_so_far
from dgprune.models.graph import OUTCOME, Generator, Graph, Node

_STYLES = {"bytes": layout.BYTE_TREES, "ctw": layout.CTW_TREE, "lookup": layout.LOOKUP_TREE}
_RULES = {"log": BAYES, "absolute": ABSOLUTE, "square": AGGREGATING}


class Tree(NamedTuple):
    """One generated tree."""

    generator: Generator
    edge: int  # the edge into it
    depth: int  # of the edge into its root, for the prior
    arity: int
    byte_root: int = 0


class Plan:
    """Edges are numbered in the order of `graph.edges()`."""

    def __init__(self, graph: Graph, alphabet: Alphabet, hindsight: bool) -> None:
        self.graph, self.alphabet = graph, alphabet
        self.edges = list(graph.edges())
        self.depths = np.array([0 if tail is None else graph.distances[tail.name] + 1 for tail, _, _ in self.edges])
        self.trees = self._find_trees()
        self._check_alphabet()
        nodes = [graph.nodes[name] for name in graph.distances]
        context = [Truth(replace(column, lag=1)) for tree in self.trees for column in tree.generator.columns]
        tested = [atom for node in nodes for test in node.tests for atom in atoms(test)]
        self._comparisons = Comparisons([*tested, *context], alphabet, graph.fail)
        self.features = self._comparisons.features
        self.ring_size = self._ring_size(max((atom.operand.lag for atom in tested), default=0))
        self.longest_path = len(nodes) + max(((t.generator.levels << _shift(t.arity)) + 2 for t in self.trees), default=0)
        self.shape = self._shape(hindsight)
        self._first_row = FIRST_ROOT + len(self.trees)
        edges, fixed, self.fixed_slots = self._edge_table(nodes)
        self.specialists = np.flatnonzero(edges["row"])
        # Priors are scaled so that the largest is 1, which is what the fast path of the weights needs.
        self._log_decay = math.log(graph.settings.decay)
        extremes = self.depths[self.specialists].tolist()
        for tree in self.trees:
            deepest = tree.depth + tree.generator.levels
            extremes += [deepest, deepest if tree.generator.only_leaves_predict else tree.depth]
        self._heaviest = max(extremes) if self._log_decay > 0 else min(extremes)
        self.program = Program(self._comparisons.table(), edges, fixed, *self._tree_tables(), *self._powers())

    @property
    def needs_tape(self) -> bool:
        trees = self.program.trees
        return bool(((trees["bits"] > 64) & (trees["columns"] == 0)).any())

    def first_pool(self) -> Array:
        pool = np.zeros(self.fixed_slots)
        pool[layout.TOTAL_LOSS] = 1.0
        rows = self.program.edges["row"][self.specialists]
        priors = stored_from_logs((self.depths[self.specialists] - self._heaviest) * self._log_decay)
        for slot in (0, self.shape.prior):
            pool[rows + slot], pool[rows + slot + 1] = priors.T
        if self.shape.ledger:
            pool[rows + self.shape.ledger] = 1.0
        return pool

    def _find_trees(self) -> list[Tree]:
        symbols, start = len(self.alphabet), self.graph.start
        if isinstance(start, Generator) and start.kind == "bytes":
            return [Tree(start, 0, PLACE_TESTS + len(bits_so_far(root)), 2, root) for root in range(BYTE_ROOTS)]
        heads = enumerate(head for _, _, head in self.edges)
        return [Tree(h, i, int(self.depths[i]), h.arity(symbols)) for i, h in heads if isinstance(h, Generator)]

    def _check_alphabet(self) -> None:
        graph, symbols = self.graph, len(self.alphabet)
        if symbols > 2:
            if graph.loss != "log" or graph.kind == "bytes":
                graph.fail(None, f"{graph.name} under {graph.loss} loss needs two symbols, not {symbols}")
            if any(OUTCOME in tree.generator.columns and not tree.generator.on_outcomes for tree in self.trees):
                graph.fail(None, f"a context of several columns must be binary, but y has {symbols} symbols")

    def _ring_size(self, longest_lag: int) -> int:
        depths = [max(tree.generator.depth, 1) for tree in self.trees if not tree.generator.on_outcomes]
        longest = max([longest_lag, *depths])
        size = 1 << (longest - 1).bit_length() if longest else 0
        if size * (1 + self._comparisons.lagged) > limits.LAGGED_CELLS:
            raise LimitError(f"the longest lag times the lagged columns passes {limits.LAGGED_CELLS:,} cells")
        return size

    def _shape(self, hindsight: bool) -> Shape:
        graph, settings, symbols = self.graph, self.graph.settings, len(self.alphabet)
        width = COUNTER + counter_size(symbols)
        prior = ledger = 0
        if graph.distances or settings.share or graph.kind == "ctw":
            prior, width = width, width + 2
        # Otherwise a node's loss follows from its counts.
        if hindsight and graph.kind != "lookup" and (graph.distances or settings.discount != 1 or graph.loss != "log"):
            ledger, width = width, width + TALLY + counter_size(symbols)
        reserve = max((2 * width + tree.generator.levels // 64 + 1 for tree in self.trees), default=0)
        if symbols > MOST_DENSE:
            reserve += 4 * (symbols + self.longest_path)
        return Shape(
            symbols=symbols,
            width=width,
            prior=prior,
            ledger=ledger,
            reserve=reserve,
            symbol_bits=1 << _shift(symbols),
            lagged=self._comparisons.lagged,
            style=_STYLES.get(graph.kind, layout.PLAIN_TREES),
            rule=_RULES[graph.loss],
            warmup=0,
            eta=settings.learning_rate,
            alpha=settings.alpha,
            discount=settings.discount,
            share=settings.share,
        )

    def _edge_table(self, nodes: list[Node]) -> tuple[Array, Array, int]:
        """The edges, the fixed predictions, and the slots that the written graph takes."""
        used, first_edge = self._first_row, 1
        heads, fixed = {}, []
        for node in nodes:
            jump = -1
            if node.tests:
                jump = last = ~(first_edge + len(node.tests))
                for branch in reversed(range(len(node.tests))):
                    missing = last if len(node.tests) > 1 else None
                    jump = self._comparisons.add(node.tests[branch], ~(first_edge + branch), jump, missing)
            first_edge += len(node.targets)
            heads[node.name] = (node.prediction != "none", used if node.prediction == "learn" else 0, len(fixed), jump)
            if node.prediction == "learn":
                used += counter_size(len(self.alphabet))
            elif node.prediction != "none":
                fixed.append(self._distribution(node))
        trees = {tree.edge: number for number, tree in reversed(list(enumerate(self.trees)))}
        edges = []
        for number, (_, _, head) in enumerate(self.edges):
            if isinstance(head, str):
                predicts, *rest = heads[head]
                edges.append((used * predicts, *rest, -1))
                used += self.shape.width * predicts
            else:
                edges.append((0, 0, 0, -1, trees[number]))
        return np.array(edges, EDGE), np.array(fixed).reshape(-1, len(self.alphabet)), used

    def _distribution(self, node: Node) -> tuple[float, ...]:
        given = node.prediction
        numbers = given if isinstance(given, tuple) else (1 - float(given), float(given))
        if len(numbers) != len(self.alphabet):
            self.graph.fail(
                node.position,
                f"node {quoted(node.name)} gives {len(numbers)} probabilities, but the alphabet has"
                f" {len(self.alphabet)} symbols; write a list with one for each",
            )
        return tuple(number / math.fsum(numbers) for number in numbers) if isinstance(given, tuple) else numbers

    def _tree_tables(self) -> tuple[Array, Array]:
        priors = from_logs(np.array([tree.depth - self._heaviest for tree in self.trees]) * self._log_decay)
        rows, columns = [], list[int]()
        numbers = {feature.column: i for i, feature in enumerate(self.features) if feature.view == "number"}
        for tree, prior in zip(self.trees, priors.tolist(), strict=True):
            generator, shift = tree.generator, _shift(tree.arity)
            own = [] if generator.on_outcomes else [-1 if c == OUTCOME else numbers[c.name] for c in generator.columns]
            first_level = generator.levels if generator.only_leaves_predict else 0
            rows.append((*prior, generator.levels << shift, shift, first_level, len(columns), len(own)))
            columns += own
        return np.array(rows, TREE), np.array(columns, np.int64)

    def _powers(self) -> tuple[Array, Array]:
        """CTW's chains split as a geometric prior's do, with the chance of passing a node for the decay."""
        ratio = (1 - self.trees[0].arity) * math.log(2) if self.graph.kind == "ctw" else self._log_decay
        logs = np.arange(max((tree.generator.levels for tree in self.trees), default=0) + 2) * ratio
        sums = np.concatenate([[-np.inf], np.logaddexp.accumulate(logs)])
        return from_logs(logs).ravel(), from_logs(sums).ravel()


def _shift(symbols: int) -> int:
    """A symbol takes 2^shift bits, so that symbols never straddle words."""
    return ((symbols - 1).bit_length() - 1).bit_length()
