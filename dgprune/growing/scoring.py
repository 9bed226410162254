"""A grown graph's rates, its loss on later rows, and the size that those rows favour."""

import math
from collections.abc import Sequence

import numpy as np

from dgprune.data.tables import Array
from dgprune.growing.bins import Bins
from dgprune.growing.search import Split

# A node's forecast leans on its parents' as if on so many more rows.
_LEAN = 4.0
_STANDARD_ERRORS = 1.0


def rows_by_edge(bins: Bins, splits: Sequence[Split], rows: Array) -> list[Array]:
    """Those of the `rows` that take each edge."""
    taking = [rows]
    for edges, test in splits:
        taking += bins.parted(test, np.concatenate([taking[edge] for edge in edges]))
    return taking


def tallies(bins: Bins, splits: Sequence[Split], first: int, last: int) -> Array:
    """How often each symbol comes on each edge, in rows `first` to `last`."""
    return np.array(list(map(bins.tally, rows_by_edge(bins, splits, np.arange(first, last)))))


def forecasts(splits: Sequence[Split], counts: Array) -> Array:
    """What a leaf at the end of each edge would say, given their tallies."""
    leaning = np.full(counts.shape, 0.5)
    for number, (edges, _) in enumerate(splits):
        node = counts[list(edges)].sum(axis=0) + leaning[list(edges)].mean(axis=0)
        leaning[2 * number + 1 : 2 * number + 3] = _LEAN * node / node.sum()
    return np.divide(counts + leaning, (counts + leaning).sum(axis=1, keepdims=True))


def held_out_losses(splits: Sequence[Split], earlier: Array, later: Array) -> tuple[float, float]:
    """The loss on the `later` tallies with forecasts from the `earlier`, and the same for the start node alone."""
    losses = -(later * np.log(forecasts(splits, earlier))).sum(axis=1)
    interior = [edge for split in splits for edge in split.edges]
    return float(np.delete(losses, interior).sum()), float(losses[0])


def best_size(bins: Bins, splits: Sequence[Split], grown: int, last: int) -> int:
    """The fewest splits that lose, on rows `grown` to `last`, within a standard error of the least that any do."""
    surprise = -np.log(forecasts(splits, tallies(bins, splits, 0, grown)))
    losses = np.empty((len(splits) + 1, last - grown))
    for edge, rows in enumerate(rows_by_edge(bins, splits, np.arange(grown, last))):
        size = (edge + 1) // 2
        if edge % 2:
            losses[size] = losses[size - 1]
        losses[size, rows - grown] = surprise[edge, bins.outcomes[rows]]
    behind = losses - losses[losses.sum(axis=1).argmin()]
    is_close = behind.sum(axis=1) <= _STANDARD_ERRORS * behind.std(axis=1) * math.sqrt(last - grown)
    return int(is_close.argmax())
