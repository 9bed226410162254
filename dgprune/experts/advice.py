"""Experts' forecasts for a block of rounds."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.data.columns import doubles
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError
from dgprune.experts.kernels.history import list_awake

NO_WHO, NO_STARTS = np.zeros(0, np.int32), np.zeros(0, np.int64)


class Advice(NamedTuple):
    """Dense: contiguous `values`, a row a round, with NaN for a sleeper. Sparse: a CSR matrix of the awake."""

    values: Array
    who: Array = NO_WHO
    starts: Array = NO_STARTS

    def rows(self, first: int, last: int) -> Advice:
        """The advice of the rounds from `first` to before `last`."""
        if not len(self.starts):
            part = self.values[first:last]
            return Advice(part if part.flags.f_contiguous else np.ascontiguousarray(part))
        begin, end = self.starts[first], self.starts[last]
        return Advice(self.values[begin:end], self.who[begin:end], self.starts[first : last + 1] - begin)

    @property
    def flat(self) -> tuple[Array, int, int]:
        """The values in one dimension, with the steps from round to round and from expert to expert."""
        row_step, expert_step = (0, 1) if len(self.starts) else (stride // 8 for stride in self.values.strides)
        return self.values.ravel("K"), row_step, expert_step

    @property
    def length(self) -> int:
        """The number of rounds."""
        return len(self.starts) - 1 if len(self.starts) else len(self.values)

    def sparse(self) -> Advice:
        """The same advice, with the awake alone."""
        return self if len(self.starts) else joined([self])

    def rounds(self) -> Array:
        """The round of each value of sparse advice."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def from_rounds(who: Sequence[Sequence[int]], values: Sequence[Sequence[float]]) -> Advice:
    """Sparse advice, from who was awake in each round and what they said."""
    return Advice(
        np.fromiter(chain.from_iterable(values), np.float64),
        np.fromiter(chain.from_iterable(who), np.int32),
        np.cumsum([0, *map(len, who)]),
    )


def joined(blocks: Sequence[Advice]) -> Advice:
    """The blocks as one sparse advice."""
    cells, row = sum(block.values.size for block in blocks), 0
    values, who, starts = (
        np.empty(cells),
        np.empty(cells, np.int32),
        np.zeros(sum(b.length for b in blocks) + 1, np.int64),
    )
    for block in blocks:
        part = starts[row : (row := row + block.length) + 1]
        if len(block.starts):
            part[:] = part[0] + block.starts
            values[part[0] : part[-1]], who[part[0] : part[-1]] = block.values, block.who
        else:
            list_awake(*block.flat, block.values.shape[1], values, who, part)
    return Advice(values[: starts[-1]], who[: starts[-1]], starts)


def read_advice(table: Table, experts: Sequence[str], low: float, high: float, reason: str) -> Advice:
    """The columns of `experts` as advice. Refuses a forecast outside [low, high], with `reason`."""
    whole = table.matrix is not None and len(experts) == len(table.names) and list(experts) == list(table.names)
    if table.is_sparse:
        if len(table.names) != len(experts):
            raise DataError(f"the sparse matrix has {len(table.names):,} columns for {len(experts):,} experts")
        matrix = table.matrix.astype(np.float64)
        if table.matrix.dtype.kind == "f":
            matrix.data = doubles(matrix.data.astype(table.matrix.dtype))
        matrix.check_format()
        matrix.sum_duplicates()
        awake = matrix.data == matrix.data
        starts = np.append(0, awake.cumsum())[matrix.indptr]
        advice = Advice(matrix.data[awake], matrix.indices[awake].astype(np.int32), starts)
    elif whole:
        matrix = doubles(table.matrix)
        advice = Advice(np.array(matrix, np.float64, order="F" if matrix.flags.f_contiguous else "C"))
    else:
        advice = Advice(np.empty((table.rows, len(experts)), order="F"))
        for number, name in enumerate(experts):
            advice.values[:, number] = Feature(name).read(table)
    values = advice.values.ravel("K")
    if np.fmin.reduce(values, initial=low) < low or np.fmax.reduce(values, initial=high) > high:
        cells = advice.sparse()
        cell = np.argmax((cells.values < low) | (cells.values > high))
        table.refuse(int(cells.rounds()[cell]), experts[cells.who[cell]], cells.values[cell], reason)
    return advice
