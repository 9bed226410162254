"""A feature is a table's column read as doubles in one way. It depends on its own row alone, and NaN is missing.

Parsing a graph imports this module, so NumPy is imported only once there is a table to read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from dgprune.data import cells

if TYPE_CHECKING:
    from dgprune.data.columns import Array, Column
    from dgprune.data.tables import Table

Reader = Callable[[Any], float]


@dataclass(frozen=True)
class Feature:
    """A column's cells as the numbers that they show."""

    column: str

    keeps_numbers: ClassVar[bool] = True  # whether a cell that is a double is its own value

    @property
    def reader(self) -> Reader:
        """What reads one cell, in a block and in a single round alike."""
        return cells.number

    def read(self, table: "Table") -> "Array":
        """The value in each row."""
        import numpy as np

        column = table.column(self.column, "number")
        return column if isinstance(column, np.ndarray) else table.convert(column, self.column, self.reader)


@dataclass(frozen=True)
class Presence(Feature):
    """Some number wherever a cell has a value, of whatever kind."""

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return cells.presence


@dataclass(frozen=True)
class TextRank(Feature):
    """Where each cell falls among the strings that the column is compared with."""

    literals: tuple[str, ...]  # sorted
    ordered: bool  # whether one of those comparisons is <, <=, > or >=

    keeps_numbers = False

    @property
    def reader(self) -> cells.Ranks:
        return cells.Ranks(self.literals, self.ordered)

    def read(self, table: "Table") -> "Array":
        ranks = self.reader
        if ranks.on_dates:
            column = _dates(table, self.column, not ranks.zoned, ranks.moments)
        else:
            column = table.column(self.column, "text")
        return table.convert(column, self.column, ranks)


@dataclass(frozen=True)
class DatePart(Feature):
    """A number made from each date."""

    part: Reader
    day_suffices: bool  # if so, each day is read only once

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return self.part

    def read(self, table: "Table") -> "Array":
        return table.convert(_dates(table, self.column, self.day_suffices), self.column, self.part)


def _dates(table: "Table", name: str, merge_days: bool, *compared_with: Any) -> "Column":
    """A column of dates. With `merge_days`, times of one day share a cell, unless they are compared with that day."""
    from dgprune.data.date_columns import by_day, in_bulk, year_first

    column = table.column(name, "key")
    if (moments := in_bulk(column)) is None:
        return year_first(table, name, column)
    return by_day(moments, *compared_with) if merge_days else moments
