"""The tests that route a round."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Value = float | str


@dataclass(frozen=True, slots=True)
class Operand:
    """What a test reads: a column, an earlier outcome (y) or the round number (t)."""

    name: str
    kind: Literal["column", "outcome", "round"] = "column"
    lag: int = 0
    function: str = ""  # month or weekday
    modulus: int = 0
    position: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Truth:
    operand: Operand


@dataclass(frozen=True, slots=True)
class Missing:
    operand: Operand


@dataclass(frozen=True, slots=True)
class Comparison:
    operand: Operand
    comparator: str
    value: Value


@dataclass(frozen=True, slots=True)
class Membership:
    operand: Operand
    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class Junction:
    word: Literal["and", "or"]
    parts: tuple["Condition", ...]


Atom = Truth | Missing | Comparison | Membership
Condition = Atom | Not | Junction

DEFAULT_OUTCOME = Truth(Operand("y"))


def negated(condition: Condition) -> Condition:
    return condition.part if isinstance(condition, Not) else Not(condition)


def atoms(condition: Condition) -> Iterator[Atom]:
    if isinstance(condition, Junction):
        for part in condition.parts:
            yield from atoms(part)
    elif isinstance(condition, Not):
        yield from atoms(condition.part)
    else:
        yield condition


def values_of(atom: Atom) -> tuple[Value, ...]:
    return (atom.value,) if isinstance(atom, Comparison) else atom.values if isinstance(atom, Membership) else ()


def outcome_columns(outcome: Condition | None) -> list[str]:
    return list(dict.fromkeys(atom.operand.name for atom in atoms(outcome or DEFAULT_OUTCOME)))
