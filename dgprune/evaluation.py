"""Running a model over all of some data."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.data.alphabet import infer_alphabet
from dgprune.data.arranging import Roles, arranged
from dgprune.data.arrays import as_table, with_column
from dgprune.data.groups import GIVEN_GROUPS
from dgprune.data.sequences import sequences_table
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Table
from dgprune.ensembles.auto import Auto, with_known
from dgprune.errors import DataError
from dgprune.experts.suiting import is_open, opening_needs, suited_method
from dgprune.predictor import Predictor
from dgprune.replay import Rerun
from dgprune.runs.engine import Rounds
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.outcomes import outcome_column
from dgprune.runs.reading import Census
from dgprune.runs.report import Report
lazy from dgprune.files.sources import Source

# So many rounds of 0 and 1 settle the alphabet without a second pass over the data.
_CONVINCING = 100_000

# Is shown the losses of each block of rounds.
Watch = Callable[[Array], None] | None


def suited(model: Model, tables: Iterable[Table], where: str = "") -> Model:
    """The model with what only the data can tell: its alphabet and, for auto, whether it is bytes."""
    if is_open(model):
        return suited_method(model, next(iter(tables), Table(0)))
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
            if infer_alphabet((outcome_column(model, table)[0] for table in first), where) == BINARY:
                return model
    alphabet = infer_alphabet((outcome_column(model, table)[0] for table in chain(first, rest)), where)
    return model if alphabet == BINARY else replace(model, alphabet=alphabet)


def suited_to_source(model: Model, source: Source) -> Model:
    """`suited`, for files."""
    return suited(model, replace(source, progress=None).tables(opening_needs(model)), source.prefix)


def run_tables(
    predictor: Predictor, tables: Iterable[Table], where: str, watch: Watch, blocks: list[Rounds] | None = None
) -> Report:
    """Run a fresh predictor over the tables. If `blocks` is given, the rounds are kept in it."""
    keep_p = blocks is not None and len(predictor.alphabet) == 2
    census, kept, last_row = Census(), [], None
    for table in census.counting(tables):
        rounds = predictor.read(table)
        if not len(rounds):
            continue
        known = rounds.known()
        census.missing += len(known) - int(np.count_nonzero(known))
        # A large alphabet's forecasts are slow, so a last row that needs one is run by itself.
        last = len(rounds) - (not known[-1] and len(predictor.alphabet) > limits.FEW_SYMBOLS)
        parts = (
            [rounds]
            if last == len(rounds)
            else [predictor.engine.part(rounds, *ends) for ends in ((0, last), (last, last + 1))]
        )
        for part in parts:
            out = predictor.feed(part, p=keep_p or (part is parts[-1] and not known[-1]), losses=watch is not None)
            if watch:
                watch(out.losses)
        last_row = None if known[-1] else out.p[-1].copy()
        if keep_p:
            kept.append(out.p[:, 0])
        if blocks is not None:
            blocks.append(rounds)
    if not predictor.rows:
        raise DataError(f"{where}the data is empty: there are no rounds")
    if predictor.engine.options.group is not None:
        census.sequences = predictor.engine.groups_begun
    report = predictor.engine.report()
    report.last_row, report.read = last_row, census.reading(report.model, report.alphabet, report.columns)
    if keep_p:
        report.p = kept[0] if len(kept) == 1 else np.concatenate(kept)
    return report


def read_again(source: Source, fresh: Predictor) -> Iterator[Rounds]:
    """The rounds of some files, for a report's replay."""
    return map(fresh.read, source.tables(fresh.model.needs))


def _kept_blocks(blocks: list[Rounds], fresh: Predictor) -> Iterator[Rounds]:
    return iter(blocks)


def predictor_for(model: Model, roles: Roles, **options: Any) -> Predictor:
    """A fresh predictor for data whose columns have these roles."""
    return Predictor(model, group=roles.group, delay=roles.delay, **options)


def evaluate_source(model: Model, source: Source, watch: Watch = None, **options: Any) -> Report:
    """`evaluate` for files. Reads in blocks and keeps none of them."""
    return run_source(predictor_for(suited_to_source(model, source), source.roles, **options), source, watch)


def run_source(predictor: Predictor, source: Source, watch: Watch = None) -> Report:
    """Run a fresh predictor over the files. It must learn nothing more while the report is in use."""
    predictor.engine.scorer.keep_few()
    report = run_tables(predictor, source.tables(predictor.model.needs), source.prefix, watch)
    report.replay = Rerun(partial(read_again, source))
    return report


def evaluate_table(model: Model, table: Table, roles: Roles, watch: Watch = None, **options: Any) -> Report:
    """`evaluate` for data that is in memory already."""
    tables, blocks = list(arranged([table], model.needs, roles)), list[Rounds]()
    predictor = predictor_for(suited(model, tables), roles, **options)
    if len(predictor.alphabet) > 2 and predictor.engine.options.last is None:
        predictor.engine.scorer.take_no_notes()  # like `p`, they would cost each round its whole distribution
    report = run_tables(predictor, tables, "", watch, blocks)
    report.replay = Rerun(partial(_kept_blocks, blocks))
    return report


def evaluate(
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
    last: int | str | None = None,
    known: str | Iterable[str] | None = None,
) -> Any:
    """Predict each round from those before it, and report on the run.

    Args:
        model: A model, or its name.
        y: The outcomes: a list, array or series, a string of symbols, or bytes for their bits. None and NaN are
            missing. Leave it out if X holds the outcome.
        X: A dict of columns, a pandas, polars or Arrow table, a list of dicts, or a matrix.
        sequences: Several independent sequences, in place of y.
        groups: A column's name, or a label for each row. Each group has its own history, and they may interleave.
        delay: Learn each outcome only after so many more rows or, given a column, once its value changes.
        alphabet: The symbols, in order. Default: the model's, or those of the data.
        warmup: How many rounds at the start of each sequence are history only.
        memory: The limit for a growing tree: bytes, or a size such as "500M".
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.
        last: Also score the end of the run alone, in `report.last`: a number of rounds, or a percentage such as "20%".
        known: For auto, the columns that are known before their row's outcome, or "all".

    Returns:
        The report, which also has each round's forecast in `p`.

    >>> import dgprune
    >>> report = dgprune.evaluate(dgprune.vlmm(2), [0, 1] * 50)
    >>> round(report.loss, 2), round(report.best.loss, 2), report.within_bound
    (6.44, 5.74, True)
    """
    model = with_known(with_alphabet(named_model(model), alphabet), known)
    table, roles = given_data(model, y, X, sequences, groups, delay, order_by, keep_order)
    return evaluate_table(model, table, roles, warmup=warmup, memory=memory, last=last)


def given_data(
    model: Model, y: Any, X: Any, sequences: Any, groups: Any, delay: int | str, order_by: str | None, keep_order: bool
) -> tuple[Table, Roles]:
    """The arguments of `evaluate` as a table, and the roles of its columns."""
    roles = Roles(groups if isinstance(groups, str) else None, None, order_by, keep_order, delay)
    if sequences is None:
        table = as_table(y, X, model.needs.known_alphabet)
    elif y is None and X is None and groups is None and order_by is None:
        table = sequences_table(sequences, model.needs.known_alphabet)
    else:
        raise DataError("sequences goes in place of y; with X, give one table and groups=")
    if groups is not None and roles.group is None:
        table, roles = with_column(table, GIVEN_GROUPS, groups), replace(roles, group=GIVEN_GROUPS)
    return table, roles
