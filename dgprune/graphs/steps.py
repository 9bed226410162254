"""A graph's rounds one at a time. A Python call costs as much as a round, so the usual path makes none."""

import struct
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import UNKNOWN
from dgprune.data.tables import Table, respelled_names
from dgprune.errors import DataError, quoted
from dgprune.graphs.kernels.stepping import graph_step
from dgprune.jit.compiling import bind
from dgprune.runs.engine import Rounds
from dgprune.runs.outcomes import one_symbol
from dgprune.runs.packing import NOT_PLAIN, are_doubles

if TYPE_CHECKING:
    from dgprune.graphs.engine import GraphEngine

_STEPS_AHEAD = 1024


class GraphSteps:
    def __init__(self, engine: "GraphEngine") -> None:
        self._engine, self._inputs, features = engine, engine.inputs, engine.plan.features
        self._batch = engine.batch(Rounds(np.zeros(1, np.int16), np.zeros((len(features), 1))), engine.forecasts(1))
        self._cells: Any = self._batch.features.ravel().data
        self._binary, self._reads_x = len(engine.alphabet) == 2, bool(features or self._inputs.shadowed)
        symbols = engine.alphabet.symbols
        self._symbols = {
            int(s) if s.isdecimal() and str(int(s)) == s else s: number for number, s in enumerate(symbols)
        }
        self._readers = [(feature, feature.reader, feature.view == "number") for feature in features]
        self._plain = len(features) > 1 and not self._inputs.shadowed and all(f.view == "number" for f in features)
        if self._plain:
            self._pick = itemgetter(*(feature.column for feature in features))
            self._pack = partial(struct.Struct(f"{len(features)}d").pack_into, self._cells, 0)
        self._wanted = dict.fromkeys([*outcome_columns(engine.model.outcome), *(engine.model.columns or ())])
        self._packed: tuple[Any, ...] = ()  # the values that are in the cells, if they were packed as they came
        self._bound: object = None
        self.left = 0  # updates for which there is room; the engine sets this to 0 when it runs a block

    def _prepare(self, learning: bool) -> None:
        engine = self._engine
        if learning:
            self.left = engine.make_room(_STEPS_AHEAD)
        else:
            engine.make_room_to_peek()
        if self._bound is not engine.memory:
            self._step, self._box, self._owners = bind(graph_step, (engine.machine(), self._batch), 0, False)
            self._bound = engine.memory

    def predict(self, x: Any = None) -> Any:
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
        elif self._reads_x:
            self._read(x, UNKNOWN, peek=True)
        p = self._step(self._box, UNKNOWN, True)
        return p if self._binary else self._batch.p[0].copy()

    def update(self, outcome: Any, x: Any = None) -> None:
        if not self.left:
            self._prepare(learning=True)
        try:
            symbol = self._symbols[outcome]
        except (KeyError, TypeError):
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
        elif self._reads_x:
            self._read(x, symbol, peek=False)
        self.left -= 1
        self._step(self._box, symbol, False)

    def check(self, symbol: int, x: Any) -> None:
        """Raise whatever `update` would."""
        if not self.left:
            self._prepare(learning=True)
        self._read(x, symbol, peek=False)

    def _read(self, x: Any, symbol: int, peek: bool) -> None:
        self._packed = ()
        if self._inputs.shadowed and x is not None:
            self._inputs.check_names(x)
        for i, (feature, reader, numeric) in enumerate(self._readers):
            try:
                value = x[feature.column]
            except (LookupError, TypeError):
                if (key := self._other_key(feature.column, x)) is None:
                    self._cells[i] = self._absent(feature, x, symbol, peek)
                    continue
                value = x[key]
            try:
                self._cells[i] = value if numeric and type(value) in (float, bool, np.float64) else reader(value)
            except ValueError as error:
                raise DataError(f"column {quoted(feature.column)}: {quoted(value)} {error}") from None

    def _other_key(self, column: str, x: Any) -> Any:
        """The key that a table would take for this column: the number 3 for "3", or "Wind" for "wind"."""
        if not hasattr(x, "keys"):
            return None
        keys = {str(key): key for key in x.keys()}  # noqa: SIM118 (a series iterates over its values)
        return keys.get(respelled_names(list(keys), self._wanted).get(column, column))

    def _absent(self, feature: Feature, x: Any, symbol: int, peek: bool) -> float:
        inputs = self._inputs
        if feature.column == inputs.outcome_column:
            return float(inputs.from_outcomes(feature)[symbol])
        if self._engine.options.absent_is_missing or (peek and feature.column not in inputs.same_row_columns):
            return np.nan
        if hasattr(x, "keys"):
            inputs.refuse_column(feature.column, Table(1, list(map(str, x.keys()))))
        raise DataError(f"x must be a dict that holds column {quoted(feature.column)}")
