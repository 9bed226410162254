"""Compiles tests into the range comparisons that the router follows."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from typing import NoReturn

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.conditions.operands import Cell, CellFunction, Outcome, RoundNumber
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Atom, Comparison, Condition, Junction, Missing, Not, Truth, values_of
from dgprune.data import cells, dates
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Array
from dgprune.errors import listed, quoted
from dgprune.graphs.kernels.layout import CELL, COMPARISON, EARLIER_CELL, EARLIER_OUTCOME, ROUND

Range = tuple[float, float]
Fail = Callable[[int | None, str], NoReturn]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEVER = (math.inf, -math.inf)


def _range(comparator: str, value: float) -> Range:
    if comparator in ("==", "!="):
        return value, value
    if comparator[0] == "<":
        return -math.inf, value if comparator == "<=" else math.nextafter(value, -math.inf)
    return value if comparator == ">=" else math.nextafter(value, math.inf), math.inf


class Comparisons:
    """A growing table of comparisons over the features that `atoms` read, the lagged ones first.

    If `padded`, an outcome before the start of its sequence is not missing, but the first symbol.
    """

    def __init__(self, atoms: Iterable[Atom], alphabet: Alphabet, fail: Fail, padded: bool = False) -> None:
        self._alphabet, self._fail, self._padded = alphabet, fail, padded
        self._rows: list[tuple[float, ...]] = []
        on_columns = [atom for atom in atoms if isinstance(atom.operand, Cell)]
        texts = defaultdict[str, set[str]](set)
        for atom in on_columns:
            texts[atom.operand.name].update(symbol_text(v) for v in values_of(atom) if isinstance(v, str))
        self._literals = {name: tuple(sorted(literals)) for name, literals in texts.items()}
        self._ranks = {name: cells.Ranks(literals) for name, literals in self._literals.items()}
        lagged = dict.fromkeys(self._key(atom) for atom in on_columns if atom.operand.lag)
        self.lagged = len(lagged)
        self._numbers = {key: i for i, key in enumerate(lagged | dict.fromkeys(map(self._key, on_columns)))}
        ordered = {atom.operand.name for atom in on_columns if self._orders_text(atom)}
        self.features = [
            Feature(name, view, self._literals[name], name in ordered) if view == "text" else Feature(name, view)
            for name, view in self._numbers
        ]

    def _orders_text(self, atom: Atom) -> bool:
        """Whether a test asks if a cell comes before or after some text, which must then be no doubtful date."""
        if not (isinstance(atom, Comparison) and atom.comparator in _ORDERS and isinstance(atom.value, str)):
            return False
        for literal in self._literals[atom.operand.name]:
            if (meanings := dates.readings(literal)) and not dates.only(meanings):
                self._fail(atom.operand.position, f"{quoted(literal)} could be two dates; write it with the year first")
        return True

    def table(self) -> Array:
        return np.array(self._rows, COMPARISON)

    def feature_of(self, atom: Atom) -> int:
        """The number of the feature that a test reads. The outcome's missing values are counted after theirs."""
        return self._numbers[self._key(atom)] if isinstance(atom.operand, Cell) else len(self.features)

    def add(self, test: Condition, holds: int, fails: int, missing: int | None = None) -> int:
        """Returns the test's first comparison. A missing value makes a comparison false, or jumps to `missing`."""
        if isinstance(test, Not):
            return self.add(test.part, holds=fails, fails=holds, missing=missing)
        if isinstance(test, Junction):
            for part in reversed(test.parts):
                jump = self.add(part, holds, fails, missing)
                holds, fails = (jump, fails) if test.word == "and" else (holds, jump)
            return jump
        operand = test.operand
        reads, lag = EARLIER_CELL if operand.lag else CELL, operand.lag
        if isinstance(operand, RoundNumber):
            reads, lag = ROUND, operand.modulus or 2**62
        elif isinstance(operand, Outcome):
            reads = EARLIER_OUTCOME
        counted = not isinstance(test, Missing)
        if_missing = holds if not counted else fails if missing is None else missing
        ranges, inverted = self._ranges(test)
        if self._padded and reads == EARLIER_OUTCOME:
            if_missing, counted = holds if ranges[0][0] == 0 else fails, False
        inside, outside = (fails, holds) if inverted else (holds, fails)
        for low, high in ranges:
            self._rows.append((low, high, reads, self.feature_of(test), lag, inside, outside, if_missing, counted))
            outside = len(self._rows) - 1
        return outside

    @staticmethod
    def _key(atom: Atom) -> tuple[str, str]:
        if isinstance(atom, Missing):
            return atom.operand.name, "presence"
        values = values_of(atom)
        if isinstance(atom.operand, CellFunction):
            return atom.operand.name, atom.operand.function
        return atom.operand.name, "text" if values and isinstance(values[0], str) else "number"

    def _ranges(self, atom: Atom) -> tuple[list[Range], bool]:
        """The ranges in which the test holds or, if inverted, fails."""
        if isinstance(atom, Missing):
            return [_NEVER], False
        if isinstance(atom.operand, Outcome):
            runs = [
                list(run) for holds, run in groupby(enumerate(self._by_symbol(atom)), lambda pair: pair[1]) if holds
            ]
            return [(run[0][0], run[-1][0]) for run in runs] or [_NEVER], False
        if isinstance(atom, Truth):
            return [(0.0, 0.0)], True
        comparator = atom.comparator if isinstance(atom, Comparison) else "=="
        numbers = (self._ranks[atom.operand.name](v) if isinstance(v, str) else v for v in values_of(atom))
        ranges = [_range(comparator, number) for number in numbers]
        if any(math.isnan(low) for low, _ in ranges):
            self._fail(atom.operand.position, "an empty cell is a missing value; test for it with missing(column)")
        return ranges, comparator == "!="

    def _by_symbol(self, atom: Atom) -> list[bool]:
        """Whether a test on an earlier outcome holds for each symbol."""
        symbols = self._alphabet.symbols
        try:
            if isinstance(atom, Truth):
                return [cells.number(symbol) != 0 for symbol in symbols]
            if isinstance(atom, Comparison) and atom.comparator in _ORDERS:
                read = str if isinstance(atom.value, str) else cells.number
                return [_ORDERS[atom.comparator](read(symbol), atom.value) for symbol in symbols]
        except ValueError:
            self._fail(atom.operand.position, f'the symbols are not numbers; write a test such as == "{symbols[0]}"')
        named = {self._symbol(atom, value) for value in values_of(atom)}
        inverted = isinstance(atom, Comparison) and atom.comparator == "!="
        return [(number in named) != inverted for number in range(len(symbols))]

    def _symbol(self, atom: Atom, value: Value) -> int:
        number = UNKNOWN
        with suppress(ValueError):
            number = self._alphabet.number_of(value)
        if number == UNKNOWN:
            symbols = listed(self._alphabet.symbols)
            self._fail(atom.operand.position, f"{quoted(symbol_text(value))} is not in the alphabet {symbols}")
        return number
