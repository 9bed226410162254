"""Tables with a sequence in each row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dgprune.data import columns
from dgprune.data.tables import Table
from dgprune.errors import DataError, quoted


def range_ends(name: str) -> list[str]:
    """The first and last columns of an outcome such as Jan..Mar. Empty if it is no range."""
    ends = [end.strip() for end in name.split("..")]
    return ends if len(ends) == 2 and all(ends) else []


def columns_between(table: Table, first: str, last: str) -> Sequence[str]:
    """From `first` to `last`, which may run from right to left."""
    for name in (first, last):
        if not table.has(name):
            raise DataError(f"the outcome's range has an {table.unknown(name)}")
    begin, end = table.names.index(first), table.names.index(last)
    return table.names[begin : end + 1] if begin <= end else table.names[end : begin + 1][::-1]


def unrolled(table: Table, steps: Sequence[str], outcome: str) -> Table:
    """A round for each cell of the columns in `steps`, row by row. The other columns repeat through their row."""
    rows, places = np.divmod(np.arange(table.rows * len(steps)), len(steps))
    outcomes = columns.joined([table.column(name, "text") for name in steps])
    others = set(table.names) - set(steps)
    ids = [*(name for name in table.names if name.casefold() == "id"), *table.index]
    return replace(
        table.select(rows),
        names=[name for name in table.names if name in others],
        outcomes=columns.rows_of(outcomes, places * table.rows + rows),
        outcome_name=outcome,
        starts=range(0, len(rows), len(steps)),
        locate=lambda row: f"{table.locate(int(rows[row]))}, column {quoted(steps[places[row]])}",
        identify=(lambda asked: columns.rows_of(table.column(ids[0], "key"), rows[asked])) if ids else None,
        unrolled=True,
        note="one in each row of a table",
    )
