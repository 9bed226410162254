"""A decision graph at work."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import MemoryLimitError
from dgprune.graphs.graph import Graph
from dgprune.graphs.inputs import GraphInputs
from dgprune.graphs.kernels import layout
from dgprune.graphs.kernels.contexts import restart
from dgprune.graphs.kernels.layout import FULL, TAPE_FLOOR, TAPE_HEAD, TAPE_KEPT, USED, Batch, Memory
from dgprune.graphs.kernels.rounds import Machine, run_any_rounds, run_rounds
from dgprune.graphs.kernels.scouting import SCOUTS
from dgprune.graphs.loading import restored_memory
from dgprune.graphs.program import Plan
from dgprune.graphs.saving import learned_arrays
from dgprune.graphs.sequences import NO_STARTS, SequenceEngine
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.options import Options
from dgprune.runs.outcomes import symbol_numbers
from dgprune.specialists.rounds import LEARN, PEEK
from dgprune.specialists.weights import Awake

if TYPE_CHECKING:
    from dgprune.graphs.steps import GraphSteps
    from dgprune.runs.report import Report

# Room is reserved generously, because pages that are never touched cost nothing.
_LEAST_FREE = 2**17
_MOST_RESERVED = 2**24


def memory_limit_text(name: str, limit: int, rounds: int) -> str:
    return f"{name} reached its memory limit of {limit / 2**20:,.0f} MiB after {rounds:,} rounds"


def memory_limit_error(name: str, limit: int, rounds: int) -> MemoryLimitError:
    advice = "raise it with --memory (memory= in Python), or use a smaller depth"
    return MemoryLimitError(f"{memory_limit_text(name, limit, rounds)}; {advice}")


class GraphEngine(SequenceEngine):
    """Runs one graph. A `member` of an ensemble leaves it to that to keep to the memory limit."""

    def __init__(self, model: Graph, alphabet: Alphabet, options: Options, member: bool = False) -> None:
        super().__init__(model, alphabet, options)
        self.graph, self._member = model, member
        self.plan = plan = model.compiled(
            (alphabet, options.hindsight), lambda: Plan(model, alphabet, options.hindsight)
        )
        self.memory = plan.first_memory()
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

    @property
    def position(self) -> int:
        """How many rounds of the current sequence have gone by."""
        return int(self.memory.clock[layout.POSITION])

    @property
    def grown_slots(self) -> int:
        """What counts against the memory limit: all but the written graph's own slots."""
        return int(self.memory.clock[USED] + self.memory.clock[TAPE_HEAD]) - self.plan.fixed_slots

    @property
    def round_slots(self) -> int:
        """The most that one round can add to `grown_slots`."""
        return self.shape.reserve + 1 if self.shape.reserve else 0

    def machine(self) -> Machine:
        return Machine(self.shape, self.plan.program, self.memory, *self._scratch)

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.graph, self.alphabet, table, peek)
        return Rounds(outcomes, self.inputs.features(table, outcomes, peek), list(table.starts))

    def make_room(self, rows: int) -> int:
        memory, reserve = self.memory, self.shape.reserve
        if not reserve:
            return rows
        rows = min(rows, max(_MOST_RESERVED // reserve, 1))
        if memory.clock[FULL]:
            self._trim_tape()
            self.make_room_to_peek()  # such a round keeps no more than a peek does
            memory = self.memory
        else:
            used, allowed = int(memory.clock[USED]), self.options.memory // 8 - self.grown_slots
            if self._member:
                allowed = max(allowed, self.round_slots)
            rows = min(rows, allowed // self.round_slots)
            if rows < 1:
                raise memory_limit_error(self.graph.name, self.options.memory, self.rows)
            if len(memory.pool) - used < min(rows * reserve, max(_LEAST_FREE, reserve)):
                memory = self.plan.with_pool(memory, used + min(max(used, rows * reserve), allowed))
            rows = min(rows, (len(memory.pool) - used) // reserve)
        head = int(memory.clock[TAPE_HEAD])
        if 0 < len(memory.tape) <= head + rows + 8:
            tape = np.empty(2 * head + rows + 9, np.int64)
            tape[: head + 1] = memory.tape[: head + 1]
            memory = memory._replace(tape=tape)
        self._moved(memory)
        return rows

    def set_full(self, full: bool) -> None:
        """Stop the trees from growing, or let them grow again. A full tree forgets a new context after its round."""
        self._trim_tape()
        self.memory.clock[FULL] = full
        self._moved(self.memory)

    def _trim_tape(self) -> None:
        """Drop what lies between the last entry that a leaf reads and the first that the next context does."""
        tape, clock, reach = self.memory.tape, self.memory.clock, self.plan.tape_reach
        kept, head = int(clock[TAPE_KEPT]), int(clock[TAPE_HEAD])
        if (dropped := head - reach - kept) > 0:
            tape[kept + 1 : kept + reach + 1] = tape[head - reach + 1 : head + 1]
            clock[TAPE_HEAD], clock[TAPE_FLOOR] = kept + reach, max(clock[TAPE_FLOOR] - dropped, kept)

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        # A written graph has no use for the lanes, so its first run need not compile them.
        kernel = run_any_rounds if self.shape.lane == layout.GENERAL else run_rounds
        kernel(self.machine(), self.batch(rounds, out, starts), first, last, mode == PEEK)

    @staticmethod
    def batch(rounds: Rounds, out: Forecasts, starts: Array = NO_STARTS) -> Batch:
        return Batch(rounds.outcomes, rounds.inputs, starts, out.p, out.losses)

    def _inputs_between(self, inputs: Array, first: int, last: int) -> Array:
        return np.ascontiguousarray(inputs[:, first:last])

    def restart(self) -> None:
        restart(self.memory.clock)

    @cached_property
    def steps(self) -> "GraphSteps":
        from dgprune.graphs.steps import GraphSteps

        return GraphSteps(self)

    def _moved(self, memory: Memory) -> None:
        """Whatever room single steps had counted on may be gone."""
        self.memory = memory
        if "steps" in vars(self):
            self.steps.left = 0

    def next_forecast(self) -> Array | None:
        rounds = Rounds(np.full(1, UNKNOWN, np.int16), np.full((len(self.plan.features), 1), np.nan))
        out = self.forecasts(1)
        self.make_room_to_peek()
        self.memory.misses[1] = 0
        self.run(rounds, 0, 1, out, PEEK)
        return None if self.memory.misses[1].any() else out.p[0]

    def make_room_to_peek(self) -> None:
        used = int(self.memory.clock[USED])
        if len(self.memory.pool) < used + self.shape.reserve:
            self._moved(self.plan.with_pool(self.memory, used + self.shape.reserve))

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *rounds.inputs])

    def report(self) -> "Report":
        from dgprune.graphs.report import GraphReport

        return GraphReport(self)

    def copy(self) -> "GraphEngine":
        twin, memory = GraphEngine(self.graph, self.alphabet, self.options, self._member), self.memory
        twin.memory = self.plan.with_pool(memory, int(memory.clock[USED]) + self.shape.reserve)._replace(
            clock=memory.clock.copy(),
            tape=memory.tape[: memory.clock[TAPE_HEAD] + 1].copy(),
            rings=memory.rings.copy(),
            misses=memory.misses.copy(),
            forecast=memory.forecast.copy(),
        )
        return twin

    def arrays(self) -> dict[str, Array]:
        return learned_arrays(self.plan, self.memory)

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        self._moved(restored_memory(self.plan, arrays))
