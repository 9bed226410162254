"""What a job with a key keeps of its input: a little of every row, and the latest rows whole.

The saved model has learned the rows before those, so the latest can still be revised.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dgprune.conditions.tests import outcome_columns
from dgprune.data.columns import Array, Column, Flat, coded
from dgprune.data.date_columns import in_bulk, in_order
from dgprune.data.identities import identities
from dgprune.data.tables import Form, Table
from dgprune.errors import StateError
from dgprune.runs.engine import Engine, stored
from dgprune.saving.columns import column_arrays, stored_column

_COUNTS = ("settled", "other_rows", "unverified", "checksum")
_FLAGS = ("alphabet_given",)


@dataclass(frozen=True)
class History:
    """The rows of a job, in the order in which they are learned."""

    keys: Flat = field(default_factory=lambda: np.zeros(0))
    groups: Flat | None = None
    marks: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # of what the model read in each row
    known: Array = field(default_factory=lambda: np.zeros(0, np.bool_))  # whether each row has its outcome
    starts: Array = field(default_factory=lambda: np.zeros(0, np.bool_))  # whether each row begins a sequence
    settled: int = 0  # the rows that the saved model has learned
    recent: Table = field(default_factory=lambda: Table(0))  # the rest
    other_rows: int = 0  # rounds that the model learned in Python, and so cannot learn again
    alphabet_given: bool = False
    unverified: int = 0  # the first rows, from a format 1 state, whose marks cover only their outcomes
    checksum: int = 0  # of all that the model read in those

    def __len__(self) -> int:
        return len(self.marks)

    @property
    def closed(self) -> int:
        """The rows up to the last known outcome. Those after it are open."""
        return len(self) - int(self.known[::-1].argmax()) if self.known.any() else 0

    @property
    def open_rows(self) -> Array:
        """Whether each row comes after the last known outcome of its sequence or group."""
        sequences, rows = np.cumsum(self.starts), np.arange(len(self))
        if self.groups is not None:
            groups = np.unique(identities(self.groups, of_groups=True), return_inverse=True)[1]
            sequences = sequences * len(self) + groups
            sequences = np.unique(sequences, return_inverse=True)[1] if self.starts.any() else sequences
        last_known = np.full(sequences.max(initial=0) + 1, -1)
        np.maximum.at(last_known, sequences[self.known], rows[self.known])
        is_open: Array = rows > last_known[sequences]
        return is_open

    def first(self, rows: int) -> History:
        """Without the later rows."""
        return replace(
            self,
            keys=self.keys[:rows],
            groups=None if self.groups is None else self.groups[:rows],
            marks=self.marks[:rows],
            known=self.known[:rows],
            starts=self.starts[:rows],
            recent=self.recent.select(slice(rows - self.settled)),
        )

    def record(self, engine: Engine) -> dict[str, Any]:
        """JSON values and arrays. Of the recent rows, it keeps the columns that `engine` reads."""
        cells = _cells_read(self.recent, engine) if self.recent.rows else {}
        record: dict[str, Any] = {name: getattr(self, name) for name in (*_COUNTS, *_FLAGS)}
        record |= {"marks": self.marks, "known": self.known, "starts": self.starts, "recent": list(map(list, cells))}
        record |= column_arrays("keys", self.keys)
        if self.groups is not None:
            record |= column_arrays("groups", self.groups)
        for number, column in enumerate(cells.values()):
            record |= column_arrays(f"recent.{number}", column)
        return record

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> History:
        """The reverse of `record`."""
        marks = stored(record, "marks", np.uint64, (None,))
        rows, counts = len(marks), {name: record[name] for name in _COUNTS}
        if not all(type(count) is int and count >= 0 for count in counts.values()):
            raise StateError("its record of its input is damaged")
        if not counts["unverified"] <= counts["settled"] <= rows:
            raise StateError("its record of its input is damaged")
        recent = rows - counts["settled"]
        cells = {
            (str(name), form): stored_column(record, f"recent.{number}", recent)
            for number, (name, form) in enumerate(record["recent"])
        }
        by_name = {name: column for (name, _), column in cells.items()}
        return cls(
            keys=stored_column(record, "keys", rows),
            groups=stored_column(record, "groups", rows) if record["group"] else None,
            marks=marks,
            known=stored(record, "known", np.bool_, (rows,)),
            starts=stored(record, "starts", np.bool_, (rows,)),
            recent=Table(
                recent,
                list(by_name),
                lambda name, form: cells.get((name, form), by_name[name]),
                locate=lambda row: f"the state's row {counts['settled'] + row + 1:,}",
                roles=[name for name in by_name if name in record["roles"]],
            ),
            **counts,
            **{name: bool(record[name]) for name in _FLAGS},
        )


def _cells_read(table: Table, engine: Engine) -> dict[tuple[str, Form], Column]:
    cells: dict[tuple[str, Form], Column] = {(name, "key"): table.column(name, "key") for name in table.roles}
    read = table.names if engine.model.takes_any_column else engine.model.columns or engine.experts
    wanted = {*outcome_columns(engine.model.outcome), *read, *table.roles}

    def noting(name: str, form: Form) -> Column:
        cells[name, form] = table.fetch(name, form)
        return cells[name, form]

    engine.read(
        replace(table, names=[name for name in table.names if name in wanted], fetch=noting, fetch_head=lambda name: [])
    )
    for (name, form), column in cells.items():
        # The rest of the file will not be there to show whether 01/02 has the day first.
        if form == "key" and not isinstance(column, np.ndarray) and in_bulk(column) is None:
            cells[name, form] = in_order(coded(column), table.dates.narrow(name, ()))
    return cells


def caught_up(engine: Engine, record: Mapping[str, Any]) -> dict[str, Any]:
    """Teach `engine` the recent rows, up to the last known outcome. Returns the record that is left."""
    history = History.of(record)
    rows = history.closed - history.settled
    if rows <= 0:
        return dict(record)
    starts = np.flatnonzero(history.starts[history.settled :]).tolist()
    rounds = engine.read(replace(history.recent, starts=starts))
    engine.admit(rounds)
    engine.feed(rounds, engine.forecasts(len(rounds), p=False), 0, rows)
    left = replace(history, settled=history.closed, recent=history.recent.select(slice(rows, None)))
    return {name: record[name] for name in ("key", "group", "roles", "lost_groups") if name in record} | left.record(
        engine
    )
