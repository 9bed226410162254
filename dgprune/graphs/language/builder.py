"""Turns each rule of the grammar into its piece of a graph, as the parser goes."""

import json
import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lark import Token, Transformer, v_args

from dgprune import limits
from dgprune.conditions.operands import FUNCTIONS, OUTCOME, Cell, CellFunction, Operand, Outcome, RoundNumber
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Truth, negated
from dgprune.errors import DgpruneError, LimitError, ModelError, quoted, suggestion
from dgprune.graphs.dag import Prediction, StartLeaf
from dgprune.graphs.generators import generator_named
from dgprune.graphs.generators.base import Generator

_FUNCTIONS = ("missing", *FUNCTIONS)
_SUM_TOLERANCE = 1e-6


@dataclass
class Mistake(Exception):
    """An error at a place in a text that the builder does not have."""

    position: int | None
    message: str
    kind: type[DgpruneError] = ModelError


class Branches(NamedTuple):
    """A node's tests, and where they lead."""

    tests: tuple[Condition, ...]
    targets: tuple[Token | Generator, ...]  # as many as the tests if a match has no else


def name_of(token: Token) -> str:
    """A name, without any backquotes."""
    return token[1:-1].replace("``", "`") if token.type == "QUOTED_NAME" else str(token)


def value_of(token: Token) -> Value:
    """A number, or a string without its quotes and escapes."""
    if token.type == "NUMBER":
        if math.isinf(number := float(token)):
            raise Mistake(token.start_pos, "this number is too large")
        return number
    try:
        return str(json.loads(token, strict=False).encode().decode())
    except ValueError:
        raise Mistake(token.start_pos, r"unknown escape in this string; write \\ for a backslash") from None


def _whole(token: Token, low: int, high: int, message: str) -> int:
    number = float(token)
    if not (low <= number <= high and number.is_integer()):
        raise Mistake(token.start_pos, message)
    return int(number)


def _probability(token: Token) -> float:
    if not 0 <= (number := float(token)) <= 1:
        fix = f"; for {token}%, write {number / 100:g}" if 1 < number <= 100 else ""
        raise Mistake(token.start_pos, f"a probability lies in [0, 1]{fix}")
    return number


def _readable(operand: Operand | Missing) -> Operand:
    if isinstance(operand, Missing):
        raise Mistake(operand.operand.position, "missing(...) is a whole test, and is not compared with anything")
    return operand


def _checked_values(operand: Operand, tokens: tuple[Token, ...]) -> tuple[Value, ...]:
    values = tuple(map(value_of, tokens))
    texts = [token for token in tokens if token.type == "STRING"]
    if texts and operand.is_number:
        what = operand.function if isinstance(operand, CellFunction) else operand.name
        raise Mistake(texts[0].start_pos, f"{what} is a number, so compare it with a number")
    if texts and len(texts) < len(tokens) and isinstance(operand, Cell):
        raise Mistake(tokens[0].start_pos, "list either numbers or quoted strings, not both")
    return values


def _junction(word: Literal["and", "or"], parts: tuple[Condition, ...]) -> Condition:
    nested = (part.parts if isinstance(part, Junction) and part.word == word else (part,) for part in parts)
    return Junction(word, tuple(part for group in nested for part in group))


@v_args(inline=True)
class Builder(Transformer[Token, Any]):
    """Each method is the rule of grammars/ that has its name.

    Statements come out as tuples that start with their keyword.
    """

    def file(self, *statements: Any) -> Any:
        return statements

    def node(self, name: Token, prediction: Prediction, branches: Branches | None, at_start: Prediction | None) -> Any:
        return "node", name, prediction, branches or Branches((), ()), None if at_start is None else StartLeaf(at_start)

    def start(self, target: Token | Generator) -> Any:
        return "start", target

    def outcome(self, test: Condition) -> Any:
        return "outcome", test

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

    def branch(self, test: Condition, *targets: Token | Generator) -> Branches:
        return Branches((test,), targets)

    def match(self, operand: Operand, *parts: Any) -> Branches:
        *cases, otherwise = parts
        tokens = tuple(token for token, _ in cases)
        tests: dict[Value, Condition] = {}
        for token, value in zip(tokens, _checked_values(_readable(operand), tokens), strict=True):
            if value in tests:
                raise Mistake(token.start_pos, f"duplicate case {token}; remove one")
            tests[value] = Comparison(operand, "==", value)
        targets = tuple(target for _, target in cases)
        return Branches(tuple(tests.values()), targets if otherwise is None else (*targets, otherwise))

    def case(self, value: Token, target: Token | Generator) -> Any:
        return value, target

    def generator(self, kind: Token, depth: Token, *names: Token) -> Generator:
        levels = _whole(depth, 0, limits.DEPTH, f"a depth is a whole number from 0 to {limits.DEPTH:,}")
        try:
            return generator_named(str(kind))(levels, tuple(self.column(name, None) for name in names) or (OUTCOME,))
        except DgpruneError as error:
            raise Mistake(kind.start_pos, str(error), type(error)) from None

    def test(self, *parts: Condition) -> Condition:
        return _junction("or", parts)

    def conjunction(self, *parts: Condition) -> Condition:
        return _junction("and", parts)

    def negation(self, part: Condition) -> Condition:
        return negated(part)

    def truth(self, operand: Operand | Missing) -> Condition:
        return operand if isinstance(operand, Missing) else Truth(operand)

    def comparison(self, operand: Operand, comparator: Token, value: Token) -> Condition:
        return Comparison(operand, str(comparator), *_checked_values(_readable(operand), (value,)))

    def membership(self, operand: Operand, *values: Token) -> Condition:
        return Membership(operand, _checked_values(_readable(operand), values))

    def call(self, function: Token, operand: Operand) -> Operand | Missing:
        if function not in _FUNCTIONS:
            raise Mistake(
                function.start_pos, f"unknown function {quoted(function)}; {suggestion(function, _FUNCTIONS)}"
            )
        if function == "missing" and not isinstance(operand, RoundNumber):
            return Missing(operand)
        if not isinstance(operand, Cell):
            raise Mistake(operand.position, f"{function} reads a column; for one of this name, write `{operand.name}`")
        return FUNCTIONS[function](operand.name, operand.lag, operand.position)

    def remainder(self, name: Token, modulus: Token) -> Operand:
        if name != "t":
            raise Mistake(name.start_pos, "% applies to the round number t alone")
        number = _whole(modulus, 1, 10**15, "the modulus is a whole number from 1 to 10^15")
        return RoundNumber(modulus=number, position=name.start_pos)

    def column(self, name: Token, lag: Token | None) -> Operand:
        rows = 0
        if lag is not None:
            if float(lag) < -limits.LAG:
                raise Mistake(lag.start_pos, f"a lag may be at most {limits.LAG:,} rows", LimitError)
            rows = -_whole(lag, -limits.LAG, -1, "a lag is a negative whole number: [-1] is one row back")
            if name == "t":
                raise Mistake(name.start_pos, "the round number has no lag; for a column of this name, write `t`")
        if name == "y":
            return Outcome(lag=rows, position=name.start_pos)
        if name == "t":
            return RoundNumber(position=name.start_pos)
        return Cell(name_of(name), rows, name.start_pos)
