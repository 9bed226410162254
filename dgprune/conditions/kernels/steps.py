"""Working out the columns that tests read, a step at a time. None depends on anything that a model has learned."""

import math
from typing import Any

from dgprune.conditions.kernels import kinds
from dgprune.conditions.kernels.keys import find_records
from dgprune.conditions.kernels.layout import Memory, Program, Rows
from dgprune.conditions.kernels.routing import follow
from dgprune.conditions.kernels.streams import run_stream
from dgprune.jit.compiling import Array, flag, index, inlined, signed, sized_kernel
from dgprune.specialists.rounds import ARRIVE, PEEK

_TILE = 512


@inlined
def _calculated(kind: int, a: float, b: float) -> float:
    if kind == kinds.ADD:
        return a + b
    if kind == kinds.SUBTRACT:
        return a - b
    if kind == kinds.MULTIPLY:
        return a * b
    if kind == kinds.DIVIDE:
        return a / b if b else math.nan
    if a != a or b != b:
        return math.nan
    return signed(a) % signed(b) if kind == kinds.REMAINDER else signed(a > b) - signed(a < b)


@inlined
def _in_own_rows(program: Program, step: Any, memory: Memory, rows: Rows, first: int, last: int) -> None:
    columns, kind, out, a, b = rows.columns, step.kind, index(step.out), index(step.first), index(step.second)
    if kind == kinds.SEQUENCE:
        sequence = memory.status[0].sequence
        for row in range(first, last):
            if len(rows.starts):
                sequence += rows.starts[index(row)]
            rows.words[out, index(row)] = sequence
        memory.status[0].sequence = sequence
    elif kind == kinds.OUTCOME:
        for row in range(first, last):
            columns[out, index(row)] = rows.outcomes[index(row)] if rows.outcomes[index(row)] >= 0 else math.nan
    elif kind == kinds.CONSTANT:
        for row in range(first, last):
            columns[out, index(row)] = step.constant
    elif kind == kinds.TRANSLATE:
        for row in range(first, last):
            is_symbol = 0 <= columns[a, row] < program.translations.shape[1]
            columns[out, row] = program.translations[step.extent, signed(columns[a, row])] if is_symbol else math.nan
    elif kind == kinds.TEST:
        for row in range(first, last):
            jump = step.extent
            while jump >= 0:
                jump = follow(program.comparisons, jump, columns, row, memory.missing, None, flag(True), flag(False))
            columns[out, row] = ~jump if ~jump <= 1 else math.nan
    else:
        for row in range(first, last):
            columns[out, index(row)] = _calculated(kind, columns[a, index(row)], columns[b, index(row)])


@inlined
def _run_steps(program: Program, memory: Memory, rows: Rows, schedule: Array, first: int, last: int) -> None:
    """Rows `first` to `last` are the ones that are forecast in this part of the schedule."""
    for step in program.steps:
        if step.kind == kinds.LAGS:
            run_stream(program, step, signed(kinds.LAGS), memory, rows, schedule, first, last)
        elif step.kind == kinds.CONTEXT:
            run_stream(program, step, signed(kinds.CONTEXT), memory, rows, schedule, first, last)
        elif step.kind > kinds.LAGS:
            run_stream(program, step, step.kind, memory, rows, schedule, first, last)
        elif step.kind >= kinds.KEY:
            find_records(step, memory, rows, first, last, schedule[0].mode == PEEK)
        else:
            _in_own_rows(program, step, memory, rows, first, last)


@sized_kernel(lambda program, memory, rows: 5 * rows.columns.size)
def work_out(program: Program, memory: Memory, rows: Rows) -> None:
    """Fill in the columns of the rows that are forecast. The caller has made room in the memory.

    All the steps run on one tile of rows before the next, so that its records stay in the cache. A schedule is either
    one stretch, or pairs of those that arrive and those that are forecast next.
    """
    schedule, begin = rows.schedule, 0
    pair = min(len(schedule), 2)
    first = schedule[pair - 1].last if schedule[pair - 1].mode == ARRIVE else schedule[pair - 1].first
    while begin < len(schedule):
        end = begin + pair
        while end < len(schedule) and schedule[end - 1].last - first < _TILE:
            end += pair
        stop = schedule[end - 1].last
        last = min(stop, first + _TILE) if pair == 1 else stop
        _run_steps(program, memory, rows, schedule[begin:end], first, last)
        begin, first = end if last == stop else begin, last
