"""Lays a table of comparisons, and the steps behind their columns, out for the kernels."""

from collections import Counter

import numpy as np

from dgprune.conditions.columns import Step
from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.kernels import kinds
from dgprune.conditions.kernels.kinds import KEY_SLOTS, NO_COLUMN, entry_slots, head_slots
from dgprune.conditions.kernels.layout import LAG, STEP, Program
from dgprune.conditions.kernels.routing import COMPARISON

# A block of so many cells stays in the cache.
_BLOCK_CELLS = 2**18
_FEWEST_ROWS = 64
_ROOT = 1  # an offset of 0 means none


class Plan:
    """The `program`, and the sizes that running it needs. It never changes, so runs share it."""

    def __init__(self, comparisons: Comparisons) -> None:
        columns = comparisons.columns
        self.places, self.width, self.counted = np.array(columns.places()), columns.count, len(comparisons.counted)
        self.block_rows = max(_BLOCK_CELLS // max(self.width, 1), _FEWEST_ROWS)
        tests = np.array(comparisons.rows, COMPARISON)
        tests["column"] = self.places[tests["column"]]
        rows, lags, heads = [], list[tuple[int, int]](), Counter[int]()
        for step, out in columns.steps.items():
            own_lags, at = columns.lags.get(step, {}), 0
            step = step._replace(size=max(own_lags)) if own_lags else step
            if step.kind >= kinds.LAGS:
                at = KEY_SLOTS + heads[step.key]
                heads[step.key] += head_slots(step.kind, step.size)
            rows.append((*step, out, at, step.first in columns.late, len(lags), len(own_lags)))
            lags += own_lags.items()
        steps, lag_table = np.array(rows, STEP), np.array(lags, LAG)
        is_key = (steps["kind"] == kinds.KEY) | (steps["kind"] == kinds.GROUP)
        # The root's record comes first in memory, and then an empty one for each key.
        sizes = KEY_SLOTS + np.array([heads[key] for key in (NO_COLUMN, *steps["out"][is_key].tolist())])
        steps["at"][is_key], steps["size"][is_key] = sizes[1:], _ROOT + np.cumsum(sizes)[:-1]
        self.fixed_slots, self.record_slots = _ROOT + int(sizes.sum()), int(sizes[1:].sum())
        for field in ("first", "second", "key", "out"):
            steps[field] = self.places[steps[field]]
        lag_table["out"] = self.places[lag_table["out"]]
        self.keys, self.streams = steps[is_key], steps[steps["kind"] >= kinds.LAGS]
        rings = [
            (entry_slots(kind), size) for kind, size in self.streams[["kind", "size"]].tolist() if kind != kinds.CONTEXT
        ]
        self.entry_slots = sum(slots for slots, size in rings if size)  # of one entry in every ring
        self.ring_slots = sum(slots * size for slots, size in rings)  # of every ring when it is full
        self.program = Program(
            steps=steps,
            lags=lag_table,
            translations=np.array(list(columns.translations), np.float64, ndmin=2),
            comparisons=tests,
            sequence_column=int(self.places[columns.steps.get(Step(kinds.SEQUENCE), NO_COLUMN)]),
            root=_ROOT,
        )
