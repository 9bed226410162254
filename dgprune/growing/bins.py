"""Each candidate's values as small numbers, so that a leaf's tests can all be judged from one table of counts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.growing.candidates import Candidate
from dgprune.growing.history import History
from dgprune.growing.kernels.binning import fill_bins, round_thresholds
from dgprune.growing.kernels.splitting import Prices, best_tests, count_outcomes
from dgprune.growing.survey import sampled_rows

_MOST_THRESHOLDS = 254  # with a bin above them all and one for missing values, a byte holds a bin
# The quantiles are closest at the ends, where rare outcomes tend to be.
_SHARES = (1 - np.cos(np.linspace(0, math.pi, _MOST_THRESHOLDS + 1))) / 2
_SAMPLE = 2048
_CELLS = 2**21  # of values in memory at a time
_FEWEST_AT_A_TIME = 8

# A test must save this share of the nats that it takes to pick it from among its like.
_OF_CANDIDATE, _OF_THRESHOLD, _OF_CHOICE = 0.7, 0.4, 0.9
# These are in nats.
_LEAST_PRICE, _OF_LONG_SHOT, _OF_MISSING = 0.5, 3.0, 2.0
_FEWEST_ROWS = 2
_MOST_CATEGORIES = 8


class Test(NamedTuple):
    """A candidate's number, and the bins in which the test holds."""

    candidate: int
    holds: Array


class Bins:
    """The candidates' bins in those of some `rows` whose outcomes are known. From here on, only such rows count.

    Thresholds come from the first `grown` of the rows. `long_shots` is how many of those there were to choose from.
    """

    def __init__(
        self, history: History, candidates: Sequence[Candidate], rows: slice, grown: int, long_shots: int
    ) -> None:
        is_scored = history.outcomes[rows] >= 0
        self.candidates, self.symbols = candidates, len(history.alphabet)
        self.outcomes = history.outcomes[rows][is_scored]
        self.bins = np.empty((len(candidates), len(self.outcomes)), np.uint8)
        self.thresholds = np.full((len(candidates), _MOST_THRESHOLDS + 2), np.inf)
        costs: list[Array] = []
        batch = max(_CELLS // len(is_scored), _FEWEST_AT_A_TIME)
        for first in range(0, len(candidates), batch):
            values = history.values([(each.operand, each.reading) for each in candidates[first : first + batch]], rows)
            values = values if is_scored.all() else values.compress(is_scored, axis=1)
            samples = _sorted_samples(values[:, :grown])
            costs += map(self._fill, range(first, first + len(values)), values, samples, strict=True)
        self.firsts = np.cumsum([0, *map(len, costs)])
        self._are_sets = np.array([bool(each.categories) for each in candidates])
        is_long_shot = np.array([each.is_long_shot for each in candidates])
        rivals = np.count_nonzero(~is_long_shot) + long_shots * is_long_shot
        of_candidates = _LEAST_PRICE + _OF_CANDIDATE * np.log(rivals) + _OF_LONG_SHOT * is_long_shot
        self._prices = Prices(
            of_candidates, np.concatenate(costs), _OF_CHOICE, _OF_MISSING, _FEWEST_ROWS, _MOST_CATEGORIES
        )
        self._n_log_n = np.arange(len(self.outcomes) + 1.0)
        self._n_log_n[1:] *= np.log(self._n_log_n[1:])

    def _fill(self, number: int, values: Array, sample: Array) -> Array:
        """Bin one candidate. Returns the price of the threshold above each bin, which is less the rounder it is."""
        thresholds, count = self.thresholds[number], min(len(self.candidates[number].categories), _MOST_THRESHOLDS)
        costs = np.zeros(_MOST_THRESHOLDS + 2)
        if count:
            thresholds[:count] = np.arange(count)
        else:
            count = round_thresholds(sample, _SHARES, thresholds, costs)
            if count and not 1e-8 < max(-thresholds[0], thresholds[count - 1]) < 1e20:
                # Powers of ten beyond 10^22 are not exact, which would show in the last digits.
                thresholds[:count] = [float(f"{each:.14g}") for each in thresholds[:count].tolist()]
            as_round = count - np.searchsorted(np.sort(costs[:count]), costs[:count])
            costs[:count] = _OF_THRESHOLD * np.log(as_round)
        fill_bins(values, thresholds, count, self.bins[number])
        return costs[: count + 2]

    def counts(self, rows: Array) -> Array:
        """How often each symbol comes in some rows, within each bin of each candidate."""
        counts = np.zeros((self.firsts[-1], self.symbols), np.int32)
        count_outcomes(self.bins, self.firsts, rows, self.outcomes[rows], counts)
        return counts

    def loss(self, counts: Array) -> Array:
        """The log loss of each tally, along the last axis, at its own rates."""
        return np.asarray(self._n_log_n[counts.sum(axis=-1)] - self._n_log_n[counts].sum(axis=-1))

    def own(self, candidate: int) -> slice:
        """Where a candidate's bins are among them all."""
        return slice(self.firsts[candidate], self.firsts[candidate + 1])

    def scores(self, counts: Array) -> tuple[Array, Array]:
        """What each candidate's best test saves beyond its price, and for every bin whether that test holds."""
        scores, holds = np.empty(len(self.candidates)), np.zeros(len(counts), np.bool_)
        totals, room = counts[self.own(0)].sum(axis=0), np.empty((2, self.symbols), np.int64)
        picks = np.empty(_MOST_CATEGORIES, np.int64)
        best_tests(counts, self.firsts, self._are_sets, totals, self._n_log_n, self._prices, room, picks, scores, holds)
        return scores, holds

    def parted(self, test: Test, rows: Array) -> tuple[Array, Array]:
        """The rows in which a test holds, and the others."""
        holds = test.holds.take(self.bins[test.candidate].take(rows))
        return rows.compress(holds), rows.compress(~holds)


def _sorted_samples(values: Array) -> Array:
    """Some of each candidate's values, with its extremes so that a rare flag is not missed."""
    sample = values.take(sampled_rows(values.shape[1], _SAMPLE), axis=1)
    return np.sort(np.column_stack([sample, np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)]))
