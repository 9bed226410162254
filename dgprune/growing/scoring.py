"""A grown graph's rates, its loss on later rows, and the size that those rows favour."""

from collections.abc import Sequence

import numpy as np

from dgprune.data.tables import Array
from dgprune.growing.bins import Bins
from dgprune.growing.search import Split, sides_of

# A node's forecast leans on its parent's as if on so many more rows. It leans further, on a share of the rows of the
# split's smaller side, the less that the split saved: a test that was barely worth picking was partly luck.
_LEAN = 4.0
_DOUBT, _LEAST_SCORE = 3.0, 2.0
# To keep a graph small, each test must save this share of the loss on later rows, and also whatever its score
# lacked of being convincing.
_PER_TEST = 0.0005
_CONVINCING, _LEAST_EVIDENCE = 2.0, 6.0  # nats


def tallies(bins: Bins, splits: Sequence[Split], first: int, last: int) -> Array:
    """How often each symbol comes on each edge, in rows `first` to `last`."""
    taking = [np.arange(first, last)]
    for split in splits:
        taking += bins.parted(split.test, np.concatenate([taking[edge] for edge in split.edges]))
    return np.array([np.bincount(bins.outcomes[rows], minlength=bins.symbols) for rows in taking])


def forecasts(splits: Sequence[Split], counts: Array) -> Array:
    """What a leaf at the end of each edge would say, given their tallies."""
    leaning = np.full(counts.shape, 0.5)
    for number, (edges, _, score) in enumerate(splits):
        node, sides = (counts[list(edges)] + leaning[list(edges)] / len(edges)).sum(axis=0), list(sides_of(number))
        rows = _LEAN + counts[sides].sum(axis=1).min() * _DOUBT / (score + _LEAST_SCORE)
        leaning[sides] = rows * node / node.sum()
    return np.asarray((counts + leaning) / (counts + leaning).sum(axis=1, keepdims=True))


def losses_by_size(splits: Sequence[Split], earlier: Array, later: Array) -> Array:
    """The loss on the `later` tallies, with forecasts from the `earlier`, of the first 0, 1, 2, ... splits."""
    losses = -(later * np.log(forecasts(splits, earlier))).sum(axis=1)
    steps = [losses[list(sides_of(k))].sum() - losses[list(split.edges)].sum() for k, split in enumerate(splits)]
    return np.cumsum([losses[0], *steps])


def best_size(splits: Sequence[Split], losses: Array) -> int:
    """How many of the splits are worth keeping, by their `losses_by_size`."""
    charges = [_PER_TEST * losses[0] + max(_CONVINCING - split.score, 0) for split in splits]
    saved = losses[0] - losses - np.cumsum([0, *charges])
    size = int(saved.argmax())
    # Noise may look a little like a pattern in either set of rows, but seldom much like one in both together.
    return size if size and splits[0].score + saved[size] >= _LEAST_EVIDENCE else 0
