"""A run's history, as the named arrays of docs/format.md. They hold no offsets: loading computes every one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dgprune.conditions.kernels import kinds
from dgprune.conditions.kernels.kinds import (
    HEAD_BYTE,
    HEAD_COUNT,
    HEAD_CURSOR,
    HEAD_RING,
    HEAD_ROOM,
    HEAD_SEQUENCE,
    HEAD_TOTAL,
    KEY_PARENT,
    KEY_STEP,
    KEY_VALUE,
    NO_COLUMN,
    WHOLE_BYTES,
    WINDOW_ENTRY,
    entry_slots,
)
from dgprune.conditions.kernels.layout import Rows
from dgprune.conditions.kernels.steps import work_out
from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.programs import Plan
from dgprune.data.alphabet import SYMBOL
from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.specialists.rounds import PEEK, at_once

# Gives a saved array by its name, type and shape, or raises StateError.
Stored = Callable[[str, Any, tuple[int | None, ...]], Array]
_MOST_ROUNDS = 2**53


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise StateError("its history does not fit its model")


def _entries(rings: Array, counts: Array, stream: Any) -> Array:
    """The slots of the entries that each ring holds, oldest first, with a row for each entry."""
    kept, slots = np.minimum(counts, stream["extent"]), entry_slots(stream["kind"])
    numbers = np.repeat(counts - np.cumsum(kept), kept) + np.arange(kept.sum())
    firsts: Array = np.repeat(rings, kept) + numbers % stream["extent"] * slots
    return firsts[:, None] + np.arange(slots)


def history_arrays(lookback: Lookback) -> dict[str, Array]:
    """Copies of all that the history holds."""
    plan, (cells, words, table, status, _) = lookback.plan, lookback.memory
    arrays = {"latest_group": status["latest_group"].copy()}
    offsets, records = np.sort(table[table != 0]).astype(np.int64), {NO_COLUMN: np.array([plan.program.root])}
    for number, key in enumerate(plan.keys):
        records[key["out"]] = own = offsets[words[offsets + KEY_STEP] == key["out"]]
        arrays[f"keys{number}"] = cells[own + KEY_VALUE]
        if key["key"] != NO_COLUMN:
            arrays[f"keys{number}_within"] = np.searchsorted(records[key["key"]], words[own + KEY_PARENT])
    for number, stream in enumerate(plan.streams):
        name, heads = f"stream{number}", records[stream["key"]] + stream["at"]
        is_current = words[heads + HEAD_SEQUENCE] == status["sequence"]
        arrays[f"{name}_counts"] = counts = words[heads + HEAD_COUNT] * is_current
        if stream["kind"] == kinds.CONTEXT:
            contexts = words[heads[:, None] + HEAD_BYTE + np.arange(1 + stream["extent"])]
            contexts[~is_current] = [1, *[0] * stream["extent"]]
            arrays[name] = contexts
        elif stream["extent"]:
            arrays[name] = cells[_entries(words[heads + HEAD_RING], counts, stream)]
        if kinds.LAGS < stream["kind"] < kinds.CONTEXT:
            totals = cells[heads[:, None] + HEAD_TOTAL + np.arange(WINDOW_ENTRY)]
            arrays[f"{name}_totals"] = np.where(is_current[:, None], totals, 0.0)
    return arrays


def restored_history(plan: Plan, stored: Stored) -> Lookback:
    """The reverse of `history_arrays`. Raises StateError for arrays that do not fit the plan."""
    lookback, records = Lookback(plan), {NO_COLUMN: np.array([plan.program.root])}
    status = lookback.memory.status
    status["latest_group"] = stored("latest_group", np.float64, (1,))
    _require(~np.isnan(status["latest_group"]))
    for number, key in enumerate(plan.keys):
        values = stored(f"keys{number}", np.float64, (None,))
        records[key["out"]] = own = _allocated(lookback, np.full(len(values), key["at"]))
        lookback.memory.cells[own + KEY_VALUE], lookback.memory.words[own + KEY_STEP] = values, key["out"]
        if key["key"] != NO_COLUMN:
            within = stored(f"keys{number}_within", np.int64, values.shape)
            _require((within >= 0) & (within < len(records[key["key"]])))
            lookback.memory.words[own + KEY_PARENT] = records[key["key"]][within]
    offsets = np.concatenate(list(records.values()))[1:]
    status["keys"] = len(offsets)
    lookback.list_records(offsets, 4 * len(offsets))
    for number, stream in enumerate(plan.streams):
        _restore_stream(lookback, stream, records[stream["key"]] + stream["at"], f"stream{number}", stored)
    return lookback


def _allocated(lookback: Lookback, sizes: Array) -> Array:
    """The offsets of new stretches of cells, which are all zeros."""
    first, slots = lookback.used, int(sizes.sum())
    if len(lookback.memory.cells) < first + slots:
        lookback.resize(2 * (first + slots))
    lookback.memory.cells[first : first + slots] = 0.0
    lookback.memory.status["used"] += slots
    offsets: Array = first + np.cumsum(sizes) - sizes
    return offsets


def _check_contexts(stream: Any, counts: Array, bytes_so_far: Array) -> None:
    _require((counts >= 0) & (bytes_so_far >= 1) & (bytes_so_far <= (255 if stream["constant"] == WHOLE_BYTES else 1)))


def _restore_stream(lookback: Lookback, stream: Any, heads: Array, name: str, stored: Stored) -> None:
    size, counts = int(stream["extent"]), stored(f"{name}_counts", np.int64, heads.shape)
    _require((counts >= 0) & (counts < _MOST_ROUNDS))
    words = lookback.memory.words
    words[heads + HEAD_SEQUENCE], words[heads + HEAD_COUNT] = lookback.memory.status["sequence"], counts
    if stream["kind"] == kinds.CONTEXT:
        contexts = stored(name, np.int64, (len(heads), 1 + size))
        _check_contexts(stream, counts, contexts[:, 0])
        words[heads[:, None] + HEAD_BYTE + np.arange(1 + size)] = contexts
    elif size:
        kept, slots = np.minimum(counts, size), entry_slots(stream["kind"])
        entries = stored(name, np.float64, (kept.sum(), slots))
        rings = _allocated(lookback, kept * slots)
        cells, words = lookback.memory.cells, lookback.memory.words
        words[heads + HEAD_RING], words[heads + HEAD_ROOM], words[heads + HEAD_CURSOR] = rings, kept, counts % size
        cells[_entries(rings, counts, stream)] = entries
        if stream["kind"] != kinds.LAGS:
            totals = stored(f"{name}_totals", np.float64, (len(heads), WINDOW_ENTRY))
            cells[heads[:, None] + HEAD_TOTAL + np.arange(WINDOW_ENTRY)] = totals


def without_offsets(lookback: Lookback, columns: Array) -> Array:
    """The bits of some rows' columns. A record's offset becomes 0, and a sequence's number 1 if it is current."""
    plan, words = lookback.plan, columns.copy().view(np.int64)
    words[plan.keys["out"]] = 0
    words[plan.program.sequence_column] = words[plan.program.sequence_column] == lookback.memory.status["sequence"]
    return words


def with_offsets(lookback: Lookback, words: Array) -> Array:
    """The reverse of `without_offsets`, for rows that the history has seen."""
    plan, columns, rows = lookback.plan, words.view(np.float64), words.shape[1]
    peek = Rows(columns, words, np.zeros(rows, SYMBOL), NO_STARTS, at_once(rows, PEEK))
    work_out(plan.program._replace(steps=plan.keys), lookback.memory, peek)
    _require(columns[plan.keys["out"]] != plan.keys["extent"][:, None])
    for stream in plan.streams[plan.streams["kind"] == kinds.CONTEXT]:
        _check_contexts(stream, words[stream["out"]], words[stream["out"] + 1])
    return columns
