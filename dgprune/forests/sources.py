"""All that a forest may take from a table's columns and from the earlier outcomes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.features import Feature
from dgprune.conditions.kernels.kinds import MEAN
from dgprune.conditions.operands import OUTCOME, Outcome
from dgprune.conditions.programs import Plan
from dgprune.conditions.spelling import name_text, value_text
from dgprune.conditions.tests import Comparison
from dgprune.conditions.windows import Indicator, Window
from dgprune.data.alphabet import Alphabet
from dgprune.data.symbols import BINARY
from dgprune.forests.kernels import layout
from dgprune.forests.kernels.layout import SOURCE
from dgprune.runs.outcomes import refuse_test

_OUTCOME_LAGS = (1, 2)
_SHORT, _LONG = 8, 64  # the windows' rows
# A column's values get records once there are more than so many.
_FEWEST_LABELS, _FEWEST_NUMBERS = 2, 30
# With more symbols than this, they have no rates or records of their own.
_MOST_APART = 8
_NONE = -1


class Source(NamedTuple):
    """The fields of a SOURCE, after its column and its wording."""

    column: str | None  # None for the earlier outcomes
    text: str
    kind: int
    first: int
    second: int = _NONE
    symbol: int = 0
    fewest: int = 0
    gate: int = _NONE
    reference: int = _NONE
    is_lag: bool = False


class Sources:
    """The sources for some columns, each with whether it is known in advance, and the plan of their history.

    Whatever belongs to a later column comes after all that belongs to the earlier ones.
    """

    def __init__(self, known: Mapping[str, bool], alphabet: Alphabet, group: str | None) -> None:
        late = {name for name, is_known in known.items() if not is_known}
        self._comparisons = Comparisons([], alphabet, refuse_test, hidden=late, group=group)
        self._columns, self._alphabet, self.known = self._comparisons.columns, alphabet, dict(known)
        symbols = len(alphabet)
        self._apart = [1] if symbols == 2 else range(symbols) if symbols <= _MOST_APART else []
        self.listed: list[Source] = []
        positions = self._columns.round_numbers()
        self._add_outcomes()
        self.cells = {name: self._add_column(name, is_known) for name, is_known in known.items()}
        self.plan, self.group = Plan(self._comparisons), self._columns.group
        self.positions, self.features = int(self.plan.places[positions]), len(self._columns.features)
        # Where each column's cells go in a block.
        self.places = {name: int(self.plan.places[column]) for name, column in self.cells.items()}

    def table(self) -> np.ndarray:
        """A row for each source, all of them asleep."""
        table = np.array([(*source[2:], self._is_current(source), _NONE) for source in self.listed], SOURCE)
        is_difference = table["kind"] == layout.DIFFERENCE
        table["first"] = self.plan.places[table["first"]]
        table["second"][is_difference] = self.plan.places[table["second"][is_difference]]
        return table

    def _is_current(self, source: Source) -> bool:
        own = source.column is not None and source.first == self.cells[source.column]
        return own and source.kind != layout.DIFFERENCE

    def waking_order(self) -> np.ndarray:
        """By name, so that the order of a table's columns changes no forecast."""
        names = [(source.column is not None, (name := source.column or "").casefold(), name) for source in self.listed]
        return np.array(sorted(range(len(names)), key=names.__getitem__))

    def _add(self, source: Source) -> int:
        self.listed.append(source)
        return len(self.listed) - 1

    def _add_outcomes(self) -> None:
        for lag in _OUTCOME_LAGS:
            earlier = Outcome(lag=lag)
            self._add(Source(None, str(earlier), layout.SYMBOL, self._comparisons.column_of(earlier, Feature)))
        for symbol in self._apart:
            event = Indicator(Comparison(OUTCOME, "==", self._alphabet.symbols[symbol]))
            short = _NONE  # the long rate is on trial, with the short one as its reference
            for rows in (_SHORT, _LONG):
                rate = Window("mean", OUTCOME if self._alphabet.symbols == BINARY else event, rows)
                column = self._comparisons.column_of(rate, Feature)
                short = self._add(Source(None, str(rate), layout.NUMBER, column, reference=short))

    def _add_column(self, name: str, is_known: bool) -> int:
        """Returns the column of its cells."""
        columns, plain = self._columns, name_text(" ".join(name.splitlines()) or " ", ("t", "y"))
        cells, lag = columns.of_cells(Feature(name)), 0 if is_known else 1
        latest, text = (columns.lag(cells, lag), f"{plain}[-1]") if lag else (cells, plain)
        number = self._add(Source(name, text, layout.NUMBER, latest))
        for kind, fewest in ((layout.VALUE, _FEWEST_NUMBERS), (layout.LABEL, _FEWEST_LABELS)):
            values = self._add(Source(name, text, kind, latest))
            for symbol in self._apart:
                of = "" if len(self._apart) == 1 else f", {value_text(self._alphabet.symbols[symbol])}"
                self._add(Source(name, f"record({text}{of})", layout.RECORD, latest, values, symbol, fewest))
        for kind, function in (
            (layout.MONTHS, "month"), (layout.MONTH, "month"), (layout.WEEKDAY, "weekday"),
            (layout.HOURS, "hour"), (layout.HOUR, "hour"),
        ):  # fmt: skip
            self._add(Source(name, f"{function}({text})", kind, latest))
        before = columns.lag(cells, lag + 1)
        gate = self._add(Source(name, f"{plain}[-{lag + 1}]", layout.NUMBER, before, reference=number, is_lag=True))
        self._add(Source(name, f"{text} - {plain}[-{lag + 1}]", layout.DIFFERENCE, latest, before, gate=gate))
        for rows in (_SHORT, _LONG):
            mean, wording = columns.window(MEAN, cells, rows, skip_missing=True), f"mean({plain}, {rows})"
            on_trial = self._add(Source(name, wording, layout.NUMBER, mean, gate=gate, reference=number))
            self._add(Source(name, f"{text} - {wording}", layout.DIFFERENCE, latest, mean, gate=on_trial))
        return cells
