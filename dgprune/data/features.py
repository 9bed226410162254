"""A feature is a column read in one way: every test then compares a double with a range."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dgprune.data import cells
from dgprune.data.tables import Array, Table

_READERS = {"number": cells.number, "presence": cells.presence, "month": cells.month, "weekday": cells.weekday}


class Feature(NamedTuple):
    column: str
    view: str = "number"  # or presence, month, weekday, text
    literals: tuple[str, ...] = ()  # for text, the sorted strings that the column is compared with

    @property
    def reader(self) -> Callable[[Any], float]:
        return _READERS.get(self.view) or cells.Ranks(self.literals)

    def read(self, table: Table) -> Array:
        numeric = self.view in ("number", "presence")
        column = table.column(self.column, "number" if numeric else "text" if self.view == "text" else "date")
        if numeric and isinstance(column, np.ndarray):
            return column
        return table.convert(column, self.column, self.reader)
