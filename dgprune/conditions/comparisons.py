"""Compiles tests into the range comparisons that the router follows."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, NoReturn

from dgprune.conditions.columns import Columns, Step, UnreadableSymbolError
from dgprune.conditions.features import Feature, Label, Magnitude, Presence, TextRank, Value
from dgprune.conditions.kernels import kinds
from dgprune.conditions.operands import Cell, Lag, Named, Operand, Reading
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import (
    Atom,
    Comparison,
    Condition,
    Junction,
    Membership,
    Missing,
    Not,
    Relation,
    Truth,
    atoms,
    operands_of,
    span_of,
    values_of,
)
from dgprune.conditions.thresholds import has_long_threshold
from dgprune.conditions.windows import Indicator, Since, reach_of, without_keys
from dgprune.data import cells, dates
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.symbols import symbol_text
from dgprune.errors import listed, quoted

Range = tuple[float, float]
Fail = Callable[[int | None, str], NoReturn]

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NEVER = (math.inf, -math.inf)
_Case = tuple[Condition, int]  # a test, and the jump if it holds
_FEW_CASES = 8  # a match on more values searches them by halves
_UNDECIDED = 2  # a test's answer, beside 0 and 1, where it needs a missing value


class RangeTest(NamedTuple):
    """Whether a column's value lies from `low` to `high`. A jump leads to another such test or, as ~n, to edge n."""

    low: float
    high: float
    column: int
    inside: int  # the jumps
    outside: int
    missing: int
    counted_under: int  # the place of a name in `Comparisons.counted`
    counted: bool  # false if a missing value is an answer, as it is to missing(...)
    in_own_row: bool
    watched: bool = False  # whether to note the values nearest to its threshold


def _is_inverted(atom: Atom) -> bool:
    """Whether it holds for the values that it does not name."""
    return atom.inverted if isinstance(atom, Membership) else isinstance(atom, Comparison) and atom.comparator == "!="


def _with_inner_atoms(tested: Iterable[Atom]) -> Iterator[Atom]:
    """The atoms, and those of the tests within their operands."""
    for atom in tested:
        yield atom
        for operand in operands_of(atom):
            for part in operand.walk() if operand.parts else ():
                if isinstance(part, Indicator | Since):
                    yield from atoms(part.test)


