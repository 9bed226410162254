"""The step that checksums of rows are made of."""

import numpy as np

from dgprune.data.columns import Array

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def mixed(words: Array) -> Array:
    """A one-to-one map of unsigned 64-bit words, which spreads a change in any bit over the rest. It works in place."""
    for _ in range(2):
        words ^= words >> np.uint64(32)
        words *= _MIXER
    return words
