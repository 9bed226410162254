"""The area under the ROC curve, from a bounded summary of the forecasts that came before each outcome."""

from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.runs.kernels.ranks import merge_into_bins

# A bin of several values holds at most 2 / _BINS of the forecasts, so two neighbours hold more and the bins are few.
_BINS = 4096


class Bins(NamedTuple):
    """Forecasts in bins of about equal size. These follow the data, so they are as fine as it is bunched."""

    means: Array  # rising
    sizes: Array

    def with_sorted(self, forecasts: Array) -> Bins:
        """The bins with these too. While the values are few, each has its own."""
        most_bins = len(self.means) + int(np.count_nonzero(forecasts[1:] != forecasts[:-1])) + 1
        most = 0 if most_bins <= _BINS else 2 * (int(self.sizes.sum()) + len(forecasts)) // _BINS
        means, sizes = np.empty(most_bins), np.empty(most_bins, np.int64)
        count = merge_into_bins(self.means, self.sizes, forecasts, most, means, sizes)
        return Bins(means[:count].copy(), sizes[:count].copy())

    def with_exact(self, forecasts: Array) -> Bins:
        """The bins, and one more for each of these."""
        means, sizes = np.append(self.means, forecasts), np.append(self.sizes, np.ones(len(forecasts), np.int64))
        order = means.argsort(kind="stable")
        return Bins(means[order], sizes[order])


NO_BINS = Bins(np.zeros(0), np.zeros(0, np.int64))


def area_under_curve(zeros: Bins, ones: Bins) -> float | None:
    """The chance that a 1 had a higher forecast than a 0, with half for a tie. None unless both happened."""
    if not len(zeros.means) or not len(ones.means):
        return None
    zeros_before = np.append(0.0, zeros.sizes.cumsum())
    below, up_to = (zeros_before[zeros.means.searchsorted(ones.means, side)] for side in ("left", "right"))
    return float(((below + up_to) * ones.sizes).sum() / (2 * zeros_before[-1] * ones.sizes.sum()))
