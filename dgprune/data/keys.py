"""Telling which cells of a column are the same value, and which come first."""

from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np

from dgprune.data import cells, dates
from dgprune.data.columns import NO_TIME, NO_ZONE, Array, Column, Moments, Strings, occurring
from dgprune.data.date_columns import FEW_ROWS, in_bulk
from dgprune.data.symbols import symbol_text


class Ranking(NamedTuple):
    ranks: Array  # from 0, and equal for equal values however they are spelled; -1 for an empty cell
    kind: str  # how they were ordered: as "numbers", "dates" or "text"


def is_empty(value: Any) -> bool:
    """As a label, NA may be Namibia."""
    return cells.is_missing(value) and not (isinstance(value, str) and value.strip() == "NA")


def _dense(numbers: Array, empty: Array) -> Array:
    order = np.argsort(numbers, kind="stable")
    in_order, ranks = numbers[order], np.zeros(len(numbers), np.int64)
    ranks[order[1:]] = np.cumsum(in_order[1:] != in_order[:-1])
    ranks[empty] = -1
    return ranks


def _instants(column: Moments) -> Array:
    seconds, nanoseconds, offsets = (column.records[name] for name in ("seconds", "nanoseconds", "offset"))
    empty = seconds == NO_TIME
    ranks = _dense(seconds - np.where(empty | (offsets == NO_ZONE), 0, offsets), empty)
    return _dense(ranks * 10**9 + nanoseconds, empty) if nanoseconds.any() else ranks


def _exact_number(value: Any) -> Decimal:
    number = Decimal(cells.with_point(symbol_text(value), cells.Marks()))
    if not number.is_finite():
        raise InvalidOperation
    return number


def _sort_keys(values: list[Any]) -> tuple[list[Any], str]:
    try:
        return list(map(_exact_number, values)), "numbers"
    except (ValueError, ArithmeticError):
        pass
    try:
        texts = map(symbol_text, values)
        return [dates.moment(f"{text}-01" if len(text) == 7 else text).in_utc()[:2] for text in texts], "dates"
    except ValueError:
        return list(map(cells.spelling, values)), "text"


def ranking(column: Column) -> Ranking:
    """Rank the cells as numbers if all are numbers, as instants if all are dates, and otherwise as text."""
    if isinstance(column, Strings) and len(column) > FEW_ROWS:
        from dgprune.data.arrow import whole_numbers

        if (numbers := whole_numbers(column)) is not None:
            column = numbers
    if isinstance(column, np.ndarray):
        return Ranking(_dense(column, column != column), "numbers")
    if (moments := in_bulk(column)) is not None:
        return Ranking(_instants(moments), "dates")
    codes, values = occurring(column)
    filled = [code for code, value in enumerate(values) if not is_empty(value)]
    keys, kind = _sort_keys([values[code] for code in filled])
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    ranks = np.full(len(values), -1)
    ranks[filled] = [places[key] for key in keys]
    return Ranking(ranks[codes], kind)
