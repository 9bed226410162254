"""Finds a table's outcomes."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.programs import Plan
from dgprune.conditions.tests import DEFAULT_OUTCOME, Condition, outcome_columns, plain_column
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.tables import Array, Column, Table
from dgprune.errors import DataError, ModelError, StateError
from dgprune.runs.engine import stored
from dgprune.runs.model import Model
from dgprune.specialists.rounds import PEEK, at_once


def outcome_column(model: Model, table: Table) -> tuple[Column, str | None]:
    """The outcomes as they were given, and the name of their column if they have one."""
    if table.outcomes is not None:
        return table.outcomes, None
    for name in outcome_columns(model.outcome):
        if name not in table.names:
            raise DataError(f"no outcome was given, and it is read from an {table.unknown(name)}")
    if (column := plain_column(model.outcome)) is not None:
        return table.column(column, "text" if model.alphabet or model.infers_alphabet else "number"), column
    return _tested(model.outcome or DEFAULT_OUTCOME, table), None


def refuse_test(position: int | None, message: str) -> NoReturn:
    """For a test that is no part of a graph's text."""
    raise ModelError(message)


def _tested(test: Condition, table: Table) -> Array:
    comparisons = Comparisons([test], Alphabet(), refuse_test)
    answers = comparisons.columns.of_test(test, True)
    plan, outcomes = Plan(comparisons), np.empty(table.rows)
    features = np.array([feature.read(table) for feature in comparisons.columns.features], np.float64)
    lookback = Lookback(plan)
    for first in range(0, table.rows, plan.block_rows):
        columns = lookback.block(features[:, first : first + plan.block_rows])
        rows = columns.shape[1]
        lookback.fill(columns, np.zeros(rows, SYMBOL), NO_STARTS, at_once(rows, PEEK))
        outcomes[first : first + rows] = columns[plan.places[answers]]
    return outcomes


def symbol_numbers(model: Model, alphabet: Alphabet, table: Table, peek: bool) -> Array:
    """Each row's outcome as a symbol's number, or -1 if it is unknown, as all are in a peek."""
    if peek:
        return np.full(table.rows, UNKNOWN, SYMBOL)
    return alphabet.encode(table, *outcome_column(model, table))


def one_symbol(alphabet: Alphabet, outcome: object) -> int:
    """The same for a single round."""
    try:
        return alphabet.number_of(outcome)
    except ValueError as error:
        raise DataError(f"the outcome {outcome!r} {error}") from None


def waiting_symbols(arrays: Mapping[str, Array], symbols: int, rows: int | None = None) -> Array:
    """The saved outcomes that have yet to arrive."""
    outcomes = stored(arrays, "waiting_outcomes", SYMBOL, (rows,))
    if ((outcomes < UNKNOWN) | (outcomes >= symbols)).any():
        raise StateError("its waiting_outcomes do not fit its model")
    return outcomes
