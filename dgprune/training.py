"""Training a model in order to keep it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.data.arranging import arranged
from dgprune.ensembles.auto import with_known
from dgprune.errors import DataError
from dgprune.evaluation import given_data, predictor_for, read_again, run_tables, suited
from dgprune.predictor import Predictor
from dgprune.replay import Rerun
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.report import Report
lazy from dgprune.files.sources import Source


def train_on_source(predictor: Predictor, source: Source) -> Report:
    """Have a predictor learn some files as new sequences, keeping all that a state needs, and report on all its rounds.

    It must learn nothing more while the report is in use.
    """
    options, is_fresh = predictor.engine.options, not predictor.rows
    source = replace(source, roles=replace(source.roles, group=options.group, delay=options.delay))
    tables = source.tables(predictor.model.needs)
    if (first := next(tables, None)) is None:
        raise DataError(f"{source.prefix}the data is empty: there are no rounds")
    if not is_fresh:
        predictor.restart()
    report = run_tables(predictor, chain([first], tables), source.prefix, None)
    if is_fresh:  # or else the earlier rounds are gone, and cannot be run again
        report.replay = Rerun(partial(read_again, source))
    return report


def train(
    model: Model | str,
    y: Any = None,
    X: Any = None,
    *,
    sequences: Iterable[Any] | None = None,
    groups: Any = None,
    delay: int | str = 0,
    alphabet: Iterable[object] | None = None,
    warmup: int = 0,
    memory: int | str = limits.DEFAULT_MEMORY,
    order_by: str | None = None,
    keep_order: bool = False,
    known: str | Iterable[str] | None = None,
    hindsight: bool = True,
) -> Predictor:
    """Learn some data as `evaluate` does, and keep the model, to `score` or `simulate` with or to save.

    Args:
        model: A model, or its name.
        y: The outcomes, as for `evaluate`.
        X: The table, as for `evaluate`.
        sequences: Several independent sequences, in place of y.
        groups: A column's name, or a label for each row.
        delay: Learn each outcome only after so many more rows or, given a column, once its value changes.
        alphabet: The symbols, in order. Default: the model's, or those of the data.
        warmup: How many rounds at the start of each sequence are history only.
        memory: The limit for a growing tree: bytes, or a size such as "500M".
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.
        known: For auto, the columns that are known before their row's outcome, or "all".
        hindsight: False is quicker, and keeps nothing that only a report or a drawing needs.

    Returns:
        The predictor, after the last round.

    >>> import dgprune
    >>> predictor = dgprune.train("markov:1", sequences=[["in", "buy", "out"], ["in", "out"]])
    >>> predictor.alphabet, predictor.rows
    (('buy', 'in', 'out'), 5)
    """
    model = with_known(with_alphabet(named_model(model), alphabet), known)
    table, roles = given_data(model, y, X, sequences, groups, delay, order_by, keep_order)
    if not table.rows:
        raise DataError("the data is empty: there are no rounds")
    tables = list(arranged([table], model.needs, roles))
    predictor = predictor_for(suited(model, tables), roles, warmup=warmup, memory=memory, hindsight=hindsight)
    for table in tables:
        predictor.feed(predictor.read(table), p=False)
    return predictor
