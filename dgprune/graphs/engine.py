"""A decision graph at work."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from dgprune.conditions.histories import Histories
from dgprune.conditions.operands import OUTCOME
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import MemoryLimitError
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.inputs import GraphInputs
from dgprune.graphs.kernels.contexts import restart
from dgprune.graphs.kernels.lanes import run_lone_tree
from dgprune.graphs.kernels.layout import GENERAL, Batch, Path, State
from dgprune.graphs.kernels.prefetching import PREFETCHED_ROUNDS
from dgprune.graphs.kernels.rounds import run_any_rounds
from dgprune.graphs.kernels.sampling import drawn_symbol, sample_rounds
from dgprune.graphs.loading import restored_state
from dgprune.graphs.report import GraphReport
from dgprune.graphs.saving import learned_arrays
from dgprune.graphs.sequences import NO_STARTS, SequenceEngine
from dgprune.graphs.state import copied, first_state, trim_history, used_slots, with_history_for, with_pool
from dgprune.graphs.steps import GraphSteps
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.options import Options
from dgprune.runs.outcomes import symbol_numbers
from dgprune.runs.scorer import Scorer
from dgprune.runs.scorer_arrays import restore_scorer, scorer_arrays
from dgprune.specialists.rounds import LEARN, PEEK

# Room is reserved generously, because pages that are never touched cost nothing.
_LEAST_FREE = 2**17
_MOST_RESERVED = 2**24


def memory_limit_text(name: str, limit: int, rounds: int) -> str:
    """The start of a message about the memory limit, which is in bytes."""
    return f"{name} reached its memory limit of {limit / 2**20:,.0f} MiB after {rounds:,} rounds"


def memory_limit_error(name: str, limit: int, rounds: int) -> MemoryLimitError:
    """The error for a run that needs more than its limit."""
    advice = "raise it with --memory (memory= in Python), or use a smaller depth"
    return MemoryLimitError(f"{memory_limit_text(name, limit, rounds)}; {advice}")


class GraphEngine(SequenceEngine):
    """Runs one graph. A `member` of an ensemble leaves it to that to keep to the memory limit."""

    def __init__(self, model: Graph, alphabet: Alphabet, options: Options, member: bool = False) -> None:
        super().__init__(model, alphabet, options)
        self.graph, self._member = model, member
        self.compiled = compiled = model.compiled(
            (alphabet, options.hindsight), lambda: CompiledGraph(model, alphabet, options.hindsight)
        )
        self.tables = compiled.tables._replace(warmup=int(options.warmup))
        self.scorer = Scorer(len(alphabet), options)
        self.state, self.histories = self._noting(first_state(compiled)), Histories(compiled.columns)
        self.path = Path.for_graph(self.tables, compiled.longest_path, PREFETCHED_ROUNDS)
        self.inputs = GraphInputs(compiled)

    def _noting(self, state: State) -> State:
        return state._replace(progress=self.scorer.attached(state.progress))

    @property
    def rows(self) -> int:
        return int(self.state.progress.counts["rows"][0])

    @property
    def position(self) -> int:
        """How many rounds of the current sequence have gone by."""
        return int(self.state.progress.counts["position"][0])

    @property
    def grown_slots(self) -> int:
        """What counts against the memory limit: all but the written graph's own slots."""
        return used_slots(self.state) + int(self.state.status["history_end"][0]) - self.compiled.fixed_slots

    @property
    def round_slots(self) -> int:
        """The most that one round can add to `grown_slots`."""
        return self.tables.reserve + 1 if self.tables.reserve else 0

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.graph, self.alphabet, table, peek)
        return Rounds(outcomes, self.inputs.features(table, outcomes, peek), list(table.starts))

    def make_room(self, rows: int) -> int:
        state, reserve, rows = self.state, self.tables.reserve, self.scorer.make_room(rows)
        if not reserve:
            self._moved(state)
            return rows
        rows = min(rows, max(_MOST_RESERVED // reserve, 1))
        if state.status["full"][0]:
            trim_history(self.compiled, state)
            self.make_room_to_peek()  # such a round keeps no more than a peek does
            state = self.state
        else:
            used, allowed = used_slots(state), self.options.memory // 8 - self.grown_slots
            if self._member:
                allowed = max(allowed, self.round_slots)
            rows = min(rows, allowed // self.round_slots)
            if rows < 1:
                raise memory_limit_error(self.graph.name, self.options.memory, self.rows)
            if len(state.pool) - used < min(rows * reserve, max(_LEAST_FREE, reserve)):
                state = with_pool(self.compiled, state, used + min(max(used, rows * reserve), allowed))
            rows = min(rows, (len(state.pool) - used) // reserve)
        self._moved(with_history_for(state, rows))
        return rows

    def make_room_to_peek(self) -> None:
        needed = used_slots(self.state) + self.tables.reserve
        if len(self.state.pool) < needed:
            self._moved(with_pool(self.compiled, self.state, needed))

    def set_full(self, full: bool) -> None:
        """Stop the trees from growing, or let them grow again. A full tree forgets a new context after its round."""
        trim_history(self.compiled, self.state)
        self.state.status["full"] = full
        self._moved(self.state)

    def _moved(self, state: State) -> None:
        """Whatever room single steps had counted on may be gone."""
        self.state = state
        if "steps" in vars(self):
            self.steps.left = 0

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        batch = Batch(rounds.outcomes, rounds.inputs, starts, out.p, out.losses)
        if self.histories:
            batch, first, last = self._with_histories(batch, slice(first, last), mode), 0, last - first
        kernel = run_any_rounds if self.tables.lane == GENERAL else run_lone_tree
        kernel(self.tables, self.state, self.path, batch, first, last, mode)

    def _with_histories(self, batch: Batch, rows: slice, mode: int) -> Batch:
        """Some rows of a batch that are about to run, with the columns of the operands that keep a history."""
        outcomes, starts, features = batch.outcomes[rows], batch.starts[rows], len(batch.columns)
        columns = np.empty((features + len(self.histories), len(outcomes)))
        columns[:features] = batch.columns[:, rows]
        self.histories.fill(columns, outcomes, starts, peek=mode == PEEK)
        return Batch(outcomes, columns, starts, batch.p[rows], batch.losses[rows])

    def sample(self, rounds: Rounds, draws: Array) -> None:
        """Fill in each round's outcome from its forecast and a uniform draw, and learn it."""
        out, first = self.forecasts(len(rounds)), 0
        batch = Batch(rounds.outcomes, rounds.inputs, NO_STARTS, out.p, out.losses)
        while first < len(rounds):
            last = first + self.make_room(len(rounds) - first)
            if self.histories:  # they move on in Python, and each needs the outcome that was just drawn
                for row in range(first, last):
                    self.run(rounds, row, row + 1, out, PEEK)
                    rounds.outcomes[row] = drawn_symbol(out.p, row, draws[row])
                    self.run(rounds, row, row + 1, out)
            else:
                sample_rounds(self.tables, self.state, self.path, batch, draws, first, last)
            first = last

    def _inputs_between(self, inputs: Array, first: int, last: int) -> Array:
        return np.ascontiguousarray(inputs[:, first:last])

    def restart(self) -> None:
        restart(self.state.status, self.state.progress)
        self.histories.restart()

    @cached_property
    def steps(self) -> GraphSteps:
        return GraphSteps(self)

    def next_forecast(self) -> Array | None:
        # Peek at an empty row, and see whether any test misses it.
        rounds = Rounds(np.full(1, UNKNOWN, np.int16), np.full((len(self.compiled.features), 1), np.nan))
        out = self.forecasts(1)
        self.make_room_to_peek()
        self.state.missing["in_peeks"] = 0
        self.run(rounds, 0, 1, out, PEEK)
        return None if self.state.missing["in_peeks"].any() else out.p[0]

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *rounds.inputs])

    def report(self) -> GraphReport:
        summary = self.summary(self.state.progress, self.graph.loss)
        missing: Counter[str] = Counter()
        names = [*(feature.column for feature in self.compiled.features), OUTCOME.name]
        for name, count in zip(names, self.state.missing["in_rounds"].tolist(), strict=True):
            missing[name] += count
        hindsight = Hindsight(self.compiled, self.state._replace(progress=self.state.progress.copy()))  # less the notes
        return GraphReport(summary, hindsight, list(self.inputs.same_row_columns), dict(+missing))

    def copy(self) -> "GraphEngine":
        twin = GraphEngine(self.graph, self.alphabet, self.options, self._member)
        twin.state = twin._noting(copied(self.compiled, self.state))
        twin.scorer.take_over(self.scorer)
        twin.histories.restore(self.histories.arrays())
        return twin

    def arrays(self) -> dict[str, Array]:
        return learned_arrays(self.compiled, self.state) | self.histories.arrays() | scorer_arrays(self.scorer)

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        self._moved(self._noting(restored_state(self.compiled, arrays)))
        restore_scorer(self.scorer, arrays, self.state.progress)
        self.histories.restore(arrays)
