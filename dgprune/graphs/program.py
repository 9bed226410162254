"""Compiles a graph into the tables that its kernel reads, and the memory that it starts from."""

import math
from functools import cached_property

import numpy as np

from dgprune.conditions.operands import OUTCOME
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array
from dgprune.graphs.dag import Prediction
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.kernels import layout
from dgprune.graphs.kernels.counters import MOST_DENSE, counter_size
from dgprune.graphs.kernels.layout import COUNTER, EDGE, FIRST_ROOT, TALLY, TREE, Memory, Program, Shape
from dgprune.graphs.kernels.styles import BYTE_TREES, CTW_TREE, LOOKUP_TREE, PLAIN_TREES
from dgprune.graphs.wiring import Wiring
from dgprune.specialists.weights import ABSOLUTE, AGGREGATING, BAYES
from dgprune.specialists.wide import from_logs, stored_from_logs

_RULES = {"log": BAYES, "absolute": ABSOLUTE, "square": AGGREGATING}


class Plan(Wiring):
    def __init__(self, graph: Graph, alphabet: Alphabet, hindsight: bool) -> None:
        super().__init__(graph, alphabet)
        self.style = graph.generator.style if graph.generator else PLAIN_TREES
        self.longest_path = (
            len(self.jumps) + 1 + max(((t.generator.levels << _shift(t.arity)) + 2 for t in self.trees), default=0)
        )
        self.shape = self._shape(hindsight)
        edges, fixed, self.fixed_slots = self._edge_table()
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
        self.program = Program(self.comparisons.table(), edges, fixed, *self._tree_tables(), *self._powers())

    @cached_property
    def on_tape(self) -> Array:
        """For each tree, whether its contexts are too long for a word, and are read from the tape of outcomes."""
        trees = self.program.trees
        on_tape: Array = (trees["bits"] > 64) & (trees["columns"] == 0)
        return on_tape

    @cached_property
    def tape_reach(self) -> int:
        """How many entries of the tape the longest context takes: 0 if there is no tape."""
        return -(-int(self.program.trees["bits"][self.on_tape].max(initial=0)) // self.tape_entry_bits)

    @property
    def tape_entry_bits(self) -> int:
        """The bits of context that each entry of the tape adds."""
        return 8 if self.style == BYTE_TREES else self.shape.symbol_bits

    @cached_property
    def context_words(self) -> Array:
        """For each tree, the slots of the pool that a leaf's context takes: 0 unless it is a long one of columns."""
        trees = self.program.trees
        return np.where((trees["bits"] > 64) & (trees["columns"] > 0), trees["bits"] // 64 + 1, 0)

    def first_memory(self) -> Memory:
        """The memory before the first round."""
        pool, rows = np.zeros(self.fixed_slots), self.specialist_rows
        pool[layout.TOTAL_LOSS] = 1.0
        priors = stored_from_logs((self.depths[self.specialists] - self._heaviest) * self._log_decay)
        for slot in (0, self.shape.prior):
            pool[rows + slot], pool[rows + slot + 1] = priors.T
        if self.shape.ledger:
            pool[rows + self.shape.ledger] = 1.0
        clock = np.zeros(layout.CLOCK_SIZE, np.int64)
        clock[[layout.USED, layout.FIRST_INFINITE, layout.BYTE]] = len(pool), -1, 1
        return Memory(
            pool=pool,
            words=pool.view(np.int64),
            start_leaves=np.zeros(len(pool) // self.shape.width + 1, np.uint32),
            clock=clock,
            tape=np.zeros(1 if self.tape_reach else 0, np.int64),
            rings=np.zeros((1 + self.shape.lagged, self.ring_size)),
            misses=np.zeros((2, len(self.features) + 1), np.int64),
            forecast=np.zeros(self.shape.symbols),
        )

    def with_pool(self, memory: Memory, size: int) -> Memory:
        """The same memory with a new pool of `size` slots. The unused ones are not initialised."""
        used, width = int(memory.clock[layout.USED]), self.shape.width
        pool, start_leaves = np.empty(size), np.zeros(size // width + 1, np.uint32)
        pool[:used], start_leaves[: used // width + 1] = memory.pool[:used], memory.start_leaves[: used // width + 1]
        return memory._replace(pool=pool, words=pool.view(np.int64), start_leaves=start_leaves)

    def _shape(self, hindsight: bool) -> Shape:
        graph, settings, symbols = self.graph, self.graph.settings, len(self.alphabet)
        width = COUNTER + counter_size(symbols)
        prior = ledger = 0
        if graph.distances or settings.share or self.style == CTW_TREE:
            prior, width = width, width + 2
        # Otherwise a node's loss follows from its counts.
        if (
            hindsight
            and self.style != LOOKUP_TREE
            and (graph.distances or settings.discount != 1 or graph.loss != "log")
        ):
            ledger, width = width, width + TALLY + counter_size(symbols)
        # A round can add the top of a chain that it cuts, a new chain, a start leaf and a context of columns.
        reserve = max((3 * width + tree.generator.levels // 64 + 1 for tree in self.trees), default=0)
        if symbols > MOST_DENSE:
            reserve += 4 * (symbols + self.longest_path)
        return Shape(
            symbols=symbols,
            width=width,
            prior=prior,
            ledger=ledger,
            reserve=reserve,
            symbol_bits=1 << _shift(symbols),
            lagged=self.comparisons.lagged,
            padded=int(graph.pads_history),
            style=self.style,
            lane=self._lane(),
            rule=_RULES[graph.loss],
            warmup=0,
            eta=settings.learning_rate,
            alpha=settings.alpha,
            discount=settings.discount,
            share=settings.share,
        )

    def _lane(self) -> int:
        start = self.graph.start
        if not isinstance(start, Generator) or not start.on_outcomes:
            return layout.GENERAL
        plain = (
            start.style in (PLAIN_TREES, BYTE_TREES)
            and not start.only_leaves_predict
            and self.graph.loss == "log"
            and len(self.alphabet) == 2
        )
        return layout.FAST if plain and start.levels <= 64 else layout.SCOUTED

    def _edge_table(self) -> tuple[Array, Array, int]:
        """The edges, the fixed predictions, and the slots that the written graph takes."""
        used, fixed = FIRST_ROOT + len(self.trees), list[tuple[float, ...]]()

        def placed(prediction: Prediction, jump: int) -> tuple[bool, int, int, int]:
            """Whether a node predicts, and where its counter, its fixed prediction and its tests are."""
            nonlocal used
            place = (prediction != "none", used if prediction == "learn" else 0, len(fixed), jump)
            if prediction == "learn":
                used += counter_size(len(self.alphabet))
            elif prediction != "none":
                fixed.append(self.distributions[prediction])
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
                used += self.shape.width
        return np.array(edges, EDGE), np.array(fixed).reshape(-1, len(self.alphabet)), used

    def _tree_tables(self) -> tuple[Array, Array]:
        priors = from_logs(np.array([tree.depth - self._heaviest for tree in self.trees]) * self._log_decay)
        rows, columns = [], list[int]()
        numbers = {feature.column: i for i, feature in enumerate(self.features) if feature.view == "number"}
        for tree, prior in zip(self.trees, priors.tolist(), strict=True):
            generator, shift = tree.generator, _shift(tree.arity)
            own = [] if generator.on_outcomes else [-1 if c == OUTCOME else numbers[c.name] for c in generator.columns]
            stride = 8 if self.style == BYTE_TREES else 64 >> shift
            first_level = generator.levels if generator.only_leaves_predict else 0
            rows.append((*prior, generator.levels << shift, shift, stride, first_level, len(columns), len(own)))
            columns += own
        return np.array(rows, TREE), np.array(columns, np.int64)

    def _powers(self) -> tuple[Array, Array]:
        """CTW's chains split as a geometric prior's do, with the chance of passing a node for the decay."""
        ratio = (1 - self.trees[0].arity) * math.log(2) if self.style == CTW_TREE else self._log_decay
        logs = np.arange(max((tree.generator.levels for tree in self.trees), default=0) + 2) * ratio
        sums = np.concatenate([[-np.inf], np.logaddexp.accumulate(logs)])
        return from_logs(logs).ravel(), from_logs(sums).ravel()


def _shift(symbols: int) -> int:
    """A symbol takes 2^shift bits, so that symbols never straddle words."""
    return ((symbols - 1).bit_length() - 1).bit_length()
