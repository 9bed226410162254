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
from dgprune.jit.compiling import Array, index, inlined, prefetch, signed
from dgprune.specialists.rounds import ARRIVE, DEFER, PEEK

_ROWS_AHEAD = 12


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
            value = lagged(memory, head, step.size, lag.rows) if lag.rows else words[index(head + HEAD_COUNT)]
            rows.columns[index(lag.out), row] = value
    elif kind == CONTEXT:
        for slot in range(HEAD_WORDS - HEAD_COUNT + step.size):
            rows.words[index(step.out + slot), row] = words[index(head + HEAD_COUNT + slot)]
    else:
        rows.columns[out, row] = window_value(memory, head, kind, step.size)


@inlined
def _add(step: Any, kind: int, memory: Memory, head: int, value: float) -> None:
    if kind == CONTEXT:
        add_to_context(memory.words, head, step.size, signed(step.constant), signed(value))
    elif kind != LAGS:
        add_to_window(memory, head, kind, step.size, value)
    elif step.size:
        memory.cells[index(next_entry(memory, head, step.size, signed(1)))] = value
    memory.words[index(head + HEAD_COUNT)] += 1


@inlined
def _read_nothing(step: Any, lags: Array, columns: Array, row: int) -> None:
    if step.kind != LAGS:
        columns[step.out, row] = math.nan
    for number in range(step.first_lag, step.first_lag + step.lags):
        columns[lags[number].out, row] = math.nan


@inlined
def run_stream(program: Program, step: Any, kind: int, memory: Memory, rows: Rows) -> None:
    """A row is added as soon as it has been forecast, or with its outcome if the stream is late.

    `kind` is the step's own. A constant there lets the compiler strip the loop bare.
    """
    columns, words, keyed = rows.columns, memory.words, step.key != NO_COLUMN
    keys, sequences = index(step.key), index(program.sequence_column)
    for stretch in rows.schedule:
        reads = stretch.mode != ARRIVE
        adds = stretch.mode != PEEK and stretch.mode != (DEFER if step.late else ARRIVE)
        for place in range(stretch.first, stretch.last if reads or adds else 0):
            row, head = index(place), program.root + step.at
            if keyed:
                if columns[keys, row] != columns[keys, row]:
                    _read_nothing(step, program.lags, columns, row)
                    continue
                head = signed(columns[keys, row]) + step.at
                if place + _ROWS_AHEAD < stretch.last and columns[keys, index(place + _ROWS_AHEAD)] >= 0:
                    prefetch(words, signed(columns[keys, index(place + _ROWS_AHEAD)]) + step.at)
            if words[index(head + HEAD_SEQUENCE)] != rows.words[sequences, row]:
                if not reads:
                    continue  # its sequence ended before its outcome arrived
                words[head + HEAD_SEQUENCE] = rows.words[sequences, row]
                _empty(words, head, kind, step.size)
            if reads:
                _read(step, kind, program.lags, memory, head, rows, row)
            skipped = step.second != NO_COLUMN and math.isnan(columns[index(step.second), row])
            if adds and not skipped:
                _add(step, kind, memory, head, columns[index(step.first), row] if step.size else 0.0)
