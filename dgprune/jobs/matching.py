"""Finding the rows of a new input in a job's history, by their keys however they are spelled."""

from typing import NamedTuple

import numpy as np

from dgprune.data import dates
from dgprune.data.columns import Array, Column, Flat, Strings, begins_with, coded, joined, length, rows_of
from dgprune.data.date_columns import in_order, open_cells
from dgprune.data.keys import ranking
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import HEAD, Table
from dgprune.errors import DataError, quoted
from dgprune.saving.history import History


class Match(NamedTuple):
    places: Array  # of each input row in the history, or -1
    ranks: Array | None = None  # of the history's keys and then the input's, if both rise as numbers or as dates
    kind: str = "text"  # of those keys
    groups: Array | None = None  # a number for the group of each of those rows
    doubt: str | None = None  # why keys that were not found may be there all the same


def matched(history: History, table: Table, keys: Flat, groups: Flat | None) -> Match:
    """A row is its key within its group. Refuses an input in which one is empty or comes twice."""
    rows = len(history)
    same_groups = groups is None or (history.groups is not None and begins_with(groups, history.groups))
    if not rows or (begins_with(keys, history.keys) and same_groups):
        # The usual case, in which no old key has to be interpreted.
        suspects = np.append(_spelled_like_later_rows(keys, rows), np.arange(rows, len(keys)))
        group_ranks = None if groups is None else ranking(groups[suspects]).ranks
        _refuse_twins(table, keys, suspects, _identities(ranking(keys[suspects]).ranks, group_ranks))
        return Match(np.where(np.arange(len(keys)) < rows, np.arange(len(keys)), -1))
    old, new, doubt = _with_dates_settled(history.keys, keys, table.dates.given)
    ranks, kind = ranking(joined([old, new]))
    group_ranks = None if groups is None or history.groups is None else ranking(joined([history.groups, groups])).ranks
    # Format 1 did not keep each row's group, and its keys were unique across groups.
    identities = _identities(ranks, None if history.unverified else group_ranks)
    _refuse_twins(table, keys, np.arange(len(keys)), identities[rows:])
    order = np.argsort(identities[:rows], kind="stable")
    nearest = order[np.minimum(np.searchsorted(identities[order], identities[rows:]), rows - 1)]
    places = np.where(identities[nearest] == identities[rows:], nearest, -1)
    if kind == "text" and (places < 0).all() and _changed_kind(old, new):
        doubt = doubt or "its keys are of another kind than those in the state"
    rising = kind != "text" and groups is None and all((np.diff(part) > 0).all() for part in np.split(ranks, [rows]))
    return Match(places, ranks if rising else None, kind, group_ranks, doubt)


def _spelled_like_later_rows(keys: Flat, rows: int) -> Array:
    """Those of the first `rows` keys that a later one may repeat."""
    if not isinstance(keys, Strings) or not rows:
        return np.arange(rows)
    from dgprune.data.arrow import among

    return np.flatnonzero(among(keys[:rows], keys[rows:]))


def _identities(keys: Array, groups: Array | None) -> Array:
    return keys if groups is None else np.where(keys < 0, -1, groups * (keys.max(initial=0) + 1) + keys)


def _refuse_twins(table: Table, keys: Flat, rows: Array, identities: Array) -> None:
    order = np.argsort(identities, kind="stable")
    twins = order[1:][identities[order[1:]] == identities[order[:-1]]]
    for empty in np.flatnonzero(identities < 0)[:1].tolist():
        raise DataError(f"{table.locate(int(rows[empty]))}: the key is empty")
    if len(twins):
        row = int(rows[twins.min()])
        raise DataError(f"{table.locate(row)}: the key {key_text(keys, row)} is there twice")


def _has_year_last(keys: Flat) -> bool:
    ends = [*keys[:1].tolist(), *keys[-1:].tolist()]
    meanings = [dates.readings(key.strip()) for key in ends if isinstance(key, str)]
    return any(each and (len(each) < len(dates.ORDERS) or not dates.only(each)) for each in meanings)


def _with_dates_settled(old: Flat, new: Flat, given: str | None) -> tuple[Column, Column, str | None]:
    """Each side shows the order of its own day and month, or else takes the other's. Those left open stay text."""
    if not _has_year_last(old) and not _has_year_last(new):
        return old, new, None
    old_cells, new_cells = coded(old), coded(new)
    old_orders = dates.fitting_orders(old_cells.values)
    new_orders = {given} if given else dates.fitting_orders(new_cells.values)
    common = old_orders & new_orders
    settled = in_order(new_cells, common or new_orders)
    unsure = not _has_year_last(old) and open_cells(settled.values)
    doubt = f"its key {quoted(settled.values[unsure[0]])} {dates.OPEN_ORDER}" if unsure else None
    return in_order(old_cells, common or old_orders), settled, doubt


def _changed_kind(old: Column, new: Column) -> bool:
    """Such as dates that a spreadsheet has turned into serial numbers. A few ids may be numbers by chance."""
    before, now = ranking(rows_of(old, slice(-HEAD, None))).kind, ranking(rows_of(new, slice(HEAD))).kind
    return before != now and ("dates" in (before, now) or (before == "numbers" and length(old) >= 3))


def key_text(keys: Flat, row: int) -> str:
    return quoted(symbol_text(keys[row : row + 1].tolist()[0]))
