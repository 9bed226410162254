"""The order of a table's rows. Learning from the newest row first would be learning from the future."""

import math
import re
from collections.abc import Collection
from itertools import filterfalse
from typing import Any

import numpy as np

from dgprune.data import cells, dates
from dgprune.data.columns import Array, occurring, rows_of, values_of
from dgprune.data.date_columns import open_cells, settled_in_bulk, year_first
from dgprune.data.groups import changes
from dgprune.data.identities import identities
from dgprune.data.keys import Ranking, ranking
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Table
from dgprune.errors import DataError, quoted

_TIME_NAME = re.compile(
    r"(.*[_ ])?(date|datetime|ds|ts|time|timestamp|epoch|period|year|quarter|month|week|day|created|updated)"
    r"([_ ](utc|unix|ms))?|.*ed[_ ]?(at|on)|.*[_ ]at|unix.*",
    re.IGNORECASE,
)
_PAIRS_A_BLOCK = 64
_GROUPS_A_BLOCK = 16
_MOST_SAMPLED = 4096
_FORWARD, _BACKWARD, _MIXED, _LEVEL = "forward", "backward", "mixed", "level"


class OrderError(DataError):
    """The rows are out of order, so nothing that was learned from them may be kept."""


def _ranked(table: Table, name: str) -> Ranking:
    column = table.column(name, "key")
    if isinstance(column, np.ndarray):
        return ranking(column)
    if (moments := settled_in_bulk(table, name, column)) is not None:
        return ranking(moments)
    if not _holds_dates(table, name):
        return ranking(column)
    settled = year_first(table, name, column)
    for row in np.flatnonzero(np.isin(settled.codes, open_cells(settled.values)))[:1].tolist():
        table.refuse(row, name, settled.values[settled.codes[row]], dates.OPEN_ORDER)
    return ranking(settled)


def sorted_rows(table: Table, name: str) -> Array:
    """The rows in order of a column, with ties as they came."""
    ranks, kind = _ranked(table, name)
    for row in np.flatnonzero(ranks < 0)[:1].tolist():
        raise DataError(f"{table.locate(row)} has no {quoted(name)} to order it by")
    if kind == "text":
        _check_sorts_as_text(table, name)
    return np.argsort(ranks, kind="stable")


def _check_sorts_as_text(table: Table, name: str) -> None:
    """Text of one pattern, such as 2024-W05, sorts rightly. Otherwise 10 would precede 9, and April March."""
    codes, values = occurring(table.column(name, "key"))
    patterns = [re.sub(r"[0-9]", "0", symbol_text(value)) for value in values]
    unlike = np.array([pattern != patterns[codes[0]] for pattern in patterns])[codes]
    for row in np.flatnonzero(unlike)[:1].tolist():
        reason = f"cannot be ordered against {quoted(values[codes[0]])}; use numbers or dates"
        table.refuse(row, name, values[codes[row]], reason)


class DayCheck:
    """Refuses a day of a delay that comes back: its later rows would be forecast after its earlier were learned.

    With no `name`, it passes everything. `first` is what the user must do before sorting can help.
    """

    def __init__(self, name: str | None, first: str = "") -> None:
        self._name, self._first = name, first
        self._seen, self._latest = set[float](), math.nan

    def passed(self, table: Table) -> Table:
        """The next block, once it is checked."""
        if (name := self._name) is None or not table.rows:
            return table
        days = identities(table.column(name, "key"), of_groups=True)
        firsts = changes(days)
        for row, day in zip(firsts.tolist(), days[firsts].tolist(), strict=True):
            if day != day:
                break  # the model refuses a row with no day
            if day != self._latest and day in self._seen:
                value = quoted(values_of(rows_of(table.column(name, "key"), slice(row, row + 1)))[0])
                raise OrderError(
                    f"{table.locate(row)}: {value} comes back in {quoted(name)}, after the outcomes of its first rows"
                    f" have arrived; {self._first}sort the rows with --order-by {name} or, if each run of equal values"
                    " is a day of its own, give --keep-order (order_by= and keep_order= in Python)"
                )
            self._seen.add(day)
            self._latest = day
        return table


