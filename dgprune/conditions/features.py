"""A feature is a column read in one way: every test then compares a double with a range."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dgprune.data import cells
from dgprune.data.columns import Array, Column
from dgprune.data.date_columns import by_day, in_bulk, year_first
from dgprune.data.tables import Table

_READERS = {"number": cells.number, "presence": cells.presence, "month": cells.month, "weekday": cells.weekday}


class Feature(NamedTuple):
    column: str
    view: str = "number"  # or presence, month, weekday, text
    literals: tuple[str, ...] = ()  # for text, the sorted strings that the column is compared with
    ordered: bool = False  # whether one of those comparisons is <, <=, > or >=

    @property
    def reader(self) -> Callable[[Any], float]:
        """What reads one cell, in a block and in a single round alike."""
        return _READERS.get(self.view) or cells.Ranks(self.literals, self.ordered)

    def read(self, table: Table) -> Array:
        reader = self.reader
        if self.view in ("number", "presence"):
            column = table.column(self.column, "number")
            if isinstance(column, np.ndarray):
                return column
        elif isinstance(reader, cells.Ranks) and not reader.on_dates:
            column = table.column(self.column, "text")
        else:
            column = self._dates(table, reader)
        return table.convert(column, self.column, reader)

    def _dates(self, table: Table, reader: Callable[[Any], float]) -> Column:
        column = table.column(self.column, "key")
        if (moments := in_bulk(column)) is None:
            return year_first(table, self.column, column)
        if isinstance(reader, cells.Ranks):
            return moments if reader.zoned else by_day(moments, reader.moments)
        return by_day(moments)
