"""What a test reads. Each kind of operand is one class, which says how it becomes a column of doubles.

Here are those that stand for one cell or one round. arithmetic.py and windows.py build on them. To add a function of
a date, subclass `CellFunction` and list it in `FUNCTIONS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from dgprune.conditions.columns import Columns, Step
from dgprune.conditions.features import DatePart, Feature, Presence
from dgprune.conditions.kernels import kinds
from dgprune.conditions.spelling import name_text
from dgprune.data import cells, dates

# How a test wants a column's cells read, given the column's name: as numbers, for instance, or as labels.
Reading = Callable[[str], Feature]


@dataclass(frozen=True)
class Operand(ABC):
    """A value in each round. `str` gives it as a .dg file spells it."""

    position: int | None = field(default=None, compare=False, kw_only=True)  # in the text that it came from

    @property
    def parts(self) -> tuple[Operand, ...]:
        """The operands that it is made from."""
        return ()

    @property
    def is_number(self) -> bool:
        """If so, it cannot be compared with text."""
        return True

    @property
    def is_symbol(self) -> bool:
        """If so, its column holds the numbers of the alphabet's symbols."""
        return False

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of a table that it reads."""
        return tuple(dict.fromkeys(name for part in self.parts for name in part.columns))

    @property
    def own_row(self) -> tuple[Named, ...]:
        """What it reads in the row that is being predicted."""
        return tuple(named for part in self.parts for named in part.own_row)

    @property
    def lags(self) -> tuple[Lag, ...]:
        """The single earlier rows that it reads."""
        return tuple(lag for part in self.parts for lag in part.lags)

    def walk(self) -> Iterator[Operand]:
        """Itself, and all that it is made from."""
        yield self
        for part in self.parts:
            yield from part.walk()

    @abstractmethod
    def column_in(self, columns: Columns, reading: Reading) -> int:
        """The number of its column of doubles. Only a cell that stands as it is heeds `reading`."""

    def values_in(self, columns: Columns, reading: Reading = Feature) -> int:
        """The same, with any symbols read as the cells of a table would be."""
        column = self.column_in(columns, reading)
        return columns.translated(column, reading("y")) if self.is_symbol else column

    @abstractmethod
    def __str__(self) -> str: ...


@dataclass(frozen=True)
class Named(Operand):
    """A column or the outcome, in this row or an earlier one."""

    name: str
    lag: int = 0

    @property
    def is_number(self) -> bool:
        return False

    @property
    def own_row(self) -> tuple[Named, ...]:
        return () if self.lag else (self,)

    @property
    def lags(self) -> tuple[Lag, ...]:
        return (Lag(self),) if self.lag else ()

    @abstractmethod
    def unlagged_in(self, columns: Columns, reading: Reading) -> int:
        """Its column without the lag."""

    def column_in(self, columns: Columns, reading: Reading) -> int:
        column = self.unlagged_in(columns, reading)
        return columns.lag(column, self.lag) if self.lag else column

    def _with_lag(self, text: str) -> str:
        return f"{text}[-{self.lag}]" if self.lag else text


@dataclass(frozen=True)
class Lag:
    """An earlier row that an operand reads, among the rows that share its values of the `keys`."""

    operand: Named
    keys: tuple[Named, ...] = ()


@dataclass(frozen=True)
class Cell(Named):
    """A column's cell: `wind`, `wind[-1]`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def unlagged_in(self, columns: Columns, reading: Reading) -> int:
        return columns.of_cells(reading(self.name))

    def __str__(self) -> str:
        return self._with_lag(name_text(self.name, reserved=("t", "y")))


@dataclass(frozen=True)
class CellFunction(Cell):
    """A number made from the date in one cell: `month(date)`."""

    function: ClassVar[str]
    resolution: ClassVar[int] = 1  # in seconds: it is the same throughout each day, for instance

    @property
    def is_number(self) -> bool:
        return True

    @staticmethod
    @abstractmethod
    def of_cell(value: Any) -> float:
        """The number for one cell, or NaN if it is missing. Raises ValueError as the readers in data/cells.py do."""

    def unlagged_in(self, columns: Columns, reading: Reading) -> int:
        # It is missing just where its cell is.
        is_presence = reading is Presence
        return columns.of_cells(
            Presence(self.name) if is_presence else DatePart(self.name, self.of_cell, self.resolution)
        )

    def __str__(self) -> str:
        return f"{self.function}({super().__str__()})"


class Month(CellFunction):
    """A date's month, from 1 for January."""

    function = "month"
    resolution = dates.DAY
    of_cell = staticmethod(cells.month)


class Weekday(CellFunction):
    """A date's day of the week."""

    function = "weekday"
    resolution = dates.DAY
    of_cell = staticmethod(cells.weekday)


class Hour(CellFunction):
    """The hour of a time, from 0 to 23."""

    function = "hour"
    resolution = dates.HOUR
    of_cell = staticmethod(cells.hour)


@dataclass(frozen=True)
class Outcome(Named):
    """An earlier outcome: `y[-2]`. Rounds whose outcome is unknown are skipped."""

    name: str = "y"

    @property
    def is_symbol(self) -> bool:
        return True

    def unlagged_in(self, columns: Columns, reading: Reading) -> int:
        return columns.of_outcomes()

    def __str__(self) -> str:
        return self._with_lag(self.name)


@dataclass(frozen=True)
class RoundNumber(Operand):
    """How many rounds of the sequence came before this one: `t`, or `t % 7`."""

    modulus: int = 0  # 0 for none

    name: ClassVar[str] = "t"

    def column_in(self, columns: Columns, reading: Reading) -> int:
        numbers = columns.round_numbers()
        return columns.step(Step(kinds.REMAINDER, numbers, columns.constant(self.modulus))) if self.modulus else numbers

    def __str__(self) -> str:
        return f"t % {self.modulus}" if self.modulus else "t"


OUTCOME = Outcome()
FUNCTIONS: dict[str, type[CellFunction]] = {kind.function: kind for kind in (Month, Weekday, Hour)}
