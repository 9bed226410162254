"""The texts behind the values in `each` trees. Kernels know a text only by its identity, and rules have to name it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dgprune.conditions.operands import Cell, Operand
from dgprune.conditions.spelling import Value
from dgprune.conditions.windows import without_keys
from dgprune.data import dates
from dgprune.data.identities import LARGEST, identity
from dgprune.data.keys import label
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.graphs.checked import CheckedGraph
from dgprune.runs.engine import stored


def _column_of(operand: Operand) -> str | None:
    read = without_keys(operand)
    return read.name if type(read) is Cell else None


def _is_truth(cell: Any) -> bool:
    return label(cell) in ("true", "false")


def _text(cell: Any) -> str:
    """What a test matches just this cell's spellings with. Without a zone, it would read a time on the local clock."""
    moment = dates.only(dates.readings(symbol_text(cell)))
    return moment.in_utc()._replace(offset=0).text if moment and moment.offset is not None else label(cell)


class Labels:
    """It only ever gains texts, and no forecast depends on it, so the copies of an engine share one."""

    def __init__(self, checked: CheckedGraph) -> None:
        self._symbols = checked.alphabet.symbols
        operands = (operand for generator in checked.levels if generator.on_values for operand in generator.columns)
        self.columns: dict[str, dict[float, str]] = {name: {} for name in map(_column_of, operands) if name is not None}

    def note(self, column: str, cells: Iterable[Any], identities: Iterable[float]) -> None:
        """Keep the texts of some cells of one of the `columns`."""
        texts = self.columns[column]
        for cell, known_as in zip(cells, identities, strict=True):
            if known_as not in texts and (abs(known_as) >= LARGEST or (known_as in (0, 1) and _is_truth(cell))):
                texts[known_as] = _text(cell)

    def value(self, operand: Operand, word: int) -> Value:
        """What a test would compare the operand with, for the value that a tree keeps as this word."""
        number = float(np.uint64(word).view(np.float64))
        if operand.is_symbol:
            return self._symbols[int(number)]
        texts = self.columns.get(_column_of(operand) or "", {})
        # Beside texts, a number or a truth value is a text too.
        has_texts = len(texts) > (0 in texts) + (1 in texts)
        return texts.get(number, symbol_text(number)) if has_texts else number

    def arrays(self) -> dict[str, Array]:
        """As the arrays of a state file."""
        texts = {column: sorted(each.values()) for column, each in self.columns.items()}
        return {"labels": np.frombuffer(json.dumps(texts).encode(), np.uint8)} if texts else {}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """The reverse of `arrays`."""
        if not self.columns:
            return
        try:
            saved = json.loads(stored(arrays, "labels", np.uint8, (None,)).tobytes())
        except ValueError:
            saved = None
        if not isinstance(saved, dict) or saved.keys() != self.columns.keys():
            raise StateError("its labels do not fit its model")
        for column, texts in saved.items():
            self.note(column, texts, map(identity, texts))
