"""Compiles a graph into the tables that its kernel reads."""

import math
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from dgprune import limits
from dgprune.conditions.kernels.kinds import NO_COLUMN
from dgprune.conditions.programs import Plan
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array
from dgprune.graphs.checked import CheckedGraph
from dgprune.graphs.dag import Correction, Prediction
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.kernels import layout
from dgprune.graphs.kernels.counters import ENTRY_SLOTS, MOST_DENSE, counter_size
from dgprune.graphs.kernels.layout import BASELINE_TOTALS, COUNTER, EDGE, FIRST_ROOT, LEVEL, TREE, Baseline, Tables
from dgprune.graphs.kernels.styles import (
    BYTE_TREES,
    CTW_TREE,
    FROM_BITS,
    FROM_PACKED,
    FROM_STATUS,
    FROM_VALUES,
    KNESER_NEY_TREE,
    LOOKUP_TREE,
    PLAIN_TREES,
)
from dgprune.specialists.weights import ABSOLUTE, AGGREGATING, BAYES
from dgprune.specialists.wide import from_logs, stored_from_logs

_RULES = {"log": BAYES, "absolute": ABSOLUTE, "square": AGGREGATING}
_WIDE_SLOTS = 2


class _RowLayout(NamedTuple):
    """A row's slots, and the offsets of its optional fields: 0 if absent."""

    width: int
    prior_at: int
    loss_at: int
    tally_at: int


