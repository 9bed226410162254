"""The columns of doubles that comparisons read: a table's features, and those that steps work out from them.

Columns are numbered as they are asked for. `Columns.places` then says where each lies in a block.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from dgprune.conditions.features import Feature, Label
from dgprune.conditions.kernels import kinds
from dgprune.conditions.kernels.kinds import NO_COLUMN
from dgprune.conditions.spelling import value_text
from dgprune.errors import quoted


class UnreadableSymbolError(Exception):
    """An operand wants the outcome as a number, and some symbol is none."""


class Step(NamedTuple):
    """One operation on whole columns. kernels/kinds.py lists the kinds."""

    kind: int
    first: int = NO_COLUMN
    second: int = NO_COLUMN  # a stream passes over the rows in which this is missing
    key: int = NO_COLUMN  # the column of its records
    extent: int = 0  # of a window or a context; or else a test's first comparison, or a row of the translations
    constant: float = 0.0


class Columns:
    """Gives each distinct column one number, and lists the steps that make them.

    `test_column` gives the column of a test. `hidden` names the columns behind the outcome, which arrive with it.
    """

    def __init__(
        self, symbols: Sequence[str], hidden: Collection[str], test_column: Callable[[Any, bool], int]
    ) -> None:
        self._symbols, self._hidden, self.of_test = symbols, hidden, test_column
        self.count = 0
        self.steps: dict[Step, int] = {}  # with the first column of each
        self.lags: dict[Step, dict[int, int]] = {}  # for each stream of lags, the column of each
        self.translations: dict[tuple[float, ...], int] = {}
        self.late: set[int] = set()  # the columns that are known only with the outcome of their row
        self.key = NO_COLUMN  # the records that streams now go into
        self.group: Label | None = None
        self._features: dict[Feature, int] = {}
        self._of_outcome: set[int] = set()  # the columns that are made from that outcome itself

    @property
    def features(self) -> list[Feature]:
        """A block's first columns. Saved checksums depend on the lagged ones coming first, and the group last."""
        lagged = dict.fromkeys(step.first for step in self.lags)
        by_number = {number: feature for feature, number in self._features.items()}
        features = [by_number[number] for number in lagged | dict.fromkeys(by_number) if number in by_number]
        return sorted(features, key=lambda feature: feature == self.group)

    def places(self) -> list[int]:
        """Where each column lies in a block: the features first. One more at the end keeps NO_COLUMN as it is."""
        order = dict.fromkeys([*map(self._features.__getitem__, self.features), *range(self.count)])
        places = {number: place for place, number in enumerate(order)}
        return [*(places[number] for number in range(self.count)), NO_COLUMN]

    def of_cells(self, feature: Feature) -> int:
        """A feature, in its own row."""
        if feature not in self._features:
            self._features[feature] = self._new(1)
            if feature.column in self._hidden:
                self.late.add(self._features[feature])
        return self._features[feature]

    def of_outcomes(self) -> int:
        """The number of each row's own symbol."""
        column = self.step(Step(kinds.OUTCOME))
        self.late.add(column)
        self._of_outcome.add(column)
        return column

    def constant(self, value: float) -> int:
        """The same number in every row."""
        return self.step(Step(kinds.CONSTANT, constant=value))

    def step(self, step: Step, also_reads: Collection[int] = ()) -> int:
        """The column of a step that reads its own row alone."""
        if step not in self.steps:
            self.steps[step] = self._new(1)
            for marked in (self.late, self._of_outcome):
                if not marked.isdisjoint((step.first, step.second, *also_reads)):
                    marked.add(self.steps[step])
        return self.steps[step]

    def translated(self, symbols: int, feature: Feature) -> int:
        """A column of symbols' numbers, as `feature` would read the symbols themselves."""
        values = []
        for symbol in self._symbols:
            try:
                values.append(feature.reader(symbol))
            except ValueError as error:
                advice = f"use a test such as y == {value_text(symbol)}"
                raise UnreadableSymbolError(f"the symbol {quoted(symbol)} {error}; {advice}") from None
        if values == list(range(len(values))):
            return symbols
        row = self.translations.setdefault(tuple(values), len(self.translations))
        return self.step(Step(kinds.TRANSLATE, symbols, extent=row))

    def lag(self, column: int, rows: int, skip_missing: bool = False) -> int:
        """The column so many rows back. For 0 rows, how far back a lag could reach."""
        stream = self._stream(kinds.LAGS, column, skip_missing)
        if stream not in self.steps:
            self.steps[stream], self.lags[stream] = NO_COLUMN, {}
        if rows not in self.lags[stream]:
            self.lags[stream][rows] = self._new(1)
        return self.lags[stream][rows]

    def round_numbers(self) -> int:
        """How many rows of the sequence came before each."""
        return self.lag(NO_COLUMN, 0)

    def window(self, kind: int, column: int, rows: int, skip_missing: bool = False) -> int:
        """A column's sum, mean or extreme over the rows before."""
        return self._first_of(self._stream(kind, column, skip_missing)._replace(extent=rows), 1)

    def context(self, words: int, symbol_bits: int) -> int:
        """The first of some columns of integers: the count of known outcomes, the current byte, and then the words."""
        stream = self._stream(kinds.CONTEXT, self.of_outcomes())._replace(extent=words, constant=symbol_bits)
        return self._first_of(stream, kinds.HEAD_WORDS - kinds.HEAD_COUNT + words)

    def known_only(self, column: int) -> int:
        """The column, made missing in the rows where it reads an unknown outcome."""
        if column not in self._of_outcome:
            return column
        return self.step(Step(kinds.ADD, column, self.step(Step(kinds.MULTIPLY, self.of_outcomes(), self.constant(0)))))

    def split_into_groups(self, labels: Label) -> None:
        """Give each group a history of its own. Call this before asking for any other column."""
        self.group, self.key = labels, self.step(Step(kinds.GROUP, self.of_cells(labels)))

    @contextmanager
    def by(self, labels: int) -> Iterator[None]:
        """Within this, each value of a column has a history of its own."""
        outer, self.key = self.key, self.step(Step(kinds.KEY, labels, key=self.key))
        yield
        self.key = outer

    def _stream(self, kind: int, column: int, skip_missing: bool = False) -> Step:
        self.step(Step(kinds.SEQUENCE))
        present = column if skip_missing else self.of_outcomes() if column in self._of_outcome else NO_COLUMN
        return Step(kind, column, present, self.key)

    def _first_of(self, stream: Step, columns: int) -> int:
        if stream not in self.steps:
            self.steps[stream] = self._new(columns)
        return self.steps[stream]

    def _new(self, columns: int) -> int:
        self.count += columns
        return self.count - columns
