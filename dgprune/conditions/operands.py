"""What a test reads. Each kind of operand is one class, which says how it becomes a column of doubles.

To add a function of a date, subclass `CellFunction` and list it in `FUNCTIONS`. To add an operand that remembers
something of earlier rounds, subclass `HistoryOperand`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from dgprune.conditions.columns import Columns
from dgprune.conditions.features import DatePart, Feature, Presence
from dgprune.conditions.spelling import name_text
from dgprune.data import cells

if TYPE_CHECKING:
    from dgprune.data.tables import Array

History = dict[str, "Array"]


@dataclass(frozen=True)
class Operand(ABC):
    """A value in each round. `str` gives it as a .dg file spells it."""

    name: str
    lag: int = 0  # how far back the latest row that it reads is
    position: int | None = field(default=None, compare=False)  # in the text that it came from

    is_number: ClassVar[bool] = False  # if so, it cannot be compared with text
    is_symbol: ClassVar[bool] = False  # if so, its column holds the numbers of the alphabet's symbols

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns of a table that it reads."""

    @property
    def recent_rounds(self) -> int:
        """How many of the latest rounds must be kept for it, in the buffers that all lags share."""
        return self.lag

    def features(self, tested: Feature) -> tuple[Feature, ...]:
        """How it reads its columns. `tested` reads the one called `name` as the test would: as text, for instance."""
        return tuple(map(Feature, self.columns))

    @abstractmethod
    def column_in(self, columns: "Columns[HistoryOperand]", features: tuple[Feature, ...]) -> int:
        """The number of its column of doubles, given its `features`."""

    @abstractmethod
    def __str__(self) -> str: ...

    def _with_lag(self, text: str) -> str:
        return f"{text}[-{self.lag}]" if self.lag else text


@dataclass(frozen=True)
class HistoryOperand(Operand):
    """A number that depends on earlier rounds of its sequence, through a history that it keeps itself.

    The history is a few named arrays, which the engine restarts, copies and saves. A single round is a block of one
    row. In both methods, `cells` has a row for each of the operand's features, and a column for each round.
    """

    lag: int = 1  # or 0 if it reads its own row too

    is_number = True

    @abstractmethod
    def first_history(self) -> History:
        """The history at the start of a sequence. Its arrays keep their shapes, except that an empty axis may grow."""

    @abstractmethod
    def advance(self, history: History, cells: "Array", outcomes: "Array") -> "Array":
        """The value in each of the sequence's next rounds, NaN where it is missing. Moves `history` past them.

        `outcomes` has symbol numbers, and -1 for unknown. No round's value may depend on its own outcome.
        """

    @abstractmethod
    def peek(self, history: History, cells: "Array") -> "Array | float":
        """The value in each round, as if each came next, or one value for them all. Changes nothing."""

    @property
    def recent_rounds(self) -> int:
        return 0

    def column_in(self, columns: "Columns[HistoryOperand]", features: tuple[Feature, ...]) -> int:
        return columns.kept_by(self, features)


@dataclass(frozen=True)
class Cell(Operand):
    """A column's cell, in this row or an earlier one: `wind`, `wind[-1]`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def features(self, tested: Feature) -> tuple[Feature, ...]:
        return (tested,)

    def column_in(self, columns: Columns[HistoryOperand], features: tuple[Feature, ...]) -> int:
        return columns.of_cells(features[0], self.lag)

    def __str__(self) -> str:
        return self._with_lag(name_text(self.name, reserved=("t", "y")))


@dataclass(frozen=True)
class CellFunction(Cell):
    """A number made from the date in one cell: `month(date)`."""

    function: ClassVar[str]
    day_suffices: ClassVar[bool] = False  # whether the time of day makes no difference
    is_number = True

    @staticmethod
    @abstractmethod
    def of_cell(value: Any) -> float:
        """The number for one cell, or NaN if it is missing. Raises ValueError as the readers in data/cells.py do."""

    def features(self, tested: Feature) -> tuple[Feature, ...]:
        # It is missing just where its cell is.
        return (tested if isinstance(tested, Presence) else DatePart(self.name, self.of_cell, self.day_suffices),)

    def __str__(self) -> str:
        return f"{self.function}({super().__str__()})"


class Month(CellFunction):
    """A date's month, from 1 for January."""

    function = "month"
    day_suffices = True
    of_cell = staticmethod(cells.month)


class Weekday(CellFunction):
    """A date's day of the week."""

    function = "weekday"
    day_suffices = True
    of_cell = staticmethod(cells.weekday)


@dataclass(frozen=True)
class Outcome(Operand):
    """An earlier outcome: `y[-2]`. Rounds whose outcome is unknown are skipped."""

    name: str = "y"

    is_symbol = True

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def column_in(self, columns: Columns[HistoryOperand], features: tuple[Feature, ...]) -> int:
        return columns.of_outcomes(self.lag)

    def __str__(self) -> str:
        return self._with_lag(self.name)


@dataclass(frozen=True)
class RoundNumber(Operand):
    """How many rounds of the sequence came before this one: `t`, or `t % 7`."""

    name: str = "t"
    modulus: int = 0  # 0 for none

    is_number = True

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def column_in(self, columns: Columns[HistoryOperand], features: tuple[Feature, ...]) -> int:
        return columns.of_round_numbers(self.modulus)

    def __str__(self) -> str:
        return f"t % {self.modulus}" if self.modulus else "t"


OUTCOME = Outcome()
FUNCTIONS: dict[str, type[CellFunction]] = {kind.function: kind for kind in (Month, Weekday)}
