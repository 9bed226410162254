"""The tests that route a round."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dgprune.conditions.operands import Cell, Operand
from dgprune.conditions.spelling import Value


@dataclass(frozen=True, slots=True)
class Truth:
    """Holds if the operand is not 0."""

    operand: Operand


@dataclass(frozen=True, slots=True)
class Missing:
    """Holds if the operand has no value."""

    operand: Operand


@dataclass(frozen=True, slots=True)
class Comparison:
    """The operand against a number or a string, by <, <=, >, >=, == or !=."""

    operand: Operand
    comparator: str
    value: Value


@dataclass(frozen=True, slots=True)
class Membership:
    """Holds if the operand equals one of the values."""

    operand: Operand
    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Not:
    """Holds if its part does not."""

    part: "Condition"


@dataclass(frozen=True, slots=True)
class Junction:
    """Tests joined by and, or by or."""

    word: Literal["and", "or"]
    parts: tuple["Condition", ...]


Atom = Truth | Missing | Comparison | Membership
Condition = Atom | Not | Junction

DEFAULT_OUTCOME = Truth(Cell("y"))


def negated(condition: Condition) -> Condition:
    """The opposite test."""
    return condition.part if isinstance(condition, Not) else Not(condition)


def atoms(condition: Condition) -> Iterator[Atom]:
    """The tests on single operands that a test is made of."""
    if isinstance(condition, Junction):
        for part in condition.parts:
            yield from atoms(part)
    elif isinstance(condition, Not):
        yield from atoms(condition.part)
    else:
        yield condition


def values_of(atom: Atom) -> tuple[Value, ...]:
    """What the operand is compared with."""
    if isinstance(atom, Comparison):
        return (atom.value,)
    return atom.values if isinstance(atom, Membership) else ()


def outcome_columns(outcome: Condition | None) -> list[str]:
    """The columns that an outcome is made from."""
    return list(dict.fromkeys(name for atom in atoms(outcome or DEFAULT_OUTCOME) for name in atom.operand.columns))


def plain_column(outcome: Condition | None) -> str | None:
    """The column that is the outcome as it stands, unless the outcome is a test."""
    test = outcome or DEFAULT_OUTCOME
    return test.operand.name if isinstance(test, Truth) and type(test.operand) is Cell else None
