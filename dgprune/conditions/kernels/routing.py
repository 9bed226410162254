"""Following comparisons. Each asks whether a double lies in a range, whatever operand it came from."""

import math
from typing import Any

from dgprune.jit.compiling import Array, either, index, inlined, record, signed, unsigned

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
def _note(met: Any, test: Any, value: float, peek: bool) -> None:
    """Few values fall between the nearest so far, so these branches are well predicted."""
    if test.watched and not peek and either(met.below < value, value, math.inf) < met.above:
        if value <= test.high if test.low == -math.inf else value < test.low:
            met.below = value
        else:
            met.above = value


@inlined
def follow(
    comparisons: Array,
    jump: int,
    columns: Array,
    row: int,
    missing: Array,
    seen: Array | None,
    peek: bool,
    scored: bool,
) -> int:
    """Make one comparison, and return the jump that it chooses. Note what it meets in any `seen`."""
    test = comparisons[unsigned(jump)]
    value = columns[unsigned(test.column), index(row)]
    if value != value:
        if seen is not None:
            seen[unsigned(jump)].met_missing |= (test.counted != 0) & scored
        if peek and test.in_own_row:
            missing[test.counted_under].in_peeks += 1
        elif not peek and test.counted:
            missing[test.counted_under].in_rounds += 1
        return signed(test.missing)
    if seen is not None:
        _note(seen[unsigned(jump)], test, value, peek)
    is_inside = either(test.low <= value, value, math.nan) <= test.high
    return signed(either(is_inside, test.inside, test.outside))
