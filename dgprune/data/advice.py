"""Experts' forecasts for a block of rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgprune.data.features import Feature
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError

NO_WHO, NO_STARTS = np.zeros(0, np.int32), np.zeros(0, np.int64)


class Advice(NamedTuple):
    """Dense: `values` has a row for each round, with NaN for a sleeper. Sparse: as a CSR matrix of the awake."""

    values: Array
    who: Array = NO_WHO
    starts: Array = NO_STARTS

    def rows(self, first: int, last: int) -> "Advice":
        if not len(self.starts):
            return Advice(self.values[first:last])
        begin, end = self.starts[first], self.starts[last]
        return Advice(self.values[begin:end], self.who[begin:end], self.starts[first : last + 1] - begin)

    def sparse(self) -> "Advice":
        if len(self.starts):
            return self
        awake = self.values == self.values
        who = np.broadcast_to(np.arange(awake.shape[1], dtype=np.int32), awake.shape)
        return Advice(self.values[awake], who[awake], np.append(0, awake.sum(axis=1).cumsum()))

    def rounds(self) -> Array:
        """The round of each value of sparse advice."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def joined(blocks: Sequence[Advice]) -> Advice:
    parts = [Advice(np.zeros(0), NO_WHO, np.zeros(1, np.int64)), *(block.sparse() for block in blocks)]
    starts = np.append(0, np.concatenate([np.diff(part.starts) for part in parts]).cumsum())
    return Advice(np.concatenate([part.values for part in parts]), np.concatenate([part.who for part in parts]), starts)


def read_advice(table: Table, experts: Sequence[str], low: float, high: float, reason: str) -> Advice:
    """Refuses a forecast outside [low, high], with `reason`."""
    whole = table.matrix is not None and len(experts) == len(table.names) and list(experts) == list(table.names)
    if table.is_sparse:
        if len(table.names) != len(experts):
            raise DataError(f"the sparse matrix has {len(table.names):,} columns for {len(experts):,} experts")
        matrix = table.matrix.astype(np.float64)
        matrix.check_format()
        matrix.sum_duplicates()
        awake = matrix.data == matrix.data
        starts = np.append(0, awake.cumsum())[matrix.indptr]
        advice = Advice(matrix.data[awake], matrix.indices[awake].astype(np.int32), starts)
    elif whole:
        advice = Advice(np.array(table.matrix, np.float64, order="F" if table.matrix.flags.f_contiguous else "C"))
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
