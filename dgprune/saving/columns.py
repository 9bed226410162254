"""Columns as the arrays of a state file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dgprune.data.columns import MOMENT, NO_TIME, Array, Column, Flat, Moments, Strings, as_strings, flat
from dgprune.errors import StateError
from dgprune.runs.engine import stored

# From the year 1 to the year 9999.
_SECONDS = (-62_135_596_800, 253_402_300_799)


def column_arrays(name: str, column: Column) -> dict[str, Array]:
    """Numbers and times take one array. Text takes two: its UTF-8, and where each cell starts."""
    cells = flat(column)
    if isinstance(cells, np.ndarray):
        return {f"{name}.numbers": cells}
    if isinstance(cells, Moments):
        return {f"{name}.times": cells.records}
    offsets, data = as_strings(cells).buffers()
    return {f"{name}.offsets": offsets, f"{name}.text": data}


def stored_column(arrays: Mapping[str, Any], name: str, rows: int) -> Flat:
    """The reverse of `column_arrays`."""
    numbers = arrays.get(f"{name}.numbers")
    if numbers is not None and numbers.dtype.kind in "biuf":
        return stored(arrays, f"{name}.numbers", numbers.dtype, (rows,))
    if f"{name}.times" in arrays:
        records = stored(arrays, f"{name}.times", MOMENT, (rows,))
        seconds = records["seconds"]
        if ((seconds != NO_TIME) & ((seconds < _SECONDS[0]) | (seconds > _SECONDS[1]))).any():
            raise StateError(f"its {name} are not dates")
        return Moments(records)
    offsets, data = (
        stored(arrays, f"{name}.offsets", np.int64, (rows + 1,)),
        stored(arrays, f"{name}.text", np.uint8, (None,)),
    )
    try:
        texts = Strings.from_buffers(offsets, data)
        texts.array.validate(full=True)
    except ValueError, IndexError:
        raise StateError(f"its {name} are not text") from None
    return texts
