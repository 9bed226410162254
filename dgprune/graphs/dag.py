"""The structure of a decision graph. A built-in generator is a graph with no nodes, whose start is a generator call."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NoReturn, cast

lazy import networkx

from dgprune import limits
from dgprune.conditions.operands import Cell, Lag, Named, Operand, Outcome
from dgprune.conditions.source import Source
from dgprune.conditions.tests import Condition, operands_of, outcome_columns
from dgprune.conditions.windows import By
from dgprune.errors import LimitError, ModelError, quoted, suggestion
from dgprune.graphs.baselines import cells_of, default_settings
from dgprune.graphs.generators import GENERATORS
from dgprune.graphs.generators.base import Generator
from dgprune.runs.model import Model
from dgprune.runs.settings import Settings


@dataclass(frozen=True, slots=True)
class Correction:
    """A prediction that is the baseline, with its odds multiplied by fixed factors."""

    factors: float | tuple[float, ...] = 1.0  # on the second of two symbols, or one for each; 1 suits any alphabet

    def by_symbol(self, symbols: int) -> tuple[float, ...]:
        """A factor for each symbol. The caller checks that there are as many as it has symbols."""
        if isinstance(self.factors, tuple):
            return self.factors
        return (1.0,) * symbols if self.factors == 1 else (1.0, self.factors)


Target = str | Generator
Prediction = float | tuple[float, ...] | Correction | Literal["learn", "none"]


@dataclass(frozen=True, slots=True)
class StartLeaf:
    """Where the walk ends when a node's question reaches before the start of the sequence.

    It counts as a specialist, and as a terminal edge, only once a round has visited it.
    """

    prediction: Prediction = "learn"


Head = Target | StartLeaf


@dataclass(frozen=True, slots=True)
class Node:
    """The walk goes on to the target of the first test that holds, or else to the last target.

    If there is a start leaf, it takes every round in which one of the tests reaches before the start.
    """

    name: str
    prediction: Prediction
    tests: tuple[Condition, ...] = ()
    targets: tuple[Target, ...] = ()
    position: int | None = field(default=None, compare=False)
    start_leaf: StartLeaf | None = None

    @property
    def heads(self) -> tuple[Head, ...]:
        """Where each branch leads: the targets, and then any start leaf."""
        return (*self.targets, self.start_leaf) if self.start_leaf else self.targets

    @property
    def furthest_back(self) -> list[Lag]:
        """The tests' longest lag of each thing. They may differ in how far back they can reach."""
        lags = (lag for test in self.tests for operand in operands_of(test) for lag in operand.lags)
        in_order = sorted(lags, key=lambda lag: lag.operand.lag)
        return list({(type(lag.operand) is Outcome, lag.operand.name, lag.keys): lag for lag in in_order}.values())


