"""Finding the rows of a new input in a job's history, by their keys however they are spelled."""

from typing import NamedTuple

import numpy as np

from dgprune.data import dates
from dgprune.data.columns import Array, Column, Flat, Strings, begins_with, coded, joined, length, rows_of, values_of
from dgprune.data.date_columns import in_order, open_cells
from dgprune.data.keys import group_numbers, ranking
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import HEAD, Table
from dgprune.errors import DataError, quoted
from dgprune.saving.history import History
lazy from dgprune.data.arrow import among


class Match(NamedTuple):
    """How an input's rows stand to those of the history."""

    places: Array  # of each input row in the history, or -1
    ranks: Array | None = None  # of the history's keys and then the input's, if each group's rise as numbers or dates
    kind: str = "text"  # of those keys
    groups: Array | None = None  # a number for the group of each of those rows
    doubt: str | None = None  # why keys that were not found may be there all the same, and what to do


def matched(history: History, table: Table, keys: Flat, groups: Flat | None) -> Match:
    """A row is its key within its group. Refuses an input in which one is empty or comes twice."""
    rows = len(history)
    same_groups = groups is None or (history.groups is not None and begins_with(groups, history.groups))
    if not rows or (begins_with(keys, history.keys) and same_groups):
        # The usual case, in which no old key has to be interpreted.
        suspects = np.append(_spelled_like_later_rows(keys, rows), np.arange(rows, len(keys)))
        group_ranks = None if groups is None else group_numbers(groups[suspects])
        _refuse_twins(table, keys, suspects, _identities(ranking(keys[suspects]).ranks, group_ranks))
        return Match(np.where(np.arange(len(keys)) < rows, np.arange(len(keys)), -1))
    old, new, doubt = _with_dates_settled(history.keys, keys, table.dates.given)
    both = joined([old, new])
    ranks, kind = ranking(both)
    group_ranks = None if groups is None or history.groups is None else group_numbers(history.groups, groups)
    # Format 1 did not keep each row's group, and its keys were unique across groups.
    known_groups = None if history.unverified else group_ranks
    identities = _identities(ranks, known_groups)
    _refuse_twins(table, keys, np.arange(len(keys)), identities[rows:])
    places = _places(identities, rows)
    if kind == "numbers" and (places < 0).any():
        values = ranking(both, by_value=True).ranks
        if _are_respelled(_identities(values, known_groups), rows, places):
            ranks, places = values, _places(_identities(values, known_groups), rows)
    if kind == "text" and (places < 0).all() and _changed_kind(old, new):
        doubt = doubt or (
            f"its keys, such as {key_text(keys, 0)}, are of another kind than the state's, such as"
            f" {key_text(history.keys, 0)}; spell them as before or, only if none of its rows has been learned,"
            " give --append"
        )
    rising = (
        None if kind == "text" or (groups is not None and known_groups is None) else _rising(ranks, known_groups, rows)
    )
    return Match(places, rising, kind, group_ranks, doubt)


def _places(identities: Array, rows: int) -> Array:
    """Where each identity after the first `rows` is among those, or -1."""
    order = np.argsort(identities[:rows], kind="stable")
    nearest = order[np.minimum(np.searchsorted(identities[order], identities[rows:]), rows - 1)]
    return np.where(identities[nearest] == identities[rows:], nearest, -1)


def _are_respelled(values: Array, rows: int, as_spelled: Array) -> bool:
    """Whether 1.50 is the history's 1.5: neither side has both, and it has the same neighbour or is the last row."""
    if any(len(np.unique(side)) < len(side) for side in np.split(values, [rows])):
        return False
    places = _places(values, rows)
    respelled, follows = places != as_spelled, (np.diff(places) == 1) & (places[:-1] >= 0)
    return bool((follows & (respelled[1:] | respelled[:-1])).any() or (places[respelled] == rows - 1).any())


def _rising(ranks: Array, groups: Array | None, rows: int) -> Array | None:
    """The ranks by group and then by key, if keys rise within each group of the history and of the input."""
    if groups is None:
        groups = np.zeros(len(ranks), np.int64)
    else:
        _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
        groups = firsts[numbers]
    ranks = _identities(ranks, groups)
    in_groups = (ranks[side][np.argsort(groups[side], kind="stable")] for side in (slice(rows), slice(rows, None)))
    return ranks if all((np.diff(side) > 0).all() for side in in_groups) else None


def _spelled_like_later_rows(keys: Flat, rows: int) -> Array:
    """Those of the first `rows` keys that a later one may repeat."""
    if not isinstance(keys, Strings) or not rows:
        return np.arange(rows)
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
    if all(dates.day_of_month(symbol_text(values_of(rows_of(side, slice(1)))[0])) for side in (old, new)):
        return False
    before, now = ranking(rows_of(old, slice(-HEAD, None))).kind, ranking(rows_of(new, slice(HEAD))).kind
    return before != now and ("dates" in (before, now) or (before == "numbers" and length(old) >= 3))


def key_text(keys: Flat, row: int) -> str:
    """One cell, quoted for a message."""
    return quoted(symbol_text(keys[row : row + 1].tolist()[0]))


def row_name(history: History, row: int) -> str:
    """A row's key, and its group if that is known."""
    key = key_text(history.keys, row)
    return (
        key if history.groups is None or row < history.unverified else f"{key} of group {key_text(history.groups, row)}"
    )
