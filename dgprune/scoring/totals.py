"""One model's totals for each stretch of rounds: a sequence, or a window of one."""

from typing import NamedTuple

import numpy as np

from dgprune.data.columns import Array, Column, occurring, rows_of
from dgprune.data.symbols import symbol_text
from dgprune.scoring.kernels.totals import TOTAL, add_up


class Totals(NamedTuple):
    """An entry for each of some stretches."""

    sums: Array  # of TOTAL
    worst_symbols: Array

    @classmethod
    def empty(cls, count: int) -> Totals:
        """Those of stretches in which nothing was scored."""
        return cls(np.repeat(np.array([(0, 0.0, 0, np.nan, -1, -1)], TOTAL), count), np.full(count, None))

    def followed_by(self, losses: Array, is_unseen: Array, outcomes: Column, positions: Array, begins: Array) -> Totals:
        """The last of these stretches, which the block may go on with, and then those that begin in the block."""
        sums, symbols = totals = Totals.empty(len(begins) + 1)
        sums[0], symbols[0] = self.sums[-1], self.worst_symbols[-1]
        sums["worst_row"][0] = -1
        add_up(losses, is_unseen, positions, begins, sums)
        in_block = sums["worst_row"] >= 0
        codes, values = occurring(rows_of(outcomes, sums["worst_row"][in_block]))
        symbols[in_block] = np.array([symbol_text(value) for value in values], object)[codes]
        return totals
