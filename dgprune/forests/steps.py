"""A forest's rounds one at a time."""

import math
import struct
import warnings
from collections.abc import Hashable, Mapping
from operator import is_
from typing import Any, NamedTuple, Protocol

import numpy as np

from dgprune.conditions.kernels.layout import Rows
from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.tests import Condition
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.keys import label
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError, DgpruneWarning, quoted
from dgprune.forests.cells import FIRST_COMPACT_DATE, any_cell, is_label, word_of
from dgprune.forests.kernels.cells import LARGEST
from dgprune.forests.kernels.layout import CODES, Work
from dgprune.forests.kernels.rounds import forest_step
from dgprune.forests.offered import keys_of, other_columns
from dgprune.forests.reading import Cells, Columns
from dgprune.forests.sources import Sources
from dgprune.jit.compiling import bind
from dgprune.runs.groups import group_in
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import ARRIVE, LEARN, PEEK, at_once

_STEPS_AHEAD = 1024
_PLAIN: frozenset[Any] = frozenset({float, int, bool, np.float64, np.int64})
_MOST_LAYOUTS = 256


class Stepped(Protocol):
    """What single rounds need of a forest's member."""

    outcome: Condition | None
    alphabet: Alphabet
    columns: Columns
    sources: Sources
    lookback: Lookback
    waiting_rows: WaitingRows

    def take_up(self, known: Mapping[str, bool]) -> None:
        """Make room for any of these columns that are new."""

    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can run now."""

    def work(self, columns: Array, outcomes: Array, p: Array) -> Work:
        """What the kernels need for some rounds."""


class _Layout(NamedTuple):
    """What to read of an x with certain keys."""

    keys: list[Any]
    known: dict[str, bool]
    places: list[int] | None  # in the features; None if they are the first ones, in order


class ForestSteps:
    """Reads a round's `x` into a batch of one row, and runs the kernel on that. It leaves each forecast in `p`."""

    def __init__(self, member: Stepped) -> None:
        self._member, symbols = member, len(member.alphabet)
        self.p = np.zeros((1, symbols if symbols > 2 else 1))
        self.left = 0  # updates for which there is room; the member sets this to 0 when it runs a block
        self._bound: tuple[object, object] = None, None
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self._packed: _Layout | None = None  # that of the values, while they are in the cells
        self._values: list[Any] = []

    def _bind(self) -> None:
        member = self._member
        if self._bound[0] is not member.sources:
            self._layouts.clear()
        self._columns, self._outcomes = np.full((member.sources.plan.width, 1), np.nan), np.zeros(1, SYMBOL)
        self._cells: Any = self._columns.ravel().data
        self._packed = None
        self._pack = struct.Struct(f"{len(member.sources.places)}d").pack_into
        rows = Rows(self._columns, self._columns.view(np.int64), self._outcomes, NO_STARTS, at_once(1, PEEK))
        history = member.sources.plan.program, member.lookback.memory, rows
        contents = member.work(self._columns, self._outcomes, self.p), *history
        self._step, self._box, self._owners = bind(forest_step, contents, 0, PEEK)
        self._bound = member.sources, member.lookback.memory

    def answer_in(self, p: Array) -> None:
        """Leave the forecasts in this array of one row instead."""
        self.p, self._bound = p, (None, None)

    def _layout(self, keys: tuple[Any, ...]) -> _Layout:
        member, by_name = self._member, {str(key): key for key in keys}
        table = Table(1, list(by_name))
        chosen = member.columns.chosen(table, other_columns(table.names, member.outcome))
        places = [member.sources.places.get(name, -1) for name in chosen]
        if len(self._layouts) >= _MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[keys] = _Layout(
            [by_name[given] for given, _ in chosen.values()],
            {name: is_known for name, (_, is_known) in chosen.items()},
            None if places == list(range(len(member.sources.places))) else places,
        )
        return self._layouts[keys]

    def read(self, x: Any) -> None:
        """Check a round's row, and keep it for `predict` or `update`. Changes nothing that has been learned."""
        member = self._member
        if self._bound[0] is not member.sources or self._bound[1] is not member.lookback.memory:
            self._bind()
        keys = tuple(x) if x.__class__ is dict else keys_of(x)
        layout = self._layouts.get(keys) or self._layout(keys)
        values: list[Any] = list(map(x.__getitem__, layout.keys)) if keys else []
        if layout is not self._packed or not all(
            map(is_, values, self._values, strict=True)
        ):  # or else it was just predicted
            self._packed, self._read = None, layout
            self._fill(values)
            self._packed = layout
        if member.sources.group:
            self._cells[len(member.sources.places)] = group_in(x, member.sources.group)
        self._x = x

    def _fill(self, values: list[Any]) -> None:
        try:
            cells = [v if v.__class__ in _PLAIN and -LARGEST < v < FIRST_COMPACT_DATE else any_cell(v) for v in values]
        except TypeError:
            cells = list(map(self._single_value, self._read.known, values, strict=True))
        self._values, self._row = values, cells
        if self._read.places is None:
            self._pack(self._cells, 0, *cells)
        else:
            self._columns[: len(self._member.sources.places)] = np.nan
            for place, cell in zip(self._read.places, cells, strict=True):
                if place >= 0:
                    self._cells[place] = float(cell)

    def _single_value(self, name: str, value: Any) -> float:
        if isinstance(value, Hashable):
            return any_cell(value)
        if self._read.known[name]:
            raise DataError(f"column {quoted(name)} must hold single values")
        warnings.warn(f"{quoted(name)} is left out: it must hold single values", DgpruneWarning, stacklevel=2)
        return math.nan

    def predict(self, x: Any = None) -> None:
        """Forecast the next round. Changes nothing."""
        self.read(x)
        self._step(self._box, UNKNOWN, PEEK)

    def check(self, symbol: int, x: Any) -> None:
        """Raise whatever `update` would, and keep the row for it."""
        if not self.left:
            self.left = self._member.make_room(_STEPS_AHEAD)
        self.read(x)

    def update(self, symbol: int, mode: int = LEARN) -> None:
        """Learn the round that was just checked or, under a delay, DEFER it."""
        member = self._member
        if self._read.places is not None and -1 in self._read.places:
            member.take_up(self._read.known)
            self.left = 0
            self.check(symbol, self._x)
        if math.isnan(sum(self._row)):  # a label is a NaN
            self._note_labels()
        self.left -= 1
        self._step(self._box, symbol, mode)
        if mode != LEARN:
            member.waiting_rows.columns.put(self._columns)
            member.waiting_rows.outcomes.put(self._outcomes)

    def _note_labels(self) -> None:
        columns = self._member.columns
        for name, value, cell in zip(self._read.known, self._values, self._row, strict=True):
            if cell != cell and len(texts := columns.texts[name]) < CODES:
                word = word_of(cell)
                if word not in texts and is_label(word):
                    columns.note(name, word, label(value))

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        member = self._member
        if not self.left:
            self.left = member.make_room(_STEPS_AHEAD)
        if self._bound[0] is not member.sources or self._bound[1] is not member.lookback.memory:
            self._bind()
        self._columns[:], self._packed = member.waiting_rows.columns.take(1), None
        self.left -= 1
        self._step(self._box, member.waiting_rows.outcomes.take(1).item(), ARRIVE)

    def as_cells(self, x: Any) -> Cells:
        """One round, checked, as a block."""
        self.read(x)
        pairs = zip(self._read.known, self._values, map(word_of, self._row), strict=True)
        texts = {name: {word: label(value)} for name, value, word in pairs if is_label(word)}
        group = self._member.sources.group
        groups = np.array([group_in(x, group)] if group else [])
        return Cells(self._read.known, np.array(self._row, np.float64).reshape(-1, 1), groups, texts)
