"""Where a grouping column starts a new sequence."""

import numpy as np

from dgprune.data.cells import is_missing
from dgprune.data.tables import Column, Table, coded
from dgprune.errors import DataError, quoted
from dgprune.models.symbols import symbol_text


class Groups:
    """Remembers the groups so far, so that a table can arrive in blocks."""

    def __init__(self, seen: list[str] | None = None) -> None:
        self.seen = dict.fromkeys(seen or ())

    def starts(self, table: Table, labels: Column) -> list[int]:
        codes, values = coded(labels)
        starts = []
        for row in np.flatnonzero(np.diff(codes.astype(np.int64), prepend=-1)).tolist():
            label = symbol_text(values[codes[row]])
            if is_missing(values[codes[row]]) and label != "NA":
                raise DataError(f"{table.locate(row)} has no group")
            if label == next(reversed(self.seen), None):
                continue
            if label in self.seen:
                raise DataError(
                    f"{table.locate(row)}: group {quoted(label)} comes back after another;"
                    " sort the rows so that each group's are together"
                )
            self.seen[label] = None
            starts.append(row)
        return starts
