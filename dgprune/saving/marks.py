"""Checksums of rounds, by which a later run knows them again."""

import zlib

import numpy as np

from dgprune.data.columns import Array
from dgprune.data.mixing import mixed

_FOR_NAN = -1e300
_CONVINCING_BITS = 30


def marks_of(fingerprints: Array) -> Array:
    """A 64-bit checksum of each row of numbers."""
    marks = np.ones(len(fingerprints), np.uint64)
    for column in fingerprints.T:
        marks ^= np.where(column == column, column + 0.0, _FOR_NAN).view(np.uint64)
        marks = mixed(marks)
    return marks


def summed(checksum: int, fingerprints: Array) -> int:
    """A running checksum, carried on over more rows."""
    return zlib.crc32(np.nan_to_num(fingerprints, nan=_FOR_NAN).astype("<f8").tobytes(), checksum)


def is_convincing(marks: Array) -> bool:
    """Whether rounds are so many and varied that they would not come up again by chance."""
    counts = np.unique(marks, return_counts=True)[1]
    return bool(counts @ np.log2(len(marks) / counts) >= _CONVINCING_BITS)
