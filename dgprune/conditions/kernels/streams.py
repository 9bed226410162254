"""Running a stream down a block: each row reads what came before it, and is then added."""

import math
from typing import Any

from dgprune.conditions.kernels.kinds import (
    CONTEXT,
    HEAD_BYTE,
    HEAD_COUNT,
    HEAD_CURSOR,
    HEAD_SEQUENCE,
    HEAD_TOTAL,
    HEAD_WORDS,
    LAGS,
    NO_COLUMN,
    WINDOW_ENTRY,
)
from dgprune.conditions.kernels.layout import Memory, Program, Rows
from dgprune.conditions.kernels.packing import add_to_context
from dgprune.conditions.kernels.rings import add_to_window, lagged, next_entry, window_value
from dgprune.jit.compiling import Array, index, inlined, signed
from dgprune.specialists.rounds import ARRIVE, DEFER, PEEK


@inlined
def _empty(words: Array, head: int, kind: int, size: int) -> None:
    """A ring keeps its room."""
    words[head + HEAD_COUNT] = 0
    if kind == CONTEXT:
        words[head + HEAD_BYTE] = 1
        for slot in range(size):
            words[head + HEAD_WORDS + slot] = 0
    elif size:
        words[head + HEAD_CURSOR] = 0
        for slot in range(0 if kind == LAGS else WINDOW_ENTRY):
            words[head + HEAD_TOTAL + slot] = 0


@inlined
def _read(step: Any, kind: int, lags: Array, memory: Memory, head: int, rows: Rows, row: int) -> None:
    words, out = memory.words, index(step.out)
    if kind == LAGS:
        for number in range(step.first_lag, step.first_lag + step.lags):
            lag = lags[index(number)]
            value = lagged(memory, head, step.extent, lag.rows) if lag.rows else words[index(head + HEAD_COUNT)]
            rows.columns[index(lag.out), row] = value
    elif kind == CONTEXT:
        for slot in range(HEAD_WORDS - HEAD_COUNT + step.extent):
            rows.words[index(step.out + slot), row] = words[index(head + HEAD_COUNT + slot)]
    else:
        rows.columns[out, row] = window_value(memory, head, kind, step.extent)


@inlined
def _add(step: Any, kind: int, memory: Memory, head: int, value: float) -> None:
    if kind == CONTEXT:
        add_to_context(memory.words, head, step.extent, signed(step.constant), signed(value))
    elif kind != LAGS:
        add_to_window(memory, head, kind, step.extent, value)
    elif step.extent:
        memory.cells[index(next_entry(memory, head, step.extent, signed(1)))] = value
    memory.words[index(head + HEAD_COUNT)] += 1


@inlined
def _read_nothing(step: Any, lags: Array, columns: Array, row: int) -> None:
    if step.kind != LAGS:
        columns[step.out, row] = math.nan
    for number in range(step.first_lag, step.first_lag + step.lags):
        columns[lags[number].out, row] = math.nan


@inlined
def run_stream(
    program: Program, step: Any, kind: int, memory: Memory, rows: Rows, schedule: Array, first: int, last: int
) -> None:
    """A row is added as soon as it has been forecast, or with its outcome if the stream is late.

    Only rows `first` to `last` are forecast. `kind` is the step's own: as a constant, it strips the loop bare.
    """
    columns, words, keyed = rows.columns, memory.words, step.key != NO_COLUMN
    keys, sequences = index(step.key), index(program.sequence_column)
    for stretch in schedule:
        reads = stretch.mode != ARRIVE
        adds = stretch.mode != PEEK and stretch.mode != (DEFER if step.late else ARRIVE)
        begin, end = (max(stretch.first, first), min(stretch.last, last)) if reads else (stretch.first, stretch.last)
        for place in range(begin, end if reads or adds else 0):
            row, head = index(place), program.root + step.at
            if keyed:
                if columns[keys, row] != columns[keys, row]:
                    _read_nothing(step, program.lags, columns, row)
                    continue
                head = signed(columns[keys, row]) + step.at
            if words[index(head + HEAD_SEQUENCE)] != rows.words[sequences, row]:
                if not reads:
                    continue  # its sequence ended before its outcome arrived
                words[head + HEAD_SEQUENCE] = rows.words[sequences, row]
                _empty(words, head, kind, step.extent)
            if reads:
                _read(step, kind, program.lags, memory, head, rows, row)
            skipped = step.second != NO_COLUMN and math.isnan(columns[index(step.second), row])
            if adds and not skipped:
                _add(step, kind, memory, head, columns[index(step.first), row] if step.extent else 0.0)
