"""The four forms that a column takes, whatever it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from dgprune.data import cells
from dgprune.data.dates import Moment
from dgprune.data.symbols import symbol_text
lazy from dgprune.data.kernels.decimals import shortest_decimals

Array = NDArray[Any]

MOMENT = np.dtype([("seconds", "<i8"), ("nanoseconds", "<i4"), ("offset", "<i4")])
NO_TIME, NO_ZONE = np.iinfo(np.int64).min, np.iinfo(np.int32).min


class Coded(NamedTuple):
    """A column as a list of values, so that each is interpreted once. Some may not occur."""

    codes: Array
    values: Sequence[Any]


@dataclass(frozen=True)
class Strings:
    """Texts that mostly differ, such as keys, left in their Arrow array until they are needed."""

    array: Any

    @classmethod
    def from_buffers(cls, offsets: Array, data: Array | bytes) -> Strings:
        """Text i is the UTF-8 in data[offsets[i] : offsets[i + 1]]."""
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return cls(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers))

    @classmethod
    def of(cls, texts: Sequence[str]) -> Strings:
        """From Python's strings."""
        encoded = [text.encode(errors="replace") for text in texts]
        return cls.from_buffers(np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded))

    def buffers(self) -> tuple[Array, Array]:
        """The reverse of `from_buffers`. A null is an empty text."""
        # Blanking a cell may leave its old text in the buffer.
        array = self.array.fill_null(Strings.of([""]).array[0]) if self.array.null_count else self.array
        _, offsets, data = array.buffers()
        ends = np.frombuffer(offsets, np.int64, len(self) + 1, 8 * array.offset)
        return ends - ends[0], np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Array | slice) -> Strings:
        return Strings(self.array[rows] if isinstance(rows, slice) else self.array.take(to_arrow(rows)))

    def tolist(self) -> list[str | None]:
        """The texts, with None for a null."""
        texts: list[str | None] = self.array.to_pylist()
        return texts


@dataclass(frozen=True)
class Moments:
    """Dates and times, with the fields of a Moment."""

    records: Array

    @classmethod
    def of(cls, times: Array, offsets: Array | int = NO_ZONE) -> Moments:
        """From datetime64 values on the clock of their own zone."""
        seconds, records = times.astype("M8[s]"), np.empty(len(times), MOMENT)
        records["seconds"], records["offset"] = seconds.view(np.int64), offsets
        records["nanoseconds"] = np.maximum((times - seconds).astype("m8[ns]").view(np.int64), 0)
        return cls(records)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Array | slice) -> Moments:
        return Moments(self.records[rows])

    def tolist(self) -> list[str | None]:
        """The times in ISO form, with None for a missing one."""
        return [
            None if seconds == NO_TIME else Moment(seconds, rest, None if offset == NO_ZONE else offset).text
            for seconds, rest, offset in self.records.tolist()
        ]


# A plain array holds numbers, with NaN for a missing one.
Column = Array | Coded | Strings | Moments
Flat = Array | Strings | Moments


def to_arrow(values: Array, valid: Array | None = None) -> Any:
    """Through the buffers, because pyarrow's own conversions import pandas, which is slow."""
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def doubles(numbers: Array) -> Array:
    """Numbers with each narrow float as the decimal that it prints as, so that a float32 0.1 is 0.1."""
    if numbers.dtype.kind != "f" or numbers.itemsize >= 8:
        return numbers
    if numbers.dtype != np.float32:
        return numbers.astype(str).astype(np.float64)
    return shortest_decimals(numbers)


def length(column: Column) -> int:
    """The number of rows."""
    return len(column.codes if isinstance(column, Coded) else column)


def factorised(values: Sequence[Any]) -> Coded:
    """The values as a column, with a code for each distinct one."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return Coded(np.fromiter(map(codes.__getitem__, values), np.int32, len(values)), list(codes))


def coded(column: Column) -> Coded:
    """Any column as codes and values."""
    if isinstance(column, Coded):
        return column
    if not isinstance(column, np.ndarray):
        return factorised(column.tolist())
    if column.dtype.kind in "iub" and len(column) and column.min() >= 0 and column.max() < 1024:
        if column.dtype.kind == "b":
            return Coded(column.view(np.uint8), (False, True))
        return Coded(
            column.view(f"i{column.itemsize}") if column.itemsize > 1 else column, range(column.max().item() + 1)
        )
    values, codes = np.unique(column, return_inverse=True)
    return Coded(codes, values.tolist())


def occurring(column: Column) -> Coded:
    """Coded, with only the values that occur."""
    codes, values = coded(column)
    used = np.zeros(len(values), np.bool_)
    used[codes] = True
    return Coded((used.cumsum() - 1)[codes], [values[code] for code in np.flatnonzero(used).tolist()])


def rows_of(column: Column, rows: Array | slice) -> Column:
    """Some of a column's rows, in the order given."""
    return Coded(column.codes[rows], column.values) if isinstance(column, Coded) else column[rows]


def values_of(column: Column) -> list[Any]:
    """A value for each row."""
    if isinstance(column, Coded):
        return [column.values[code] for code in column.codes.tolist()]
    values: list[Any] = column.tolist()
    return values


def as_strings(column: Column) -> Strings:
    """Each cell as a text that means the same."""
    if isinstance(column, Strings):
        return column
    codes, values = occurring(column)
    texts = ["" if not isinstance(value, str) and cells.is_missing(value) else symbol_text(value) for value in values]
    return Strings.of(texts)[codes]


def flat(column: Column) -> Flat:
    """The column with a cell for each row."""
    return as_strings(column) if isinstance(column, Coded) else column


def joined(columns: Sequence[Column]) -> Column:
    """One column after another."""
    columns = [column for column in columns if length(column)] or columns[:1]
    if len(columns) == 1:
        return columns[0]
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    # Beside floats, large whole numbers would lose their last digits.
    exact = len({array.dtype for array in arrays}) == 1 or all(
        (abs(a * 1.0) < 2**53).all() for a in arrays if a.dtype.kind != "f"
    )
    if len(arrays) == len(columns) and exact:
        return np.concatenate(arrays)
    if all(isinstance(column, Moments) for column in columns):
        return Moments(np.concatenate([column.records for column in columns if isinstance(column, Moments)]))
    if any(isinstance(column, Strings) for column in columns):
        return Strings(pa.concat_arrays([as_strings(column).array for column in columns]))
    parts, values = [], list[Any]()
    for part in map(coded, columns):
        parts.append(part.codes.astype(np.int64) + len(values))
        values += part.values
    return Coded(np.concatenate(parts), values)


def begins_with(column: Flat, start: Flat) -> bool:
    """Whether the first cells are those of `start`, spelled alike."""
    head = column[: len(start)]
    if isinstance(head, Strings) and isinstance(start, Strings):
        return bool(head.array.equals(start.array))
    if isinstance(head, Moments) and isinstance(start, Moments):
        return head.records.tobytes() == start.records.tobytes()
    if isinstance(head, np.ndarray) and isinstance(start, np.ndarray):
        return head.dtype == start.dtype and np.array_equal(head, start, equal_nan=True)
    return False
