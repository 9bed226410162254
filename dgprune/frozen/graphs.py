"""A frozen graph."""

import numpy as np

from dgprune.conditions.lookback import NO_STARTS
from dgprune.data.tables import Array
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.kernels.layout import Batch
from dgprune.graphs.state import trim_history, used_slots, with_history_for, with_pool
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.memory import make_history_room
from dgprune.runs.options import Options
from dgprune.runs.waiting import Arrivals
from dgprune.specialists.rounds import PEEK, SCORE

_MOST_ROWS = 2**16
# Making room copies the pool, so it is made for several at once. Pages that are never touched cost nothing.
_SEATS_AT_ONCE = 32


class FrozenGraph(GraphEngine):
    """Reads the pool of the `learned` engine in place, with a history and a progress of its own.

    Even a round that keeps nothing writes past the used end of the pool, where it builds the rows of a new context, and
    past that of a deep tree's history. So each frozen graph has a `seat`, which is its own stretch of both.
    """

    def __init__(self, learned: GraphEngine, seat: int, options: Options) -> None:
        super().__init__(learned.graph, learned.alphabet, options)
        self.scorer.take_no_notes()
        own, history_slots = self.state, self.compiled.history_reach + _MOST_ROWS + 1
        _make_seats(learned, (seat // _SEATS_AT_ONCE + 1) * _SEATS_AT_ONCE, history_slots)
        shared = learned.state
        # The first stretch of the pool is for the learned engine's own peeks.
        own.status["used"] = used_slots(shared) + (seat + 1) * self.tables.reserve
        if len(shared.history):
            floor = shared.status["history_end"][0] + seat * history_slots
            own.status["history_needed"] = own.status["history_start"] = own.status["history_end"] = floor
        self.state = shared._replace(status=own.status, progress=own.progress, missing=own.missing, seen=own.seen)

    def make_room(self, rows: int) -> int:
        if self.lookback:
            rows = make_history_room(self.lookback, rows, self.graph.name, self.options.memory, self.rows)
        trim_history(self.compiled, self.state)
        self._moved(self.state)
        return min(rows, _MOST_ROWS)

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = SCORE, starts: Array = NO_STARTS
    ) -> None:
        super().run(rounds, first, last, out, PEEK if mode == PEEK else SCORE, starts)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        """The rows' columns hold only the outcomes that have arrived, which is all that is left of a delay."""
        assert self.lookback is not None
        rows = slice(first, last)
        outcomes = rounds.outcomes[rows]
        columns, _ = self.waiting_rows.passing(self.lookback, rounds.inputs[:, rows], outcomes, starts[rows], arrivals)
        new = np.ascontiguousarray(columns[:, arrivals.waited :])
        self._run(Batch.of(outcomes, new, NO_STARTS, out.p[rows], out.losses[rows]), 0, len(outcomes), SCORE)


def _make_seats(learned: GraphEngine, seats: int, history_slots: int) -> None:
    """Engines that are seated already keep the arrays that they have."""
    state, needed = learned.state, used_slots(learned.state) + (seats + 1) * learned.tables.reserve
    if len(state.pool) < needed:
        state = with_pool(learned.compiled, state, needed)
    learned._moved(with_history_for(state, seats * history_slots))
