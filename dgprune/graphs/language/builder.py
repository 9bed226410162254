"""Turns each rule of the grammar into its piece of a graph, as the parser goes."""

import math
from typing import Any, NamedTuple

from lark import Token, v_args

from dgprune.conditions.operands import Operand
from dgprune.conditions.tests import Comparison, Condition, span_of
from dgprune.errors import DgpruneError
from dgprune.graphs.dag import Correction, Prediction, StartLeaf
from dgprune.graphs.generators import generator_named
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.language.expressions import Expression, Expressions, as_operand, as_test, checked_values, varying
from dgprune.graphs.language.tokens import Mistake

_SUM_TOLERANCE = 1e-6
_FACTORS = (1e-100, 1e100)


class Branches(NamedTuple):
    """A node's tests, and where they lead."""

    tests: tuple[Condition, ...]
    targets: tuple[Token | Generator, ...]  # as many as the tests if a match has no else


class _Case(NamedTuple):
    comparator: str
    value: Token | None  # None for else
    target: Token | Generator


def _probability(token: Token) -> float:
    if not 0 <= (number := float(token)) <= 1:
        fix = f"; for {token}%, write {number / 100:g}" if 1 < number <= 100 else ""
        raise Mistake(token.start_pos, f"a probability lies in [0, 1]{fix}")
    return number


def _factor(token: Token) -> float:
    if not _FACTORS[0] <= (number := float(token)) <= _FACTORS[1]:
        raise Mistake(token.start_pos, f"a factor on the odds lies between {_FACTORS[0]:g} and {_FACTORS[1]:g}")
    return number


def _check_reachable(cases: list[Comparison], tokens: tuple[Token, ...]) -> None:
    """Refuse a case that leaves nothing to match after those before it. Only numbers are known to be in order."""
    seen, left = set[Comparison](), [-math.inf, math.inf]
    for case, token in zip(cases, tokens, strict=True):
        if case in seen:
            raise Mistake(token.start_pos, f"duplicate case {token}; remove one")
        seen.add(case)
        if isinstance(case.value, str):
            continue
        low, high = span_of(case.comparator, case.value)
        if max(low, left[0]) > min(high, left[1]):
            raise Mistake(token.start_pos, "the first case that holds is taken, so this one never is; move it up")
        if low == -math.inf:
            left[0] = math.nextafter(high, math.inf)
        elif high == math.inf:
            left[1] = math.nextafter(low, -math.inf)


@v_args(inline=True)
class Builder(Expressions):
    """Each method is the rule of grammars/ that has its name.

    Statements come out as tuples that start with their keyword.
    """

    def file(self, *statements: Any) -> Any:
        return statements

    def node(self, name: Token, prediction: Prediction, branches: Branches | None, at_start: Prediction | None) -> Any:
        return "node", name, prediction, branches or Branches((), ()), None if at_start is None else StartLeaf(at_start)

    def start(self, target: Token | Generator) -> Any:
        return "start", target

    def outcome(self, test: Expression) -> Any:
        return "outcome", as_test(test)

    def baseline(self, column: Token) -> Any:
        return "baseline", column

    def alphabet(self, *symbols: Token) -> Any:
        return "alphabet", *symbols

    def setting(self, key: Token, value: Token) -> Any:
        return "set", key, value

    def prediction(self, token: Token) -> Any:
        return _probability(token) if token.type == "NUMBER" else str(token)

    def distribution(self, *tokens: Token) -> Prediction:
        numbers = tuple(map(_probability, tokens))
        if abs((total := math.fsum(numbers)) - 1) > _SUM_TOLERANCE:
            raise Mistake(tokens[0].start_pos, f"these probabilities sum to {total:.7g}; make them sum to 1")
        return numbers

    def correction(self, *tokens: Token) -> Prediction:
        factors = tuple(map(_factor, tokens))
        return Correction(factors) if len(factors) > 1 else Correction(*factors)

    def branch(self, test: Expression, *targets: Token | Generator) -> Branches:
        return Branches((as_test(test),), targets)

    def match(self, tested: Expression, *cases: _Case) -> Branches:
        operand, tokens = varying(tested), tuple(case.value for case in cases if case.value is not None)
        if not tokens or any(case.value is None for case in cases[:-1]):
            raise Mistake(operand.position, "a match lists its cases, and then else")
        values = checked_values(operand, tokens)
        tests = [Comparison(operand, case.comparator, value) for case, value in zip(cases, values, strict=False)]
        _check_reachable(tests, tokens)
        return Branches(tuple(tests), tuple(case.target for case in cases))

    def case(self, comparator: Token | None, value: Token, target: Token | Generator) -> _Case:
        if comparator == "!=":
            raise Mistake(value.start_pos, "a case is a value or a range; the other values go to else")
        return _Case(str(comparator or "=="), value, target)

    def otherwise(self, target: Token | Generator) -> _Case:
        return _Case("", None, target)

    def generator(self, kind: Token, *arguments: Expression) -> Generator:
        operands: list[Operand] = list(map(as_operand, arguments))
        try:
            return generator_named(str(kind)).called_with(operands)
        except DgpruneError as error:
            raise Mistake(kind.start_pos, str(error), type(error)) from None