@dataclass(frozen=True, kw_only=True, repr=False)
class Dag(Model):
    """A graph's nodes and settings, checked. Users hold a `Graph`, which can also show itself."""

    nodes: dict[str, Node] = field(hash=False)
    start: Target
    baseline: Cell | None = None  # the forecast that its learning nodes correct
    settings: Settings = field(default_factory=Settings)
    source: Source | None = field(default=None, compare=False)
    padded: bool = False  # only for a model from a format 1 state; see pads_history

    def __post_init__(self) -> None:
        if len(self.nodes) > limits.NODES:
            raise LimitError(f"a graph may have at most {limits.NODES:,} nodes, and this has {len(self.nodes):,}")
        self._check_targets()
        self._check_acyclic()
        self._check_baseline()
        self._check_no_leak()
        self._check_start_leaves()
        if self.settings.eta is not None and self.loss == "log":
            self.fail(None, "eta applies to absolute and square loss only; set the loss too")
        if self.loss == "square" and self.settings.learning_rate > 2:
            self.fail(None, "eta must be at most 2 under square loss")

    def fail(self, position: int | None, message: str) -> NoReturn:
        """Refuse the graph, pointing at a place in its text if it has one."""
        raise ModelError(self.source.point(position, message) if self.source else message)

    @property
    def generator(self) -> Generator | None:
        """The generator that the whole graph is, or None for a written graph."""
        return self.start if isinstance(self.start, Generator) else None

    @property
    def loss(self) -> str:
        """The name of the loss."""
        return self.generator.loss if self.generator and self.generator.loss else self.settings.loss

    @property
    def infers_alphabet(self) -> bool:
        if self.baseline:  # the alphabet says which columns hold it
            return False
        return self.generator is not None and not self.generator.two_symbols_only and self.loss == "log"

    @property
    def pads_history(self) -> bool:
        """Whether outcomes before a sequence's start count as the first symbol, so that trees have no start leaves."""
        return self.padded or (self.generator is not None and self.generator.pads_history)

    @property
    def specialists_per_edge(self) -> int:
        """How many specialists an edge that predicts stands for."""
        return self.generator.specialists_per_edge if self.generator else 1

    @property
    def allowed_settings(self) -> tuple[str, ...] | None:
        """The settings that this graph takes, if not all."""
        return self.generator.settings if self.generator else None

    @property
    def changed_settings(self) -> dict[str, Any]:
        """The settings that its text has to state."""
        return self.settings.changed(default_settings(self.baseline))

    @property
    def baseline_cells(self) -> list[Cell]:
        """What holds the baseline in each row. Empty if there is none."""
        return cells_of(self.baseline, self.alphabet)

    @cached_property
    def distances(self) -> dict[str, int]:
        """The reachable nodes, nearest first, with their shortest distances from the start."""
        queue = [self.start] if isinstance(self.start, str) else []
        distances = dict.fromkeys(queue, 0)
        for name in queue:
            for target in self.nodes[name].targets:
                if isinstance(target, str) and target not in distances:
                    distances[target] = distances[name] + 1
                    queue.append(target)
        return distances

    def edges(self) -> Iterator[tuple[Node | None, int, Head]]:
        """The tail, branch and head of the dummy edge and of each reachable edge."""
        yield None, 0, self.start
        for name in self.distances:
            node = self.nodes[name]
            for branch, head in enumerate(node.heads):
                yield node, branch, head

    @cached_property
    def operands(self) -> list[Operand]:
        """Everything that the reachable tests and generators read, each once."""
        tests = (test for name in self.distances for test in self.nodes[name].tests)
        found = [operand for test in tests for operand in operands_of(test)]
        for _, _, head in self.edges():
            if isinstance(head, Generator):
                found += head.operands
        return list(dict.fromkeys(found))

    @cached_property
    def own_row(self) -> list[Named]:
        """What they and the baseline read in the row that is being predicted."""
        return list(dict.fromkeys(named for read in (*self.baseline_cells, *self.operands) for named in read.own_row))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for read in (*self.baseline_cells, *self.operands) for name in read.columns))

    def compiled[Compiled](self, key: Hashable, compile_: Callable[[], Compiled]) -> Compiled:
        """Remember work that depends on this graph alone."""
        cache = self.__dict__.setdefault("_compiled", {})
        if key not in cache:
            cache[key] = compile_()
        return cast(Compiled, cache[key])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _check_targets(self) -> None:
        self.settings.updated(self.changed_settings, self.allowed_settings)
        if isinstance(self.start, str) and self.start not in self.nodes:
            self.fail(None, f"unknown start node {quoted(self.start)}; {suggestion(self.start, self.nodes)}")
        for node in self.nodes.values():
            if node.prediction == "none" and not node.targets:
                self.fail(node.position, f"terminal node {quoted(node.name)} must predict: write a number or learn")
            for target in node.targets:
                if isinstance(target, Generator) and not target.can_be_target:
                    allowed = ", ".join(name for name, kind in GENERATORS.items() if kind.can_be_target)
                    self.fail(node.position, f"{target.name} is a whole model; only {allowed} can be targets")

    def _check_acyclic(self) -> None:
        parents = dict.fromkeys(self.nodes, 0)
        arcs = {name: [t for t in node.targets if isinstance(t, str)] for name, node in self.nodes.items()}
        for targets in arcs.values():
            for target in targets:
                parents[target] += 1
        ready = [name for name, count in parents.items() if not count]
        for name in ready:
            for target in arcs.pop(name):
                parents[target] -= 1
                if not parents[target]:
                    ready.append(target)
        if arcs:
            graph = networkx.DiGraph(arcs)
            looped = (part for part in networkx.strongly_connected_components(graph) if len(part) > 1)
            inside = next(looped, None) or {next(networkx.nodes_with_selfloops(graph))}
            cycle = [tail for tail, _ in networkx.find_cycle(graph, next(name for name in arcs if name in inside))]
            shown = cycle if len(cycle) <= 12 else [*cycle[:11], "..."]
            message = f"the graph has a cycle: {' -> '.join([*shown, cycle[0]])}; point one of these branches elsewhere"
            self.fail(self.nodes[cycle[0]].position, message)

    def _check_baseline(self) -> None:
        if self.baseline is None:
            for node in self.nodes.values():
                if any(owner and isinstance(owner.prediction, Correction) for owner in (node, node.start_leaf)):
                    advice = "name its column with  baseline COLUMN"
                    self.fail(node.position, f"node {quoted(node.name)} needs a baseline; {advice}")
        elif self.generator and not self.generator.corrects_baseline:
            self.fail(self.baseline.position, f"{self.generator.name} has no learning nodes to correct a baseline")
        for cell in self.baseline_cells:
            if cell.name in outcome_columns(self.outcome):
                self.fail(cell.position, f"{quoted(cell.name)} gives the outcome away, so it cannot be the baseline")

    def _check_no_leak(self) -> None:
        hidden = set(outcome_columns(self.outcome))
        for operand in self.own_row:
            if isinstance(operand, Outcome) or operand.name in hidden:
                self.fail(
                    operand.position,
                    f"testing {quoted(operand.name)} in its own row would leak the outcome; look back with [-1]"
                    + (", or write `y` for a column that is not the outcome" if operand.name not in hidden else ""),
                )
        # A key picks its history when the row is forecast, even within a window.
        for key in (part.key for operand in self.operands for part in operand.walk() if isinstance(part, By)):
            if not key.lag and (isinstance(key, Outcome) or key.name in hidden):
                self.fail(key.position, f"by {key} would leak the outcome, even in a window; look back with [-1]")

    def _check_start_leaves(self) -> None:
        for node in self.nodes.values():
            if node.start_leaf and not node.furthest_back:
                self.fail(
                    node.position,
                    f"node {quoted(node.name)} tests no earlier round with a lag, so it has no start leaf",
                )
            if node.start_leaf and node.start_leaf.prediction == "none":
                self.fail(node.position, f"the start leaf of {quoted(node.name)} must predict: write a number or learn")