class CompiledGraph(CheckedGraph):
    """A graph's `tables`, and where its state keeps each thing. It never changes, so runs share it."""

    def __init__(self, graph: Graph, alphabet: Alphabet, hindsight: bool, group: str | None, delayed: bool) -> None:
        super().__init__(graph, alphabet, group, delayed)
        self.plan, self.delayed = Plan(self.comparisons), delayed
        self.style = graph.generator.style if graph.generator else PLAIN_TREES
        self.longest_path = (
            len(self.jumps) + 1 + max(((t.generator.levels << t.shift) + 2 for t in self.trees), default=0)
        )
        # A baseline adds so many slots after each counter and each tally. They begin `expected_at` from its start.
        self.expected_at = counter_size(len(alphabet))
        self.after_counter = len(alphabet) if graph.baseline else 0
        self.after_tally = len(alphabet) + BASELINE_TOTALS if graph.baseline else 0
        self.discounts = self.trees[0].generator.levels + 1 if self.style == KNESER_NEY_TREE else 0  # how many
        row = self._row_layout(hindsight)
        edges, self.fixed_predictions, self.fixed_slots = self._edge_table(row.width)
        self.specialists = np.flatnonzero(edges["row"])
        self.specialist_rows = edges["row"][self.specialists].astype(np.int64)
        self.counters = np.unique(edges["counter"][edges["counter"] != 0]).astype(np.int64)
        # Priors are scaled so that the largest is 1, which is what the fast path of the weights needs.
        self._log_decay = math.log(graph.settings.decay)
        extremes = self.depths[self.specialists].tolist()
        for tree in self.trees:
            deepest = tree.depth + tree.generator.levels
            extremes += [deepest, deepest if tree.generator.only_leaves_predict else tree.depth]
            if tree.generator.levels and not graph.pads_history:
                extremes.append(tree.depth + 1)  # the root's start leaf
        self._heaviest = max(extremes) if self._log_decay > 0 else min(extremes)
        trees, levels = self._tree_tables()
        powers, sums = self._powers()
        self.tables = Tables(
            comparisons=self.plan.program.comparisons,
            edges=edges,
            fixed=np.array([self.distributions[given] for given in self.fixed_predictions]).reshape(-1, len(alphabet)),
            trees=trees,
            levels=levels,
            powers=powers,
            sums=sums,
            symbols=len(alphabet),
            notes_forecasts=int(len(alphabet) <= limits.FEW_SYMBOLS),
            symbol_bits=self.symbol_bits,
            position_column=int(self.plan.places[self.position_column]),
            packed_column=int(self.plan.places[self.packed_column]),
            **row._asdict(),
            reserve=self._reserve(row),
            padded=int(graph.pads_history),
            style=self.style,
            lane=self._lane(),
            rule=_RULES[graph.loss],
            warmup=0,
            eta=graph.settings.learning_rate,
            alpha=graph.settings.alpha,
            discount=graph.settings.discount,
            share=graph.settings.share,
        )

    @cached_property
    def in_history(self) -> Array:
        """For each tree, whether its contexts are too long for a word, and are read from the history."""
        trees = self.tables.trees
        in_history: Array = (trees["bits"] > 64) & (trees["source"] == FROM_STATUS)
        return in_history

    @cached_property
    def history_reach(self) -> int:
        """How many entries of the history the longest context takes: 0 if none is kept."""
        return -(-int(self.tables.trees["bits"][self.in_history].max(initial=0)) // self.history_entry_bits)

    @property
    def history_entry_bits(self) -> int:
        """The bits of context that each entry of the history adds."""
        return 8 if self.style == BYTE_TREES else self.tables.symbol_bits

    @property
    def history_type(self) -> type[np.unsignedinteger[Any]]:
        """That of an entry of the saved history."""
        return np.uint8 if self.history_entry_bits <= 8 else np.uint16

    @cached_property
    def context_words(self) -> Array:
        """For each tree, the slots of the pool that a leaf's context takes: 0 unless it is a long one from columns."""
        trees = self.tables.trees
        return np.where((trees["bits"] > 64) & (trees["source"] != FROM_STATUS), trees["bits"] // 64 + 1, 0)

    def specialist_priors(self) -> Array:
        """The prior of each written specialist, as a stored wide number."""
        return stored_from_logs((self.depths[self.specialists] - self._heaviest) * self._log_decay)

    def new_baseline(self) -> Baseline | None:
        """What one run's kernel needs to correct the baseline, if there is one."""
        if not self.baseline_columns:
            return None
        corrects = np.array([isinstance(given, Correction) for given in self.fixed_predictions], np.bool_)
        first_column = int(self.plan.places[self.baseline_columns[0]])
        return Baseline(first_column, self.expected_at, corrects, *np.zeros((2, len(self.alphabet))))

    def _row_layout(self, hindsight: bool) -> _RowLayout:
        graph, settings, counter = self.graph, self.graph.settings, counter_size(len(self.alphabet))
        width = COUNTER + counter + self.after_counter
        prior_at = loss_at = tally_at = 0
        if graph.distances or settings.share or self.style == CTW_TREE:
            prior_at, width = width, width + _WIDE_SLOTS
        loss_follows_from_counts = self.style == LOOKUP_TREE or (
            not graph.distances and not graph.baseline and settings.discount == 1 and graph.loss == "log"
        )
        # Under a delay, the counts lag behind the forecasts that were scored.
        if hindsight and (self.delayed or self.discounts or not loss_follows_from_counts):
            loss_at, tally_at, width = width, width + _WIDE_SLOTS, width + _WIDE_SLOTS + counter + self.after_tally
        return _RowLayout(width, prior_at, loss_at, tally_at)

    def _reserve(self, row: _RowLayout) -> int:
        """A round can add the top of a chain that it cuts, a new chain, a start leaf and a context of columns."""
        reserve = max((3 * row.width + tree.generator.levels // 64 + 1 for tree in self.trees), default=0)
        if len(self.alphabet) <= MOST_DENSE:
            return reserve
        # Each list on the path may gain an entry and a unit, and those of a chain that is cut may be copied.
        lists, is_inner = (
            1 + bool(row.tally_at),
            [not t.generator.only_leaves_predict for t in self.trees if t.generator.levels],
        )
        copies = lists if any(is_inner) else bool(self.discounts)
        return reserve + lists * (ENTRY_SLOTS + 1) * (self.longest_path + 1) + copies * ENTRY_SLOTS * len(self.alphabet)

    def _lane(self) -> int:
        start = self.graph.start
        if not isinstance(start, Generator) or not start.on_outcomes or self.delayed or self.graph.baseline:
            return layout.GENERAL
        plain = (
            start.style in (PLAIN_TREES, BYTE_TREES, CTW_TREE)
            and not start.only_leaves_predict
            and self.graph.loss == "log"
            and len(self.alphabet) == 2
        )
        return layout.FAST if plain and start.levels <= 64 else layout.PREFETCHED

    def _edge_table(self, width: int) -> tuple[Array, list[Prediction], int]:
        """The edges, the fixed predictions, and the slots that the written graph takes."""
        used, fixed = FIRST_ROOT + len(self.trees) + self.discounts, list[Prediction]()

        def placed(prediction: Prediction, jump: int) -> tuple[bool, int, int, int]:
            """Whether a node predicts, and where its counter, its fixed prediction and its tests are."""
            nonlocal used
            place = (prediction != "none", used if prediction == "learn" else 0, len(fixed), jump)
            if prediction == "learn":
                used += counter_size(len(self.alphabet)) + self.after_counter
            elif prediction != "none":
                fixed.append(prediction)
            return place

        nodes = {name: placed(self.graph.nodes[name].prediction, jump) for name, jump in self.jumps.items()}
        trees = {tree.edge: number for number, tree in reversed(list(enumerate(self.trees)))}
        edges = []
        for number, (_, _, head) in enumerate(self.edges):
            if isinstance(head, Generator):
                edges.append((0, 0, 0, -1, trees[number]))
                continue
            predicts, counter, distribution, jump = (
                nodes[head] if isinstance(head, str) else placed(head.prediction, -1)
            )
            edges.append((used if predicts else 0, counter, distribution, jump, -1))
            if predicts:
                used += width
        return np.array(edges, EDGE), fixed, used

    def _tree_tables(self) -> tuple[Array, Array]:
        priors = from_logs(np.array([tree.depth - self._heaviest for tree in self.trees]) * self._log_decay)
        firsts = dict(zip(self.levels, accumulate(map(len, self.levels.values()), initial=0), strict=False))
        rows = []
        for tree, prior in zip(self.trees, priors.tolist(), strict=True):
            generator, shift = tree.generator, tree.shift
            stride = 8 if self.style == BYTE_TREES else 64 >> shift
            first_level = generator.levels if generator.only_leaves_predict else 0
            source, first_column = self._source(generator), firsts.get(generator, 0)
            rows.append((*prior, generator.levels << shift, shift, stride, first_level, source, first_column))
        levels = np.array([level for each in self.levels.values() for level in each], LEVEL)
        levels["column"], levels["reach"] = self.plan.places[levels["column"]], self.plan.places[levels["reach"]]
        return np.array(rows, TREE), levels

    def _source(self, generator: Generator) -> int:
        if generator.on_outcomes:
            return FROM_STATUS if self.packed_column == NO_COLUMN else FROM_PACKED
        return FROM_VALUES if generator.on_values else FROM_BITS

    def _powers(self) -> tuple[Array, Array]:
        """CTW's chains split as a geometric prior's do, with the chance of passing a node for the decay."""
        ratio = (1 - self.trees[0].arity) * math.log(2) if self.style == CTW_TREE else self._log_decay
        logs = np.arange(max((tree.generator.levels for tree in self.trees), default=0) + 2) * ratio
        sums = np.concatenate([[-np.inf], np.logaddexp.accumulate(logs)])
        return from_logs(logs).ravel(), from_logs(sums).ravel()


def compiled_graph(graph: Graph, *variant: Any) -> CompiledGraph:
    """A graph is compiled once for each variant. Equal generators share that, as each name gives a new one."""
    if not graph.nodes and graph.source is None:
        graph = _first_equal(graph, graph.name)
    return graph.compiled(variant, lambda: CompiledGraph(graph, *variant))


@lru_cache(64)
def _first_equal(graph: Graph, name: str) -> Graph:
    return graph
