"""Columns of dates: settling the order of day and month, and reading many at once."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dgprune.data import dates
from dgprune.data.columns import NO_TIME, NO_ZONE, Array, Coded, Column, Moments, Strings, coded
from dgprune.data.tables import Table
lazy from dgprune.data.arrow import iso_moments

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


def year_first(table: Table, name: str, column: Column) -> Coded:
    """A table's column, with each date that the rest of the column settles in ISO form."""
    cells = coded(column)
    orders = table.dates.narrow(name, cells.values)
    if len(orders) > 1 and open_cells(cells.values, orders):
        orders = table.dates.search(name)
    if given := table.dates.given:
        unfit = np.flatnonzero(np.isin(cells.codes, open_cells(cells.values, orders)))
        for row in unfit[:1].tolist():
            table.refuse(row, name, cells.values[cells.codes[row]], f"is not a date under --dates {given}")
    return in_order(cells, orders)