def _meanings(value: Any) -> dict[str, dates.Moment]:
    if isinstance(value, float) and not value.is_integer():
        return {}
    text = symbol_text(value)
    if text.isdecimal() and not "19" <= text < "21":
        return {}  # eight digits are more often an id
    meanings = dates.readings(dates.period_start(text) or text, True)
    day = dates.day_of_month(text)
    return meanings | {"mdy": day} if day else meanings


def are_epoch_times(numbers: Array) -> bool:
    """Whether they could count the seconds since 1970, or thousandths of them and so on, from 2001 to 2039."""
    return any(((numbers >= 1e9 * unit) & (numbers < 2.2e9 * unit)).all() for unit in (1, 1e3, 1e6, 1e9))


def _holds_dates(table: Table, name: str) -> bool:
    head = table.head(name)
    last = next(filterfalse(cells.is_missing, reversed(head)), None)
    if last is None or not _meanings(last):
        return False
    filled = list(filterfalse(cells.is_missing, head))
    return 2 * sum(bool(_meanings(value)) for value in filled) > len(filled)


def _refuse_units(table: Table, name: str) -> None:
    """A row of units under the header shows in a column of dates, even if the model reads only text."""
    first, *rest = table.head(name)
    if len(rest) >= 3 and not cells.is_missing(first) and not _meanings(first) and all(map(_meanings, rest)):
        reason = "is no date, as those below it are; remove that row if it holds units, or else give --keep-order"
        table.refuse(0, name, first, reason)


class _TimeColumn:
    """A sample of one column that may tell the time."""

    def __init__(self, holds_dates: bool) -> None:
        self.holds_dates = holds_dates
        self._orders = set(dates.ORDERS)
        self._sample: list[tuple[float, ...]] = []  # the sequence, then the time under each order of day and month

    def add(self, sequences: list[float], values: list[Any]) -> None:
        for sequence, value in zip(sequences, values, strict=True):
            if self.holds_dates and (meanings := _meanings(value)):
                self._orders &= meanings.keys()
                instants = {order: moment.in_utc().seconds for order, moment in meanings.items()}
                self._sample.append((sequence, *(instants.get(order, math.nan) for order in dates.ORDERS)))
            elif not self.holds_dates and not cells.is_missing(value):
                try:
                    self._sample.append((sequence, *[cells.number(value)] * len(dates.ORDERS)))
                except ValueError:
                    continue
        if len(self._sample) > _MOST_SAMPLED:
            self._sample = self._sample[::2]

    def direction(self, ended: bool) -> str:
        if len(self._sample) < 2:
            return _LEVEL
        sample = np.array(self._sample)
        sequences, *times = sample[np.argsort(sample[:, 0], kind="stable")].T
        found = {
            self._direction(sequences, each, ended)
            for order, each in zip(dates.ORDERS, times, strict=True)
            if order in self._orders
        }
        return next((way for way in (_FORWARD, _BACKWARD, _LEVEL) if way in found), _MIXED)

    def _direction(self, sequences: Array, times: Array, ended: bool) -> str:
        steps = np.diff(times)[sequences[1:] == sequences[:-1]]
        ups, downs = int((steps > 0).sum()), int((steps < 0).sum())
        if not downs:
            return _FORWARD if ups else _LEVEL
        # A column in no order at all, such as dates of birth, must not pass for one that runs backwards.
        least = 10 if not ended else 2 if self.holds_dates or are_epoch_times(times) else 4
        if downs >= least + 4 * ups or (ended and not ups and len(steps) >= 20):
            return _BACKWARD
        if ended and self.holds_dates and sequences[0] == sequences[-1] and times[-1] < times[0]:
            quarter = len(times) // 4
            falls = quarter >= 5 and times[-quarter:].max() < times[:quarter].min()
            if falls or ups >= 10 * downs:
                return _BACKWARD
        return _MIXED


