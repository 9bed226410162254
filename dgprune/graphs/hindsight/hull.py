"""The best pruning within a size, among those that a penalty can reach: the lower convex hull of loss against size."""

import math

from dgprune.graphs.hindsight.prunings import Cut, Hindsight

MOST_PENALTY = 1e12
_RISING_PENALTIES = [*(16.0**power for power in range(10)), MOST_PENALTY]
# A tree can have more leaves than a double can count. Past this many, the slope to it is as good as flat.
_MOST_LEAVES = 2**200


def best_within(hindsight: Hindsight, most: int) -> Cut:
    """The corner of the hull with the least loss and at most so many terminal edges, or else the smallest corner."""
    large = small = hindsight.cheapest(0.0)
    for penalty in _RISING_PENALTIES:
        if small.terminal_edges <= most:
            break
        large, small = small, hindsight.cheapest(penalty)
    while small.terminal_edges < most < large.terminal_edges and math.isfinite(small.loss):
        # At the slope of the chord the two ends are tied, so any corner between them beats both.
        slope = (small.loss - large.loss) / min(large.terminal_edges - small.terminal_edges, _MOST_LEAVES)
        between = hindsight.cheapest(max(slope, 0.0))
        if not small.terminal_edges < between.terminal_edges < large.terminal_edges:
            break
        small, large = (between, large) if between.terminal_edges <= most else (small, between)
    return small
