"""The walk through a written graph, and the history that its tests read."""

import math

import numpy as np

from dgprune.graphs.kernels.layout import CELL, EARLIER_CELL, EARLIER_OUTCOME, KNOWN, POSITION
from dgprune.jit.compiling import Array, flag, inlined, kernel, signed, unsigned


@inlined
def earlier_cell(rings: Array, clock: Array, feature: int, lag: int) -> float:
    row = clock[POSITION] - lag
    return rings[1 + feature, row & (rings.shape[1] - 1)] if row >= 0 else math.nan


@inlined
def earlier_outcome(rings: Array, clock: Array, lag: int) -> float:
    known = clock[KNOWN] - lag
    return rings[0, known & (rings.shape[1] - 1)] if known >= 0 else math.nan


@inlined
def decide(
    comparisons: Array, jump: int, features: Array, row: int, rings: Array, clock: Array, misses: Array, peek: bool
) -> int:
    """Follow comparisons from `jump` until they choose an edge."""
    while jump >= 0:
        test = comparisons[unsigned(jump)]
        if test.reads == CELL:
            value = features[test.feature, np.uint64(row)]
        elif test.reads == EARLIER_CELL:
            value = earlier_cell(rings, clock, signed(test.feature), test.lag)
        elif test.reads == EARLIER_OUTCOME:
            value = earlier_outcome(rings, clock, test.lag)
        else:
            value = np.float64(clock[POSITION] % test.lag)
        # Arithmetic, because a branch here would be mispredicted half the time.
        jump = test.outside + ((test.low <= value) & (value <= test.high)) * (test.inside - test.outside)
        if value != value:
            jump = test.missing
            if not peek:
                misses[0, test.feature] += test.counted
            elif test.reads == CELL:
                misses[1, test.feature] += 1
    return ~jump


@inlined
def remember_row(rings: Array, clock: Array, features: Array, row: int, lagged: int, outcome: int) -> None:
    mask = rings.shape[1] - 1
    for feature in range(lagged):
        rings[1 + feature, clock[POSITION] & mask] = features[feature, row]
    if outcome >= 0:
        rings[0, clock[KNOWN] & mask] = outcome


@kernel
def decide_rows(comparisons: Array, start: int, features: Array, clock: Array, misses: Array, edges: Array) -> None:
    """The edge that a test of same-row cells chooses in each row."""
    for row in range(len(edges)):
        edges[row] = decide(comparisons, start, features, row, features, clock, misses, flag(False))
