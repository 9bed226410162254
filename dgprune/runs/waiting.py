"""The rows that have been forecast, and wait for their outcomes."""

from typing import Any, NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.specialists.rounds import ARRIVE, DEFER, STRETCH


class Arrivals(NamedTuple):
    """When outcomes arrive during some new rounds.

    Rows are numbered as in a block that has the `waited` oldest waiting rows, and then the new ones.
    """

    waited: int
    learned: int  # the block's rows whose outcomes have arrived by its end
    schedule: Array

    @classmethod
    def of(cls, arrived: Array, waiting: int) -> Arrivals:
        """`arrived` counts the outcomes that have come before each new round, and then those at the end."""
        rows, learned = len(arrived) - 1, int(arrived[-1])
        waited, firsts = min(waiting, learned), np.flatnonzero(np.diff(arrived, prepend=-1))
        schedule = np.empty((len(firsts), 2), STRETCH)
        arriving, deferred = schedule.T
        arriving["first"], arriving["last"] = np.append(0, arrived[firsts[:-1]]), arrived[firsts]
        deferred["first"], deferred["last"] = waited + firsts, waited + np.append(firsts[1:], rows)
        schedule["mode"] = ARRIVE, DEFER
        return cls(waited, learned, schedule.ravel())

    def padded(self, new: Array) -> Array:
        """An array for the block, from one for its new rows. If that is empty, so is this."""
        return np.concatenate([np.zeros((self.waited if len(new) else 0, *new.shape[1:]), new.dtype), new])


def arrived_before(rows: int, waiting: int, rows_late: int, days: Array | None, latest_day: float) -> Array:
    """How many of the `waiting` rows and of so many new ones have their outcomes before each new one, and at the end.

    Outcomes are so many rows late or, given the new rows' `days`, arrive when the day changes.
    """
    before = waiting + np.arange(rows + 1)
    if days is None:
        return np.maximum(before - rows_late, 0)
    return np.maximum.accumulate(before * np.append(days != np.append(latest_day, days[:-1]), False))


# For single rounds: one new row, and the outcome of the oldest.
ONE_DEFERRED, ONE_ARRIVES = Arrivals.of(np.zeros(2, np.int64), 0), Arrivals.of(np.ones(1, np.int64), 1)


class Queue:
    """Rows along an array's last axis, first in and first out."""

    def __init__(self, rows: Array) -> None:
        self._room, self._first, self._last = np.array(rows), 0, int(rows.shape[-1])

    @classmethod
    def empty(cls, *shape: int, dtype: Any = np.float64) -> Queue:
        """A queue of rows that have this shape."""
        return cls(np.zeros((*shape, 0), dtype))

    def __len__(self) -> int:
        return self._last - self._first

    @property
    def rows(self) -> Array:
        """All that wait."""
        return self._room[..., self._first : self._last]

    def copy(self) -> Queue:
        """A queue that shares nothing with this one."""
        return Queue(self.rows)

    def take(self, count: int) -> Array:
        """Remove the oldest rows. They are valid until the next are put in."""
        self._first += count
        return self._room[..., self._first - count : self._first]

    def put(self, rows: Array) -> None:
        """Add copies of some rows."""
        count = rows.shape[-1]
        if self._last + count > self._room.shape[-1]:
            room = np.empty((*self._room.shape[:-1], 2 * len(self) + count), self._room.dtype)
            room[..., : len(self)] = self.rows
            self._room, self._first, self._last = room, 0, len(self)
        self._room[..., self._last : self._last + count] = rows
        self._last += count

    def passing(self, rows: Array, arrivals: Arrivals) -> Array:
        """The block of the rows that have waited and these new ones. Those that it leaves unlearned now wait."""
        block = np.concatenate([self.take(arrivals.waited), rows], axis=-1)
        self.put(block[..., arrivals.learned :])
        return block
