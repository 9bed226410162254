"""Which columns of a table are experts, when the user has not listed them."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.data import cells, dates
from dgprune.data.columns import Array, occurring, values_of
from dgprune.data.tables import HEAD, Table
from dgprune.errors import DataError, quoted

LIST_THEM = "list the experts with --experts (experts= in Python)"
# The whole numbers that a column of each name holds if it labels the rows.
_CALENDAR = {
    "year": (1000, 3000),
    "season": (1, 3000),
    "quarter": (0, 4),
    "month": (0, 12),
    "week": (0, 53),
    "day": (0, 366),
    "weekday": (0, 7),
    "hour": (0, 24),
    "minute": (0, 59),
}
_LABEL_NAME = re.compile(
    r"unnamed:? ?\d+|level_\d+|index|idx|row|key|(.+[_ ])?id|t|round|step|period|horizon|ds|cutoff|epoch|ts"
    r"|(.+[_ ])?(date|datetime|time|timestamp)"
    r"|store|shop|site|station|region|item|sku|product|customer|series|group"
)
# A sum of money, such as $480.40, and a mark for no value, such as a dash. Neither is read, but neither is a label.
_MONEY = re.compile(r"-?[$£€¥] ?-?[\d,.]+|-?[\d,.]+ ?[$£€¥]")
_MARK = re.compile(r"\W+")
# Fewer rounds than this may be forecast perfectly by luck.
_TELLING_ROUNDS = 8


def holds_forecasts(name: str, head: Sequence[Any]) -> bool:
    """Whether a column with these first cells is an expert, and not text, a date, or a label such as an index."""
    if any(isinstance(value, float) and 0 < value % 1 < 1 for value in head):
        return True
    filled = [value for value in head if not cells.is_missing(value)]
    if not filled:
        return True
    plain = [value for value in filled if cells.is_number(value)]
    if 2 * len(plain) < len(filled):
        texts = [str(value).strip() for value in filled if not cells.is_number(value)]
        if all(map(_MONEY.fullmatch, texts)):
            return True
        return bool(plain) and all(map(_MARK.fullmatch, texts))
    try:
        numbers = list(map(cells.number, plain))
    except ValueError:
        return True
    if not all(number.is_integer() for number in numbers):
        return True
    if all(19000101 <= number < 21000000 and dates.readings(str(int(number))) for number in numbers):
        return False
    name = name.strip().lower()
    low, high = _CALENDAR.get(name, (math.inf, -math.inf))
    return not (_LABEL_NAME.fullmatch(name) or low <= min(numbers) <= max(numbers) <= high)


def offered_experts(table: Table, hidden: Collection[str], settled: Collection[str] = ()) -> list[str]:
    """The columns that hold forecasts. Those already `settled` as experts do, whatever they look like now."""
    names = [name for name in table.names if name not in hidden]
    if table.matrix is not None:
        return [name for name in names if name not in table.roles]
    others = {*table.roles, *table.index, table.outcome_name}
    return [
        name
        for name in names
        if name in settled or (name not in others and holds_forecasts(name, _first_values(table, name)))
    ]


def _first_values(table: Table, name: str) -> Sequence[Any]:
    """A column that starts empty may be an expert who sleeps, or notes."""
    if not all(map(cells.is_missing, head := table.head(name))):
        return head
    column = table.column(name, "number")
    if isinstance(column, np.ndarray):
        return values_of(column[column == column][:HEAD])
    return list(islice(filterfalse(cells.is_missing, occurring(column).values), HEAD))


def rounding_of_sum(symbols: int) -> float:
    """How far from 1 so many probabilities can sum if each has two decimals, and a little more, up to a limit."""
    return min(0.005 * symbols + 0.006, 0.1)


def sum_to_one(table: Table, names: Sequence[str]) -> bool:
    """Whether these columns do in most of the rows that they fill."""
    try:
        totals = np.sum([Feature(name).read(table) for name in names], axis=0)
    except DataError:
        return False
    return bool(
        2 * np.count_nonzero(abs(totals - 1) <= rounding_of_sum(len(names))) > np.count_nonzero(totals == totals)
    )


def twin_of(name: str, symbols: Sequence[str]) -> str | None:
    """For a column NAME_FIRST, which may hold the chance of the first of two symbols, that of the second."""
    return f"{name.removesuffix(symbols[0])}{symbols[1]}" if name.endswith(f"_{symbols[0]}") else None


def copies_of_outcome(names: Sequence[str], advice: Array, outcomes: Array) -> list[str]:
    """The columns of dense advice that are the outcome over again."""
    known = np.flatnonzero(outcomes == outcomes)
    if len(known) < _TELLING_ROUNDS or np.ptp(outcomes[known]) == 0:
        return []
    first = known[:_TELLING_ROUNDS]
    suspects = np.flatnonzero((advice[first] == outcomes[first, None]).all(axis=0)).tolist()
    copies = [expert for expert in suspects if np.array_equal(advice[known, expert], outcomes[known])]
    # Among experts who all vote 0 or 1, one may well be always right.
    votes = np.isin(np.nan_to_num(advice[first]), (0, 1)).all()
    return [] if votes else [names[expert] for expert in copies]


def refuse_unlike_forecasts(names: Sequence[str], advice: Array, outcomes: Array, listed: bool) -> None:
    """Refuse dense advice on real outcomes that holds odds or, unless the experts were `listed`, a counter."""
    known = outcomes[outcomes == outcomes]
    if len(known) < 2:
        return
    lows, highs = np.fmin.reduce(advice), np.fmax.reduce(advice)
    if not listed:
        least, most = known.min(), known.max()
        apart = (lows > most + abs(most)) | (highs < least - abs(least) / 2)
        for expert in np.flatnonzero(apart | (highs - lows == len(advice) - 1)).tolist():
            if _counts_the_rows(advice[:, expert], bool(apart[expert])):
                raise DataError(f"column {quoted(names[expert])} seems to number the rows, not forecast; {LIST_THEM}")
    if not np.isin(known, (0, 1)).all():
        return
    for expert in np.flatnonzero(highs > 1).tolist():
        if np.nanmedian(advice[:, expert]) > 1:
            raise DataError(
                f"the outcomes are 0 and 1, but column {quoted(names[expert])} is mostly above 1. Odds are not"
                " probabilities: give 1 / odds, or 90% for 90. If the outcomes are counts, set low and high"
            )


def _counts_the_rows(values: Array, apart: bool) -> bool:
    """Whole numbers that go 1, 2, 3, or that never fall and lie `apart` from the outcomes."""
    steps = np.diff(values)
    if len(values) < 3 or not (values % 1 == 0).all() or not steps.any():
        return False
    return bool((values[0] in (0, 1) and len(values) > 4 and (steps == 1).all()) or (apart and (steps >= 0).all()))
