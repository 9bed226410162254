"""The way to each terminal edge of a pruning, in words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from dgprune.conditions.operands import Cell, Named, Operand
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import Comparison, Condition, Membership, Not, negated
from dgprune.data.symbols import BINARY
from dgprune.graphs.checked import CheckedGraph
from dgprune.graphs.dag import Node
from dgprune.graphs.generators.base import START, Context, branch_test

_START_MARK = "^"


def _branch_condition(node: Node, branch: int) -> Condition:
    if branch < len(node.tests):
        return node.tests[branch]
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    if len(cases) > 1:
        return Not(Membership(cases[0].operand, tuple(case.value for case in cases)))
    return negated(node.tests[0])


def _at_start(asked: Operand) -> str:
    """The step to a start leaf from a question about this lag: the sequence began one round later, or less."""
    assert isinstance(asked, Named)
    if asked.lag == 1:
        return "at the start"
    first = Cell(asked.name, asked.lag - 1) if asked.columns else replace(asked, lag=asked.lag - 1)
    return f"{first} at the start"


def _step(node: Node, branch: int) -> str:
    if branch < len(node.targets):
        return _text(_branch_condition(node, branch))
    return _at_start(max((lag.operand for lag in node.furthest_back), key=lambda operand: operand.lag))


def _text(condition: Condition) -> str:
    return condition_text(condition, within="and")


class Routes:
    """The routes of a pruning that keeps the `interior` nodes."""

    def __init__(self, checked: CheckedGraph, interior: Iterable[str]) -> None:
        self._checked, kept = checked, set(interior)
        self.entrances = defaultdict[str, list[int]](list)  # the edges into each interior node
        for edge, (_, _, head) in enumerate(checked.edges):
            if isinstance(head, str) and head in kept:
                self.entrances[head].append(edge)

    def along(self, edge: int) -> tuple[str, ...]:
        """The tests on the way along an edge, back to the start or to a node with several parents."""
        steps = []
        tail, branch, _ = self._checked.edges[edge]
        while tail is not None:
            steps.append(_step(tail, branch))
            if len(self.entrances[tail.name]) > 1:
                return f"at {tail.name}", *reversed(steps)
            tail, branch, _ = self._checked.edges[self.entrances[tail.name][0]]
        return tuple(reversed(steps))

    def to_context(self, number: int, context: Context, stepwise: bool) -> tuple[str, ...]:
        """The tests on the way to a context of one of the trees. `stepwise` spells it out, a test a level."""
        tree, symbols = self._checked.trees[number], self._checked.alphabet.symbols
        steps: tuple[str, ...] | None = tree.generator.rule_steps(tree.root, context)
        if steps is not None:
            return steps
        ending: tuple[str, ...] = ()
        if context[-1:] == (START,):
            context, ending = context[:-1], (_at_start(tree.generator.level_operand(len(context) - 1)),)
        if tree.generator.on_outcomes and len(context) > 2 and not stepwise:
            return *self.along(tree.edge), f"y[-1..-{len(context)}] is {self.spelled(context)}", *ending
        operands = (tree.generator.level_operand(level) for level in range(len(context)))
        tests = (branch_test(o, symbol, symbols) for o, symbol in zip(operands, context, strict=True))
        return *self.along(tree.edge), *map(_text, tests), *ending

    def spelled(self, context: Context) -> str:
        """A context's symbols, the latest first."""
        checked = self._checked
        symbols = checked.alphabet.symbols if checked.trees[0].generator.on_outcomes or checked.graph.nodes else BINARY
        names = (_START_MARK if symbol == START else symbols[symbol] for symbol in context)
        return ("" if max(map(len, symbols)) == 1 else " ").join(names)
