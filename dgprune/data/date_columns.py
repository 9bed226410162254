"""Columns of dates: settling the order of day and month, and reading many at once."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dgprune.data import cells, dates
from dgprune.data.columns import MOMENT, NO_TIME, NO_ZONE, Array, Coded, Column, Moments, Strings, coded, occurring
from dgprune.data.tables import Table
lazy from dgprune.data.arrow import days_and_clocks, iso_moments

# With so few, interpreting each cell is quicker than setting out to read them in bulk.
FEW_ROWS = 100


def in_bulk(column: Column) -> Moments | None:
    """The column's dates, if they can be read without interpreting each cell."""
    if isinstance(column, Strings) and len(column) > FEW_ROWS:
        return iso_moments(column)
    return column if isinstance(column, Moments) else None


def rounded_down(column: Moments, unit: int, exact: Sequence[dates.Moment] = ()) -> Coded:
    """The times in whole units of so many seconds, which leaves few to interpret. The units of `exact` keep theirs."""
    starts, codes = np.unique(column.records["seconds"] // unit, return_inverse=True)
    times = (starts * unit).view("M8[s]")
    texts = np.where(starts == NO_TIME // unit, "", np.datetime_as_string(times, "s" if unit % dates.DAY else "D"))
    kept = np.flatnonzero(np.isin(starts, [moment.seconds // unit for moment in exact])[codes])
    codes[kept] = len(starts) + np.arange(len(kept))
    return Coded(codes, texts.tolist() + column[kept].tolist())


def instants(column: Moments) -> Array:
    """The seconds since 1970, as `cells.number_or_time` gives them."""
    seconds, nanoseconds, offsets = (column.records[name] for name in ("seconds", "nanoseconds", "offset"))
    return np.where(seconds == NO_TIME, np.nan, seconds - np.where(offsets == NO_ZONE, 0, offsets) + nanoseconds / 1e9)


def open_cells(values: Sequence[Any], orders: Collection[str] = dates.ORDERS) -> list[int]:
    """The places of the dates that these orders do not settle."""
    return [
        place
        for place, value in enumerate(values)
        if (each := dates.order_dependent(value)) and not dates.only(each, orders)
    ]


def in_order(column: Coded, orders: Collection[str]) -> Coded:
    """The column with dates such as 01/02/2024 in ISO form, where the orders that are left agree on them."""
    values = list(column.values)
    for place in open_cells(values):
        if moment := dates.only(dates.order_dependent(values[place]), orders):
            values[place] = moment.text
    return Coded(column.codes, values)


def _orders_left(table: Table, name: str, values: Sequence[Any]) -> set[str]:
    """Those that fit a column with these cells. The rest of it is searched only if they need it."""
    orders = table.dates.narrow(name, values)
    return table.dates.search(name) if len(orders) > 1 and open_cells(values, orders) else orders


def settled_in_bulk(table: Table, name: str, column: Column) -> Moments | None:
    """`in_bulk`, and also for times such as 1/31/2024 9:30 PM, which have few days and few clocks to interpret."""
    if (moments := in_bulk(column)) is not None or not isinstance(column, Strings) or len(column) <= FEW_ROWS:
        return moments
    if not any(isinstance(cell, str) and " " in cell and dates.order_dependent(cell) for cell in table.head(name)):
        return None
    days, clocks = (occurring(part) for part in days_and_clocks(column))
    times = list(map(dates.time_of_day, clocks.values))
    is_missing = np.array(list(map(cells.is_missing, days.values)))
    if None in times or not all(is_missing | list(map(dates.is_day_alone, days.values))):
        return None
    orders = _orders_left(table, name, days.values)
    midnights = [
        dates.Moment(0) if gap else dates.only(dates.readings(day), orders)
        for day, gap in zip(days.values, is_missing, strict=True)
    ]
    gaps = is_missing[days.codes]
    if None in midnights or np.array(list(map(bool, clocks.values)))[clocks.codes[gaps]].any():
        return None
    rows = [(time.seconds, time.nanoseconds, NO_ZONE if time.offset is None else time.offset) for time in times if time]
    records = np.array(rows, MOMENT)[clocks.codes]
    records["seconds"] += np.array([day.seconds for day in midnights if day])[days.codes]
    records["seconds"][gaps] = NO_TIME
    return Moments(records)


def year_first(table: Table, name: str, column: Column) -> Coded:
    """A table's column, with each date that the rest of the column settles in ISO form."""
    found = coded(column)
    orders = _orders_left(table, name, found.values)
    if given := table.dates.given:
        unfit = np.flatnonzero(np.isin(found.codes, open_cells(found.values, orders)))
        for row in unfit[:1].tolist():
            table.refuse(row, name, found.values[found.codes[row]], f"is not a date under --dates {given}")
    return in_order(found, orders)
