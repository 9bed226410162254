"""Results as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dgprune.data.columns import Array, Column, Strings, factorised, occurring, to_arrow
from dgprune.data.symbols import symbol_text
from dgprune.text import printable

_FORMULA = re.compile(r"[=@]|[+-](?![0-9.]*(?:[eE][+-]?[0-9]+)?\Z)")
_PLAIN = bytes(range(ord(" "), ord("~") + 1)).translate(None, b',"')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def cell_text(value: object) -> str:
    """Text that neither a spreadsheet nor a terminal will run."""
    text = printable(symbol_text(value)) if value is not None else ""
    return f"'{text}" if _FORMULA.match(text) else text


def symbol_lines(numbers: Array, symbols: Sequence[str]) -> bytes:
    """A sequence as a text file, with a symbol on each line."""
    lines = np.array([f"{printable(symbol)}\n".encode() for symbol in symbols])
    return lines[numbers].tobytes().replace(b"\0", b"")


def header_line(names: Iterable[str]) -> bytes:
    """The first line of a table."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(cell_text, names))
    return line.getvalue().encode()


def _are_plain(keys: Strings) -> bool:
    """Whether `cell_text` would change none of them and none needs quotes, which is quick to see for all at once."""
    offsets, data = keys.buffers()
    if not len(keys) or not np.diff(offsets).all() or data.tobytes().translate(None, _PLAIN):
        return False
    return not np.isin(data[offsets[:-1]], list(b" =@+-")).any() and not (data[offsets[1:] - 1] == ord(" ")).any()


def as_labels(column: Column) -> Column:
    """A column of keys or ids, in which a number is written as a symbol is: whole, and with no exponent."""
    return occurring(column) if isinstance(column, np.ndarray) and column.dtype.kind not in "iu" else column


def without_negatives(numbers: Array) -> Any:
    """Whole numbers for `csv_lines`, in which -1 is an empty cell."""
    return to_arrow(numbers, numbers >= 0)


def csv_lines(columns: Iterable[Any]) -> Any:
    """The rows of some columns, each of which is a `Column`, a list or an Arrow array. NaN and None are empty cells."""
    texts = list[str]()

    def cells(column: Any) -> Any:
        if isinstance(column, pa.Array):
            return column
        if isinstance(column, np.ndarray):
            return to_arrow(column, ~np.isnan(column) if column.dtype.kind == "f" else None)
        if isinstance(column, Strings) and _are_plain(column):
            return column.array
        codes, values = occurring(factorised(column) if isinstance(column, list) else column)
        texts.extend(shown := list(map(cell_text, values)))
        is_present = np.array([value is not None for value in values], np.bool_)[codes]
        return pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32), is_present), Strings.of(shown).array)

    arrays = list(map(cells, columns))
    style = "needed" if _NEEDS_QUOTES.search("".join(texts)) else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=style, batch_size=8192)
    sink = pa.BufferOutputStream()
    arrow_csv.write_csv(pa.RecordBatch.from_arrays(arrays, list(map(str, range(len(arrays))))), sink, options)
    return sink.getvalue()


def write_table(stream: BinaryIO, blocks: Iterable[Mapping[str, Any]]) -> None:
    """Write a table whose blocks each have all its columns, by name."""
    for number, block in enumerate(blocks):
        if not number:
            stream.write(header_line(block))
        stream.write(csv_lines(block.values()))
        stream.flush()
