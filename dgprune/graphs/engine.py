"""A decision graph at work."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np

from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.saving import history_arrays, restored_history
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.graphs.compiled import compiled_graph
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.inputs import GraphInputs
from dgprune.graphs.kernels.contexts import restart
from dgprune.graphs.kernels.lanes import run_lone_tree
from dgprune.graphs.kernels.layout import GENERAL, PREFETCHED, Batch, Path, State
from dgprune.graphs.kernels.prefetching import PREFETCHED_ROUNDS
from dgprune.graphs.kernels.rounds import run_schedule
from dgprune.graphs.kernels.sampling import sample_rounds
from dgprune.graphs.loading import restored_state
from dgprune.graphs.report import GraphReport
from dgprune.graphs.saving import learned_arrays
from dgprune.graphs.sequences import SequenceEngine
from dgprune.graphs.state import (
    ROUNDS_AHEAD,
    copied,
    first_state,
    rewound,
    trim_history,
    used_slots,
    with_history_for,
    with_pool,
)
from dgprune.graphs.steps import GraphSteps, rows_of
from dgprune.runs.engine import Forecasts, Rounds, stored
from dgprune.runs.memory import make_history_room, memory_limit_error
from dgprune.runs.options import Options
from dgprune.runs.outcomes import symbol_numbers
from dgprune.runs.scorer import Scorer
from dgprune.runs.scorer_arrays import restore_scorer, scorer_arrays
from dgprune.runs.waiting import Arrivals
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import LEARN, PEEK, at_once

# Room is reserved generously, because pages that are never touched cost nothing.
_LEAST_FREE = 2**17
_MOST_RESERVED = 2**25
_GROWTH = 7  # times what is used. A pool that moves is held twice over, so it should seldom move when large
_FEWEST_ROWS = 256  # that there is room for; each stretch costs a few calls from Python


class GraphEngine(SequenceEngine):
    """Runs one graph. A `member` of an ensemble leaves it to that to keep to the memory limit."""

    def __init__(self, model: Graph, alphabet: Alphabet, options: Options, member: bool = False) -> None:
        super().__init__(model, alphabet, options)
        self.graph, self._member = model, member
        self.compiled = compiled = compiled_graph(
            model, alphabet, options.hindsight, options.group, bool(options.delay)
        )
        self.tables = compiled.tables._replace(warmup=int(options.warmup))
        self.scorer = Scorer(len(alphabet), options)
        self.state, self._groups_begun = self._noting(first_state(compiled)), 0
        self.lookback = Lookback(compiled.plan) if len(compiled.plan.program.steps) else None
        self.waiting_rows = WaitingRows(compiled.plan.width)
        self.path = Path.for_graph(self.tables, compiled.longest_path, PREFETCHED_ROUNDS, compiled.new_baseline())
        self.inputs = GraphInputs(compiled, bool(options.delay))

    def _noting(self, state: State) -> State:
        return state._replace(progress=self.scorer.attached(state.progress))

    @property
    def rows(self) -> int:
        return int(self.state.progress.counts["rows"][0])

    @property
    def scored(self) -> int:
        """How many rounds have counted in the loss."""
        return int(self.state.progress.counts["scored"][0])

    @property
    def waiting(self) -> int:
        return len(self.waiting_rows)

    @property
    def groups_begun(self) -> int:
        return self._groups_begun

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
        features = self.inputs.features(table, outcomes, peek)
        return Rounds(outcomes, features, list(table.starts), groups=self.inputs.groups(features))

    def make_room(self, rows: int) -> int:
        state, reserve, rows = self.state, self.tables.reserve, self.scorer.make_room(rows)
        if self.lookback:
            rows = make_history_room(self.lookback, rows, self.graph.name, self.options.memory, self.rows)
        if not reserve:
            self._moved(state)
            return rows
        rows = min(rows, max(_MOST_RESERVED // reserve, 2 * _FEWEST_ROWS))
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
            if len(state.pool) - used < min(rows * reserve, max(_LEAST_FREE, _FEWEST_ROWS * reserve)):
                state = with_pool(self.compiled, state, used + min(max(_GROWTH * used, rows * reserve), allowed))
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
        if self.lookback is None:
            self._run(Batch.of(rounds.outcomes, rounds.inputs, starts, out.p, out.losses), first, last, mode)
            return
        for begin in range(first, last, self.compiled.plan.block_rows):
            rows = slice(begin, min(begin + self.compiled.plan.block_rows, last))
            outcomes, columns = rounds.outcomes[rows], self.lookback.block(rounds.inputs[:, rows])
            self.lookback.fill(columns, outcomes, starts[rows], at_once(len(outcomes), mode))
            if mode != PEEK:
                self._count_groups(columns)
            own_starts = NO_STARTS if self.options.interleaves else starts[rows]
            self._run(Batch.of(outcomes, columns, own_starts, out.p[rows], out.losses[rows]), 0, len(outcomes), mode)

    def _run(self, batch: Batch, first: int, last: int, mode: int) -> None:
        if self.tables.lane == GENERAL:
            run_schedule(self.tables, self.state, self.path, batch, at_once(last, mode, first))
        else:
            run_lone_tree(self.tables, self.state, self.path, batch, first, last, mode)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        assert self.lookback is not None
        rows, new = slice(first, last), slice(arrivals.waited, None)
        columns, outcomes = self.waiting_rows.passing(
            self.lookback, rounds.inputs[:, rows], rounds.outcomes[rows], starts[rows], arrivals
        )
        self._count_groups(columns[:, new])
        p, losses = arrivals.padded(out.p[rows]), arrivals.padded(out.losses[rows])
        batch = Batch.of(outcomes, columns, NO_STARTS, p, losses)
        run_schedule(self.tables, self.state, self.path, batch, arrivals.schedule)
        out.p[rows], out.losses[rows] = p[new], losses[new]

    def _count_groups(self, columns: Array) -> None:
        if self.options.group is not None:
            self._groups_begun += int(np.count_nonzero(columns[self.tables.position_column] == 0))

    def sample(self, rounds: Rounds, draws: Array) -> None:
        """Fill in each round's outcome from its forecast and a uniform draw, and learn it."""
        lookback, first = self.lookback or Lookback(self.compiled.plan), 0
        while first < len(rounds):
            rows = slice(first, first := first + self.make_room(len(rounds) - first))
            outcomes, out = rounds.outcomes[rows], self.forecasts(rows.stop - rows.start)
            batch = Batch.of(outcomes, lookback.block(rounds.inputs[:, rows]), NO_STARTS, out.p, out.losses)
            history = lookback.plan.program, lookback.memory, rows_of(batch)
            sample_rounds(self.tables, self.state, self.path, batch, *history, draws[rows])

    def _inputs_between(self, inputs: Array, first: int, last: int) -> Array:
        return np.ascontiguousarray(inputs[:, first:last])

    def restart(self) -> None:
        if not self.options.interleaves:
            restart(self.state.status, self.state.progress)
        if self.lookback:
            self.lookback.restart()

    @cached_property
    def steps(self) -> GraphSteps:
        return GraphSteps(self)

    def next_forecast(self) -> Array | None:
        if self.graph.baseline:
            return None
        # Peek at an empty row, and see whether any test misses it.
        rounds = Rounds(np.full(1, UNKNOWN, SYMBOL), np.full((len(self.compiled.features), 1), np.nan))
        out = self.forecasts(1)
        self.make_room_to_peek()
        self.state.missing["in_peeks"] = 0
        self.run(rounds, 0, 1, out, PEEK)
        return None if self.state.missing["in_peeks"].any() else out.p[0]

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *self.inputs.without_groups(rounds.inputs)])

    def report(self) -> GraphReport:
        summary = self.summary(self.state.progress, self.graph.loss)
        counts = zip(self.compiled.comparisons.counted, self.state.missing["in_rounds"].tolist(), strict=True)
        state = self.state._replace(progress=self.state.progress.copy())  # less the notes
        hindsight = Hindsight(self.compiled, state, self.inputs.labels)
        missing = {name: count for name, count in counts if count}
        return GraphReport(summary, hindsight, list(self.inputs.same_row_columns), missing)

    def copy(self) -> GraphEngine:
        twin = GraphEngine(self.graph, self.alphabet, self.options, self._member)
        twin.inputs = self.inputs
        twin.state = twin._noting(copied(self.compiled, self.state))
        twin.lookback = self.lookback and self.lookback.copy()
        twin.scorer.take_over(self.scorer)
        twin.waiting_rows = self.waiting_rows.copy()
        return twin

    def rewound(self, origin: GraphEngine) -> GraphEngine:
        self.scorer.take_no_notes()
        self._moved(rewound(self.compiled, self.state, origin.state, self.path.journal))
        self.lookback = origin.lookback and origin.lookback.copy()
        if not len(self.path.journal):
            self.path = self.path._replace(journal=np.zeros(1 + ROUNDS_AHEAD * 2 * len(self.path.edges), np.int64))
            self.tables = self.tables._replace(lane=min(self.tables.lane, PREFETCHED))  # the fast one keeps none
        return self

    def arrays(self) -> dict[str, Array]:
        arrays = learned_arrays(self.compiled, self.state) | scorer_arrays(self.scorer) | self.inputs.labels.arrays()
        if self.lookback:
            arrays |= history_arrays(self.lookback)
            if self.options.delay:
                arrays |= self.waiting_rows.arrays(self.lookback)
        return arrays

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        self._moved(self._noting(restored_state(self.compiled, arrays)))
        restore_scorer(self.scorer, arrays, self.state.progress)
        self.inputs.labels.restore(arrays)
        if self.lookback:
            self.lookback = restored_history(self.compiled.plan, partial(stored, arrays))
            if self.options.delay:
                self.waiting_rows.restore(self.lookback, arrays, len(self.alphabet))
