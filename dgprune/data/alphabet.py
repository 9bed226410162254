"""The symbols that an outcome can be."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.data import cells
from dgprune.data.columns import Array, Column, coded
from dgprune.data.symbols import BINARY, symbol_text
from dgprune.data.tables import Table
from dgprune.errors import DataError, LimitError, listed, quoted

SYMBOL = np.int32  # the type of a symbol's number
UNKNOWN = -1
_DECIMAL = re.compile(r"[+-]?(?:\d+[.,]\d*|\.\d+|\d+(?=[eE]))(?:[eE][+-]?\d+)?")
_STRAY_SHARE = 0.02
_VOCABULARY = 256  # with more symbols than this, some may well look alike or be numbers
_IDS_SHARE, _MEASURED_SHARE = 0.95, 0.1
_WRONG_COLUMN = "is it the right column? Choose another, or a test, with --outcome"
_GIVE_ALPHABET = "list the symbols with --alphabet (alphabet= in Python)"


def _canonical(value: Any) -> str:
    text = symbol_text(value)
    return symbol_text(float(text.replace(",", "."))) if _DECIMAL.fullmatch(text) else text


def _is_space(value: Any) -> bool:
    """In list(text), a space is a symbol like any other."""
    return isinstance(value, str) and len(value) == 1 and value.isspace()


def _bit(text: str) -> float | None:
    return cells.TRUTH_WORDS.get(text.lower(), {"0": 0.0, "1": 1.0, "-0": 0.0}.get(text))


@dataclass(frozen=True)
class Alphabet:
    """The symbols of a run, and the number of each."""

    symbols: tuple[str, ...] = BINARY

    def __len__(self) -> int:
        return len(self.symbols)

    def __reduce__(self) -> tuple[Any, ...]:
        return Alphabet, (self.symbols,)  # without the lookup tables

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    @cached_property
    def _respelled(self) -> dict[str, int]:
        return {cells.spelling(symbol): number for symbol, number in reversed(self._numbers.items())}

    def number_of(self, value: Any) -> int:
        """A symbol's place in the alphabet, or UNKNOWN for a missing value."""
        if isinstance(value, str) and value in self._numbers:
            return self._numbers[value]
        if cells.is_missing(value) and not _is_space(value):
            return UNKNOWN
        for text in (symbol_text(value), _canonical(value)):
            if text in self._numbers:
                return self._numbers[text]
        if (spelled := cells.spelling(value)) in self._respelled:
            return self._respelled[spelled]
        if self.symbols != BINARY:
            raise ValueError(f"is not in the alphabet {listed(self.symbols)}")
        if (bit := _bit(text)) is not None:
            return int(bit)
        raise ValueError(f'is not 0 or 1; make the outcome a test, such as "rain > 0", or {_GIVE_ALPHABET}')

    def encode(self, table: Table, column: Column, name: str | None) -> Array:
        """The number of each cell's symbol. Refuses a cell that is none of them."""
        if self.symbols == BINARY and isinstance(column, np.ndarray) and len(column):
            if column.dtype.kind != "f" and column.min() >= 0 and column.max() <= 1:
                return column.astype(SYMBOL)
            ones, unknown = column == 1, column != column
            if (ones | unknown | (column == 0)).all():
                return np.subtract(ones, unknown, dtype=SYMBOL)  # type: ignore[no-any-return]
        return table.convert(column, name, self.number_of, SYMBOL)


def infer_alphabet(columns: Iterable[Column], where: str = "") -> tuple[str, ...]:
    """The distinct symbols, sorted as text. Refuses data that is more likely a mistake than an alphabet."""
    counts: Counter[str] = Counter()
    for column in columns:
        if isinstance(column, np.ndarray) and len(column) and _all_bits(column):
            counts["0"] += len(column) - (ones := int(np.count_nonzero(column)))
            counts["1"] += ones
            continue
        codes, values = coded(column)
        occurrences = np.bincount(codes, minlength=len(values))
        for code in np.flatnonzero(occurrences).tolist():
            if not cells.is_missing(values[code]) or _is_space(values[code]):
                counts[_canonical(values[code])] += int(occurrences[code])
            if len(counts) > limits.SYMBOLS:
                _refuse_measurements(counts, where)
                raise LimitError(
                    f"{where}the outcome has more than the limit of {limits.SYMBOLS:,} distinct symbols;"
                    f" {_WRONG_COLUMN}"
                )
    counts = +counts
    _refuse_measurements(counts, where)
    if len(counts) > _VOCABULARY and len(counts) > _IDS_SHARE * counts.total():
        raise LimitError(
            f"{where}the outcome has {len(counts):,} distinct symbols in {counts.total():,} rounds, as ids would;"
            f" {_WRONG_COLUMN}. Or else {_GIVE_ALPHABET}"
        )
    strays = sorted(symbol for symbol in counts if _bit(symbol) is None)
    if not strays:
        return BINARY
    stray_count, total = sum(counts[symbol] for symbol in strays), counts.total()
    digits = all(symbol.lstrip("-").isdecimal() for symbol in strays)
    few = max(_STRAY_SHARE * total, 2 if total >= 20 else 0) if digits else total / 4
    if stray_count <= few and len(counts) - len(strays) >= (2 if digits else 1):
        raise DataError(
            f"{where}the outcomes are 0 and 1 but for {stray_count:,} of {total:,}: {listed(strays)};"
            f" correct them or, if they are meant, {_GIVE_ALPHABET}"
        )
    spellings: dict[str, str] = {}
    for symbol in strays if len(counts) <= _VOCABULARY else ():
        if len(symbol) > 1 and (other := spellings.setdefault(cells.folded(symbol), symbol)) != symbol:
            raise DataError(
                f"{where}{listed([other, symbol])} look like one symbol; spell them alike or {_GIVE_ALPHABET}"
            )
    if len(counts) == 1:
        raise DataError(
            f"{where}every outcome is {quoted(strays[0])}, so the other symbols are unknown; {_GIVE_ALPHABET}"
        )
    return tuple(sorted(counts))


def _all_bits(column: Array) -> bool:
    if column.dtype.kind == "f":
        return bool(((column == 0) | (column == 1)).all())
    return bool(column.min() >= 0 and column.max() <= 1)


def _refuse_measurements(counts: Counter[str], where: str) -> None:
    """A vocabulary may have a few numbers among its words."""
    found = [
        text
        for text in counts
        if _DECIMAL.fullmatch(text) or (text in ("inf", "-inf") and all(map(cells.is_number, counts)))
    ]
    if len(found) > (_MEASURED_SHARE * len(counts) if len(counts) > _VOCABULARY else 0):
        raise DataError(
            f"{where}the outcome {quoted(found[0])} looks like a measurement, not a symbol;"
            f' make the outcome a test, such as --outcome "rain > 0", or {_GIVE_ALPHABET}'
        )
