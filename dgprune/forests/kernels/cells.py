"""A cell of any kind as one double, so that a column needs no type and the history can hold it.

A number is itself. Any other cell is a NaN, which windows pass over as they do a missing one. Its low bits hold a
kind and a payload: for a label, part of its identity; for a date or a time of day, its seconds.
"""

from dgprune.jit.compiling import inlined

MISSING, LABEL, DATE, TIME, NUMBER = range(5)

QUIET_NAN = 0x7FF8 << 48
KIND_SHIFT = 49
PAYLOAD = (1 << KIND_SHIFT) - 1
# Seconds are counted from the start of a day that is a Monday, before the year 1.
DAYS_TO_1970 = 719_162 + 7
# Sums and differences of such numbers stay finite.
LARGEST = 1e290

_DAY = 86_400
_DAYS_IN_400_YEARS = 146_097
_MARCH_OF_YEAR_0 = 719_468 - DAYS_TO_1970


@inlined
def kind_of(cell: float, word: int) -> int:
    """`word` is the cell's bits."""
    return NUMBER if cell == cell else word >> KIND_SHIFT & 3


@inlined
def hours_of(word: int) -> float:
    """Of a date or a time, since midnight."""
    return (word & PAYLOAD) % _DAY / 3600


@inlined
def weekday_of(word: int) -> int:
    """Of a date, from 0 for Monday."""
    return (word & PAYLOAD) // _DAY % 7


@inlined
def months_of(word: int) -> float:
    """How far through its year a date is, from 1 at the start of January to nearly 13."""
    # Years that start in March have the leap day last, and months of 30.6 days on average.
    day = ((word & PAYLOAD) // _DAY + _MARCH_OF_YEAR_0) % _DAYS_IN_400_YEARS
    year = (day - day // 1460 + day // 36_524 - day // (_DAYS_IN_400_YEARS - 1)) // 365
    day -= 365 * year + year // 4 - year // 100
    fifths = 5 * day + 2
    return (fifths // 153 + 2) % 12 + 1 + fifths % 153 / 153
