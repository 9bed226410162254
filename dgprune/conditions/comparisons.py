"""Compiles tests into the range comparisons that the router follows."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, NoReturn

from dgprune.conditions.columns import Columns
from dgprune.conditions.features import Feature, Presence, TextRank
from dgprune.conditions.operands import HistoryOperand
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Atom, Comparison, Condition, Junction, Missing, Not, Truth, values_of
from dgprune.conditions.thresholds import has_long_threshold
from dgprune.data import cells, dates
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.symbols import symbol_text
from dgprune.errors import listed, quoted

Range = tuple[float, float]
Fail = Callable[[int | None, str], NoReturn]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEVER = (math.inf, -math.inf)


class RangeTest(NamedTuple):
    """Whether a column's value lies from `low` to `high`. A jump leads to another such test or, as ~n, to edge n."""

    low: float
    high: float
    column: int
    inside: int  # the jumps
    outside: int
    missing: int
    counted_under: int  # the feature whose missing values it counts, or after them the outcome
    counted: bool  # false if a missing value is an answer, as it is to missing(...)
    in_own_row: bool
    watched: bool  # whether to note the values nearest to its threshold


def _range(comparator: str, value: float) -> Range:
    if comparator in ("==", "!="):
        return value, value
    if comparator[0] == "<":
        return -math.inf, value if comparator == "<=" else math.nextafter(value, -math.inf)
    return value if comparator == ">=" else math.nextafter(value, math.inf), math.inf


class Comparisons:
    """A growing table of comparisons over the columns that `atoms` read.

    If `padded`, an outcome before the start of its sequence is not missing, but the first symbol.
    """

    def __init__(self, atoms: Iterable[Atom], alphabet: Alphabet, fail: Fail, padded: bool = False) -> None:
        self._alphabet, self._fail, self._padded = alphabet, fail, padded
        self.rows: list[RangeTest] = []
        self.atoms: list[Atom] = []  # the test that each row is part of
        on_columns = [atom for atom in atoms if atom.operand.columns]
        texts = defaultdict[str, set[str]](set)
        for atom in on_columns:
            texts[atom.operand.name].update(symbol_text(v) for v in values_of(atom) if isinstance(v, str))
        self._literals = {name: tuple(sorted(literals)) for name, literals in texts.items()}
        self._ranks = {name: cells.Ranks(literals) for name, literals in self._literals.items()}
        self._ordered = {atom.operand.name for atom in on_columns if self._orders_text(atom)}
        read = [(atom.operand, feature) for atom in on_columns for feature in self._features(atom)]
        self.columns = Columns[HistoryOperand](
            (feature for _, feature in read), lagged=(feature for operand, feature in read if operand.recent_rounds)
        )

    def _orders_text(self, atom: Atom) -> bool:
        """Whether a test asks if a cell comes before or after some text, which must then be no doubtful date."""
        if not (isinstance(atom, Comparison) and atom.comparator in _ORDERS and isinstance(atom.value, str)):
            return False
        for literal in self._literals[atom.operand.name]:
            if (meanings := dates.readings(literal)) and not dates.only(meanings):
                self._fail(atom.operand.position, f"{quoted(literal)} could be two dates; write it with the year first")
        return True

    def add(self, test: Condition, holds: int, fails: int, missing: int | None = None) -> int:
        """Returns the test's first comparison. A missing value makes a comparison false, or jumps to `missing`."""
        if isinstance(test, Not):
            return self.add(test.part, holds=fails, fails=holds, missing=missing)
        if isinstance(test, Junction):
            for part in reversed(test.parts):
                jump = self.add(part, holds, fails, missing)
                holds, fails = (jump, fails) if test.word == "and" else (holds, jump)
            return jump
        operand, features = test.operand, self._features(test)
        column = operand.column_in(self.columns, features)
        under = self.columns.of_cells(features[0]) if features else len(self.columns.features)
        ranges, inverted = self._ranges(test)
        if self._padded and operand.is_symbol:
            if_missing, counted = holds if ranges[0][0] == 0 else fails, False
        elif isinstance(test, Missing):
            if_missing, counted = holds, False
        else:
            if_missing, counted = fails if missing is None else missing, True
        inside, outside = (fails, holds) if inverted else (holds, fails)
        flags = counted, not operand.lag, has_long_threshold(test)
        for low, high in ranges:
            self.rows.append(RangeTest(low, high, column, inside, outside, if_missing, under, *flags))
            self.atoms.append(test)
            outside = len(self.rows) - 1
        return outside

    def _features(self, atom: Atom) -> tuple[Feature, ...]:
        """What the atom's operand reads in a table."""
        operand, name, values = atom.operand, atom.operand.name, values_of(atom)
        if not operand.columns:
            return ()
        if isinstance(atom, Missing):
            return operand.features(Presence(name))
        if values and isinstance(values[0], str):
            return operand.features(TextRank(name, self._literals[name], name in self._ordered))
        return operand.features(Feature(name))

    def _ranges(self, atom: Atom) -> tuple[list[Range], bool]:
        """The ranges in which the test holds or, if inverted, fails."""
        if isinstance(atom, Missing):
            return [_NEVER], False
        if atom.operand.is_symbol:
            runs = [list(run) for holds, run in groupby(enumerate(self.by_symbol(atom)), lambda pair: pair[1]) if holds]
            return [(run[0][0], run[-1][0]) for run in runs] or [_NEVER], False
        if isinstance(atom, Truth):
            return [(0.0, 0.0)], True
        comparator = atom.comparator if isinstance(atom, Comparison) else "=="
        numbers = (self._ranks[atom.operand.name](v) if isinstance(v, str) else v for v in values_of(atom))
        ranges = [_range(comparator, number) for number in numbers]
        if any(math.isnan(low) for low, _ in ranges):
            self._fail(atom.operand.position, "an empty cell is a missing value; test for it with missing(column)")
        return ranges, comparator == "!="

    def by_symbol(self, atom: Atom) -> list[bool]:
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
