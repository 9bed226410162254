"""Operands that sum up earlier rows, and `by`, which keeps their history for each value of a column."""

from contextlib import ExitStack
from dataclasses import dataclass

from dgprune.conditions.arithmetic import bracketed
from dgprune.conditions.columns import Columns, Step
from dgprune.conditions.features import Identity, Presence
from dgprune.conditions.kernels import kinds
from dgprune.conditions.operands import Lag, Named, Operand, Reading
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import Condition, operands_of

WINDOWS = {"mean": kinds.MEAN, "sum": kinds.SUM, "min": kinds.MINIMUM, "max": kinds.MAXIMUM}


@dataclass(frozen=True)
class Indicator(Operand):
    """A test as a number: 1 if it holds and 0 if not. It is missing where the test needs a missing value."""

    test: Condition

    @property
    def parts(self) -> tuple[Operand, ...]:
        return tuple(operands_of(self.test))

    def column_in(self, columns: Columns, reading: Reading) -> int:
        return columns.of_test(self.test, True)

    def __str__(self) -> str:
        return f"({condition_text(self.test)})"


@dataclass(frozen=True)
class _OfEarlierRows(Operand):
    """What it is made from is read in the rows before this one, so that may be the outcome."""

    @property
    def own_row(self) -> tuple[Named, ...]:
        return ()

    @property
    def lags(self) -> tuple[Lag, ...]:
        return ()


@dataclass(frozen=True)
class Window(_OfEarlierRows):
    """`mean(wind, 7)`. If it reads y, its rows are the latest whose outcomes are known."""

    function: str  # one of WINDOWS
    operand: Operand
    rows: int

    @property
    def parts(self) -> tuple[Operand, ...]:
        return (self.operand,)

    def column_in(self, columns: Columns, reading: Reading) -> int:
        return columns.window(WINDOWS[self.function], self.operand.values_in(columns), self.rows)

    def __str__(self) -> str:
        argument = condition_text(self.operand.test) if isinstance(self.operand, Indicator) else self.operand
        return f"{self.function}({argument}, {self.rows})"


@dataclass(frozen=True)
class Since(_OfEarlierRows):
    """`since(wind > 9)`: how many rows back the test last held."""

    test: Condition

    @property
    def parts(self) -> tuple[Operand, ...]:
        return tuple(operands_of(self.test))

    def column_in(self, columns: Columns, reading: Reading) -> int:
        now, holds = columns.round_numbers(), columns.known_only(columns.of_test(self.test, False))
        # Dividing by 0 leaves the round's number only where the test holds.
        latest = columns.lag(columns.step(Step(kinds.DIVIDE, now, holds)), 1, skip_missing=True)
        return columns.step(Step(kinds.SUBTRACT, now, latest))

    def __str__(self) -> str:
        return f"since({condition_text(self.test)})"


@dataclass(frozen=True)
class By(Operand):
    """`y[-1] by plane`: the operand, as if the only rows were those with this row's key."""

    operand: Operand
    key: Named

    @property
    def parts(self) -> tuple[Operand, ...]:
        return self.operand, self.key

    @property
    def is_number(self) -> bool:
        return self.operand.is_number

    @property
    def is_symbol(self) -> bool:
        return self.operand.is_symbol

    @property
    def lags(self) -> tuple[Lag, ...]:
        return tuple(Lag(lag.operand, (self.key, *lag.keys)) for lag in self.operand.lags)

    def column_in(self, columns: Columns, reading: Reading) -> int:
        with columns.by(self.key.values_in(columns, Identity)):
            return self.operand.column_in(columns, reading)

    def __str__(self) -> str:
        return f"{bracketed(self.operand)} by {self.key}"


def reach_of(lag: Lag, columns: Columns) -> int:
    """The column of how many rows back a lag could reach."""
    with ExitStack() as scopes:
        for key in lag.keys:
            scopes.enter_context(columns.by(key.values_in(columns, Identity)))
        return columns.lag(lag.operand.unlagged_in(columns, Presence), 0)


def without_keys(operand: Operand) -> Operand:
    """The operand that any `by` applies to."""
    return without_keys(operand.operand) if isinstance(operand, By) else operand
