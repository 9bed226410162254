"""Runs the operands that keep a history of their own."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from dgprune.conditions.columns import Columns
from dgprune.conditions.operands import HistoryOperand
from dgprune.data.tables import Array
from dgprune.errors import StateError


class Histories:
    """The histories of one run. Its length is the number of operands that keep one."""

    def __init__(self, columns: Columns[HistoryOperand]) -> None:
        self._keepers, self._first_column = columns.keepers, len(columns.features)
        self.restart()

    def __len__(self) -> int:
        return len(self._keepers)

    def restart(self) -> None:
        """Begin a new sequence."""
        self._histories = [operand.first_history() for operand, _ in self._keepers]

    def fill(self, columns: Array, outcomes: Array, starts: Array, peek: bool) -> None:
        """Fill in the operands' columns from the features before them. Unless `peek`, move past these rounds.

        `starts` says whether each round begins a sequence, and is empty if none does.
        """
        for first, last in pairwise(sorted({0, *np.flatnonzero(starts).tolist(), len(outcomes)})):
            if len(starts) and starts[first]:
                self.restart()
            for number, (operand, features) in enumerate(self._keepers):
                history, cells = self._histories[number], columns[features, first:last]
                values = operand.peek(history, cells) if peek else operand.advance(history, cells, outcomes[first:last])
                columns[self._first_column + number, first:last] = values

    def arrays(self) -> dict[str, Array]:
        """Copies of all the histories, named as in docs/format.md."""
        return {
            _saved_name(number, name): array.copy()
            for number, history in enumerate(self._histories)
            for name, array in history.items()
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take copies of the histories among `arrays`. Raises StateError for one of the wrong type or shape."""
        self.restart()
        for number, history in enumerate(self._histories):
            for name, first in history.items():
                saved = arrays.get(_saved_name(number, name))
                if saved is None or not _fits(saved, first):
                    raise StateError(f"its {_saved_name(number, name)} does not fit its model")
                history[name] = np.array(saved, order="C")


def _saved_name(number: int, name: str) -> str:
    return f"operand{number}.{name}"


def _fits(saved: Array, first: Array) -> bool:
    """An axis that starts empty may have grown to any length."""
    if saved.dtype != first.dtype or saved.ndim != first.ndim:
        return False
    return all(length in (0, actual) for length, actual in zip(first.shape, saved.shape, strict=True))
