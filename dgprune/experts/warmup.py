"""Which rounds are in a warmup, when groups interleave or outcomes are late."""

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.lookback import Lookback
from dgprune.conditions.programs import Plan
from dgprune.data.alphabet import SYMBOL, Alphabet
from dgprune.data.tables import Array
from dgprune.runs.options import Options
from dgprune.runs.outcomes import refuse_test
from dgprune.specialists.rounds import LEARN, at_once


class Warmup:
    """Counts the rounds of each group."""

    def __init__(self, options: Options) -> None:
        comparisons = Comparisons([], Alphabet(), refuse_test, group=options.group)
        positions = comparisons.columns.round_numbers()
        self.groups, self.lookback = comparisons.columns.group, Lookback(Plan(comparisons))
        self._positions, self._rounds = self.lookback.plan.places[positions], options.warmup
        self.groups_begun = 0

    def scored(self, outcomes: Array, groups: Array, starts: Array) -> Array:
        """The outcomes of the next rounds, with NaN for those in a warmup. There must be room for them."""
        rows = len(outcomes)
        columns = self.lookback.block(groups[None] if self.groups else np.zeros((0, rows)))
        self.lookback.fill(columns, np.zeros(rows, SYMBOL), starts, at_once(rows, LEARN))
        self.groups_begun += int(np.count_nonzero(columns[self._positions] == 0))
        return np.where(columns[self._positions] < self._rounds, np.nan, outcomes)
