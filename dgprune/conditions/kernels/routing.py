"""Following comparisons. Each asks whether a double lies in a range, whatever operand it came from."""

from dgprune.jit.compiling import Array, index, inlined, record, signed, unsigned

# A `comparisons.RangeTest`.
COMPARISON = record(
    low="f8",
    high="f8",
    column="i4",
    inside="i4",
    outside="i4",
    missing="i4",
    counted_under="u4",
    counted="u2",
    in_own_row="u2",
)
# How many comparisons met a missing value.
MISSING = record(
    in_rounds="i8",  # the report's count
    in_peeks="i8",  # only those on the round's own row, which show that a forecast needs that row
)


@inlined
def decide(comparisons: Array, jump: int, columns: Array, row: int, missing: Array, peek: bool) -> int:
    """Follow comparisons from `jump` until they choose an edge."""
    while jump >= 0:
        test = comparisons[unsigned(jump)]
        value = columns[unsigned(test.column), index(row)]
        # Arithmetic, because a branch here would be mispredicted half the time.
        jump = signed(test.outside + ((test.low <= value) & (value <= test.high)) * (test.inside - test.outside))
        if value != value:
            jump = signed(test.missing)
            if peek and test.in_own_row:
                missing[test.counted_under].in_peeks += 1
            elif not peek and test.counted:
                missing[test.counted_under].in_rounds += 1
    return ~jump
