"""Turns the grammar's rules for tests and operands into them, as the parser goes.

Brackets may hold either, so each rule takes what it is given as the one that it needs.
"""

import math
import operator
from itertools import pairwise
from typing import Any, Literal

from lark import Token, Transformer, v_args

from dgprune import limits
from dgprune.conditions.arithmetic import Arithmetic, Negative, Number
from dgprune.conditions.operands import FUNCTIONS, Cell, Named, Operand, Outcome, RoundNumber
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import (
    Comparison,
    Condition,
    Junction,
    Membership,
    Missing,
    Relation,
    Truth,
    atoms,
    negated,
)
from dgprune.conditions.windows import WINDOWS, By, Indicator, Since, Window, without_keys
from dgprune.errors import LimitError, quoted, suggestion
from dgprune.graphs.language.tokens import Mistake, name_of, value_of, whole

Expression = Condition | Operand
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def as_test(expression: Expression) -> Condition:
    """An operand stands for the test that it is not 0."""
    return Truth(varying(expression)) if isinstance(expression, Operand) else expression


def as_operand(expression: Expression) -> Operand:
    """A test stands for 1 or 0."""
    if isinstance(expression, Operand):
        return expression
    return _shallow(Indicator(expression, position=next(atoms(expression)).operand.position))


def varying(expression: Expression) -> Operand:
    """An operand that is worth testing."""
    if isinstance(operand := as_operand(expression), Number):
        raise Mistake(operand.position, "this is a constant; test a column, in `backticks` if its name is a number")
    return operand


def checked_values(operand: Operand, tokens: tuple[Token, ...]) -> tuple[Value, ...]:
    """The constants that an operand is compared with."""
    texts = [token for token in tokens if token.type == "STRING"]
    if texts and operand.is_number:
        raise Mistake(texts[0].start_pos, f"{operand} is a number, so compare it with a number")
    if texts and len(texts) < len(tokens) and not operand.is_symbol:
        raise Mistake(tokens[0].start_pos, "list either numbers or quoted strings, not both")
    return tuple(map(value_of, tokens))


def _depth(operand: Operand) -> int:
    return 1 + max(map(_depth, operand.parts), default=0)


def _shallow[Compound: Operand](operand: Compound) -> Compound:
    if _depth(operand) > limits.OPERAND_DEPTH:
        message = f"arithmetic and windows may nest at most {limits.OPERAND_DEPTH} deep"
        raise Mistake(operand.position, message, LimitError)
    return operand


def _junction(word: Literal["and", "or"], parts: tuple[Expression, ...]) -> Condition:
    tests = map(as_test, parts)
    nested = (test.parts if isinstance(test, Junction) and test.word == word else (test,) for test in tests)
    return Junction(word, tuple(test for group in nested for test in group))


def _compared(left: Operand | Token, comparator: Token, right: Operand | Token) -> Condition:
    sign = str(comparator)
    if isinstance(left, Token | Number):
        left, sign, right = right, _MIRRORED[sign], left
    if isinstance(left, Token | Number):
        raise Mistake(comparator.start_pos, "this compares two constants; put a column's name in `backticks`")
    if isinstance(right, Token):
        return Comparison(left, sign, *checked_values(left, (right,)))
    return Comparison(left, sign, right.value) if isinstance(right, Number) else Relation(left, sign, right)


def _calculation(parts: tuple[Any, ...]) -> Operand:
    terms, signs = tuple(map(as_operand, parts[::2])), tuple(map(str, parts[1::2]))
    numbers = [term.value for term in terms if isinstance(term, Number)]
    if len(numbers) < len(terms):
        return _shallow(Arithmetic(terms, signs, position=terms[0].position))
    value = numbers[0]
    for sign, number in zip(signs, numbers[1:], strict=True):
        value = math.nan if sign == "/" and not number else _OPERATORS[sign](value, number)
    if not math.isfinite(value):
        raise Mistake(terms[0].position, "this constant is too large, or is divided by 0")
    return Number(value, position=terms[0].position)


