"""What a test reads. Each kind of operand is one class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from dgprune.conditions.spelling import name_text


@dataclass(frozen=True)
class Operand(ABC):
    """A value in each round. `str` gives it as a .dg file spells it."""

    name: str
    lag: int = 0  # how far back it reads
    position: int | None = field(default=None, compare=False)  # in the text that it came from

    is_number: ClassVar[bool] = False  # if so, it cannot be compared with text

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The columns of a table that it reads."""

    @abstractmethod
    def __str__(self) -> str: ...

    def _with_lag(self, text: str) -> str:
        return f"{text}[-{self.lag}]" if self.lag else text


@dataclass(frozen=True)
class Cell(Operand):
    """A column's cell, in this row or an earlier one: `wind`, `wind[-1]`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    def __str__(self) -> str:
        return self._with_lag(name_text(self.name, reserved=("t", "y")))


@dataclass(frozen=True)
class CellFunction(Cell):
    """A number made from one cell: `month(date)`."""

    function: ClassVar[str]
    is_number = True

    def __str__(self) -> str:
        return f"{self.function}({super().__str__()})"


class Month(CellFunction):
    """A date's month, from 1 for January."""

    function = "month"


class Weekday(CellFunction):
    """A date's day of the week."""

    function = "weekday"


@dataclass(frozen=True)
class Outcome(Operand):
    """An earlier outcome: `y[-2]`. Rounds whose outcome is unknown are skipped."""

    name: str = "y"

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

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

    def __str__(self) -> str:
        return f"t % {self.modulus}" if self.modulus else "t"


OUTCOME = Outcome()
FUNCTIONS: dict[str, type[CellFunction]] = {kind.function: kind for kind in (Month, Weekday)}
