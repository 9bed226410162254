"""Under a delay, the rows of a history that wait for their outcomes."""

from collections.abc import Mapping

import numpy as np

from dgprune.conditions.lookback import Lookback
from dgprune.conditions.saving import with_offsets, without_offsets
from dgprune.data.alphabet import SYMBOL
from dgprune.data.tables import Array
from dgprune.runs.engine import stored
from dgprune.runs.outcomes import waiting_symbols
from dgprune.runs.waiting import Arrivals, Queue


class WaitingRows:
    """They keep all their `columns`, so that each is learned as it was forecast."""

    def __init__(self, width: int) -> None:
        self.columns, self.outcomes = Queue.empty(width), Queue.empty(dtype=SYMBOL)

    def __len__(self) -> int:
        return len(self.outcomes)

    def passing(
        self, lookback: Lookback, features: Array, outcomes: Array, starts: Array, arrivals: Arrivals
    ) -> tuple[Array, Array]:
        """The columns and the outcomes of a block of the rows that have waited, and then these new ones."""
        outcomes = self.outcomes.passing(outcomes, arrivals)
        columns = lookback.block(features, self.columns.take(arrivals.waited))
        lookback.fill(columns, outcomes, arrivals.padded(starts), arrivals.schedule)
        self.columns.put(columns[:, arrivals.learned :])
        return columns, outcomes

    def copy(self) -> WaitingRows:
        """Rows that share nothing with these."""
        twin = WaitingRows(0)
        twin.columns, twin.outcomes = self.columns.copy(), self.outcomes.copy()
        return twin

    def arrays(self, lookback: Lookback) -> dict[str, Array]:
        """Copies, as the arrays of a state file."""
        columns = without_offsets(lookback, self.columns.rows)
        return {"waiting_columns": columns, "waiting_outcomes": self.outcomes.rows.copy()}

    def restore(self, lookback: Lookback, arrays: Mapping[str, Array], symbols: int) -> None:
        """The reverse of `arrays`."""
        outcomes = waiting_symbols(arrays, symbols)
        words = stored(arrays, "waiting_columns", np.int64, (lookback.plan.width, len(outcomes)))
        self.columns, self.outcomes = Queue(with_offsets(lookback, words)), Queue(outcomes)
