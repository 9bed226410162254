"""What a baseline adds to a tally, after the count of each symbol: their expected counts, and then its totals."""

from typing import NamedTuple

from dgprune.data.tables import Array
from dgprune.graphs.dag import Correction
from dgprune.graphs.kernels.layout import BASELINE_LOSS, BASELINE_MISSING


class BaselineTally(NamedTuple):
    """How a baseline did in some scored rounds."""

    expected: Array  # the sum of its forecasts, by symbol
    loss: float
    missing: int  # the rounds in which it had no value


def baseline_tally(tally: Array, symbols: int) -> BaselineTally | None:
    """The baseline's part of a tally, or None in a graph without one."""
    if len(tally) == symbols:
        return None
    totals = tally[2 * symbols :]
    return BaselineTally(tally[symbols : 2 * symbols], float(totals[BASELINE_LOSS]), int(totals[BASELINE_MISSING]))


def baseline_losses(tallies: Array, symbols: int) -> Array:
    """The baseline's loss in each of several tallies."""
    return tallies[:, 2 * symbols + BASELINE_LOSS]


def learned_correction(counts: Array, symbols: int, alpha: float) -> Correction:
    """That of a learning node with these counts and expected counts, as in specialists/corrections.py."""
    factors = ((counts[:symbols] + alpha) / (counts[symbols : 2 * symbols] + alpha)).tolist()
    return Correction(factors[1] / factors[0] if symbols == 2 else tuple(factors))
