"""Operands that are calculated. Anything made from a missing value, or divided by 0, is missing."""

from dataclasses import dataclass

from dgprune.conditions.columns import Columns, Step
from dgprune.conditions.kernels import kinds
from dgprune.conditions.operands import Operand, Reading
from dgprune.conditions.spelling import value_text

_STEPS = {"+": kinds.ADD, "-": kinds.SUBTRACT, "*": kinds.MULTIPLY, "/": kinds.DIVIDE}


@dataclass(frozen=True)
class Number(Operand):
    """A constant."""

    value: float

    def column_in(self, columns: Columns, reading: Reading) -> int:
        return columns.constant(self.value)

    def __str__(self) -> str:
        return value_text(self.value)


@dataclass(frozen=True)
class Arithmetic(Operand):
    """A run of + and -, or of * and /, worked from left to right. There is one operator fewer than there are terms."""

    terms: tuple[Operand, ...]
    operators: tuple[str, ...]

    @property
    def parts(self) -> tuple[Operand, ...]:
        return self.terms

    @property
    def is_sum(self) -> bool:
        """Whether its operators are + and -."""
        return self.operators[0] in "+-"

    def column_in(self, columns: Columns, reading: Reading) -> int:
        column = self.terms[0].values_in(columns)
        for operator, term in zip(self.operators, self.terms[1:], strict=True):
            column = columns.step(Step(_STEPS[operator], column, term.values_in(columns)))
        return column

    def __str__(self) -> str:
        first, *rest = map(self._term_text, self.terms)
        return " ".join([first, *(f"{operator} {term}" for operator, term in zip(self.operators, rest, strict=True))])

    def _term_text(self, term: Operand) -> str:
        binds_tighter = not isinstance(term, Arithmetic) or (self.is_sum and not term.is_sum)
        return str(term) if binds_tighter else f"({term})"


@dataclass(frozen=True)
class Negative(Operand):
    """`-x`."""

    operand: Operand

    @property
    def parts(self) -> tuple[Operand, ...]:
        return (self.operand,)

    def column_in(self, columns: Columns, reading: Reading) -> int:
        return columns.step(Step(kinds.SUBTRACT, columns.constant(0), self.operand.values_in(columns)))

    def __str__(self) -> str:
        return f"-{bracketed(self.operand)}"


def bracketed(operand: Operand) -> str:
    """An operand's text, in brackets if it is calculated."""
    return f"({operand})" if isinstance(operand, Arithmetic | Negative) else str(operand)
