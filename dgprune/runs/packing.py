"""The quick way to read a single round: its values packed as doubles, unconverted."""

import struct
from typing import Any

import numpy as np

# What packing raises for a cell that is absent or is not a number.
NOT_PLAIN = (LookupError, TypeError, ValueError, OverflowError, struct.error)
_DOUBLES = frozenset({float, int, bool, np.float64, np.int64, np.bool_})


def are_doubles(values: tuple[Any, ...]) -> bool:
    """Whether packing the values as doubles keeps their meaning, as it would not for a float32.

    Callers first see whether their sum is a float, which says so quicker for Python's own numbers.
    """
    return _DOUBLES.issuperset(map(type, values))
