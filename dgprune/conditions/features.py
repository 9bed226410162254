"""A feature is a table's column read as doubles in one way. It depends on its own row alone, and NaN is missing.

Parsing a graph imports this module, so NumPy is imported only once there is a table to read.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

lazy import numpy as np

from dgprune.data import cells, dates
from dgprune.errors import DataError
lazy from dgprune.data.columns import Array, Column, Moments
lazy from dgprune.data.date_columns import instants, rounded_down, settled_in_bulk, year_first
lazy from dgprune.data.identities import are_own_identities, group_identity, identities, identity, number_or_identity
lazy from dgprune.data.tables import Table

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

    def read(self, table: Table) -> Array:
        """The value in each row."""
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

    def read(self, table: Table) -> Array:
        ranks = self.reader
        if ranks.on_dates:
            column = _dates(table, self.column, 1 if ranks.zoned else dates.DAY, ranks.moments)
        else:
            column = table.column(self.column, "text")
        return table.convert(column, self.column, ranks)


@dataclass(frozen=True)
class DatePart(Feature):
    """A number made from each date."""

    part: Reader
    resolution: int  # each stretch of so many seconds is read only once

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return self.part

    def read(self, table: Table) -> Array:
        return table.convert(_dates(table, self.column, self.resolution), self.column, self.part)


@dataclass(frozen=True)
class Identity(Feature):
    """A cell as a label, such as a plane's. data/identities.py says how that is a double."""

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return identity

    def read(self, table: Table) -> Array:
        return identities(table.column(self.column, "key"))


@dataclass(frozen=True)
class Label(Feature):
    """The identity of a row's group, or of its day under a delay. No row may lack one."""

    role: str  # for the message
    keeps_numbers = False

    @cached_property
    def reader(self) -> Reader:
        return group_identity

    def read(self, table: Table) -> Array:
        labels = identities(table.column(self.column, "key"), of_groups=True)
        if (empty := labels != labels).any():
            error = DataError(f"{table.locate(int(empty.argmax()))} has no {self.role}")
            error.row = int(empty.argmax())
            raise error
        return labels


@dataclass(frozen=True)
class Value(Feature):
    """A cell that is to equal another, as a number or else as text."""

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return number_or_identity

    def read(self, table: Table) -> Array:
        column = table.column(self.column, "number")
        if are_own_identities(column):
            return super().read(table)
        return table.convert(table.column(self.column, "text"), self.column, self.reader)


@dataclass(frozen=True)
class Magnitude(Feature):
    """A cell that is to come before or after another, as a number or else as a time."""

    @property
    def reader(self) -> Reader:
        return cells.number_or_time

    def read(self, table: Table) -> Array:
        if all(map(cells.is_number, table.head(self.column))):
            return super().read(table)
        column = _dates(table, self.column, 1)
        return instants(column) if isinstance(column, Moments) else table.convert(column, self.column, self.reader)


def _dates(table: Table, name: str, resolution: int, *compared_with: Any) -> Column:
    """A column of dates. Times within one stretch of `resolution` seconds share a cell, unless compared with it."""
    column = table.column(name, "key")
    if (moments := settled_in_bulk(table, name, column)) is None:
        return year_first(table, name, column)
    return rounded_down(moments, resolution, *compared_with) if resolution > 1 else moments
