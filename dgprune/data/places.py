"""Which sequence each row belongs to, and its position there."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgprune.data.columns import Array, Column, rows_of
from dgprune.data.groups import changes, groups_together
from dgprune.data.identities import identities
from dgprune.data.tables import Table


class Places(NamedTuple):
    """Where the rows of a block are."""

    positions: Array  # from 0
    identify: Callable[[Array], Column]  # as in a table


class Placer:
    """Follows the blocks of an input. Sequences that the data does not name are numbered, from `first_id`."""

    def __init__(self, group: str | None = None, first_id: int = 1) -> None:
        self._group = group
        self._latest_id = first_id - 1
        self._length = 0  # of the latest sequence so far
        self._group_lengths: dict[float, int] = {}

    def places(self, table: Table) -> Places:
        """Those of the next block."""
        if (group := self._group) is not None:
            return Places(self._in_groups(table, group), lambda rows: rows_of(table.column(group, "key"), rows))
        starts, id_before = np.array(table.starts, np.int64), self._latest_id
        if table.rows and not self._length and 0 not in starts[:1]:
            starts = np.append(0, starts)
        lengths = np.diff(starts, prepend=0, append=table.rows)
        positions = np.arange(table.rows) - np.repeat(np.append(-self._length, starts), lengths)
        if table.rows:
            self._latest_id, self._length = id_before + len(starts), int(positions[-1]) + 1
        return Places(positions, table.identify or (lambda rows: id_before + np.searchsorted(starts, rows, "right")))

    def _in_groups(self, table: Table, group: str) -> Array:
        if len(table.starts):  # another file, which starts every group afresh
            self._group_lengths.clear()
        labels = identities(table.column(group, "key"), of_groups=True)
        order = np.argsort(labels, kind="stable")
        firsts = changes(labels[order])
        groups, sizes = labels[order[firsts]].tolist(), np.diff(firsts, append=table.rows)
        before = np.array([self._group_lengths.get(each, 0) for each in groups], np.int64)
        self._group_lengths.update(zip(groups, (before + sizes).tolist(), strict=True))
        positions = np.empty(table.rows, np.int64)
        positions[order] = np.arange(table.rows) + np.repeat(before - firsts, sizes)
        return positions


def groups_as_sequences(table: Table, groups: Array, name: str) -> Table:
    """The rows group by group, each of which is a sequence. `groups` are the identities of the column `name`."""
    order = groups_together(groups)
    return replace(
        table.select(order),
        starts=changes(groups[order]).tolist(),
        identify=lambda rows: rows_of(table.column(name, "key"), order[rows]),
    )
