"""A block of rows, whatever it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from dgprune.errors import DataError, quoted, suggestion

Array = NDArray[Any]
# How a column will be read: text needs a file's cells as they were typed, and a date does not need its time of day.
Form = Literal["number", "text", "date"]


class Coded(NamedTuple):
    """A column as its distinct values, so that each is interpreted once. Some may not occur."""

    codes: Array
    values: Sequence[Any]


# A plain array holds numbers, with NaN for a missing one.
Column = Array | Coded


def factorised(values: Sequence[Any]) -> Coded:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return Coded(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes))


def coded(column: Column) -> Coded:
    if isinstance(column, Coded):
        return column
    if column.dtype.kind in "iub" and len(column) and column.min() >= 0 and column.max() < 1024:
        if column.dtype.kind == "b":
            return Coded(column.view(np.uint8), (False, True))
        return Coded(
            column.view(f"i{column.itemsize}") if column.itemsize > 1 else column, range(column.max().item() + 1)
        )
    values, codes = np.unique(column, return_inverse=True)
    return Coded(codes, values.tolist())


def rows_of(column: Column, rows: Array | slice) -> Column:
    return Coded(column.codes[rows], column.values) if isinstance(column, Coded) else column[rows]


def _no_column(name: str, form: Form) -> Column:
    raise KeyError(name)


@dataclass(frozen=True)
class Table:
    """Columns are fetched by name, and only when a model reads them."""

    rows: int
    names: Sequence[str] = ()
    fetch: Callable[[str, Form], Column] = _no_column
    outcomes: Column | None = None  # if they do not come from the columns
    starts: Sequence[int] = ()  # the rows that begin a new sequence
    locate: Callable[[int], str] = field(default=lambda row: f"row {row}")
    matrix: Any = None  # all the columns at once, if they came so: an array of numbers, or a scipy CSR matrix
    labels: Sequence[str] = ()  # the columns that hold keys or groups, and so are no experts
    ragged: bool = False  # whether it was a list of dicts, in which an absent key is a missing value
    bits: bool = False  # whether the outcomes are the bits of bytes

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.matrix, "indptr")

    def padded(self, names: Sequence[str]) -> "Table":
        """The table with an empty column for each of `names` that it lacks."""
        present, empty = set(self.names), np.full(self.rows, np.nan)
        return replace(self, names=names, fetch=lambda name, form: self.fetch(name, form) if name in present else empty)

    def column(self, name: str, form: Form = "number") -> Column:
        if not self.has(name):
            raise DataError(self.unknown(name))
        return self.fetch(name, form)

    def has(self, name: str) -> bool:
        return name in self._known

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.names)

    def unknown(self, name: str) -> str:
        advice = suggestion(name, self.names) if self.names else "the data is a sequence, with no columns"
        return f"unknown column {quoted(name)}; {advice}"

    def refuse(self, row: int, name: str | None, value: object, reason: str) -> NoReturn:
        what = "the outcome" if name is None else f"column {quoted(name)}:"
        error = DataError(f"{self.locate(row)}, {what} {quoted(value)} {reason}")
        error.row = row
        raise error

    def convert(
        self, column: Column, name: str | None, reader: Callable[[Any], float], dtype: Any = np.float64
    ) -> Array:
        """Apply `reader` to every cell, and name the first that it refuses."""
        codes, values = coded(column)
        results, reasons = np.zeros(len(values), dtype), {}
        for code, value in enumerate(values):
            try:
                results[code] = reader(value)
            except ValueError as error:
                reasons[code] = str(error)
        if reasons and (refused := np.isin(codes, list(reasons), kind="table")).any():
            row = int(refused.argmax())
            self.refuse(row, name, values[codes[row]], reasons[int(codes[row])])
        return results.take(codes)

    def select(self, rows: Array) -> "Table":
        """Some of the rows, in order."""
        return replace(
            self,
            rows=len(rows),
            fetch=lambda name, form: rows_of(self.fetch(name, form), rows),
            outcomes=None if self.outcomes is None else rows_of(self.outcomes, rows),
            starts=np.intersect1d(rows, self.starts, return_indices=True)[1].tolist(),
            locate=lambda row: self.locate(int(rows[row])),
        )
