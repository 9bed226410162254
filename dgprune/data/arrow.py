"""Arrow arrays as columns. CSV, Parquet, polars and pandas's own types all come this way."""

from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyarrow import compute

from dgprune.data.cells import MISSING_WORDS
from dgprune.data.columns import (
    NO_TIME,
    NO_ZONE,
    Array,
    Coded,
    Column,
    Moments,
    Strings,
    coded,
    doubles,
    factorised,
    to_arrow,
)
from dgprune.data.tables import Form

_TEXT_TYPES = ("string", "large_string", "string_view")
_CLOCK_WIDTH = len("2024-01-31 23:59:59")


def _values(array: Any, dtype: Any, null: Any) -> Array:
    """Through the buffers, because pyarrow's own conversions import pandas, which is slow."""
    validity, data = array.buffers()[:2]
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data or b"", dtype, rows.stop)[rows]
    if array.null_count:
        return np.where(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows], values, null)
    return values


def integers(array: Any) -> Array:
    """An array of whole numbers, with NaN for a null."""
    return _values(array, f"{'i' if pa.types.is_signed_integer(array.type) else 'u'}{array.type.byte_width}", np.nan)


def _times(array: Any) -> Array:
    return _values(array, np.int64, NO_TIME).view(f"M8[{array.type.unit}]")


def _zoned(utc: Array, local: Array) -> Moments:
    offsets = local.astype("M8[s]").view(np.int64) - utc.astype("M8[s]").view(np.int64)
    return Moments.of(utc + offsets.view("m8[s]"), offsets)


def from_arrow(array: Any, form: Form) -> Column:
    """Raises TypeError unless the array holds plain values."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    kind = array.type
    if pa.types.is_dictionary(kind):
        if str(kind.value_type) not in _TEXT_TYPES:
            return from_arrow(array.dictionary_decode(), form)
        values = array.dictionary.to_pylist()
        indices = array.indices if kind.index_type == pa.int32() else array.indices.cast(pa.int32())
        return Coded(_values(indices, np.int32, len(values)), [*values, None])
    if pa.types.is_floating(kind):
        return doubles(_values(array, f"f{kind.byte_width}", np.nan))
    if pa.types.is_integer(kind) and (form == "number" or not array.null_count):
        return integers(array)
    if pa.types.is_boolean(kind):
        return Coded(_values(array.cast(pa.uint8()), np.uint8, 2), (False, True, None))
    if pa.types.is_date(kind):
        return Moments.of(_times(array.cast(pa.timestamp("s"))))
    if pa.types.is_timestamp(kind):
        return _zoned(_times(array), _times(compute.local_timestamp(array))) if kind.tz else Moments.of(_times(array))
    if pa.types.is_decimal(kind) and form == "number":
        # Arrow's direct cast does not round to the nearest double.
        return from_arrow(array.cast(pa.string()).cast(pa.float64()), form)
    if str(kind) in _TEXT_TYPES or pa.types.is_decimal(kind) or pa.types.is_integer(kind):
        texts = array if kind == pa.large_string() else array.cast(pa.large_string())
        return Strings(texts) if form == "key" else from_arrow(texts.dictionary_encode(), form)
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        raise TypeError(kind)
    return factorised(array.to_pylist())


def _cast(texts: Any, kind: Any) -> Any:
    """None if some text is not of that type. A cast that fails is slow, so the first few are tried first."""
    try:
        texts[:10].cast(kind)
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def _trimmed(column: Strings) -> Strings:
    return Strings(compute.utf8_trim_whitespace(column.array))


def whole_numbers(column: Strings) -> Array | None:
    """The numbers, if every text is one."""
    column = _trimmed(column)
    # Arrow would also take 0x10.
    if column.array.null_count or column.buffers()[1].max(initial=0) > ord("9"):
        return None
    numbers = _cast(column.array, pa.int64())
    return None if numbers is None else integers(numbers)


def iso_moments(column: Strings) -> Moments | None:
    """The dates, if all that are not missing are written as 2024-01-31 or 2024/01/31, with or without a time."""
    column = _trimmed(column)
    offsets, data = column.buffers()
    missing = compute.is_in(column.array, value_set=Strings.of(list(MISSING_WORDS)).array)
    present = compute.and_not(compute.is_valid(column.array), missing).buffers()[1]
    buffers = [present, pa.py_buffer(offsets), pa.py_buffer(data.tobytes().replace(b"/", b"-"))]
    texts = pa.Array.from_buffers(pa.large_string(), len(column), buffers)
    for unit in ("us", "ns"):
        if (times := _cast(texts, pa.timestamp(unit))) is not None:
            return Moments.of(_times(times))
        if (times := _cast(texts, pa.timestamp(unit, "UTC"))) is not None:
            clocks = _cast(compute.utf8_slice_codeunits(texts, 0, _CLOCK_WIDTH), pa.timestamp("s"))
            return None if clocks is None else _zoned(_times(times), _times(clocks))
    return None


def utc_texts(column: Moments) -> Strings:
    """What `Moment.in_utc().text` gives for each time. None may be missing."""
    seconds, nanoseconds, offsets = (column.records[name] for name in ("seconds", "nanoseconds", "offset"))
    clocks = to_arrow(seconds - np.where(offsets == NO_ZONE, 0, offsets)).cast(pa.timestamp("s"))
    texts = clocks.cast(pa.large_string())
    if nanoseconds.any():
        digits = compute.utf8_lpad(to_arrow(nanoseconds).cast(pa.large_string()), 9, "0")
        texts = compute.binary_join_element_wise(texts, digits, Strings.of(["."]).array[0])
        texts = compute.utf8_rtrim(compute.utf8_rtrim(texts, "0"), ".")
    return Strings(compute.replace_substring_regex(texts, " 00:00:00$", ""))


def among(column: Strings, others: Strings) -> Array:
    """Whether each text is one of the others."""
    return _values(compute.is_in(column.array, value_set=others.array).cast(pa.uint8()), np.uint8, 0)


def matching(column: Strings, pattern: str) -> Array:
    """Whether each text matches a regular expression."""
    return _values(compute.match_substring_regex(column.array, pattern).cast(pa.uint8()), np.uint8, 0)


def days_and_clocks(column: Strings) -> tuple[Coded, Coded]:
    """Each text up to its first space, and the rest."""
    parts = compute.extract_regex(
        _trimmed(column).array.fill_null(Strings.of([""]).array[0]), "(?s)(?P<a>[^ ]*)(?P<b>.*)"
    )
    return coded(from_arrow(parts.field(0), "text")), coded(from_arrow(parts.field(1), "text"))
