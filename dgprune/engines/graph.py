"""A decision graph at work."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.engines.base import Engine, Forecasts, Options, Rounds, stored
from dgprune.engines.graph_inputs import GraphInputs
from dgprune.engines.outcomes import symbol_numbers
from dgprune.engines.program import Plan
from dgprune.errors import MemoryLimitError
from dgprune.kernels import layout
from dgprune.kernels.graph_rounds import Machine, run_any_rounds, run_rounds
from dgprune.kernels.layout import TAPE_HEAD, USED, Batch, Memory
from dgprune.kernels.scouting import SCOUTS
from dgprune.kernels.specialists import Awake
from dgprune.models.graph import Graph

if TYPE_CHECKING:
    from dgprune.engines.graph_steps import GraphSteps
    from dgprune.reports.base import Report

# Room is reserved generously, because pages that are never touched cost nothing.
_LEAST_FREE = 2**17
_MOST_RESERVED = 2**24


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
        self.inputs = GraphInputs(plan)

    @property
    def rows(self) -> int:
        return int(self.memory.clock[layout.ROWS])

    def machine(self) -> Machine:
        return Machine(self.shape, self.plan.program, self.memory, *self._scratch)

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.graph, self.alphabet, table, peek)
        return Rounds(outcomes, self.inputs.features(table, outcomes, peek), list(table.starts))

    def make_room(self, rows: int) -> int:
        pool, tape, clock = self.memory.pool, self.memory.tape, self.memory.clock
        used, head, reserve = int(clock[USED]), int(clock[TAPE_HEAD]), self.shape.reserve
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
        self._moved(pool, tape)
        return rows

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, peek: bool = False) -> None:
        # A written graph has no use for the lanes, so its first run need not compile them.
        kernel = run_any_rounds if self.shape.lane == layout.GENERAL else run_rounds
        kernel(self.machine(), self.batch(rounds, out), first, last, peek)

    @staticmethod
    def batch(rounds: Rounds, out: Forecasts) -> Batch:
        return Batch(rounds.outcomes, rounds.inputs, out.p, out.losses)

    def _inputs_between(self, inputs: Array, first: int, last: int) -> Array:
        return np.ascontiguousarray(inputs[:, first:last])

    def restart(self) -> None:
        clock = self.memory.clock
        clock[layout.POSITION] = clock[layout.KNOWN] = clock[layout.RECENT] = 0
        clock[layout.TAPE_FLOOR], clock[layout.BYTE] = clock[TAPE_HEAD], 1

    @cached_property
    def steps(self) -> "GraphSteps":
        from dgprune.engines.graph_steps import GraphSteps

        return GraphSteps(self)

    def _moved(self, pool: Array, tape: Array) -> None:
        """Whatever room single steps had counted on may be gone."""
        if pool is not self.memory.pool or tape is not self.memory.tape:
            self.memory = self.memory._replace(pool=pool, words=pool.view(np.int64), tape=tape)
        if "steps" in vars(self):
            self.steps.left = 0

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
            self._moved(_grown(self.memory.pool, used, used + self.shape.reserve), self.memory.tape)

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
            from dgprune.engines.integrity import check_whole

            check_whole(self.plan, self.memory)
