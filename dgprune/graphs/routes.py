"""The way to each terminal edge of a pruning, in words."""

from collections.abc import Iterable
from dataclasses import replace

from dgprune.conditions.operands import Cell, Operand, Outcome, RoundNumber
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import Comparison, Missing, Not
from dgprune.data.symbols import BINARY
from dgprune.graphs.generators.base import START, Context, branch_test
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.reaching import Reaching
from dgprune.graphs.wording.claims import stated
from dgprune.graphs.wording.formulas import ALWAYS, EITHER, NO, Claim, Formula, Group, joined, parts_of
from dgprune.graphs.wording.phrases import Measure, in_words
from dgprune.graphs.wording.value_sets import End

_START_MARK = "^"
_LONGEST_SPELLED_CONTEXT = 2


def _at_start(asked: Outcome) -> str:
    """The step to a start leaf from a question about this lag: the sequence began one round later, or less."""
    return "at the start" if asked.lag == 1 else f"{replace(asked, lag=asked.lag - 1)} at the start"


def _operand(formula: Formula) -> Operand | None:
    return formula.subject.operand if isinstance(formula, Claim) and isinstance(formula.subject, Measure) else None


def _needs_a_value(claim: Claim) -> bool:
    """As it is worded."""
    return claim.missing == NO or (claim.missing == EITHER and claim.bare >= 0)


class Routes:
    """The routes of a pruning that keeps the `interior` nodes."""

    def __init__(self, hindsight: Hindsight, interior: Iterable[str]) -> None:
        self._checked, self._reaching = hindsight.compiled, Reaching(hindsight, interior)
        self._claims, self._labels = self._reaching.claims, hindsight.labels
        self._answers: dict[tuple[Operand, int], Formula] = {}

    def along(self, edge: int) -> tuple[str, ...]:
        """The tests that hold in just the rounds that take an edge."""
        node, branch, _ = self._checked.edges[edge]
        if node is not None and branch == len(node.targets):
            asked, *others = node.furthest_back
            if isinstance(asked.operand, Outcome) and not asked.keys and not others:
                return self._worded(self._reaching.at(node), [_at_start(asked.operand)])
        return self._worded(self._reaching.along(edge), [])

    def to_context(self, number: int, context: Context, stepwise: bool) -> tuple[str, ...]:
        """The tests on the way to a context of one of the trees. `stepwise` spells it out, a test a level."""
        tree = self._checked.trees[number]
        generator, steps = tree.generator, tree.generator.rule_steps(tree.root, context)
        if steps is not None:
            return steps
        route, ending, last = self._reaching.along(tree.edge), list[str](), list[Formula]()
        if generator.on_values:
            return self._worded(
                joined("and", [route, *map(self._value_answer, generator.columns, context, strict=False)]), []
            )
        if context[-1:] == (START,):
            context, asked = context[:-1], generator.level_operand(len(context) - 1)
            if isinstance(asked, Outcome):
                ending.append(_at_start(asked))
            else:
                last += map(self._claims.before_start, asked.lags)
        is_short = stepwise or not generator.on_outcomes or len(context) <= _LONGEST_SPELLED_CONTEXT
        levels = range(len(context) if is_short or route != ALWAYS else 0)
        answers = [self._answer(generator.level_operand(level), context[level]) for level in levels]
        formula = joined("and", [route, *answers, *last])
        if is_short:
            return self._worded(formula, ending)
        said = set(map(_operand, answers))
        rest = Group("and", tuple(part for part in parts_of("and", formula) if _operand(part) not in said))
        return self._worded(rest, [f"y[-1..-{len(context)}] is {self.spelled(context)}", *ending])

    def _answer(self, asked: Operand, symbol: int) -> Formula:
        if (asked, symbol) not in self._answers:
            self._answers[asked, symbol] = self._new_answer(asked, symbol)
        return self._answers[asked, symbol]

    def _new_answer(self, asked: Operand, symbol: int) -> Formula:
        """When a tree's question has this answer. Before the start it has none, unless the history is padded."""
        symbols = self._checked.alphabet.symbols
        if isinstance(asked, Outcome) and not self._checked.graph.pads_history:
            return self._claims.of(Comparison(asked, "==", symbols[symbol]))
        answer = self._claims.of(branch_test(asked, symbol, symbols))
        return self._claims.past_start(asked.lags[0], answer) if self._reaching.has_starts else answer

    def _value_answer(self, asked: Operand, word: int) -> Formula:
        """The same in a tree on values."""
        if word == START:
            return self._claims.of(Missing(asked))
        test = Comparison(asked, "==", self._labels.value(asked, word))
        # Claims know only the texts that the graph itself names.
        is_text = isinstance(test.value, str) and not asked.is_symbol
        return stated(condition_text(test)) if is_text else self._claims.of(test)

    def _worded(self, formula: Formula, ending: list[str]) -> tuple[str, ...]:
        """A test that needs an earlier value already says that the sequence goes back that far."""
        parts = parts_of("and", formula)
        needed = [_operand(part) for part in parts if isinstance(part, Claim) and _needs_a_value(part)]
        outcomes = max((operand.lag for operand in needed if isinstance(operand, Outcome)), default=0)
        rounds = max((operand.lag for operand in needed if isinstance(operand, Cell | Outcome)), default=0)

        def is_implied(part: Formula) -> bool:
            operand = _operand(part)
            if isinstance(operand, Outcome) and operand.lag < outcomes:
                return part == self._claims.of(Not(Missing(operand)))
            if isinstance(part, Claim) and operand == RoundNumber():
                return all(high <= End(rounds, above=False) for _, high in part.values.complement().ranges)
            return False

        return in_words(Group("and", tuple(part for part in parts if not is_implied(part))), ending)

    def spelled(self, context: Context) -> str:
        """A context's symbols, the latest first."""
        checked = self._checked
        symbols = checked.alphabet.symbols if checked.trees[0].generator.on_outcomes or checked.graph.nodes else BINARY
        names = (_START_MARK if symbol == START else symbols[symbol] for symbol in context)
        return ("" if max(map(len, symbols)) == 1 else " ").join(names)