@v_args(inline=True)
class Expressions(Transformer[Token, Any]):
    """Each method is the rule of grammars/ that has its name."""

    def test(self, *parts: Expression) -> Condition:
        return _junction("or", parts)

    def conjunction(self, *parts: Expression) -> Condition:
        return _junction("and", parts)

    def negation(self, part: Expression) -> Condition:
        return negated(as_test(part))

    def comparison(self, *parts: Any) -> Condition:
        sides = [side if isinstance(side, Token) else as_operand(side) for side in parts[::2]]
        links = [_compared(left, sign, right) for (left, right), sign in zip(pairwise(sides), parts[1::2], strict=True)]
        return links[0] if len(links) == 1 else Junction("and", tuple(links))

    def membership(self, tested: Expression, *values: Token) -> Condition:
        return Membership(operand := varying(tested), checked_values(operand, values))

    def exclusion(self, tested: Expression, *values: Token) -> Condition:
        return Membership(operand := varying(tested), checked_values(operand, values), inverted=True)

    def sum(self, *parts: Any) -> Operand:
        return _calculation(parts)

    def product(self, *parts: Any) -> Operand:
        return _calculation(parts)

    def negative(self, sign: Token, part: Expression) -> Operand:
        if isinstance(part, Number):
            return Number(-part.value, position=sign.start_pos)
        return _shallow(Negative(as_operand(part), position=sign.start_pos))

    def by(self, part: Expression, key: Expression) -> Operand:
        operand = as_operand(part)
        if not isinstance(key, Named):
            raise Mistake(as_operand(key).position, "by takes a column, or a function of a date such as hour(time)")
        if not operand.lags and not any(isinstance(each, Window | Since | RoundNumber) for each in operand.walk()):
            raise Mistake(operand.position, f"by goes after a lag or a window, as in y[-1] by {key}")
        return _shallow(By(operand, key, position=operand.position))

    def number(self, token: Token) -> Operand:
        return Number(float(value_of(token)), position=token.start_pos)

    def call(self, function: Token, argument: Expression, rows: Token | None) -> Expression:
        name, position, known = str(function), function.start_pos, ("missing", *FUNCTIONS, *WINDOWS, "since")
        if name not in known:
            raise Mistake(position, f"unknown function {quoted(name)}; {suggestion(name, known)}")
        if name in WINDOWS:
            if rows is None:
                raise Mistake(position, f"{name} needs a number of rows, as in {name}(wind, 7)")
            size = whole(rows, 1, limits.WINDOW, f"a window has a whole number of rows from 1 to {limits.WINDOW:,}")
            return _shallow(Window(name, varying(argument), size, position=position))
        if rows is not None:
            raise Mistake(rows.start_pos, f"{name} takes no number of rows")
        if name == "since":
            return _shallow(Since(as_test(argument), position=position))
        operand = varying(argument)
        if name == "missing" and not isinstance(operand, RoundNumber):
            return Missing(operand)
        if type(operand) is Cell:
            return FUNCTIONS[name](operand.name, operand.lag, position=operand.position)
        advice = f"write {name}(COLUMN[-1]) by KEY" if isinstance(operand, By) else "give it the column alone"
        if isinstance(bare := without_keys(operand), Outcome | RoundNumber):
            advice = f"for one of this name, write `{bare.name}`"
        raise Mistake(operand.position, f"{name} reads a column; {advice}")

    def remainder(self, name: Token, modulus: Token) -> Operand:
        if name != "t":
            raise Mistake(name.start_pos, "% applies to the round number t alone")
        number = whole(modulus, 1, 10**15, "the modulus is a whole number from 1 to 10^15")
        return RoundNumber(number, position=name.start_pos)

    def column(self, name: Token, lag: Token | None) -> Operand:
        rows = 0
        if lag is not None:
            if float(lag) < -limits.LAG:
                raise Mistake(lag.start_pos, f"a lag may be at most {limits.LAG:,} rows", LimitError)
            rows = -whole(lag, -limits.LAG, -1, "a lag is a negative whole number: [-1] is one row back")
            if name == "t":
                raise Mistake(name.start_pos, "the round number has no lag; for a column of this name, write `t`")
        if name == "y":
            return Outcome(lag=rows, position=name.start_pos)
        if name == "t":
            return RoundNumber(position=name.start_pos)
        return Cell(name_of(name), rows, position=name.start_pos)
