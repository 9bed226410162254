"""Finding each row's record, in a hash table with linear probing."""

import math
from typing import Any

from dgprune.conditions.kernels.kinds import GROUP, KEY_PARENT, KEY_STEP, KEY_VALUE, NO_COLUMN
from dgprune.conditions.kernels.layout import Memory, Rows
from dgprune.jit.compiling import Array, index, inlined, kernel, prefetch, scrambled, signed

_KEYS_IN_CACHE = 2**11
_SLOTS_A_LINE = 8


@inlined
def _first_place(records: Array, step: int, parent: int, value: int) -> int:
    return scrambled(value ^ (parent << 12) ^ step) & (len(records) - 1)


@inlined
def _place(records: Array, words: Array, step: int, parent: int, value: int) -> int:
    """Where a key is in the table, or else the free place where it belongs."""
    place = _first_place(records, step, parent, value)
    while records[index(place)]:
        at = signed(records[index(place)])
        if (
            words[index(at + KEY_VALUE)] == value
            and words[index(at + KEY_PARENT)] == parent
            and words[index(at + KEY_STEP)] == step
        ):
            break
        place = (place + 1) & (len(records) - 1)
    return place


@kernel
def list_records(records: Array, words: Array, offsets: Array) -> None:
    """Enter the records at these offsets in an empty table."""
    for at in offsets:
        records[_place(records, words, words[at + KEY_STEP], words[at + KEY_PARENT], words[at + KEY_VALUE])] = at


@inlined
def _prefetch_records(step: Any, memory: Memory, rows: Rows, first: int, last: int) -> None:
    """Have the likeliest record of each row on its way to the cache. The step's own column serves as scratch."""
    records, places = memory.records, rows.words[index(step.out)]
    for row in range(first, last):
        within = 0.0 if step.key == NO_COLUMN else rows.columns[index(step.key), index(row)]
        parent = signed(within) if within == within else signed(0)
        places[index(row)] = _first_place(records, step.out, parent, rows.words[index(step.first), index(row)])
        prefetch(records, places[index(row)])
    for row in range(first, last):
        at = signed(records[index(places[index(row)])])
        for slot in range(0, step.at + _SLOTS_A_LINE - 1, _SLOTS_A_LINE):
            prefetch(memory.words, at + slot)


@inlined
def find_records(step: Any, memory: Memory, rows: Rows, first: int, last: int, peek: bool) -> None:
    """Fill in the offset of each row's record, or NaN if its key is missing. A new key gets one, except in a peek."""
    columns, words, records, status = rows.columns, memory.words, memory.records, memory.status[0]
    labels, parents, out = index(step.first), index(step.key), index(step.out)
    if status.keys > _KEYS_IN_CACHE:
        _prefetch_records(step, memory, rows, first, last)
    for row in range(first, last):
        i = index(row)
        if step.kind == GROUP:
            if columns[labels, i] != columns[labels, i]:
                columns[labels, i] = status.latest_group
            elif not peek:
                status.latest_group = columns[labels, i]
        within = 0.0 if step.key == NO_COLUMN else columns[parents, i]
        if columns[labels, i] != columns[labels, i] or within != within:
            columns[out, i] = math.nan
            continue
        parent, value = signed(within), rows.words[labels, i]
        place = _place(records, words, step.out, parent, value)
        at = signed(records[index(place)])
        if not at and peek:
            at = step.extent
        elif not at:
            at = status.used
            status.used += step.at
            status.keys += 1
            for slot in range(at, at + step.at):
                words[index(slot)] = 0
            words[at + KEY_STEP], words[at + KEY_PARENT], words[at + KEY_VALUE] = step.out, parent, value
            records[place] = at
        columns[out, i] = at
