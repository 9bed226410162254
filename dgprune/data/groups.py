"""Where a grouping column starts a new sequence."""

from collections.abc import Iterable

import numpy as np

from dgprune.data.cells import spelling
from dgprune.data.columns import Array, Column, coded
from dgprune.data.keys import is_empty
from dgprune.data.tables import Table
from dgprune.errors import DataError, quoted


def changes(codes: Array) -> Array:
    """The first row, and each whose code differs from the one before."""
    return np.flatnonzero(np.diff(codes.astype(np.int64), prepend=-1))


class Groups:
    """Remembers the groups so far, so that a table can arrive in blocks."""

    def __init__(self, seen: Iterable[str] = ()) -> None:
        self.seen = dict.fromkeys(map(spelling, seen))

    def starts(self, table: Table, labels: Column) -> list[int]:
        codes, values = coded(labels)
        starts = []
        for row in changes(codes).tolist():
            if is_empty(values[codes[row]]):
                raise DataError(f"{table.locate(row)} has no group")
            label = spelling(values[codes[row]])
            if label == next(reversed(self.seen), None):
                continue
            if label in self.seen:
                raise DataError(
                    f"{table.locate(row)}: group {quoted(label)} comes back after another;"
                    " sort the rows so that each group's are together, as --order-by COLUMN does"
                )
            self.seen[label] = None
            starts.append(row)
        return starts
