"""Tables with a JSON object on each line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from dgprune.data.arrays import as_table
from dgprune.data.tables import Table
from dgprune.errors import DataError
from dgprune.files.sequences import whole_lines
from dgprune.files.streams import decoded

_DECODER = json.JSONDecoder()


def _rows(chunks: Iterable[bytes]) -> Iterator[tuple[list[dict[str, Any]], list[int]]]:
    """Blocks of rows, with their line numbers. Those before a bad line come before its error."""
    before = 0
    for lines in whole_lines(decoded(chunks)):
        rows, numbers, bad = list[dict[str, Any]](), list[int](), None
        for number, line in enumerate(map(str.strip, lines), before + 1):
            if not line:
                continue
            try:
                row, end = _DECODER.raw_decode(line)
            except ValueError, RecursionError:
                row, end = None, 0
            if not isinstance(row, dict) or end < len(line):
                bad = number
                break
            rows.append(row)
            numbers.append(number)
        if rows:
            yield rows, numbers
        if bad:
            raise DataError(f'line {bad:,} is not a JSON object; each line holds one row, such as {{"y": 1}}')
        before += len(lines)


def field_names(chunks: Iterable[bytes]) -> list[str]:
    """Every field that some row has."""
    return list(dict.fromkeys(chain.from_iterable(chain.from_iterable(rows for rows, _ in _rows(chunks)))))


def json_tables(chunks: Iterable[bytes], names: Sequence[str] = ()) -> Iterator[Table]:
    """A field that a row lacks is a missing value, if `names` or an earlier row has it."""
    for rows, numbers in _rows(chunks):
        table = as_table(None, rows).padded(names)
        names = list(dict.fromkeys([*names, *table.names]))
        yield replace(table, names=names, locate=partial(_line, numbers), ragged=False)


def _line(numbers: list[int], row: int) -> str:
    return f"line {numbers[row]:,}"
