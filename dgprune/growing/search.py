"""The greedy search: split the leaf whose best test saves most, together with any others that the same test suits.

Edges are numbered as they are made: 0 leads to the start, and each split adds two. So the first few splits of a
search are a graph too.
"""

from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.growing.bins import Bins, Test

# A leaf joins another's node if that saves this share of what its own best test would, and at least so many nats.
_SHARE_OF_OWN = 0.7
_LEAST_SAVED = 3.0


class Split(NamedTuple):
    """A node with a test, and the edges that lead to it."""

    edges: tuple[int, ...]
    test: Test
    score: float  # the nats that it saves beyond its price


class _Leaf(NamedTuple):
    rows: Array
    counts: Array
    test: Test  # its best
    score: float


def sides_of(split: int) -> tuple[int, int]:
    """The edges where a split's test holds, and where it fails."""
    return 2 * split + 1, 2 * split + 2


def search(bins: Bins, rows: int, most: int) -> list[Split]:
    """At most so many splits for the first `rows`. It stops early when no test is worth its price."""
    everything, splits = np.arange(rows), list[Split]()
    leaves = {0: _leaf(bins, everything, bins.counts(everything))}
    while len(splits) < most and leaves[best := max(leaves, key=lambda edge: leaves[edge].score)].score > 0:
        edges = _sharing(bins, leaves, best)
        joined = [leaves.pop(edge) for edge in edges]
        node = joined[0]
        if len(joined) > 1:
            counts: Array = np.add.reduce([leaf.counts for leaf in joined], dtype=np.int32)
            node = _leaf(bins, np.concatenate([leaf.rows for leaf in joined]), counts)
        sides = bins.parted(node.test, node.rows)
        smaller = int(len(sides[1]) < len(sides[0]))
        counted = bins.counts(sides[smaller])
        for side, edge in enumerate(sides_of(len(splits))):
            counts = counted if side == smaller else node.counts - counted
            leaves[edge] = _leaf(bins, sides[side], counts)
        splits.append(Split(edges, node.test, node.score))
    return splits


def _leaf(bins: Bins, rows: Array, counts: Array) -> _Leaf:
    scores, holds = bins.scores(counts)
    best = int(scores.argmax())
    return _Leaf(rows, counts, Test(best, holds[bins.own(best)]), float(scores[best]))


def _sharing(bins: Bins, leaves: dict[int, _Leaf], first: int) -> tuple[int, ...]:
    """The `first` leaf's edge, and those of the leaves that do well to share its node, with its test and its rates."""
    edges, test = list(leaves), leaves[first].test
    own = np.array([leaf.counts[bins.own(test.candidate)] for leaf in leaves.values()])
    sides = np.stack([own[:, test.holds].sum(axis=1), own[:, ~test.holds].sum(axis=1)], axis=1)
    alone = bins.loss(sides.sum(axis=1))
    needed = np.maximum(_SHARE_OF_OWN * np.array([leaf.score for leaf in leaves.values()]), _LEAST_SAVED)
    # Were both edges of a split to lead to one node, its test would be idle.
    parents = (np.array(edges) - 1) // 2
    sharing, pooled, place = [], np.zeros_like(sides[0]), edges.index(first)
    while True:
        sharing.append(edges[place])
        pooled, needed[parents == parents[place]] = pooled + sides[place], np.inf
        others = sides * np.isfinite(needed)[:, None, None]
        margins = bins.loss(pooled).sum() + alone - bins.loss(pooled + others).sum(axis=1) - needed
        if margins[place := int(margins.argmax())] <= 0:
            return tuple(sharing)