class Comparisons:
    """A growing table of comparisons, and the `columns` that they read.

    It is told in advance of all its `tests`, and of any other `operands` whose columns will be asked for.
    `hidden` names the columns behind the outcome. If `padded`, an outcome before the start of its sequence is not
    missing, but the first symbol. With a `group`, each of its values has a history of its own.
    """

    def __init__(
        self,
        tests: Iterable[Condition],
        alphabet: Alphabet,
        fail: Fail,
        *,
        operands: Iterable[Operand] = (),
        hidden: Collection[str] = (),
        padded: bool = False,
        group: str | None = None,
    ) -> None:
        self._alphabet, self._fail, self._padded = alphabet, fail, padded
        self.rows: list[RangeTest] = []
        self.atoms: dict[int, Atom] = {}  # the test that a row is part of
        self.counted: dict[str, int] = {}  # the names under which missing values are counted
        self.ordered: dict[tuple[str, str], Atom] = {}  # pairs of a table's columns that < or > stands between
        self.columns = Columns(alphabet.symbols, hidden, self._test_column)
        self._test_columns: dict[tuple[Condition, bool, int], int] = {}
        if group is not None:
            self.columns.split_into_groups(Label(group, "group"))
        tested = [atom for test in tests for atom in atoms(test)]
        self._find_literals(_with_inner_atoms([*tested, *map(Truth, operands)]))
        for atom in tested:
            self._column(atom)  # so that the features are in the order of the tests

    def _find_literals(self, tested: Iterable[Atom]) -> None:
        """Collect the strings that each column is compared with. A date among them must not be doubtful if ordered."""
        texts, ordering = defaultdict[str, set[str]](set), dict[str, Atom]()
        for atom in tested:
            strings = [symbol_text(value) for value in values_of(atom) if isinstance(value, str)]
            if strings and isinstance(cell := without_keys(atom.operand), Cell):
                texts[cell.name].update(strings)
                if isinstance(atom, Comparison) and atom.comparator in _ORDERS:
                    ordering.setdefault(cell.name, atom)
        self._texts = {name: TextRank(name, tuple(sorted(each)), name in ordering) for name, each in texts.items()}
        self._ranks = {name: cells.Ranks(feature.literals) for name, feature in self._texts.items()}
        for name, atom in ordering.items():
            for literal in self._texts[name].literals:
                if (meanings := dates.readings(literal)) and not dates.only(meanings):
                    message = f"{quoted(literal)} could be two dates; write it with the year first"
                    self._fail(atom.operand.position, message)

    def add(self, test: Condition, holds: int, fails: int, missing: int | None = None) -> int:
        """Returns the test's first comparison. A missing value makes a comparison false, or jumps to `missing`."""
        if isinstance(test, Not):
            return self.add(test.part, holds=fails, fails=holds, missing=missing)
        if isinstance(test, Junction):
            for part in reversed(test.parts):
                jump = self.add(part, holds, fails, missing)
                holds, fails = (jump, fails) if test.word == "and" else (holds, jump)
            return jump
        column, (ranges, inverted) = self._column(test), self._ranges(test)
        if self._padded and test.operand.is_symbol:
            if_missing, counted = holds if ranges[0][0] == 0 else fails, False
        elif isinstance(test, Missing):
            if_missing, counted = holds, False
        else:
            if_missing, counted = fails if missing is None else missing, True
        inside, outside = (fails, holds) if inverted else (holds, fails)
        under = self.counted_under(condition_text(test) if isinstance(test, Relation) else test.operand)
        in_own_row = any(operand.own_row for operand in operands_of(test))
        flags = counted, in_own_row, has_long_threshold(test)
        for low, high in ranges:
            self.rows.append(RangeTest(low, high, column, inside, outside, if_missing, under, *flags))
            outside = len(self.rows) - 1
            self.atoms[outside] = test
        return outside

    def add_branches(self, tests: Sequence[Condition], first_edge: int) -> int:
        """The same for a node's tests. The first that holds picks its edge, and one more edge takes the rest."""
        cases, otherwise = [(test, ~(first_edge + n)) for n, test in enumerate(tests)], ~(first_edge + len(tests))
        missing = otherwise if len(tests) > 1 else None

        def in_turn(cases: list[_Case]) -> int:
            jump = otherwise
            for test, edge in reversed(cases):
                jump = self.add(test, edge, jump, missing)
            return jump

        equalities = [test for test in tests if isinstance(test, Comparison) and test.comparator == "=="]
        if len(tests) <= _FEW_CASES or len(equalities) < len(tests) or equalities[0].operand.is_symbol:
            return in_turn(cases)
        column, *others = set(map(self._column, equalities))
        by_value = defaultdict[float, list[_Case]](list)
        for test, case in zip(equalities, cases, strict=True):
            by_value[self._ranges(test)[0][0][0]].append(case)
        under = self.counted_under(equalities[0].operand)

        def by_halves(values: list[float]) -> int:
            if len(values) <= _FEW_CASES:
                return in_turn([case for value in values for case in by_value[value]])
            half = len(values) // 2
            low, high = by_halves(values[:half]), by_halves(values[half:])
            # A missing value goes on to one of the cases, which counts it.
            self.rows.append(RangeTest(-math.inf, values[half - 1], column, low, high, low, under, False, False))
            return len(self.rows) - 1

        return in_turn(cases) if others else by_halves(sorted(by_value))

    def add_start(self, lag: Lag, before_start: int, otherwise: int) -> int:
        """The same for the question whether a lag reaches before the start."""
        reach, under = reach_of(lag, self.columns), self.counted_under(lag.operand)
        rows = span_of("<", lag.operand.lag)
        self.rows.append(RangeTest(*rows, reach, before_start, otherwise, otherwise, under, False, bool(lag.keys)))
        return len(self.rows) - 1

    def counted_under(self, read: Operand | str) -> int:
        """Where missing values are counted: under a column's name, whatever the lag, or else under what is tested."""
        return self.counted.setdefault(read.name if isinstance(read, Named) else str(read), len(self.counted))

    def column_of(self, operand: Operand, reading: Reading) -> int:
        """The column of an operand. Symbols stay as their numbers."""
        return operand.column_in(self.columns, reading) if operand.is_symbol else self._values(operand, reading)

    def _values(self, operand: Operand, reading: Reading) -> int:
        """The column of an operand's values. Refuses symbols that cannot be read so."""
        try:
            return operand.values_in(self.columns, reading)
        except UnreadableSymbolError as error:
            self._fail(operand.position, str(error))

    def _column(self, atom: Atom) -> int:
        """The column that the atom's ranges are about."""
        operand, values = atom.operand, values_of(atom)
        if isinstance(atom, Relation):
            reading: Reading = Magnitude if atom.comparator in _ORDERS else Value
            if operand.is_number or atom.other.is_number:
                reading = Feature
            left, right = without_keys(operand), without_keys(atom.other)
            if reading is Magnitude and isinstance(left, Cell) and isinstance(right, Cell) and left.name != right.name:
                self.ordered.setdefault((left.name, right.name), atom)
            return self.columns.step(
                Step(kinds.ORDER, self._values(operand, reading), self._values(atom.other, reading))
            )
        is_text = values and isinstance(values[0], str)
        return self.column_of(
            operand, Presence if isinstance(atom, Missing) else self._texts.__getitem__ if is_text else Feature
        )

    def _test_column(self, test: Condition, may_be_missing: bool) -> int:
        """1 where a test holds and 0 where it fails. If it `may_be_missing`, it is where it needs a missing value."""
        known = test, may_be_missing, self.columns.key
        if known not in self._test_columns:
            read = list(map(self._column, atoms(test)))
            start = self.add(test, holds=~1, fails=~0, missing=~_UNDECIDED if may_be_missing else None)
            self._test_columns[known] = self.columns.step(Step(kinds.TEST, extent=start), also_reads=read)
        return self._test_columns[known]

    def _ranges(self, atom: Atom) -> tuple[list[Range], bool]:
        """The ranges in which the test holds or, if inverted, fails."""
        if isinstance(atom, Missing):
            return [_NEVER], False
        if isinstance(atom, Relation):
            return [span_of(atom.comparator, 0.0)], atom.comparator == "!="
        if atom.operand.is_symbol:
            runs = [list(run) for holds, run in groupby(enumerate(self.by_symbol(atom)), lambda pair: pair[1]) if holds]
            return [(run[0][0], run[-1][0]) for run in runs] or [_NEVER], False
        if isinstance(atom, Truth):
            return [(0.0, 0.0)], True
        comparator, name = atom.comparator if isinstance(atom, Comparison) else "==", atom.operand.columns[:1]
        numbers = (self._ranks[name[0]](value) if isinstance(value, str) else value for value in values_of(atom))
        ranges = [span_of(comparator, number) for number in numbers]
        if any(math.isnan(low) for low, _ in ranges):
            self._fail(atom.operand.position, "an empty cell is a missing value; test for it with missing(column)")
        return ranges, _is_inverted(atom)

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
        return [(number in named) != _is_inverted(atom) for number in range(len(symbols))]

    def _symbol(self, atom: Atom, value: float | str) -> int:
        number = UNKNOWN
        with suppress(ValueError):
            number = self._alphabet.number_of(value)
        if number == UNKNOWN:
            symbols = listed(self._alphabet.symbols)
            self._fail(atom.operand.position, f"{quoted(symbol_text(value))} is not in the alphabet {symbols}")
        return number