def _spread(rows: int, count: int) -> Array:
    return np.linspace(0, rows - 1, min(rows, count)).astype(np.int64)


def _pairs(rows: int) -> Array:
    """A sample of so many rows, each with the one after it."""
    spread = _spread(rows, _PAIRS_A_BLOCK)
    return np.union1d(spread, np.minimum(spread + 1, rows - 1))


class OrderCheck:
    """Watches the blocks of one input, and refuses it if its dates run backwards.

    It reads a sample of each column of dates, of each that is named like a time, and of the `labels`. With a
    `group`, only the rows within each need be in order.
    """

    def __init__(
        self, first: Table, labels: Collection[str | None], hidden: Collection[str], group: str | None
    ) -> None:
        self._time_columns: dict[str, _TimeColumn] = {}
        for name in first.names if first.matrix is None else ():
            holds_dates = name not in hidden and _holds_dates(first, name)
            if holds_dates:
                _refuse_units(first, name)
            if holds_dates or name in labels or (name not in hidden and _TIME_NAME.fullmatch(name)):
                self._time_columns[name] = _TimeColumn(holds_dates)
        self._first, self._group = first, group
        self._rows, self._next_look = 0, 1

    def add(self, table: Table) -> None:
        """Sample the next block."""
        if not self._time_columns or not table.rows:
            return
        if self._group is None:
            rows = _pairs(table.rows)
            sequences = np.zeros(len(rows))
        else:
            groups = identities(table.column(self._group, "key"), of_groups=True)
            rows = np.flatnonzero(np.isin(groups, groups[_spread(table.rows, _GROUPS_A_BLOCK)]))
            rows = rows[np.argsort(groups[rows], kind="stable")][_pairs(len(rows))]
            sequences = groups[rows]
        for name, times in self._time_columns.items():
            if table.has(name):
                times.add(sequences.tolist(), values_of(rows_of(table.column(name, "key"), rows)))
        self._rows += table.rows

    def look(self) -> None:
        """Refuse the input if the rows so far are proof enough. Calling this for each line of a pipe stays cheap."""
        if self._rows >= self._next_look:
            self._next_look = 2 * self._rows
            self._directions(ended=False)

    def finish(self) -> str:
        """Refuse the input, or say what order its rows are in."""
        directions = self._directions(ended=True)
        dated = [name for name, times in self._time_columns.items() if times.holds_dates]
        for name in dated:
            if directions[name] == _FORWARD:
                return f"in order of {name}"
        for name in dated:
            if directions[name] == _MIXED and self._is_shuffled(name):
                raise _refusal(name, "are not in order of")
        return next((f"not in order of {name}" for name in dated if directions[name] == _MIXED), "")

    def _directions(self, ended: bool) -> dict[str, str]:
        directions = {name: times.direction(ended) for name, times in self._time_columns.items()}
        if not any(times.holds_dates and directions[name] == _FORWARD for name, times in self._time_columns.items()):
            for name, direction in directions.items():
                if direction == _BACKWARD:
                    raise _refusal(name, "run from newer to older by")
        return directions

    def _is_shuffled(self, name: str) -> bool:
        """Whether the dates, once sorted, would be an evenly spaced series."""
        if self._group or not 20 <= self._first.rows <= 10**5:
            return False
        column = year_first(self._first, name, self._first.column(name, "key"))
        moments = [dates.only(_meanings(value)) for value in values_of(column)]
        times = np.array([moment.in_utc().seconds for moment in moments if moment])
        gaps = np.diff(np.sort(times))
        if len(gaps) < 19 or not gaps.all():
            return False
        # Months differ in length by up to a ninth.
        return bool((gaps <= 1.12 * gaps.min()).mean() >= 0.7 and (np.diff(times) < 0).any())


def _refusal(name: str, how: str) -> OrderError:
    return OrderError(
        f"the rows {how} {quoted(name)}, so the model would learn from the future; sort them with --order-by {name},"
        " or keep them as they are with --keep-order (order_by= and keep_order= in Python)"
    )
