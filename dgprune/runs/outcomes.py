"""Finds a table's outcomes."""

from typing import NoReturn

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.kernels.routing import COMPARISON, MISSING, SEEN, decide_rows
from dgprune.conditions.tests import DEFAULT_OUTCOME, Condition, atoms, outcome_columns, plain_column
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array, Column, Table
from dgprune.errors import DataError, ModelError
from dgprune.runs.model import Model

_UNDECIDED = 2  # a test's answer, beside 0 and 1, where it needs a missing value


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


def _fail(position: int | None, message: str) -> NoReturn:
    raise ModelError(message)


def _tested(test: Condition, table: Table) -> Array:
    comparisons = Comparisons(atoms(test), Alphabet(), _fail)
    start = comparisons.add(test, holds=~1, fails=~0, missing=~_UNDECIDED)
    features = np.array([feature.read(table) for feature in comparisons.columns.features], np.float64)
    edges = np.empty(table.rows, np.int16)
    rows = np.array(comparisons.rows, COMPARISON)
    decide_rows(rows, start, features, np.zeros(len(features), MISSING), np.zeros(len(rows), SEEN), edges)
    return np.where(edges == _UNDECIDED, np.nan, edges) if (edges == _UNDECIDED).any() else edges


def symbol_numbers(model: Model, alphabet: Alphabet, table: Table, peek: bool) -> Array:
    """Each row's outcome as a symbol's number, or -1 if it is unknown, as all are in a peek."""
    if peek:
        return np.full(table.rows, UNKNOWN, np.int16)
    return alphabet.encode(table, *outcome_column(model, table))


def one_symbol(alphabet: Alphabet, outcome: object) -> int:
    """The same for a single round."""
    try:
        return alphabet.number_of(outcome)
    except ValueError as error:
        raise DataError(f"the outcome {outcome!r} {error}") from None
