"""Telling which cells of a column are the same value, and which come first."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

import numpy as np

from dgprune.data import cells, dates
from dgprune.data.columns import NO_TIME, NO_ZONE, Array, Column, Flat, Moments, Strings, factorised, occurring
from dgprune.data.date_columns import FEW_ROWS, in_bulk
from dgprune.data.symbols import symbol_text
lazy from dgprune.data.arrow import whole_numbers

_DOTTED = re.compile(r"([0-9]+)\.(0|[1-9][0-9]*)")
_PADDED = re.compile(r"[+-]?[0-9]*[.,][0-9]*[1-9](0+)")


class Ranking(NamedTuple):
    """The order of a column's cells."""

    ranks: Array  # from 0, and equal for equal values however they are spelled; -1 for an empty cell
    kind: str  # how they were ordered: as "numbers", "dates" or "text"


def is_empty(value: Any) -> bool:
    """As a label, NA may be Namibia."""
    return cells.is_missing(value) and not (isinstance(value, str) and value.strip() == "NA")


def label(value: Any) -> str:
    """One text for all the ways to write a key or a group. As labels, 1.1 and 1.10 differ."""
    text = symbol_text(value)
    return text if _PADDED.fullmatch(text) else cells.spelling(value)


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


def _number_keys(values: list[Any], by_value: bool) -> list[Any]:
    numbers = list(map(_exact_number, values))
    texts = [] if by_value else list(map(symbol_text, values))
    if not any(text.endswith("0") and _PADDED.fullmatch(text) for text in texts):
        return numbers
    # Where 2024.9 and 2024.10 both occur, the part after the point counts on by itself.
    nines = {f"{text[:-1]}10" for text in texts if text.endswith(".9")}
    if not nines.isdisjoint(texts) and all(map(_DOTTED.fullmatch, texts)):
        return [tuple(map(int, text.split("."))) for text in texts]
    zeros = (len(padded[1]) if (padded := _PADDED.fullmatch(text)) else 0 for text in texts)
    return list(zip(numbers, zeros, strict=True))


def _sort_keys(values: list[Any], by_value: bool) -> tuple[list[Any], str]:
    try:
        return _number_keys(values, by_value), "numbers"
    except ValueError, ArithmeticError:
        pass
    try:
        texts = list(map(symbol_text, values))
        if not dates.are_days_of_months(texts):
            return [dates.moment(dates.period_start(text) or text).in_utc()[:2] for text in texts], "dates"
    except ValueError:
        pass
    return list(map(label, values)), "text"


def group_numbers(*columns: Column) -> Array:
    """A number for the group of each row of the columns in turn. 01 and 1 are one group, unless a column has both."""
    parts = [occurring(column) for column in columns]
    labels = [["" if is_empty(value) else label(value) for value in values] for _, values in parts]
    distinct = factorised([text for each in labels for text in each])
    numbers = ranking(distinct).ranks
    firsts = np.cumsum([0, *map(len, labels)])
    if any(
        len(set(numbers[first : first + len(each)])) < len(set(each))
        for first, each in zip(firsts, labels, strict=False)
    ):
        numbers = distinct.codes.astype(np.int64)
    return np.concatenate([numbers[first + part.codes] for first, part in zip(firsts, parts, strict=False)])


def has_repeats(keys: Flat) -> bool:
    """Whether some cell is there twice, spelled alike."""
    return bool((len(keys.array.unique()) if isinstance(keys, Strings) else ranking(keys).ranks.max() + 1) < len(keys))


def ranking(column: Column, by_value: bool = False) -> Ranking:
    """Rank the cells as numbers if all are numbers, as instants if all are dates, and otherwise as text.

    1.1 and 1.10 differ, as ids do, unless the ranking is `by_value`.
    """
    if isinstance(column, Strings) and len(column) > FEW_ROWS and (numbers := whole_numbers(column)) is not None:
        column = numbers
    if isinstance(column, np.ndarray):
        return Ranking(_dense(column, column != column), "numbers")
    if (moments := in_bulk(column)) is not None:
        return Ranking(_instants(moments), "dates")
    codes, values = occurring(column)
    filled = [code for code, value in enumerate(values) if not is_empty(value)]
    keys, kind = _sort_keys([values[code] for code in filled], by_value)
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    ranks = np.full(len(values), -1)
    ranks[filled] = [places[key] for key in keys]
    return Ranking(ranks[codes], kind)
