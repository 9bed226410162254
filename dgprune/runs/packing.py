"""Reading a single round's x. The quick way is to pack its values as doubles, unconverted."""

import struct
from collections.abc import Collection
from typing import Any

import numpy as np

from dgprune.conditions.features import Label
from dgprune.data.tables import respelled_names
from dgprune.errors import DataError, quoted

# What packing raises for a cell that is absent or is not a number.
NOT_PLAIN = (LookupError, TypeError, ValueError, OverflowError, struct.error)
_DOUBLES = frozenset({float, int, bool, np.float64, np.int64, np.bool_})


def are_doubles(values: tuple[Any, ...]) -> bool:
    """Whether packing the values as doubles keeps their meaning, as it would not for a float32.

    Callers first see whether their sum is a float, which says so quicker for Python's own numbers.
    """
    return _DOUBLES.issuperset(map(type, values))


def other_key(x: Any, column: str, wanted: Collection[str]) -> Any:
    """The key of x that a table would take for this column: the number 3 for "3", or "Wind" for "wind". Or None."""
    if not hasattr(x, "keys"):
        return None
    keys = {str(key): key for key in x.keys()}  # noqa: SIM118 (a series iterates over its values)
    return keys.get(respelled_names(list(keys), wanted).get(column, column))


def label_in(labels: Label, x: Any) -> float:
    """The identity of one round's group or day."""
    try:
        value = x[labels.column]
    except LookupError, TypeError:
        if (key := other_key(x, labels.column, [labels.column])) is None:
            raise DataError(f"x must be a dict that holds the {labels.role}, {quoted(labels.column)}") from None
        value = x[key]
    if (identity := labels.reader(value)) != identity:
        raise DataError(f"the round has no {labels.role}: {quoted(labels.column)} is {quoted(value)}")
    return identity
