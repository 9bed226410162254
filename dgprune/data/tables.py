"""A block of rows, whatever it came from."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate
from typing import Any, Literal, NoReturn

import numpy as np

from dgprune.data import columns
from dgprune.data.columns import Array as Array
from dgprune.data.columns import Coded as Coded
from dgprune.data.columns import Column as Column
from dgprune.data.columns import coded, rows_of, values_of
from dgprune.data.dates import DateOrders
from dgprune.errors import DataError, quoted, suggestion

# How a column will be read. It changes no cell's meaning, and lets a reader pick the quickest form: "text" has few
# distinct values, and "key" has many, as dates do.
Form = Literal["number", "text", "key"]
HEAD = 20


def _no_column(name: str, form: Form) -> Column:
    raise KeyError(name)


def respelled_names(names: Sequence[str], wanted: Collection[str]) -> dict[str, str]:
    """For each wanted name that is absent, the one spare name that differs from it in case alone."""
    present = set(names)
    absent = [name for name in wanted if name not in present]
    if not absent:
        return {}
    spare = [name for name in names if name not in wanted]
    counts = Counter(name.casefold() for name in spare)
    unique = {name.casefold(): name for name in spare if counts[name.casefold()] == 1}
    return {name: unique.pop(name.casefold()) for name in absent if name.casefold() in unique}


@dataclass(frozen=True)
class Table:
    """Columns are fetched by name, and only when a model reads them."""

    rows: int
    names: Sequence[str] = ()
    fetch: Callable[[str, Form], Column] = _no_column
    outcomes: Column | None = None  # if they do not come from the columns
    starts: Sequence[int] = ()  # the rows that begin a new sequence
    locate: Callable[[int], str] = field(default=lambda row: f"row {row}")
    identify: Callable[[Array], Column] | None = None  # the id of each of some rows' sequences, if the data names them
    matrix: Any = None  # all the columns at once, if they came so: an array of numbers, or a scipy CSR matrix
    roles: Sequence[str] = ()  # the columns that the user named as keys, groups or the order, and so are no experts
    index: Sequence[str] = ()  # the columns that the file marks as an index, which are no experts either
    ragged: bool = False  # whether it was a list of dicts, in which an absent key is a missing value
    numbered: bool = False  # whether no column's name was text, so that x0, x1, ... name them too, as in a matrix
    bits: bool = False  # whether the outcomes are the bits of bytes
    fetch_head: Callable[[str], Sequence[Any]] | None = None  # a quicker way to a column's first HEAD cells
    dates: DateOrders = field(default_factory=DateOrders)
    outcome_name: str | None = None  # the name that `outcomes` came with
    unlisted: Sequence[str] = ()  # columns that came beside the table, and are no part of its names
    unrolled: bool = False  # whether each row of a table became a sequence
    note: str = ""  # how the rows were read or ordered, for the report

    @property
    def is_sparse(self) -> bool:
        """Whether the columns came as a sparse matrix."""
        return hasattr(self.matrix, "indptr")

    def padded(self, names: Sequence[str]) -> Table:
        """The table with an empty column for each of `names` that it lacks."""
        empty = np.full(self.rows, np.nan)
        return replace(
            self,
            names=list(dict.fromkeys([*self.names, *names])),
            fetch=lambda name, form: self.fetch(name, form) if self.has(name) else empty,
            fetch_head=lambda name: self.head(name) if self.has(name) else [],
        )

    def spelled_as(self, wanted: Collection[str]) -> Table:
        """The table with a column such as `Y` under the name `y`, if that is wanted and absent."""
        old = respelled_names(self.names, wanted)
        if self.numbered:
            old |= {f"x{i}": name for i, name in enumerate(self.names) if f"x{i}" in wanted and name not in wanted}
        if not old:
            return self
        new = {name: renamed for renamed, name in old.items()}
        return replace(
            self,
            names=[new.get(name, name) for name in self.names],
            fetch=lambda name, form: self.fetch(old.get(name, name), form),
            fetch_head=lambda name: self.head(old.get(name, name)),
        )

    def column(self, name: str, form: Form = "number") -> Column:
        """A column by name. Refuses a name that the table lacks."""
        if not self.has(name):
            raise DataError(self.unknown(name))
        return self.fetch(name, form)

    def head(self, name: str) -> Sequence[Any]:
        """A column's first few cells, to see what it holds."""
        if self.fetch_head:
            return self.fetch_head(name)
        return values_of(rows_of(self.fetch(name, "key"), slice(HEAD)))

    def start_flags(self) -> Array:
        """Whether each row begins a sequence."""
        flags = np.zeros(self.rows, np.bool_)
        flags[np.array(self.starts, np.int64)] = True
        return flags

    def has(self, name: str) -> bool:
        """Whether there is a column of this name."""
        return name in self._known

    def holds_outcomes(self, name: str) -> bool:
        """Whether the outcomes came apart from the columns, and are this one, as in evaluate(model, X.rain, X)."""
        if self.outcomes is None or name != self.outcome_name or not self.has(name) or self.rows < 2:
            return False
        return columns.begins_with(columns.flat(self.column(name, "text")), columns.flat(self.outcomes))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset([*self.names, *self.unlisted])

    def unknown(self, name: str) -> str:
        """The message for a column that is not there."""
        advice = suggestion(name, self.names) if self.names else "the data is a sequence, with no columns"
        return f"unknown column {quoted(name)}; {advice}"

    def refuse(self, row: int, name: str | None, value: object, reason: str) -> NoReturn:
        """Raise an error that places a cell. A `name` of None stands for the outcome."""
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
        # In a short column, it pays to pass over the values that do not occur.
        occur = np.flatnonzero(np.bincount(codes)).tolist() if len(codes) < 1000 * len(values) else range(len(values))
        for code in occur:
            try:
                results[code] = reader(values[code])
            except ValueError as error:
                reasons[code] = str(error)
        if reasons and (refused := np.isin(codes, list(reasons), kind="table")).any():
            row = int(refused.argmax())
            self.refuse(row, name, values[codes[row]], reasons[int(codes[row])])
        return results.take(codes)

    def select(self, rows: Array | slice) -> Table:
        """Some of the rows, in the order given."""
        numbers = np.arange(*rows.indices(self.rows)) if isinstance(rows, slice) else rows
        identify = self.identify
        return replace(
            self,
            rows=len(numbers),
            fetch=lambda name, form: rows_of(self.fetch(name, form), rows),
            fetch_head=None,
            outcomes=None if self.outcomes is None else rows_of(self.outcomes, rows),
            starts=np.flatnonzero(np.isin(numbers, self.starts)).tolist() if len(self.starts) else (),
            locate=lambda row: self.locate(int(numbers[row])),
            identify=identify and (lambda asked: identify(numbers[asked])),
            matrix=None if self.matrix is None else self.matrix[rows],
        )


def joined(tables: Sequence[Table]) -> Table:
    """One table after another, with the columns of the first."""
    if len(tables) == 1:
        return tables[0]
    firsts = [0, *accumulate(table.rows for table in tables)]

    def locate(row: int) -> str:
        number = bisect_right(firsts, row) - 1
        return tables[number].locate(row - firsts[number])

    outcomes = [table.outcomes for table in tables if table.outcomes is not None]
    return replace(
        tables[0],
        rows=firsts[-1],
        fetch=cache(lambda name, form: columns.joined([table.column(name, form) for table in tables])),
        outcomes=columns.joined(outcomes) if outcomes else None,
        starts=[first + start for first, table in zip(firsts, tables, strict=False) for start in table.starts],
        locate=locate,
        identify=None,
        matrix=None,
        dates=tables[-1].dates,
    )
