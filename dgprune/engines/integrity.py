"""Checks that a graph's loaded memory cannot take a kernel out of bounds."""

from typing import Any

import numpy as np

from dgprune.data.tables import Array
from dgprune.engines.program import Plan
from dgprune.errors import StateError
from dgprune.kernels import layout
from dgprune.kernels.counters import MOST_DENSE
from dgprune.kernels.layout import CHILDREN, COUNTER, FIRST_ROOT, OFFSET_MASK, TALLY, Memory
from dgprune.kernels.verifying import leaves_are_found


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise StateError("its weights and counts do not fit its model")


class _Audit:
    """Every slot past the written graph has at most one owner, and every slot that is no link is a number."""

    def __init__(self, plan: Plan, memory: Memory) -> None:
        self._plan, self._memory = plan, memory
        self._claimed = np.zeros(len(memory.pool), np.bool_)
        self._claims = 0
        self.numbers = np.zeros(len(memory.pool), np.bool_)
        self.numbers[FIRST_ROOT + len(plan.trees) : plan.fixed_slots] = True

    def _claim(self, offsets: Array, width: int) -> None:
        self._claims += len(offsets) * width
        _require((offsets >= self._plan.fixed_slots) & (offsets + width <= len(self._claimed)))
        _require(self._claims <= len(self._claimed))
        for slot in range(width):
            self._claimed[offsets + slot] = self.numbers[offsets + slot] = True

    def tree(self, number: int) -> tuple[Array, Array]:
        """A tree's rows, and those that are leaves."""
        words, bits = self._memory.words, self._plan.program.trees["bits"][number]
        links, above, rows, leaves = words[FIRST_ROOT + number :][:1], np.array([-1]), [], []
        while len(links):
            offsets, depths = links & OFFSET_MASK, links >> 32
            _require((above < depths) & (depths <= bits))
            self._claim(offsets, self._plan.shape.width)
            self.numbers[offsets + CHILDREN] = self.numbers[offsets + CHILDREN + 1] = False
            rows.append(offsets)
            leaves.append(offsets[depths == bits])
            links = words[(offsets[depths < bits, None] + [CHILDREN, CHILDREN + 1]).ravel()]
            above = np.repeat(depths[depths < bits], 2)
        return np.concatenate(rows), np.concatenate(leaves)

    def lists(self, counters: Array) -> None:
        words, symbols = self._memory.words, self._plan.shape.symbols
        entries, owners, pairs = counters, np.arange(len(counters)), list[Array]()
        while len(entries):
            self.numbers[entries + 1] = False
            entries = words[entries + 1] & OFFSET_MASK
            entries, owners = entries[entries != 0], owners[entries != 0]
            self._claim(entries, 2)
            listed = words[entries + 1] >> 32
            _require((listed >= 0) & (listed < symbols) & (len(pairs) < symbols))
            pairs.append(owners * symbols + listed)
        _require(np.diff(np.sort(np.concatenate([owners, *pairs]))))

    def finish(self) -> None:
        _require(self._claimed.sum() == self._claims)
        numbers = self._memory.pool[self.numbers]
        _require((numbers >= 0) & (numbers < np.inf))
        _require(self._memory.pool[:FIRST_ROOT] >= 0)


def check_whole(plan: Plan, memory: Memory) -> None:
    clock, words, shape, edges = memory.clock, memory.words, plan.shape, plan.program.edges
    counts = np.delete(clock, [layout.FIRST_INFINITE, layout.RECENT])
    _require((counts >= 0) & (counts < 2**62))
    _require(plan.fixed_slots <= clock[layout.USED] == len(words))
    _require(len(memory.tape) == (clock[layout.TAPE_HEAD] + 1) * plan.needs_tape)
    _require(clock[layout.TAPE_FLOOR] <= clock[layout.TAPE_HEAD] and (plan.needs_tape or not clock[layout.TAPE_HEAD]))
    _require(1 <= clock[layout.BYTE] <= (255 if shape.style == layout.BYTE_TREES else 1))
    audit, rows = _Audit(plan, memory), [edges["row"][plan.specialists].astype(np.int64)]
    path = np.zeros(plan.longest_path, np.uint32), np.zeros(plan.longest_path, np.int32)
    for number in np.flatnonzero(words[FIRST_ROOT : FIRST_ROOT + len(plan.trees)]).tolist():
        tree, (tree_rows, leaves) = plan.program.trees[number], audit.tree(number)
        source, stride = (words, 1) if tree["columns"] else (memory.tape, int(tree["stride"]))
        if tree["bits"] > 64:
            positions, floors = words[leaves + CHILDREN], words[leaves + CHILDREN + 1]
            _require((floors >= 0) & (floors <= positions) & (positions < len(source)))
        _require(leaves_are_found(words, FIRST_ROOT + number, int(tree["bits"]), stride, source, leaves, *path))
        rows.append(tree_rows)
    if shape.symbols > MOST_DENSE:
        every, nodes = np.concatenate(rows), np.unique(edges["counter"][edges["counter"] != 0]).astype(np.int64)
        audit.lists(np.concatenate([nodes, every + COUNTER, *[every + shape.ledger + TALLY] * bool(shape.ledger)]))
    audit.finish()
