"""Merging sorted forecasts into a summary of their distribution."""

import math

from dgprune.jit.compiling import Array, index, kernel

# A value that comes so often among the new ones keeps a bin to itself, so that its ties are still ties.
REPEATS = 16


@kernel
def merge_into_bins(values: Array, counts: Array, new: Array, most: int, means: Array, sizes: Array) -> int:
    """Merge `new` with the `values` that have these `counts`. Both are sorted.

    Neighbours share a bin as long as it holds at most `most`, and equal values always do. Fills in each bin's mean
    and size, and returns how many there are.
    """
    bins, old, place = 0, 0, 0
    first, excess, size, closed = 0.0, 0.0, 0, True
    while old < len(values) or place < len(new):
        value = new[index(place)] if place < len(new) else math.inf
        count, start = 0, place
        if old < len(values) and values[index(old)] <= value:
            value, count = values[index(old)], counts[index(old)]
            old += 1
        while place < len(new) and new[index(place)] == value:
            place += 1
        count += place - start
        repeated = place - start >= REPEATS
        if closed or repeated or size + count > most:
            first, excess, size = value, 0.0, 0
            bins += 1
        # Summing from the bin's first value keeps the digits in which close values differ.
        excess, size, closed = excess + (value - first) * count, size + count, repeated
        means[index(bins - 1)], sizes[index(bins - 1)] = min(first + excess / size, value), size
    return bins
