"""Between Arrow and NumPy through their buffers, because pyarrow's own conversions import pandas, which is slow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dgprune.data.tables import Array, Coded, Column

# As in "2024-01-31T": one character past the date shows that it ends there.
_DATE_WIDTH = 11


def _values(array: Any, dtype: Any, null: float) -> Array:
    validity, data = array.buffers()[:2]
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data or b"", dtype, rows.stop)[rows]
    if array.null_count:
        return np.where(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows], values, null)
    return values


def from_arrow(array: Any) -> Column:
    """From doubles, or a dictionary with 32-bit codes."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if array.type == pa.float64():
        return _values(array, np.float64, np.nan)
    values = array.dictionary.to_pylist()
    return Coded(_values(array.indices, np.int32, len(values)), [*values, None])


def dates_from_arrow(texts: Any) -> Column:
    """Cutting off the time of day leaves few distinct values to interpret."""
    from pyarrow import compute

    return from_arrow(
        compute.utf8_slice_codeunits(compute.utf8_trim(texts, ' \t"'), 0, _DATE_WIDTH).dictionary_encode()
    )


def to_arrow(values: Array, valid: Array | None = None) -> Any:
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def labels_to_arrow(codes: Array, labels: Sequence[str]) -> Any:
    """A negative code is an empty cell."""
    encoded = [label.encode() for label in labels]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    strings = pa.Array.from_buffers(
        pa.string(), len(labels), [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    )
    return pa.DictionaryArray.from_arrays(to_arrow(np.maximum(codes, 0).astype(np.int32), codes >= 0), strings)
