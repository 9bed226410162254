"""Where a grouping column starts a new sequence."""

from collections.abc import Iterable

import numpy as np

from dgprune.data.columns import Array, Column, coded
from dgprune.data.keys import is_empty, label
from dgprune.data.tables import Table
from dgprune.errors import DataError, quoted


def changes(codes: Array) -> Array:
    """The first row, and each whose code differs from the one before."""
    return np.flatnonzero(np.diff(codes.astype(np.int64), prepend=-1))


class Groups:
    """Remembers the groups so far, so that a table can arrive in blocks."""

    def __init__(self, seen: Iterable[str] = ()) -> None:
        self.seen = dict.fromkeys(map(label, seen))

    def starts(self, table: Table, labels: Column) -> list[int]:
        """The rows of a block that begin a group. Refuses a group that comes back."""
        codes, values = coded(labels)
        starts = []
        for row in changes(codes).tolist():
            if is_empty(values[codes[row]]):
                raise DataError(f"{table.locate(row)} has no group")
            group = label(values[codes[row]])
            if group == next(reversed(self.seen), None):
                continue
            if group in self.seen:
                raise DataError(
                    f"{table.locate(row)}: group {quoted(group)} comes back after another;"
                    " sort the rows so that each group's are together, as --order-by COLUMN does"
                )
            self.seen[group] = None
            starts.append(row)
        return starts
