"""A 95% interval for the difference between two total losses, which allows for dependence between the rounds.

The variance of a long sum is set by the slowest swings of its terms. So it is estimated from the periodogram of the
paired differences at the lowest few frequencies. Each of those gives two degrees of freedom to Student's t.
"""

import math
import zlib
from copy import copy

import numpy as np

from dgprune.data.tables import Array
from dgprune.runs.kernels.blocks import add_to_blocks

LEAST_ROUNDS = 30
_BLOCKS = 512  # so that a block is short beside the fastest of those swings
_FREQUENCIES = 4  # more would narrow the interval by an eighth at most, and miss more of a long regime
_T_QUANTILE = 2.306004135204166  # at 97.5%, with 8 degrees of freedom


class LossBlocks:
    """The losses of a run's scored rounds, but the first `skipped`, summed in a bounded number of equal blocks."""

    def __init__(self, skipped: int = 0) -> None:
        self.sums, self.rounds, self._shift = np.zeros(_BLOCKS), 0, 0
        self.pattern = 0  # a checksum of which rounds were scored, from the first that counts
        self._skipped = skipped

    def add(self, losses: Array) -> None:
        """Take the next rounds' losses, with NaN for those that were not scored."""
        unscored = np.isnan(losses)
        if not self.rounds:
            scored = np.flatnonzero(~unscored)
            first = scored[self._skipped] if self._skipped < len(scored) else len(losses)
            losses, unscored, self._skipped = losses[first:], unscored[first:], max(self._skipped - len(scored), 0)
        self.pattern = zlib.crc32(unscored.data, self.pattern)
        self.rounds, self._shift = add_to_blocks(losses, self.sums, self.rounds, self._shift)

    def emptied(self) -> LossBlocks:
        """A run that lost nothing in the same rounds."""
        twin = copy(self)
        twin.sums = np.zeros(_BLOCKS)
        return twin

    def restore(self, sums: Array, rounds: int) -> None:
        """Take over the `sums` of so many rounds."""
        self.sums, self.rounds, self._shift = sums, rounds, (max(rounds - 1, 0) // _BLOCKS).bit_length()

    @property
    def sizes(self) -> Array:
        """How many rounds each block has."""
        sizes: Array = np.diff(np.minimum(np.arange(_BLOCKS + 1) << self._shift, self.rounds))
        return sizes


def margin(one: LossBlocks, other: LossBlocks) -> float | None:
    """Half the width of the interval around the difference of their totals.

    None if a loss is infinite, the rounds are too few, or the two did not score the same rounds.
    """
    paired = (one.rounds, one.pattern) == (other.rounds, other.pattern)
    if not paired or one.rounds < LEAST_ROUNDS or not np.isfinite([one.sums, other.sums]).all():
        return None
    differences, sizes = one.sums - other.sums, one.sizes
    residuals = differences - sizes * (differences.sum() / one.rounds)
    middles = (sizes.cumsum() - sizes / 2) / one.rounds
    waves = np.exp(2j * np.pi * np.outer(np.arange(1, _FREQUENCIES + 1), middles))
    return _T_QUANTILE * math.hypot(*np.abs((waves * residuals).sum(axis=1))) / math.sqrt(_FREQUENCIES)
