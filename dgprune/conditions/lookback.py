"""The history of a run: what its lags and windows remember, for every group and key."""

import math

import numpy as np

from dgprune.conditions.kernels.keys import list_records
from dgprune.conditions.kernels.kinds import FIRST_ROOM
from dgprune.conditions.kernels.layout import STATUS, Memory, Rows
from dgprune.conditions.kernels.routing import MISSING
from dgprune.conditions.kernels.steps import work_out
from dgprune.conditions.programs import Plan
from dgprune.data.tables import Array

NO_STARTS = np.zeros(0, np.bool_)
# The group of the rounds that come before any names one. No label has this identity.
_NO_GROUP = math.inf


class Lookback:
    """Works out a plan's columns, block after block."""

    def __init__(self, plan: Plan) -> None:
        self.plan, cells = plan, np.zeros(plan.fixed_slots)
        status = np.array([(len(cells), 0, 1, _NO_GROUP)], STATUS)
        self.memory = Memory(
            cells, cells.view(np.int64), np.zeros(1, np.uint32), status, np.zeros(plan.counted, MISSING)
        )

    @property
    def used(self) -> int:
        """The slots of its cells that are in use."""
        return int(self.memory.status["used"][0])

    def restart(self) -> None:
        """Begin a new sequence, in every group."""
        self.memory.status["sequence"] += 1

    def make_room(self, rows: int) -> None:
        """Make sure that so many more rows can be added."""
        plan, used = self.plan, self.used
        # A ring doubles once for its old entries, and then takes a few slots for each new one.
        growth = min(rows * plan.ring_slots, 2 * used + rows * (8 + FIRST_ROOM) * plan.entry_slots)
        if len(self.memory.cells) < used + (needed := rows * plan.record_slots + growth):
            self.resize(used + max(needed * 3 // 2, used))
        keys = int(self.memory.status["keys"][0])
        if len(self.memory.records) < (places := 4 * keys + 2 * rows * len(plan.keys)):
            self.list_records(self.memory.records[self.memory.records != 0], places)

    def resize(self, slots: int) -> None:
        """Move to so many cells. The unused ones are not initialised."""
        cells = np.empty(slots)
        cells[: self.used] = self.memory.cells[: self.used]
        self.memory = self.memory._replace(cells=cells, words=cells.view(np.int64))

    def list_records(self, offsets: Array, places: int) -> None:
        """Make a new hash table of these records, with more than so many places."""
        self.memory = self.memory._replace(records=np.zeros(1 << places.bit_length(), np.uint32))
        if len(offsets):
            list_records(self.memory.records, self.memory.words, np.sort(offsets).astype(np.int64))

    def block(self, features: Array, waited: Array | None = None) -> Array:
        """Room for all the columns of some rows, with the features filled in. Any rows that `waited` come first."""
        first = 0 if waited is None else waited.shape[1]
        columns = np.empty((self.plan.width, first + features.shape[1]))
        columns[: len(features), first:] = features
        if waited is not None:
            columns[:, :first] = waited
        return columns

    def fill(self, columns: Array, outcomes: Array, starts: Array, schedule: Array) -> None:
        """Work out the rest of a block's columns, and move past its rows unless they are peeks."""
        work_out(self.plan.program, self.memory, Rows(columns, columns.view(np.int64), outcomes, starts, schedule))

    def copy(self) -> Lookback:
        """A history that shares nothing with this one."""
        twin, memory = Lookback(self.plan), self.memory
        twin.memory = memory._replace(
            records=memory.records.copy(), status=memory.status.copy(), missing=twin.memory.missing
        )
        twin.resize(self.used)
        return twin
