"""Reading a column that may hold anything. kernels/cells.py says how each kind of cell is a double.

A cell means the same whatever else its column holds, so no forecast depends on a later row.
"""

import math
import struct
from functools import lru_cache
from typing import Any

import numpy as np

from dgprune.data import cells, dates
from dgprune.data.columns import NO_TIME, Array, Coded, Column, Moments, Strings, coded
from dgprune.data.date_columns import settled_in_bulk, year_first
from dgprune.data.identities import identities, identity
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Table
from dgprune.forests.kernels.cells import DATE, DAYS_TO_1970, KIND_SHIFT, LABEL, LARGEST, PAYLOAD, QUIET_NAN, TIME
lazy from dgprune.data.arrow import from_arrow, matching

_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("q")
_SECONDS_TO_1970 = DAYS_TO_1970 * dates.DAY
# A whole number between these that spells a day is that date, as it is in a key or in month().
FIRST_COMPACT_DATE, _LAST_COMPACT_DATE = 1900_01_01, 2099_12_31
# With so few values, interpreting each is quicker than setting out to read them in bulk.
_FEW = 300
# A number or a date starts with no letter, or else is a word such as "yes", "NaN", "inf" or "May 1, 2024".
_SURELY_A_LABEL = r"^(?:[A-Za-z]+[0-9_@][^ ]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$"


def _boxed(kind: int, payload: Any) -> Any:
    return QUIET_NAN | kind << KIND_SHIFT | payload & PAYLOAD


def _double(word: int) -> float:
    return float(_DOUBLE.unpack(_WORD.pack(word))[0])


def word_of(cell: float) -> int:
    """A cell's bits."""
    return int(_WORD.unpack(_DOUBLE.pack(cell))[0])


def is_label(words: Any) -> Any:
    """Of one cell's bits, or of an array of them."""
    return words >> KIND_SHIFT == _boxed(LABEL, 0) >> KIND_SHIFT


def _date_cell(moment: dates.Moment) -> float:
    return _double(_boxed(DATE, moment.seconds + _SECONDS_TO_1970))


def _number_cell(number: float) -> float:
    is_compact = FIRST_COMPACT_DATE <= number <= _LAST_COMPACT_DATE and number == int(number)
    if is_compact and (moment := dates.only(dates.readings(str(int(number))))):
        return _date_cell(moment)
    return max(min(number, LARGEST), -LARGEST) + 0.0 if number == number else math.nan


@lru_cache(2**16, typed=True)
def any_cell(value: Any) -> float:
    """A number if it shows one, a date or a time if it is plainly one, and otherwise a label."""
    try:
        number = cells.number(value)
    except ValueError:
        pass
    else:
        return _number_cell(number)
    text = symbol_text(value)
    if moment := dates.only(dates.readings(text, True)):
        return _date_cell(moment)
    if time := dates.time_alone(text):
        return _double(_boxed(TIME, dates.moment(f"1970-01-01 {time}").seconds))
    return _double(_boxed(LABEL, word_of(identity(value))))


def read_column(table: Table, name: str, out: Array) -> Column:
    """Fill in `out` with a column's cells. Returns the column that they were read from."""
    has_numbers = all(isinstance(cell, float | int) or cells.is_number(cell) for cell in table.head(name))
    column = table.column(name, "number" if has_numbers else "key")
    if isinstance(column, np.ndarray):
        np.clip(column, -LARGEST, LARGEST, out=out)
        out += 0.0
        out[out != out] = np.nan  # whatever bits it came with
        rows = np.flatnonzero((out >= FIRST_COMPACT_DATE) & (out <= _LAST_COMPACT_DATE))
        if len(rows := rows[out[rows] % 10_000 < 1232]):
            numbers, places = np.unique(out[rows], return_inverse=True)
            out[rows] = np.array(list(map(_number_cell, numbers.tolist())))[places]
    elif (moments := settled_in_bulk(table, name, column)) is not None:
        _read_moments(moments, out.view(np.int64))
    else:
        _read_values(table, name, column, out)
    return column


def _read_moments(column: Moments, words: Array) -> None:
    seconds = column.records["seconds"]
    words[:] = np.where(seconds == NO_TIME, QUIET_NAN, _boxed(DATE, seconds + _SECONDS_TO_1970))


def _read_values(table: Table, name: str, column: Column, out: Array) -> None:
    if isinstance(column, Strings):
        column = from_arrow(column.array, "text")
    codes, values = coded(column)
    read = _plain_labels(values) if len(values) > _FEW else np.zeros(len(values))
    rest = np.flatnonzero(read == 0)
    others = Coded(np.arange(len(rest)), [values[place] for place in rest.tolist()])
    if any(map(dates.order_dependent, others.values)):
        others = year_first(table, name, others)
    read[rest] = list(map(any_cell, others.values))
    read.take(codes, out=out)


def _plain_labels(values: Any) -> Array:
    """The cells of the texts that can only be labels, as ids are, and 0 for the rest."""
    texts = Strings.of([value if type(value) is str else "" for value in values])
    plain, read = np.flatnonzero(matching(texts, _SURELY_A_LABEL)), np.zeros(len(values))
    read.view(np.int64)[plain] = _boxed(LABEL, identities(texts[plain]).view(np.int64))
    return read
