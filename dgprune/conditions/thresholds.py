"""Long thresholds, such as a fitted tree has, and the short ones that can stand for them in a rule."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from dgprune.conditions.tests import Atom, Comparison

# A threshold of so many significant digits is taken to be meant as it is written.
_SHORT_DIGITS = 6
_EXACT = Context(prec=40)


def has_long_threshold(atom: Atom) -> bool:
    """Whether a test asks on which side of a number of many digits its operand lies."""
    if not isinstance(atom, Comparison) or isinstance(atom.value, str) or atom.comparator in ("==", "!="):
        return False
    return not atom.operand.is_symbol and float(f"{atom.value:.{_SHORT_DIGITS}g}") != atom.value


def shortest_threshold(test: Comparison, below: float, above: float) -> float:
    """The threshold of fewest digits that parts the values up to `below` from those from `above`, as the test does.

    Of two as short it is the nearer. It keeps the scale of the exact one, unless 0 lies between values that were seen.
    """
    threshold, equal_goes_below = float(test.value), test.comparator in ("<=", ">")
    exact = Decimal(repr(threshold))
    coarsest = max(exact.adjusted(), 0) if math.isfinite(above - below) else exact.adjusted()
    for place in range(coarsest, int(exact.as_tuple().exponent), -1):
        unit = Decimal(f"1e{place}")
        rounded = (float(exact.quantize(unit, way, _EXACT)) + 0.0 for way in (ROUND_FLOOR, ROUND_CEILING))
        for short in sorted(rounded, key=lambda short: abs(short - threshold)):
            if math.isfinite(short) and (below <= short < above if equal_goes_below else below < short <= above):
                return short
    return threshold
