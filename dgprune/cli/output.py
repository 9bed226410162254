"""Predictions as CSV."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dgprune.data.columns import Array, Column, Strings, occurring, to_arrow
from dgprune.data.symbols import BINARY, symbol_text
from dgprune.runs.engine import Forecasts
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


def header_line(symbols: Sequence[str], weighted: Sequence[str], key: str | None, group: str | None) -> bytes:
    """`weighted` are the experts whose weights are shown."""
    names = ["t", *(["p"] if len(symbols) == 2 else [f"p_{symbol}" for symbol in symbols]), "y", "loss"]
    names += [f"w_{name}" for name in weighted]
    line = io.StringIO()
    keys = [] if key is None else [f"key_{key}" if key in names else key]
    groups = [] if group is None else [f"group_{group}" if group in names else group]
    csv.writer(line, lineterminator="\n").writerow(map(cell_text, [*keys, *names, *groups]))
    return line.getvalue().encode()


def _are_plain(keys: Strings) -> bool:
    """Whether `cell_text` would change none of them and none needs quotes, which is quick to see for all at once."""
    offsets, data = keys.buffers()
    if not len(keys) or not np.diff(offsets).all() or data.tobytes().translate(None, _PLAIN):
        return False
    return not np.isin(data[offsets[:-1]], list(b" =@+-")).any() and not (data[offsets[1:] - 1] == ord(" ")).any()


def _numbers(values: Array) -> Any:
    """NaN is an empty cell."""
    return to_arrow(values, ~np.isnan(values))


def csv_lines(
    symbols: Sequence[str], first: int, outcomes: Array, out: Forecasts, keys: Column | None, groups: Column | None
) -> Any:
    """The rows of as many rounds as there are `outcomes`, the first being round `first`."""
    count, texts = len(outcomes), list[str]()

    def labels(codes: Array, values: Sequence[object]) -> Any:
        cells = list(map(cell_text, values))
        texts.extend(cells)
        indices = to_arrow(np.maximum(codes, 0).astype(np.int32), codes >= 0)
        return pa.DictionaryArray.from_arrays(indices, Strings.of(cells).array)

    if outcomes.dtype.kind == "f" and tuple(symbols) == BINARY:
        y = _numbers(outcomes)
    else:
        numbers = np.nan_to_num(outcomes, nan=-1)
        y = to_arrow(outcomes, outcomes >= 0) if tuple(symbols) == BINARY else labels(numbers, symbols)
    columns = []
    if keys is not None:
        columns.append(keys.array if isinstance(keys, Strings) and _are_plain(keys) else labels(*occurring(keys)))
    columns += [to_arrow(np.arange(first, first + count)), *map(_numbers, out.p[:count].T), y]
    columns.append(_numbers(out.losses[:count]))
    columns += map(to_arrow, out.weights[:count].T if len(out.weights) else ())
    if groups is not None:
        columns.append(labels(*occurring(groups)))
    style = "needed" if _NEEDS_QUOTES.search("".join(texts)) else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=style, batch_size=8192)
    sink = pa.BufferOutputStream()
    arrow_csv.write_csv(pa.RecordBatch.from_arrays(columns, list(map(str, range(len(columns))))), sink, options)
    return sink.getvalue()
