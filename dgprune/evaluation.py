"""Running a model over all of some data."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune import limits
from dgprune.data.alphabet import infer_alphabet
from dgprune.data.arrays import as_table, as_tables
from dgprune.data.tables import Table
from dgprune.engines.base import Rounds
from dgprune.engines.outcomes import outcome_column
from dgprune.errors import DataError
from dgprune.language.names import model as named_model
from dgprune.models.auto import Auto
from dgprune.models.base import Model
from dgprune.models.expansion import BINARY
from dgprune.models.symbols import known_alphabet, with_alphabet
from dgprune.predictor import Predictor
from dgprune.reports.base import Report

if TYPE_CHECKING:
    from dgprune.files.sources import Source

# So many rounds of 0 and 1 settle the alphabet without a second pass over the data.
_CONVINCING = 100_000


def suited(model: Model, tables: Iterable[Table], where: str = "") -> Model:
    """The model with what only the data can tell: its alphabet and, for auto, whether it is bytes."""
    if model.alphabet is not None or not model.infers_alphabet:
        return model
    rest, first, rows = iter(tables), list[Table](), 0
    while rows < _CONVINCING and (table := next(rest, None)) is not None:
        first.append(table)
        rows += table.rows
    if first and first[0].bits:
        return model.for_bytes() if isinstance(model, Auto) else model
    if rows >= _CONVINCING:
        with suppress(DataError):
            if infer_alphabet(outcome_column(model, table)[0] for table in first) == BINARY:
                return model
    alphabet = infer_alphabet((outcome_column(model, table)[0] for table in chain(first, rest)), where)
    return model if alphabet == BINARY else replace(model, alphabet=alphabet)


def suited_to_source(model: Model, source: "Source") -> Model:
    return suited(model, replace(source, progress=None).tables(model), source.prefix)


def _run_all(predictor: Predictor, blocks: Callable[[Predictor], Iterator[Rounds]], name: str, keep_p: bool) -> Report:
    """Run a fresh predictor over `blocks`, which the report may call again."""
    kept, last_row = [], None
    for rounds in blocks(predictor):
        if len(rounds):
            open_ended = not rounds.known(slice(-1, None))[0]
            out = predictor.feed(rounds, p=keep_p or open_ended)
            last_row = out.p[-1].copy() if open_ended else None
            kept += [out.p[:, 0]] * keep_p
    if not predictor.rows:
        raise DataError(f"{name}the data is empty: there are no rounds")
    report = predictor.engine.report()
    report.replay, report.last_row = blocks, last_row
    if keep_p:
        report.p = kept[0] if len(kept) == 1 else np.concatenate(kept)
    return report


def evaluate_source(model: Model, source: "Source", **options: Any) -> Report:
    """Reads in blocks and keeps none of them."""
    predictor = Predictor(suited_to_source(model, source), **options)
    return _run_all(predictor, lambda fresh: map(fresh.read, source.tables(fresh.model)), source.prefix, False)


def evaluate_tables(model: Model, tables: list[Table], **options: Any) -> Report:
    predictor = Predictor(suited(model, tables), **options)
    blocks = [predictor.read(table) for table in tables]
    return _run_all(predictor, lambda fresh: iter(blocks), "", len(predictor.alphabet) == 2)


def tables_of(model: Model, y: Any, x: Any, sequences: Iterable[Any] | None = None, groups: Any = None) -> list[Table]:
    alphabet = known_alphabet(model)
    if sequences is None:
        return [as_table(y, x, alphabet, groups)]
    if not (y is None and x is None and groups is None):
        raise DataError("sequences goes in place of y; with X, give one table and groups=")
    return as_tables(sequences, alphabet)


def evaluate(
    model: Model | str,
    y: Any = None,
    X: Any = None,
    *,
    sequences: Iterable[Any] | None = None,
    groups: Any = None,
    alphabet: Iterable[object] | None = None,
    warmup: int = 0,
    memory: int = limits.DEFAULT_MEMORY,
) -> Any:
    """Predict each round from those before it, and report on the run.

    `y` is a list, array or series, a string of symbols, or bytes for their bits; leave it out if X holds the
    outcome. `X` is a dict of columns, a pandas or polars frame, or a matrix. For several independent sequences,
    give `sequences` in place of y, or `groups`: a column's name, or a label for each row.

    >>> import dgprune
    >>> report = dgprune.evaluate(dgprune.vlmm(2), [0, 1] * 50)
    >>> round(report.loss, 2), round(report.best.loss, 2), report.within_bound
    (8.19, 7.12, True)
    """
    model = with_alphabet(named_model(model), alphabet)
    return evaluate_tables(model, tables_of(model, y, X, sequences, groups), warmup=warmup, memory=memory)
