"""Reading the forecast that a graph corrects. Parsing a graph imports this module, so NumPy is not imported here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dgprune.conditions.features import Feature, Reader
from dgprune.conditions.operands import Cell
from dgprune.data import cells
from dgprune.errors import DataError, listed
from dgprune.runs.settings import Settings
lazy from dgprune.data.tables import Array, Table

# A forecast that someone has fitted deserves more trust than a uniform one. See benchmarks/tune_baseline.py.
_ALPHA = 4.0
_SUM_TOLERANCE = 0.05


def default_settings(baseline: Cell | None) -> Settings:
    """Those of a graph with this baseline, or with none."""
    return Settings(alpha=_ALPHA) if baseline else Settings()


def cells_of(baseline: Cell | None, alphabet: Sequence[str] | None) -> list[Cell]:
    """What holds a baseline: its own column or, for more than two symbols, one for each, as `predict` writes them."""
    if baseline is None:
        return []
    if alphabet is None or len(alphabet) == 2:
        return [baseline]
    return [replace(baseline, name=f"{baseline.name}_{symbol}") for symbol in alphabet]


def _probability(value: Any) -> float:
    number = cells.number(value)
    if number < 0 or number > 1:
        fix = "; write a percentage with its % sign, and decimal odds as one over them" if 1 < number <= 100 else ""
        raise ValueError(f"is not a probability from 0 to 1, as a baseline must be{fix}")
    return number


@dataclass(frozen=True)
class Probability(Feature):
    """A cell of a baseline."""

    keeps_numbers = False

    @property
    def reader(self) -> Reader:
        return _probability

    def read(self, table: Table) -> Array:
        numbers = Feature(self.column).read(table)
        if ((numbers < 0) | (numbers > 1)).any():
            return table.convert(numbers, self.column, self.reader)  # which names the first
        return numbers


def fault_in(columns: Sequence[str], chances: Sequence[float]) -> str | None:
    """What is wrong with one round's probabilities, in a column for each symbol."""
    empty = [column for column, chance in zip(columns, chances, strict=True) if math.isnan(chance)]
    if 0 < len(empty) < len(columns):
        return f"the baseline has no value in {listed(empty)}; fill all of its columns, or none"
    if abs((total := sum(chances)) - 1) > _SUM_TOLERANCE:
        return f"the baseline's probabilities in {listed(columns)} sum to {total:.4g}, which is too far from 1"
    return None


def check_rows(columns: Sequence[str], chances: Array, table: Table) -> None:
    """Refuse the first row of a table that has such a fault. `chances` has a row for each of the columns."""
    # A quick look clears most rows. The rest are judged as single rounds are, so that the two agree.
    is_plain = (abs(chances.sum(axis=0) - 1) < _SUM_TOLERANCE / 2) | (chances != chances).all(axis=0)
    for row in (~is_plain).nonzero()[0].tolist():
        if fault := fault_in(columns, chances[:, row].tolist()):
            error = DataError(f"{table.locate(row)}: {fault}")
            error.row = row
            raise error
