"""A float32 as the double nearest to its shortest decimal, far quicker than by printing it and reading it back."""

import math

import numpy as np

from dgprune.jit.compiling import Array, kernel


def _scale(exponent: int) -> float:
    """For floats with these exponent bits, the largest 10^k whose reciprocal exceeds the gap between them.

    NaN where a product with it, or with ten times it, would not be exact.
    """
    power = math.floor((150 - exponent) * math.log10(2))
    return 10.0**power if 0 <= power <= 11 else math.nan


_SCALES = np.array([1.0, *map(_scale, range(1, 256))])


@kernel
def _widen(narrow: Array, bits: Array, scales: Array, wide: Array) -> int:
    """At most one multiple of 1 / scale rounds to a float. If none does, the nearest with one more digit is taken.

    Returns how many numbers were left as NaN.
    """
    # Looking the scales up first lets the compiler run the main loop on vectors.
    for i in range(len(narrow)):
        wide[i] = scales[bits[i] >> 23 & 255]
    left = 0
    for i in range(len(narrow)):
        given = narrow[i]
        value, scale = np.float64(given), wide[i]
        short, longer = np.rint(value * scale) / scale, np.rint(value * (10.0 * scale)) / (10.0 * scale)
        found = short if np.float32(short) == given else longer
        fits = np.float32(found) == given
        wide[i] = found if fits else math.nan
        left += (value == value) & (not fits)
    return left


def shortest_decimals(numbers: Array) -> Array:
    """An array of float32 as doubles, in the same shape."""
    narrow = np.require(numbers, requirements=("C", "W")).ravel()
    wide = np.empty(len(narrow))
    if _widen(narrow, narrow.view(np.uint32), _SCALES, wide):
        rest = np.flatnonzero(np.isnan(wide))
        wide[rest] = narrow[rest].astype(str).astype(np.float64)
    return wide.reshape(numbers.shape)
