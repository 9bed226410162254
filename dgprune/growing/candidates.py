"""The operands that a grown graph may test."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dgprune.conditions.arithmetic import Arithmetic
from dgprune.conditions.features import Feature
from dgprune.conditions.operands import OUTCOME, Cell, Hour, Month, Operand, Outcome, Reading, Weekday
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import DEFAULT_OUTCOME, Comparison, Condition, Not, Truth, plain_column
from dgprune.conditions.windows import By, Indicator, Since, Window
from dgprune.data.symbols import BINARY
from dgprune.growing.history import History
from dgprune.growing.survey import FEW_VALUES, Surveyed, surveyed

_OUTCOME_LAGS = (*range(1, 13), 24)
_OUTCOME_WINDOWS = (2, 3, 5, 10, 30, 100)
_KEY_WINDOWS = (10, 100)
_LAGS = (1, 2, 3)
_WINDOWS = (7, 30)
_MOST_SYMBOLS = 4  # that have windows of their own
_FEWEST_KEYS = 4  # values of a column, for each to have a record of its own
_MOST_CODES = 4  # columns of whole numbers that are tried as keys
_CALENDAR: dict[type, tuple[tuple[Value, ...], ...]] = {
    Month: ((), *((float(month),) for month in range(1, 13))),
    Weekday: tuple((float(day),) for day in range(7)),
}


class Candidate(NamedTuple):
    """An operand. It is tested against sets of its `categories` if it has any, and otherwise against thresholds."""

    operand: Operand
    stem: str  # for the names of nodes
    is_long_shot: bool = False  # if so, it is kept only if it tells something by itself
    is_flag: bool = False
    categories: tuple[tuple[Value, ...], ...] = ()  # the spellings of the values 0, 1, ... of its column
    reading: Reading = Feature


class _Event(NamedTuple):
    """A symbol's coming, as a test and as a number."""

    test: Condition
    operand: Operand
    stem: str


def candidates(history: History, outcome: Condition | None, known: Collection[str], rows: int) -> list[Candidate]:
    """All that may be asked about earlier outcomes and the columns, simplest first. The first `rows` are grown from."""
    table, own_column = history.table, plain_column(outcome)
    # Beside a column y that is not the outcome, a graph may not say y. The outcome's own columns stand in.
    may_say_y = own_column == "y" or not table.has("y")
    repeats_y = own_column if may_say_y and (table.outcomes is None or own_column == "y") else None
    columns = [column for name in table.names if name != repeats_y and (column := surveyed(history, name))]
    events = _events(history, None if may_say_y else outcome or DEFAULT_OUTCOME, rows)
    if not may_say_y and not all(map(table.has, history.hidden)):
        events = []
    found = list(_of_outcomes(history, has_columns=bool(columns))) if may_say_y else []
    for column in columns:
        found += _of_column(column, first_lag=int(column.name not in known), has_groups=bool(history.roles.group))
    for event in events:
        found += _of_event(event, is_binary=len(history.alphabet) == 2)
    keys = [column for column in columns if column.repeats >= _FEWEST_KEYS and column.name in known]
    codes = sorted((key for key in keys if key.kind == "number"), key=lambda key: -key.repeats)[:_MOST_CODES]
    for key in (*(key for key in keys if key.kind == "label" and key.name != history.roles.group), *codes):
        found += _by_key(events, key)
    return found


def _lagged(stem: str, lag: int) -> str:
    return stem if not lag else f"last_{stem}" if lag == 1 else f"{stem}_{lag}_back"


def _of_outcomes(history: History, has_columns: bool) -> Iterator[Candidate]:
    symbols = history.alphabet.symbols
    categories = () if symbols == BINARY else tuple((symbol,) for symbol in symbols)
    for lag in _OUTCOME_LAGS:
        yield Candidate(Outcome(lag=lag), _lagged("y", lag), has_columns and lag > 2, not categories, categories)


def _events(history: History, outcome: Condition | None, rows: int) -> list[_Event]:
    """Those of the commonest symbols, written with y unless an `outcome` is given to write them with."""
    symbols, column = history.alphabet.symbols, plain_column(outcome)
    if symbols == BINARY:
        test = outcome or Truth(OUTCOME)
        return [_Event(test, test.operand if isinstance(test, Truth) else Indicator(test), "y")]
    counts = np.bincount(history.outcomes[:rows] + 1, minlength=len(symbols) + 1)[1:]
    chosen = symbols[1:] if len(symbols) == 2 else [symbols[s] for s in np.argsort(-counts, stable=True)]
    tests = [Comparison(Cell(column) if outcome and column else OUTCOME, "==", symbol) for symbol in chosen]
    return [_Event(test, Indicator(test), str(test.value)) for test in tests[:_MOST_SYMBOLS]]


def _of_event(event: _Event, is_binary: bool) -> Iterator[Candidate]:
    for rows in _OUTCOME_WINDOWS:
        # Over a few rows, a count reads better than a rate.
        function, word = ("sum", "count") if rows < 10 else ("mean", "rate")
        yield Candidate(Window(function, event.operand, rows), f"{event.stem}_{word}", True)
    yield Candidate(Since(event.test), f"since_{event.stem}", True)
    if is_binary:
        yield Candidate(Since(Not(event.test)), f"run_of_{event.stem}", True)


def _by_key(events: Sequence[_Event], key: Surveyed) -> Iterator[Candidate]:
    """A value's own record can stand for a set of thousands. With few values, it can only tell of drift."""
    is_long_shot = key.kind == "number" or key.repeats <= FEW_VALUES
    for event in events:
        for rows in _KEY_WINDOWS:
            record = By(Window("mean", event.operand, rows), Cell(key.name))
            yield Candidate(record, f"{key.name}_{event.stem}_rate", is_long_shot)


def _of_column(column: Surveyed, first_lag: int, has_groups: bool) -> Iterator[Candidate]:
    name, kind = column.name, column.kind
    latest = Cell(name, first_lag)
    for part in column.parts:
        stem = _lagged(part.function, first_lag)
        yield Candidate(part(name, first_lag), stem, categories=() if part is Hour else _CALENDAR[part])
    for lag in dict.fromkeys((first_lag, *_LAGS)):
        cell, stem = Cell(name, lag), _lagged(name, lag)
        if kind in ("number", "flag"):
            yield Candidate(cell, stem, lag > first_lag, kind == "flag")
        elif column.categories and (feature := column.feature):
            yield Candidate(cell, stem, lag > first_lag, False, column.categories, {name: feature}.__getitem__)
    if kind in ("number", "counter"):
        yield Candidate(Arithmetic((latest, Cell(name, first_lag + 1)), ("-",)), f"{name}_change", True)
    if kind in ("number", "flag"):
        windows = [Window("mean", Cell(name), rows) for rows in _WINDOWS]
        yield from (Candidate(window, f"mean_{name}", True) for window in windows)
    # Without a level that moves, this would only be a blurred copy of the column.
    if kind == "number" and (column.wanders or has_groups):
        yield Candidate(Arithmetic((latest, windows[-1]), ("-",)), f"{name}_excess", True)
    if kind == "flag":
        yield Candidate(Since(Truth(Cell(name))), f"since_{name}", True)
