"""The tests that route a round."""

import math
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
    """Holds if the operand equals one of the values or, if `inverted`, has a value that is none of them."""

    operand: Operand
    values: tuple[Value, ...]
    inverted: bool = False


@dataclass(frozen=True, slots=True)
class Relation:
    """The operand against another, by <, <=, >, >=, == or !=."""

    operand: Operand
    comparator: str
    other: Operand


@dataclass(frozen=True, slots=True)
class Not:
    """Holds if its part does not."""

    part: Condition


@dataclass(frozen=True, slots=True)
class Junction:
    """Tests joined by and, or by or."""

    word: Literal["and", "or"]
    parts: tuple[Condition, ...]


Atom = Truth | Missing | Comparison | Membership | Relation
Condition = Atom | Not | Junction

DEFAULT_OUTCOME = Truth(Cell("y"))


def span_of(comparator: str, value: float) -> tuple[float, float]:
    """The least and the greatest double that compare so with `value`. For != they are those of ==."""
    if comparator in ("==", "!="):
        return value, value
    if comparator[0] == "<":
        return -math.inf, value if comparator == "<=" else math.nextafter(value, -math.inf)
    return value if comparator == ">=" else math.nextafter(value, math.inf), math.inf


def negated(condition: Condition) -> Condition:
    """The opposite test."""
    return condition.part if isinstance(condition, Not) else Not(condition)


def atoms(condition: Condition) -> Iterator[Atom]:
    """The tests without not, and or or that a test is made of."""
    if isinstance(condition, Junction):
        for part in condition.parts:
            yield from atoms(part)
    elif isinstance(condition, Not):
        yield from atoms(condition.part)
    else:
        yield condition


def operands_of(condition: Condition) -> Iterator[Operand]:
    """What each of a test's atoms reads, on either side."""
    for atom in atoms(condition):
        yield atom.operand
        if isinstance(atom, Relation):
            yield atom.other


def values_of(atom: Atom) -> tuple[Value, ...]:
    """The constants that the operand is compared with."""
    if isinstance(atom, Comparison):
        return (atom.value,)
    return atom.values if isinstance(atom, Membership) else ()


def outcome_columns(outcome: Condition | None) -> list[str]:
    """The columns that an outcome is made from."""
    return list(dict.fromkeys(name for operand in operands_of(outcome or DEFAULT_OUTCOME) for name in operand.columns))


def plain_column(outcome: Condition | None) -> str | None:
    """The column that is the outcome as it stands, unless the outcome is a test."""
    test = outcome or DEFAULT_OUTCOME
    return test.operand.name if isinstance(test, Truth) and type(test.operand) is Cell else None
