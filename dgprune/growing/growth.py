"""Growing a graph from data in memory or in files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.conditions.operands import Cell
from dgprune.conditions.tests import Truth, outcome_columns
from dgprune.data.alphabet import Alphabet
from dgprune.data.arranging import Roles, arranged
from dgprune.data.tables import Table, joined
from dgprune.errors import DataError, LimitError, ModelError
from dgprune.evaluation import given_data, suited
from dgprune.graphs.built_in import markov
from dgprune.growing.bins import Bins
from dgprune.growing.candidates import candidates
from dgprune.growing.history import History
from dgprune.growing.result import Grown, HeldOut
from dgprune.growing.scoring import best_size, losses_by_size, tallies
from dgprune.growing.screening import giving_away, promising
from dgprune.growing.search import search
from dgprune.growing.writing import written
from dgprune.runs.known import Known, checked_known
from dgprune.runs.known_columns import known_columns
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.options import Options
from dgprune.runs.outcomes import symbol_numbers
from dgprune.runs.reading import Census
lazy from dgprune.files.sources import Source
lazy from dgprune.graphs.language.parser import parse_outcome

_HELD_OUT = 5  # one round in so many
_FEWEST_ROUNDS = 10
_MOST_UNASKED = 30  # tests


def grow(
    y: Any = None,
    X: Any = None,
    *,
    known: str | Iterable[str] | None = None,
    tests: int | None = None,
    freeze: bool = False,
    outcome: str | None = None,
    sequences: Iterable[Any] | None = None,
    groups: Any = None,
    delay: int | str = 0,
    alphabet: Iterable[object] | None = None,
    order_by: str | None = None,
    keep_order: bool = False,
) -> Grown:
    """Find a small graph that predicts the outcome, and try it on the last fifth of the rows.

    Args:
        y: The outcomes, as for `evaluate`. Leave it out if X holds the outcome.
        X: A dict of columns, a pandas, polars or Arrow table, a list of dicts, or a matrix.
        known: The columns that are known before their row's outcome, or "all". Others are read from earlier rows.
        tests: The most tests that the graph may have. Default: as many as are seen to help on later rows.
        freeze: Give each terminal node a fixed forecast. Otherwise every node learns.
        outcome: A column of X, or a test such as "rain > 0". Default: the column y.
        sequences: Several independent sequences, in place of y.
        groups: A column's name, or a label for each row. Each group has its own history.
        delay: Outcomes arrive only after so many more rows or, given a column, once its value changes.
        alphabet: The symbols, in order. Default: those of the data.
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.

    Returns:
        The `graph`, its `text` with comments, and its `held_out` loss. `str` gives a report.

    >>> import dgprune
    >>> wind = [(7 * day * day + day // 3) % 23 for day in range(500)]
    >>> grown = dgprune.grow([speed > 15 for speed in wind], {"wind": wind}, known="all")
    >>> print(grown.graph)
    node all_rows = learn if wind > 15 then wind_high else wind_low
    node wind_high = learn
    node wind_low = learn
    """
    model = with_alphabet(markov(0), alphabet)
    if outcome is not None:
        model = replace(model, outcome=parse_outcome(outcome))
    table, roles = given_data(model, y, X, sequences, groups, delay, order_by, keep_order)
    if outcome is None and (name := table.outcome_name) not in (None, "y") and (table.has(name) or table.has("y")):
        # In grow(frame.rain, frame), the column rain is the outcome, and a column y is not.
        model = replace(model, outcome=Truth(Cell(name)))
    return _grown(model, list(arranged([table], model.needs, roles)), roles, checked_known(known), tests, freeze)


def grow_source(model: Model, source: Source, known: Known, tests: int | None, freeze: bool) -> Grown:
    """`grow` for files, which can be read again. The `model` gives the outcome and the alphabet."""
    tables = list(source.tables(model.needs._replace(takes_any_column=True)))
    return _grown(model, tables, source.roles, known, tests, freeze, source.prefix)


def _check_tests(tests: int | None) -> None:
    if tests is None:
        return
    if not isinstance(tests, int | np.integer) or isinstance(tests, bool) or tests < 0:
        raise ModelError(f"tests must be a whole number from 0, not {tests!r}")
    if tests > limits.GROWN_TESTS:
        raise LimitError(f"a grown graph may have at most {limits.GROWN_TESTS} tests, not {tests:,}")


def _history(model: Model, table: Table, roles: Roles, where: str) -> History:
    if table.is_sparse:
        raise DataError("a graph needs dense columns; pass X.toarray()")
    alphabet = Alphabet(model.alphabet) if model.alphabet else Alphabet()
    if len(alphabet) > limits.CLASSES:
        raise LimitError(f"{where}growing a graph takes at most {limits.CLASSES} symbols, not {len(alphabet):,}")
    outcomes = symbol_numbers(model, alphabet, table, peek=False)
    if (rounds := np.count_nonzero(outcomes >= 0)) < _FEWEST_ROUNDS:
        raise DataError(f"{where}growing a graph takes at least {_FEWEST_ROUNDS} known outcomes, not {rounds}")
    return History(table, outcomes, alphabet, outcome_columns(model.outcome), roles)


def _grown(
    model: Model, tables: Sequence[Table], roles: Roles, known: Known, tests: int | None, freeze: bool, where: str = ""
) -> Grown:
    _check_tests(tests)
    Options(group=roles.group, delay=roles.delay).refuse_outcome_as_label(model.needs.outcome_columns.__contains__)
    if not any(table.rows for table in tables):
        raise DataError(f"{where}the data is empty: there are no rounds")
    model, census = suited(model, tables, where), Census()
    history = _history(model, joined(list(census.counting(tables))), roles, where)
    in_advance = known_columns(known, history.table.names, history.hidden)
    scored = np.flatnonzero(history.outcomes >= 0)
    held_out = len(scored) // _HELD_OUT
    grown = len(scored) - held_out

    found = candidates(history, model.outcome, set(in_advance), int(scored[grown]))
    kept = promising(history, found, int(scored[grown]))
    bins = Bins(history, kept, slice(None), grown, sum(each.is_long_shot for each in found))
    if tests is None:
        # The size is chosen on rows of its own, so that it does not flatter the loss on the last ones.
        trial = search(bins, middle := grown - held_out, _MOST_UNASKED)
        earlier, later = tallies(bins, trial, 0, middle), tallies(bins, trial, middle, grown)
        tests = best_size(trial, losses_by_size(trial, earlier, later))
    splits = search(bins, grown, tests)

    earlier, later = tallies(bins, splits, 0, grown), tallies(bins, splits, grown, len(scored))
    losses = losses_by_size(splits, earlier, later).tolist()
    graph, statements = written(model, bins, splits, earlier + later, freeze)
    if roles.group is not None:
        census.sequences = history.sequences
    return Grown(
        graph=graph,
        statements=statements,
        grown_rounds=grown,
        held_out=HeldOut(held_out, losses[-1], losses[0]),
        known=in_advance,
        gives_away=giving_away(history, bins),
        read=census.reading(graph, history.alphabet.symbols, graph.columns),
        roles=roles,
    )
