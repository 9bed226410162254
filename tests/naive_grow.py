"""The search of `grow`, by its definition."""

import math
from collections import Counter


def loss(outcomes):
    return -sum(count * math.log(count / len(outcomes)) for count in Counter(outcomes).values())


def gain(holds, outcomes, fewest_rows):
    sides = [[y for y, held in zip(outcomes, holds, strict=True) if held == side] for side in (True, False)]
    return loss(outcomes) - sum(map(loss, sides)) if min(map(len, sides)) >= fewest_rows else -math.inf


def threshold_scores(bins, outcomes, missing, costs, of_missing, fewest_rows):
    """The score of every test of a number, by the bins in which it holds."""
    tests = {(missing,): 0.0}
    for last in range(missing - 1):
        tests[tuple(range(last + 1, missing))] = costs[last]
        if missing in bins:
            tests[tuple(range(last + 1))] = costs[last] + of_missing
    return {test: gain([b in test for b in bins], outcomes, fewest_rows) - cost for test, cost in tests.items()}


def best_set_score(bins, outcomes, unnamed, of_choice, fewest_rows, most):
    chosen, scores, present = set(), [-math.inf], set(bins)
    while len(chosen) < min(most, len(present) - 1):
        left = sorted(present - chosen - {unnamed})
        gains = {more: gain([b in chosen | {more} for b in bins], outcomes, fewest_rows) for more in left}
        if max(gains.values()) == -math.inf:
            break
        chosen.add(best := max(gains, key=gains.get))
        scores.append(gains[best] - of_choice * math.log(math.comb(len(present), len(chosen))))
    return max(scores)


def roundest_step(low, high):
    """The largest of ..., 10, 5, 1, 0.5, ... with a multiple from `low` to just below `high`, which are Fractions."""
    steps = (digit * type(low)(10) ** place for place in range(20, -20, -1) for digit in (5, 1))
    return next(step for step in steps if math.ceil(low / step) * step < high)
