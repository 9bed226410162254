"""A pruning, as numbers, as rules and as a graph."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from dgprune.conditions.operands import Cell, Operand
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import Comparison, Condition, Membership, Not, negated
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array
from dgprune.graphs.dag import Node, Prediction, StartLeaf, Target
from dgprune.graphs.expansion import fresh_prefixes, tree_nodes
from dgprune.graphs.generators.base import START, Context, Generator, branch_test
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Cut, Hindsight
from dgprune.graphs.kernels.layout import COUNTER
from dgprune.runs.report import Comparator

_MOST_CONTEXTS = 10_000
_RULES_IN_JSON = 100
_START_MARK = "^"


class Rule(NamedTuple):
    """A terminal edge that some round took."""

    when: tuple[str, ...]  # all of these hold; "at n" means that the walk reaches n, which has several parents
    node: str | None  # None in a generated tree, and for a start leaf
    rounds: int
    rates: tuple[float, ...]  # each symbol's share of those rounds
    loss: float
    frozen: tuple[float, ...]  # the forecast that the frozen pruning makes here


def branch_condition(node: Node, branch: int) -> Condition:
    if branch < len(node.tests):
        return node.tests[branch]
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    if len(cases) > 1:
        return Not(Membership(cases[0].operand, tuple(case.value for case in cases)))
    return negated(node.tests[0])


def _at_start(asked: Operand) -> str:
    """The step to a start leaf from a question about this lag: the sequence began one round later, or less."""
    if asked.lag == 1:
        return "at the start"
    first = Cell(asked.name, asked.lag - 1) if asked.columns else replace(asked, lag=asked.lag - 1)
    return f"{first} at the start"


def _step(node: Node, branch: int) -> str:
    if branch < len(node.targets):
        return _text(branch_condition(node, branch))
    return _at_start(max(node.furthest_back, key=lambda operand: operand.lag))


def _text(condition: Condition) -> str:
    return condition_text(condition, within="and")


@dataclass(frozen=True, repr=False)
class Pruning(Comparator):
    bound: float
    terminal_edges: int
    interior: list[str]  # the written nodes that it keeps
    _cut: Cut
    _hindsight: Hindsight

    @classmethod
    def of(cls, cut: Cut, hindsight: Hindsight) -> "Pruning":
        return cls(cut.loss, cut.bound, cut.terminal_edges, cut.interior, cut, hindsight)

    def to_dict(self) -> dict[str, Any]:
        rules = [rule._asdict() for rule in self.rules(_RULES_IN_JSON)]
        shape = {"terminal_edges": self.terminal_edges, "interior": self.interior, "contexts": self.contexts}
        return super().to_dict() | shape | {"rules": rules}

    def rules(self, most: int | None = None, stepwise: bool = False) -> list[Rule]:
        """The terminal edges that were taken, busiest first. `stepwise` spells contexts out, a test a level."""
        hindsight, cut = self._hindsight, self._cut
        rows = np.concatenate([hindsight.plan.program.edges["row"][self._written], hindsight.forest.rows(cut.chains)])
        visits = hindsight.visits(rows)
        busiest = np.flatnonzero(visits >= (np.partition(visits, -most)[-most] if most and most < len(rows) else 1))
        rules = []
        for index in busiest[np.argsort(-visits[busiest], kind="stable")][:most].tolist():
            if not visits[index]:
                break
            if index < len(self._written):
                edge = int(self._written[index])
                when, loss, frozen = self.path(edge), hindsight.edge_losses[edge], self._edge_forecast(edge)
                head = hindsight.plan.edges[edge][2]
                node = head if isinstance(head, str) else None
            else:
                chain = int(cut.chains[index - len(self._written)])
                when, node, loss = self._tree_path(chain, stepwise), None, hindsight.forest.chains["loss"][chain]
                frozen = self._smoothed(hindsight.counts(int(rows[index]) + COUNTER))
            rates = tuple((hindsight.tally(int(rows[index])) / visits[index]).tolist())
            rules.append(Rule(when, node, int(visits[index]), rates, float(loss), frozen))
        return rules

    @cached_property
    def _written(self) -> Array:
        return np.intersect1d(self._cut.edges, self._hindsight.plan.specialists, assume_unique=True)

    @cached_property
    def entrances(self) -> dict[str, list[int]]:
        """The edges into each interior node."""
        entrances, interior = defaultdict(list), set(self.interior)
        for edge, (_, _, head) in enumerate(self._hindsight.plan.edges):
            if isinstance(head, str) and head in interior:
                entrances[head].append(edge)
        return entrances

    def path(self, edge: int) -> tuple[str, ...]:
        """The tests on the way along an edge, back to the start or to a node with several parents."""
        steps = []
        tail, branch, _ = self._hindsight.plan.edges[edge]
        while tail is not None:
            steps.append(_step(tail, branch))
            if len(self.entrances[tail.name]) > 1:
                return f"at {tail.name}", *reversed(steps)
            tail, branch, _ = self._hindsight.plan.edges[self.entrances[tail.name][0]]
        return tuple(reversed(steps))

    def _tree_path(self, chain: int, stepwise: bool) -> tuple[str, ...]:
        plan, forest = self._hindsight.plan, self._hindsight.forest
        tree, context = plan.trees[forest.chains["tree"][chain]], forest.context(chain)
        steps: tuple[str, ...] | None = tree.generator.rule_steps(tree.root, context)
        if steps is not None:
            return steps
        ending: tuple[str, ...] = ()
        if context[-1:] == (START,):
            context, ending = context[:-1], (_at_start(tree.generator.level_operand(len(context) - 1)),)
        if tree.generator.on_outcomes and len(context) > 2 and not stepwise:
            return *self.path(tree.edge), f"y[-1..-{len(context)}] is {self._spelled(context)}", *ending
        operands = (tree.generator.level_operand(level) for level in range(len(context)))
        tests = (branch_test(o, symbol, plan.alphabet.symbols) for o, symbol in zip(operands, context, strict=True))
        return *self.path(tree.edge), *map(_text, tests), *ending

    def _spelled(self, context: Context) -> str:
        plan = self._hindsight.plan
        symbols = plan.alphabet.symbols if plan.trees[0].generator.on_outcomes or plan.graph.nodes else BINARY
        names = (_START_MARK if symbol == START else symbols[symbol] for symbol in context)
        return ("" if max(map(len, symbols)) == 1 else " ").join(names)

    @cached_property
    def _ends(self) -> dict[int, dict[Context, int]]:
        """For each generated tree, the row of each visited terminal context."""
        forest, ends = self._hindsight.forest, defaultdict[int, dict[Context, int]](dict)
        for chain, row in zip(self._cut.chains.tolist(), forest.rows(self._cut.chains).tolist(), strict=True):
            ends[int(forest.chains["tree"][chain])][forest.context(chain)] = row
        return ends

    def _interior_contexts(self, tree: int) -> set[Context]:
        interior: set[Context] = set()
        for context in self._ends[tree]:
            while context and (context := context[:-1]) not in interior:
                interior.add(context)
        return interior

    @cached_property
    def contexts(self) -> list[str] | None:
        """A built-in tree's terminal contexts, latest symbol first. A start leaf's ends with ^.

        None past 10,000, or for any other graph.
        """
        plan = self._hindsight.plan
        if plan.graph.generator is None or len(plan.trees) > 1 or self.terminal_edges > _MOST_CONTEXTS:
            return None
        tree, interior, ends = plan.trees[0], self._interior_contexts(0), self._ends[0]
        queue, leaves = list[Context]([()]), []
        for context in queue:
            if context in ends:
                leaves.append(self._spelled(context))
            elif context in interior or (tree.generator.only_leaves_predict and len(context) < tree.generator.levels):
                queue += [(*context, symbol) for symbol in range(tree.arity)]
                if (*context, START) in ends:
                    queue.append((*context, START))
            else:
                leaves.append(self._spelled(context))
        return leaves

    def graph(self, freeze: bool = False) -> Graph:
        """The pruning as a graph of its own.

        With `freeze` it learns nothing: the kept nodes only route, and each rule ends at a fixed forecast.
        """
        plan = self._hindsight.plan
        graph, interior, prefixes = plan.graph, set(self.interior), fresh_prefixes(plan.graph)
        if graph.generator:
            graph.generator.check_writable(pruned=True)
        nodes: dict[str, Node] = {}
        targets: dict[str | None, list[Target]] = defaultdict(list)
        start_leaves: dict[str | None, StartLeaf] = {}
        for edge, (tail, _, head) in enumerate(plan.edges):
            if tail is not None and tail.name not in interior:
                continue
            parent = tail.name if tail else None
            if isinstance(head, StartLeaf):
                start_leaves[parent] = StartLeaf(self._frozen(edge, head.prediction)) if freeze else head
                continue
            if isinstance(head, str):
                says = graph.nodes[head].prediction
                if freeze:
                    says = "none" if head in interior else self._frozen(edge, says)
                # The rules that end at one learning node each have a rate of their own.
                if head in nodes and nodes[head].prediction != says:
                    head = _unused_name(head, nodes, graph.nodes)
                nodes[head] = Node(head, says)
            elif freeze or not head.only_leaves_predict:
                prefix = next(prefixes)
                nodes.update((node.name, node) for node in self._tree_nodes(head, edge, prefix, freeze))
                head = prefix
            targets[parent].append(head)
        for name in interior:
            branches = graph.nodes[name].tests, tuple(targets[name])
            nodes[name] = Node(name, nodes[name].prediction, *branches, start_leaf=start_leaves.get(name))
        return replace(graph, name=f"{graph.name}, pruned", nodes=nodes, start=targets[None][0], source=None)

    def _tree_nodes(self, generator: Generator, edge: int, prefix: str, freeze: bool) -> list[Node]:
        hindsight, plan = self._hindsight, self._hindsight.plan
        first = int(plan.program.edges["tree"][edge])
        interiors = [self._interior_contexts(first + root) for root in range(generator.roots)]

        def is_interior(root: int, context: Context) -> bool:
            return context in interiors[root]

        def prediction(root: int, context: Context) -> Prediction:
            if not freeze:
                return "learn"
            if is_interior(root, context):
                return "none"
            row = self._ends[first + root].get(context)
            return _as_prediction(
                self._smoothed(hindsight.counts(row + COUNTER) if row else np.zeros(len(plan.alphabet)))
            )

        symbols, padded = plan.alphabet.symbols, plan.graph.pads_history
        return list(tree_nodes(generator, symbols, prefix, padded, is_interior, prediction))

    def _frozen(self, edge: int, says: Prediction) -> Prediction:
        """What takes the place of the prediction at a terminal edge's head."""
        return _as_prediction(self._edge_forecast(edge)) if says == "learn" else says

    def _edge_forecast(self, edge: int) -> tuple[float, ...]:
        """A written rule's frozen forecast. A learning head gives the rates of the rule's own rounds.

        Only nodes discount their counts, so under a discount, or if the rule has no rounds, the head's own stand in.
        """
        hindsight, plan = self._hindsight, self._hindsight.plan
        entry = plan.program.edges[edge]
        if not entry["counter"]:
            return tuple(plan.program.fixed[entry["fixed"]].tolist())
        counts = hindsight.tally(int(entry["row"]))
        if plan.graph.settings.discount != 1 or not counts.any():
            counts = hindsight.counts(int(entry["counter"]))
        return self._smoothed(counts)

    def _smoothed(self, counts: Array) -> tuple[float, ...]:
        """What a learning node with these counts predicts."""
        smoothed = counts + self._hindsight.plan.shape.alpha
        return tuple((smoothed / smoothed.sum()).tolist())


def _as_prediction(forecast: tuple[float, ...]) -> Prediction:
    return forecast[1] if len(forecast) == 2 else forecast


def _unused_name(stem: str, *taken: Container[str]) -> str:
    names = (f"{stem}_{number}" for number in count(2))
    return next(name for name in names if not any(name in each for each in taken))
