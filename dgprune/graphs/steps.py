"""A graph's rounds one at a time. A Python call costs as much as a round, so the usual path makes none."""

import struct
from functools import partial
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from dgprune import limits
from dgprune.conditions.features import Feature, Identity
from dgprune.conditions.kernels.layout import Rows
from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError, quoted
from dgprune.graphs.baselines import fault_in
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.inputs import GraphInputs
from dgprune.graphs.kernels.layout import Batch, Path, State, Tables
from dgprune.graphs.kernels.stepping import graph_step, graph_step_with_history
from dgprune.jit.compiling import Bound, bind
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.groups import group_in
from dgprune.runs.options import Options
from dgprune.runs.outcomes import one_symbol
from dgprune.runs.packing import NOT_PLAIN, are_doubles, other_key
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import ARRIVE, LEARN, PEEK, at_once

_STEPS_AHEAD = 1024


class Stepped(Protocol):
    """What single rounds need of a graph's engine."""

    alphabet: Alphabet
    options: Options
    compiled: CompiledGraph
    inputs: GraphInputs
    tables: Tables
    state: State
    path: Path
    lookback: Lookback | None
    waiting_rows: WaitingRows

    def forecasts(self, rows: int) -> Forecasts:
        """Room for the results of so many rounds."""

    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can run now."""

    def make_room_to_peek(self) -> None:
        """Make room for a round that keeps nothing."""


def rows_of(batch: Batch) -> Rows:
    """A batch as its history takes it, one stretch at a time."""
    return Rows(batch.columns, batch.words, batch.outcomes, NO_STARTS, at_once(1, PEEK))


class GraphSteps:
    """Reads a round's `x` into a batch of one row, and runs the kernel on that."""

    def __init__(self, engine: Stepped) -> None:
        self._engine, self._inputs, features = engine, engine.inputs, engine.compiled.features
        columns, out = np.zeros((engine.compiled.plan.width, 1)), engine.forecasts(1)
        self._batch = Batch.of(np.zeros(1, SYMBOL), columns, NO_STARTS, out.p, out.losses)
        self._cells: Any = columns.ravel().data
        self._binary, self.reads_x = len(engine.alphabet) == 2, bool(features or self._inputs.shadowed)
        symbols = engine.alphabet.symbols
        self._is_large = len(symbols) > limits.FEW_SYMBOLS
        self._symbols = {
            int(s) if s.isdecimal() and str(int(s)) == s else s: number for number, s in enumerate(symbols)
        }
        self._readers = [(feature, feature.reader, feature.keeps_numbers) for feature in features]
        if self._inputs.group:
            self._readers.pop()
        labelled = set(map(Identity, self._inputs.labels.columns))
        self._labelled = {number for number, feature in enumerate(features) if feature in labelled}
        self._plain = len(features) > 1 and not self._inputs.shadowed and all(f.keeps_numbers for f in features)
        if self._plain:
            self._pick = itemgetter(*(feature.column for feature in features))
            self._pack = partial(struct.Struct(f"{len(features)}d").pack_into, self._cells, 0)
        graph = engine.compiled.graph
        self._wanted = dict.fromkeys([*outcome_columns(graph.outcome), *graph.columns])
        self._packed: tuple[Any, ...] = ()  # the values that are in the cells, if they were packed as they came
        self._bound: tuple[object, object] = None, None
        self.left = 0  # updates for which there is room; the engine sets this to 0 when it runs a block

    def answer_in(self, p: Array, loss: Array) -> None:
        """Leave each round's forecast and loss in these arrays of one row."""
        self._batch, self._bound, self.left = self._batch._replace(p=p, losses=loss), (None, None), 0

    def _prepare(self, learning: bool) -> None:
        engine = self._engine
        if learning:
            self.left = engine.make_room(_STEPS_AHEAD)
        else:
            engine.make_room_to_peek()
        lookback = engine.lookback
        if self._bound[0] is engine.state and self._bound[1] is (lookback and lookback.memory):
            return
        self._step, self._box, self._owners = self._bind(self._batch)
        self._learning_box = self._box
        if self._is_large:  # then an update makes no forecast
            _, self._learning_box, self._more_owners = self._bind(self._batch._replace(p=self._batch.p[:0]))
        self._bound = engine.state, lookback and lookback.memory

    def _bind(self, batch: Batch) -> Bound:
        engine = self._engine
        contents: tuple[Any, ...] = engine.tables, engine.state, engine.path, batch
        if not (lookback := engine.lookback):
            return bind(graph_step, contents, 0, PEEK)
        return bind(
            graph_step_with_history, (contents, lookback.plan.program, lookback.memory, rows_of(batch)), 0, PEEK
        )

    def predict(self, x: Any = None) -> Any:
        """The forecast for the next round. Changes nothing."""
        if not self.left:
            self._prepare(learning=False)
        if self._plain:
            try:
                if sum(values := self._pick(x), 0.0).__class__ is float or are_doubles(values):
                    self._pack(*values)
                    self._packed = values
                else:
                    self._read(x, UNKNOWN, peek=True)
            except NOT_PLAIN:
                self._read(x, UNKNOWN, peek=True)
        elif self.reads_x:
            self._read(x, UNKNOWN, peek=True)
        p = self._step(self._box, UNKNOWN, PEEK)
        return p if self._binary else self._batch.p[0].copy()

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it."""
        if not self.left:
            self._prepare(learning=True)
        try:
            symbol = self._symbols[outcome]
        except KeyError, TypeError:
            symbol = one_symbol(self._engine.alphabet, outcome)
        if self._plain:
            try:
                if (values := self._pick(x)) == self._packed:
                    pass  # the row that was just predicted
                elif sum(values, 0.0).__class__ is float or are_doubles(values):
                    self._pack(*values)
                    self._packed = values
                else:
                    self._read(x, symbol, peek=False)
            except NOT_PLAIN:
                self._read(x, symbol, peek=False)
        elif self.reads_x:
            self._read(x, symbol, peek=False)
        self.left -= 1
        self._step(self._learning_box, symbol, mode)
        if mode != LEARN:
            self._engine.waiting_rows.columns.put(self._batch.columns)
            self._engine.waiting_rows.outcomes.put(self._batch.outcomes)

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        if not self.left:
            self._prepare(learning=True)
        self._batch.columns[:], self._packed = self._engine.waiting_rows.columns.take(1), ()
        self.left -= 1
        self._step(self._box, self._engine.waiting_rows.outcomes.take(1).item(), ARRIVE)

    def check(self, symbol: int, x: Any) -> None:
        """Raise whatever `update` would."""
        if not self.left:
            self._prepare(learning=True)
        self._read(x, symbol, peek=False)

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked."""
        symbol = one_symbol(self._engine.alphabet, outcome)
        self._read(x, symbol, peek=False)
        return Rounds(np.array([symbol], SYMBOL), self._batch.columns[: len(self._engine.compiled.features)].copy())

    def _read(self, x: Any, symbol: int, peek: bool) -> None:
        self._packed = ()
        if self._inputs.group:
            self._cells[len(self._readers)] = group_in(x, self._inputs.group)
        if self._inputs.shadowed and x is not None:
            self._inputs.check_names(x)
        if self._inputs.ordered and hasattr(x, "get"):
            self._inputs.check_kinds(lambda name: [x.get(name, x.get(other_key(x, name, self._wanted)))])
        for i, (feature, reader, numeric) in enumerate(self._readers):
            try:
                value = x[feature.column]
            except LookupError, TypeError:
                if (key := other_key(x, feature.column, self._wanted)) is None:
                    self._cells[i] = self._absent(feature, x, symbol, peek)
                    continue
                value = x[key]
            try:
                self._cells[i] = value if numeric and type(value) in (float, bool, np.float64) else reader(value)
            except ValueError as error:
                raise DataError(f"column {quoted(feature.column)}: {quoted(value)} {error}") from None
            if not peek and i in self._labelled:
                self._inputs.labels.note(feature.column, [value], [self._cells[i]])
        baseline = self._inputs.baseline
        if len(baseline) > 1 and (
            fault := fault_in(list(baseline), [self._cells[place] for place in baseline.values()])
        ):
            raise DataError(fault)

    def _absent(self, feature: Feature, x: Any, symbol: int, peek: bool) -> float:
        inputs = self._inputs
        if feature.column == inputs.outcome_column:
            return float(inputs.from_outcomes(feature)[symbol])
        if self._engine.options.absent_is_missing or (peek and feature.column not in inputs.same_row_columns):
            return np.nan
        if hasattr(x, "keys"):
            inputs.refuse_column(feature.column, Table(1, list(map(str, x.keys()))))
        raise DataError(f"x must be a dict that holds column {quoted(feature.column)}")
