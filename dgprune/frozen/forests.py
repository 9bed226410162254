"""A frozen forest, for an auto that has learned from a table's columns."""

import numpy as np

from dgprune.conditions.lookback import Lookback
from dgprune.data.tables import Array
from dgprune.forests.kernels.rounds import run_schedule
from dgprune.forests.member import ForestMember
from dgprune.forests.state import new_scratch
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.waiting import Arrivals
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import SCORE, at_once


class FrozenForest(ForestMember):
    """Reads the arrays of the `learned` forest in place. It takes up no column that training did not have."""

    def __init__(self, learned: ForestMember) -> None:
        self.forest, self.outcome, self.alphabet = learned.forest, learned.outcome, learned.alphabet
        self.options, self.columns, self.sources = learned.options, learned.columns, learned.sources
        self.state = learned.state._replace(status=learned.state.status.copy())
        self.scratch = new_scratch(self.state)
        self.lookback, self.waiting_rows = Lookback(self.sources.plan), WaitingRows(self.sources.plan.width)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        """As for a frozen graph."""
        rows = slice(first, last)
        features, outcomes = self._features(rounds.inputs, rows), rounds.outcomes[rows]
        columns, _ = self.waiting_rows.passing(self.lookback, features, outcomes, starts[rows], arrivals)
        new = np.ascontiguousarray(columns[:, arrivals.waited :])
        run_schedule(self.work(new, outcomes, out.p[rows]), at_once(len(outcomes), SCORE))
