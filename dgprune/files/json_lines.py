"""Tables with a JSON object on each line."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dgprune.data.arrays import as_table
from dgprune.data.tables import Table
from dgprune.errors import DataError
from dgprune.files.sequences import whole_lines
from dgprune.files.streams import decoded


def json_tables(chunks: Iterable[bytes], names: Sequence[str] = ()) -> Iterator[Table]:
    """A field that a row lacks is a missing value, if `names` or an earlier row has it."""
    before = 0
    for lines in whole_lines(decoded(chunks)):
        rows, numbers, bad = list[dict[str, Any]](), list[int](), None
        for number, line in enumerate(lines, before + 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError, RecursionError:
                row = None
            if not isinstance(row, dict):
                bad = number
                break
            rows.append(row)
            numbers.append(number)
        if rows:
            table = as_table(None, rows).padded(names)
            names = list(dict.fromkeys([*names, *table.names]))
            yield replace(table, names=names, locate=partial(_line, numbers), ragged=False)
        if bad:
            raise DataError(f'line {bad:,} is not a JSON object; each line holds one row, such as {{"y": 1}}')
        before += len(lines)


def _line(numbers: list[int], row: int) -> str:
    return f"line {numbers[row]:,}"
