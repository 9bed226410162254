"""A decision graph at work."""

import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.features import Feature
from dgprune.data.tables import Array, Table
from dgprune.engines.base import Engine, Forecasts, Options, Rounds, stored
from dgprune.engines.outcomes import one_symbol, plain_column, symbol_numbers
from dgprune.engines.program import Plan
from dgprune.errors import DataError, MemoryLimitError, quoted
from dgprune.kernels import layout
from dgprune.kernels.graph_rounds import Machine, run_rounds
from dgprune.kernels.layout import TAPE_HEAD, USED, Batch, Memory
from dgprune.kernels.scouting import SCOUTS
from dgprune.kernels.specialists import Awake
from dgprune.models.graph import Graph

if TYPE_CHECKING:
    from dgprune.reports.base import Report

# Room is reserved generously, because pages that are never touched cost nothing.
_LEAST_FREE = 2**17
_MOST_RESERVED = 2**24
_STEPS_AHEAD = 256


def _grown(array: Array, used: int, size: int) -> Array:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


class GraphEngine(Engine):
    def __init__(self, model: Graph, alphabet: Alphabet, options: Options) -> None:
        super().__init__(model, alphabet, options)
        self.graph = model
        self.plan = plan = model.compiled(
            (alphabet, options.hindsight), lambda: Plan(model, alphabet, options.hindsight)
        )
        pool, clock = plan.first_pool(), np.zeros(layout.CLOCK_SIZE, np.int64)
        clock[[USED, layout.FIRST_INFINITE, layout.BYTE]] = len(pool), -1, 1
        self.memory = Memory(
            pool=pool,
            words=pool.view(np.int64),
            clock=clock,
            tape=np.zeros(int(plan.needs_tape), np.int64),
            rings=np.zeros((1 + plan.shape.lagged, plan.ring_size)),
            misses=np.zeros((2, len(plan.features)), np.int64),
            forecast=np.zeros(len(alphabet)),
        )
        self.shape = plan.shape._replace(warmup=int(options.warmup))
        self._scratch = (
            Awake.for_up_to(plan.longest_path),
            np.zeros(plan.longest_path, np.int32),
            np.zeros(2 * SCOUTS, np.int64),
        )
        self._outcome_column = plain_column(model)
        bare = {operand.name: operand for operand in model.operands if operand.kind != "column" and operand.position}
        self._shadowed = {name: operand for name, operand in bare.items() if name == "t" or self._outcome_column != "y"}
        self._steps_left = 0
        self._step: Callable[..., float] | None = None
        self._box: Any = None

    @property
    def rows(self) -> int:
        return int(self.memory.clock[layout.ROWS])

    def machine(self) -> Machine:
        return Machine(self.shape, self.plan.program, self.memory, *self._scratch)

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.graph, self.alphabet, table, peek)
        return Rounds(outcomes, self.features(table, outcomes, peek), list(table.starts))

    def features(self, table: Table, outcomes: Array, peek: bool) -> Array:
        if table.is_sparse:
            raise DataError("a graph needs dense columns; pass X.toarray()")
        self._check_names(table.names)
        features = np.empty((len(self.plan.features), table.rows))
        for row, feature in zip(features, self.plan.features, strict=True):
            if peek and feature.column not in self.same_row_columns:
                row[:] = np.nan
            elif feature.column in table.names:
                row[:] = feature.read(table)
            elif feature.column == self._outcome_column:
                row[:] = self._from_outcomes(feature)[outcomes]
            else:
                self._refuse_column(feature.column, table)
        return features

    @cached_property
    def same_row_columns(self) -> dict[str, None]:
        return dict.fromkeys(o.name for o in self.graph.operands if o.kind == "column" and not o.lag)

    def _from_outcomes(self, feature: Feature) -> Array:
        """The outcome's own column as a feature, by symbol number, for when only y was given."""
        try:
            return np.array([*map(feature.reader, self.alphabet.symbols), np.nan])
        except ValueError as error:
            raise DataError(f"a symbol of column {quoted(feature.column)} {error}") from None

    def _check_names(self, names: Any) -> None:
        for name, operand in self._shadowed.items():
            if name in names:
                meaning = "the round number" if name == "t" else "the outcome"
                self._refuse(
                    operand.position,
                    f"{name} means {meaning}, but the table has its own column {name};"
                    f" quote it as `{name}` to read that column, or else rename the column",
                )

    def _refuse_column(self, name: str, table: Table) -> None:
        operand = next(operand for operand in self.graph.operands if operand.kind == "column" and operand.name == name)
        self._refuse(operand.position, table.unknown(name))

    def _refuse(self, position: int | None, message: str) -> None:
        raise DataError(self.graph.source.point(position, message) if self.graph.source else message)

    def make_room(self, rows: int) -> int:
        pool, tape, clock = self.memory.pool, self.memory.tape, self.memory.clock
        used, head, reserve = int(clock[USED]), int(clock[TAPE_HEAD]), self.shape.reserve
        self._steps_left = 0
        if not reserve:
            return rows
        # The written graph's own slots do not count against the limit on growth.
        allowed = self.options.memory // 8 - (used - self.plan.fixed_slots) - head
        rows = min(rows, allowed // (reserve + 1), max(_MOST_RESERVED // reserve, 1))
        if rows < 1:
            raise MemoryLimitError(
                f"{self.graph.name} reached its memory limit of {self.options.memory / 2**20:,.0f} MiB after"
                f" {self.rows:,} rounds; raise it with --memory (memory= in Python), or use a smaller depth"
            )
        if len(pool) - used < min(rows * reserve, max(_LEAST_FREE, reserve)):
            pool = _grown(pool, used, used + min(max(used, rows * reserve), allowed))
        rows = min(rows, (len(pool) - used) // reserve)
        if 0 < len(tape) <= head + rows + 8:
            tape = _grown(tape, head + 1, 2 * head + rows + 9)
        if pool is not self.memory.pool or tape is not self.memory.tape:
            self.memory, self._step = self.memory._replace(pool=pool, words=pool.view(np.int64), tape=tape), None
        return rows

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, peek: bool = False) -> None:
        run_rounds(self.machine(), self.batch(rounds, out), first, last, peek)

    @staticmethod
    def batch(rounds: Rounds, out: Forecasts) -> Batch:
        return Batch(rounds.outcomes, rounds.inputs, out.p, out.losses)

    def _inputs_between(self, inputs: Array, first: int, last: int) -> Array:
        return np.ascontiguousarray(inputs[:, first:last])

    def restart(self) -> None:
        clock = self.memory.clock
        clock[layout.POSITION] = clock[layout.KNOWN] = clock[layout.RECENT] = 0
        clock[layout.TAPE_FLOOR], clock[layout.BYTE] = clock[TAPE_HEAD], 1

    def predict_one(self, x: Any) -> Any:
        if not self._steps_left:
            self.make_room_to_peek()
            self._bind()
        if self._reads_x:
            self._read_one(x, UNKNOWN, True)
        p = self._step(self._box, UNKNOWN, True)  # type: ignore[misc]
        return p if self._binary else self._one.p[0].copy()

    def update_one(self, outcome: Any, x: Any) -> None:
        if not self._steps_left:
            self._prepare_steps()
        try:
            symbol = self._symbols[outcome]
        except (KeyError, TypeError):
            symbol = one_symbol(self.alphabet, outcome)
        if self._reads_x:
            self._read_one(x, symbol, False)
        self._steps_left -= 1
        self._step(self._box, symbol, False)  # type: ignore[misc]

    def check_one(self, x: Any, symbol: int) -> None:
        """Raise whatever `update_one` would."""
        if not self._steps_left:
            self._prepare_steps()
        self._read_one(x, symbol, False)

    def _prepare_steps(self) -> None:
        self._steps_left = self.make_room(_STEPS_AHEAD)
        self._bind()

    def _bind(self) -> None:
        if self._step is None:
            from dgprune.kernels.stepping import bind, graph_step

            features = self.plan.features
            self._one = Batch(np.zeros(1, np.int16), np.zeros((len(features), 1)), *self.forecasts(1)[:2])
            self._step, self._box = bind(graph_step, self.machine(), self._one, 0, False)
            self._binary, self._reads_x = len(self.alphabet) == 2, bool(features or self._shadowed)
            self._symbols: dict[Any, int] = {}
            for number, symbol in enumerate(self.alphabet.symbols):
                self._symbols[int(symbol) if symbol.isdecimal() and symbol[0] != "0" or symbol == "0" else symbol] = (
                    number
                )
            numeric = len(features) > 1 and all(feature.view == "number" for feature in features)
            self._cells = itemgetter(*(feature.column for feature in features)) if numeric else None
            self._pack = struct.Struct(f"{len(features)}d").pack_into
            self._buffer = memoryview(self._one.features.ravel())
            self._readers = [(feature, feature.reader, feature.view == "number") for feature in features]

    def _read_one(self, x: Any, symbol: int, peek: bool) -> None:
        if self._shadowed and x is not None:
            self._check_names(x)
        if self._cells:
            try:
                self._pack(self._buffer, 0, *self._cells(x))
                return
            except (LookupError, TypeError, OverflowError, struct.error):
                pass  # some cell needs interpreting, or an error that names it
        for i, (feature, reader, numeric) in enumerate(self._readers):
            try:
                value = x[feature.column]
            except (LookupError, TypeError):
                self._buffer[i] = self._absent(feature, x, symbol, peek)
                continue
            try:
                self._buffer[i] = value if numeric and type(value) in (float, bool) else reader(value)
            except ValueError as error:
                raise DataError(f"column {quoted(feature.column)}: {quoted(value)} {error}") from None

    def _absent(self, feature: Feature, x: Any, symbol: int, peek: bool) -> float:
        if feature.column == self._outcome_column:
            return float(self._from_outcomes(feature)[symbol])
        if peek and feature.column not in self.same_row_columns:
            return np.nan
        with suppress(AttributeError):
            self._refuse_column(feature.column, Table(1, list(map(str, x.keys()))))
        raise DataError(f"x must be a dict that holds column {quoted(feature.column)}")

    def next_forecast(self) -> Array | None:
        rounds = Rounds(np.full(1, UNKNOWN, np.int16), np.full((len(self.plan.features), 1), np.nan))
        out = self.forecasts(1)
        self.make_room_to_peek()
        self.memory.misses[1] = 0
        self.run(rounds, 0, 1, out, peek=True)
        return None if self.memory.misses[1].any() else out.p[0]

    def make_room_to_peek(self) -> None:
        used = int(self.memory.clock[USED])
        if len(self.memory.pool) < used + self.shape.reserve:
            pool = _grown(self.memory.pool, used, used + self.shape.reserve)
            self.memory, self._step, self._steps_left = (
                self.memory._replace(pool=pool, words=pool.view(np.int64)),
                None,
                0,
            )

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *rounds.inputs])

    def report(self) -> "Report":
        from dgprune.reports.graph import GraphReport

        return GraphReport(self)

    def arrays(self) -> dict[str, Array]:
        memory = self.memory
        return {
            "pool": memory.words[: memory.clock[USED]],
            "clock": memory.clock,
            "tape": memory.tape[: memory.clock[TAPE_HEAD] + 1],
            "rings": memory.rings,
            "misses": memory.misses[0],
        }

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        from dgprune.engines.integrity import check_whole

        fresh = self.memory
        words = stored(arrays, "pool", np.int64, (None,))
        fresh.misses[0] = stored(arrays, "misses", np.int64, fresh.misses[0].shape)
        self.memory = fresh._replace(
            pool=words.view(np.float64),
            words=words,
            clock=stored(arrays, "clock", np.int64, fresh.clock.shape),
            tape=stored(arrays, "tape", np.int64, (None,)),
            rings=stored(arrays, "rings", np.float64, fresh.rings.shape),
        )
        if not trusted:
            check_whole(self.plan, self.memory)
