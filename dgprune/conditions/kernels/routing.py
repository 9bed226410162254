"""Following comparisons. Each asks whether a double lies in a range, whatever operand it came from."""

import math
from typing import Any

from dgprune.jit.compiling import Array, flag, index, inlined, kernel, record, signed, unsigned

# A `comparisons.RangeTest`.
COMPARISON = record(
    low="f8",
    high="f8",
    column="i4",
    inside="i4",
    outside="i4",
    missing="i4",
    counted_under="u4",
    counted="u1",
    in_own_row="u1",
    watched="u1",
)
# How many comparisons met a missing value.
MISSING = record(
    in_rounds="i8",  # the report's count
    in_peeks="i8",  # only those on the round's own row, which show that a forecast needs that row
)
# What one comparison has met, outside peeks. Rules are worded from it.
SEEN = record(
    below="f8",  # if it is watched, the nearest values on each side of its threshold; NaN if they are unknown
    above="f8",
    met_missing="?",  # in a scored round
)


@inlined
def _narrow(gap: Any, test: Any, value: float) -> None:
    """Few values fall between the nearest so far, so this branch is well predicted."""
    if (gap.below < value) & (value < gap.above):
        if value <= test.high if test.low == -math.inf else value < test.low:
            gap.below = value
        else:
            gap.above = value


@inlined
def decide(
    comparisons: Array,
    jump: int,
    columns: Array,
    row: int,
    recalled: Array,
    missing: Array,
    seen: Array,
    peek: bool,
    scored: bool,
) -> int:
    """Follow comparisons from `jump` until they choose an edge."""
    while jump >= 0:
        test, met = comparisons[unsigned(jump)], seen[unsigned(jump)]
        value = columns[unsigned(test.column), index(row)] if test.column >= 0 else recalled[unsigned(~test.column)]
        # Arithmetic, because a branch here would be mispredicted half the time.
        jump = signed(test.outside + ((test.low <= value) & (value <= test.high)) * (test.inside - test.outside))
        if test.watched and not peek:
            _narrow(met, test, value)
        if value != value:
            jump = signed(test.missing)
            if peek and test.in_own_row:
                missing[test.counted_under].in_peeks += 1
            elif not peek and test.counted:
                missing[test.counted_under].in_rounds += 1
                met.met_missing |= scored
    return ~jump


@kernel
def decide_rows(comparisons: Array, start: int, columns: Array, missing: Array, seen: Array, edges: Array) -> None:
    """Fill in the edge that a test chooses in each row. The test must read only its own row."""
    nothing_recalled = columns[0, :0]
    for row in range(len(edges)):
        edges[row] = decide(comparisons, start, columns, row, nothing_recalled, missing, seen, flag(False), flag(False))
