"""The latest outcomes and cells of a sequence. All the lags of a column share them, however far back they reach."""

import math
from typing import NamedTuple

from dgprune.conditions.columns import EARLIER_CELL, EARLIER_OUTCOME
from dgprune.jit.compiling import Array, index, inlined, record

RECALL = record(reads="i8", feature="i8", lag="i8", modulus="i8")  # a `columns.Recall`


class Recent(NamedTuple):
    """Circular buffers, whose length is a power of two, or 0 if nothing has a lag."""

    outcomes: Array  # only the known ones
    cells: Array  # a row for each feature that is read with a lag


@inlined
def earlier_cell(recent: Recent, position: int, feature: int, lag: int) -> float:
    """A feature's value `lag` rounds before round `position` of the sequence, or NaN before its start."""
    if lag > position:
        return math.nan
    value: float = recent.cells[index(feature), index((position - lag) & (len(recent.outcomes) - 1))]
    return value


@inlined
def earlier_outcome(recent: Recent, known: int, lag: int) -> float:
    """The `lag`th latest of the sequence's `known` outcomes, or NaN before its start."""
    if lag > known:
        return math.nan
    value: float = recent.outcomes[index((known - lag) & (len(recent.outcomes) - 1))]
    return value


@inlined
def recall(recalls: Array, recent: Recent, position: int, known: int, recalled: Array) -> None:
    """Fill in the values that the coming round's tests read from the rounds before it."""
    for i in range(len(recalls)):
        wanted = recalls[i]
        if wanted.reads == EARLIER_CELL:
            recalled[i] = earlier_cell(recent, position, wanted.feature, wanted.lag)
        elif wanted.reads == EARLIER_OUTCOME:
            recalled[i] = earlier_outcome(recent, known, wanted.lag)
        else:
            recalled[i] = position % wanted.modulus if wanted.modulus else position


@inlined
def remember_row(recent: Recent, position: int, known: int, columns: Array, row: int, outcome: int) -> None:
    """Keep a round's cells and, unless it is -1, its outcome. The features that have lags are the first columns."""
    mask = len(recent.outcomes) - 1
    for feature in range(len(recent.cells)):
        recent.cells[feature, index(position & mask)] = columns[feature, index(row)]
    if outcome >= 0:
        recent.outcomes[index(known & mask)] = outcome
