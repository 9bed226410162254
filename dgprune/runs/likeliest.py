"""The likeliest few symbols of each forecast."""

from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array


class Likeliest(NamedTuple):
    """A row for each round, with the likeliest symbol first. Of equals, the earlier in the alphabet comes first."""

    symbols: Array  # their numbers
    p: Array


def likeliest(p: Array, count: int) -> Likeliest:
    """So many symbols, or all if there are fewer, from forecasts as an engine gives them."""
    if p.shape[1] == 1:
        p = np.hstack([1 - p, p])
    count = min(count, p.shape[1])
    # Sorting a large alphabet would be slow, so the least chance that is kept is found first.
    least = np.partition(p, -count)[:, -count, None]
    above, tied = p > least, p == least
    kept = above | (tied & (tied.cumsum(axis=1, dtype=np.int32) <= count - above.sum(axis=1, keepdims=True)))
    symbols, chances = np.nonzero(kept)[1].reshape(-1, count), p[kept].reshape(-1, count)
    order = np.argsort(-chances, kind="stable")
    return Likeliest(np.take_along_axis(symbols, order, 1), np.take_along_axis(chances, order, 1))
