"""Forecasts for the rows of files, with a state that goes on from day to day."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.data.arranging import Roles
from dgprune.data.columns import Array, Column, values_of
from dgprune.ensembles.auto import with_known
from dgprune.errors import DataError, DgpruneError, quoted
from dgprune.experts.method import Method
from dgprune.files.sources import Source
from dgprune.jobs.runs import Job, Run
from dgprune.runs.model import Model
from dgprune.runs.report import squeezed
from dgprune.sizes import byte_count
lazy from dgprune.jobs.states import saved_run

PathName = str | os.PathLike[str]


class Predictions(NamedTuple):
    """The rows that `predict` answered. All but `alphabet` and `notes` have an entry for each row."""

    t: Array  # the number of the round, counting those of earlier runs
    keys: list[Any] | None  # None without a key
    groups: list[Any] | None  # None unless groups share a key
    p: Array  # the probability of the second symbol, or a row: for a larger alphabet, or for the symbols in `top`
    losses: Array  # NaN where the round was not scored
    alphabet: tuple[str, ...]
    notes: list[str]  # such as that the history was learned again
    ids: list[Any] | None = None  # these three are None unless they are asked for
    positions: Array | None = None
    top: Array | None = None  # a row of symbols, likeliest first


@contextmanager
def started(job: Job, state: str | None) -> Iterator[Run]:
    """The job's run. With a state, it goes on from that file, and is saved when its answers have been taken."""
    if (job.append or job.resume) and (state is None or (job.append and job.resume)):
        raise DgpruneError("either --append or --resume goes with --state")
    if job.keep_rounds and state is None:
        raise DgpruneError("--keep-rounds goes with --state")
    if job.ids and state is not None and job.source.roles.key:
        raise DgpruneError("--ids does not go with --key and --state, under which a row is known by its key")
    if job.top is not None and (not isinstance(job.top, Integral) or job.top < 1):
        raise DgpruneError(f"top must be a whole number of symbols from 1, not {quoted(job.top)}")
    if job.top and isinstance(job.model, Method) and job.model.real:
        raise DgpruneError(f"--top lists symbols, and {job.model.name} forecasts real numbers")
    if state is None:
        yield Run(job, job.fresh_predictor(hindsight=False))
        return
    with saved_run(job, state) as run:
        yield run


def predict(
    model: Model | str,
    data: PathName | Sequence[PathName],
    *,
    state: PathName | None = None,
    key: str | None = None,
    group: str | None = None,
    delay: int | str = 0,
    append: bool = False,
    resume: bool = False,
    warmup: int | None = None,
    memory: int | str = limits.DEFAULT_MEMORY,
    order_by: str | None = None,
    keep_order: bool = False,
    known: str | Iterable[str] | None = None,
    ids: bool = False,
    top: int | None = None,
    keep_rounds: bool = False,
) -> Predictions:
    """Forecast the rows of files, as the predict command does. docs/state.md has the rules of a daily job.

    Args:
        model: A model, or its name.
        data: A file, or several.
        state: A file to go on from, if it exists, and to save to.
        key: The column that tells the rows apart, so that they can come late or be corrected.
        group: A column whose values each have a history of their own.
        delay: Learn each outcome only after so many more rows or, given a column, once its value changes.
        append: The data adds to the rows that the state has, and drops none.
        resume: The data repeats the state's rows, and goes on from them.
        warmup: How many rounds at the start of each sequence are history only. Default: the state's, or 0.
        memory: The limit for a growing tree: bytes, or a size such as "500M".
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.
        known: For auto, the columns that are known before their row's outcome, or "all".
        ids: Also give each row's sequence in `ids`, and its place there in `positions`.
        top: Give so many of the likeliest symbols in `top`, and only their probabilities in `p`.
        keep_rounds: Have a new state keep every round's advice, for a full report on it.

    Returns:
        The forecasts of the rows that are new, revised or still without an outcome.

    >>> import dgprune
    >>> days = dgprune.predict("examples/rain.dg", "examples/seattle-weather.csv", key="date")
    >>> len(days.keys), round(float(days.losses.sum()), 2)
    (1461, 841.05)
    """
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise DataError("predict takes files; for data in memory, use evaluate, or a Predictor's run")
    source = Source(tuple(os.fspath(path) for path in paths), roles=Roles(group, key, order_by, keep_order, delay))
    notes: list[str] = []
    chosen = with_known(named_model(model), known)
    job = Job(
        chosen,
        source,
        append,
        resume,
        warmup=warmup,
        memory=byte_count(memory),
        say=notes.append,
        ids=ids,
        top=top,
        keep_rounds=keep_rounds,
    )
    with started(job, None if state is None else os.fspath(state)) as run:
        answers = list(run.answers())
    if tops := [answer.top for answer in answers if answer.top]:
        numbers, p = map(np.concatenate, zip(*tops, strict=True))
        symbols = np.array(answers[0].symbols, object)[numbers]
    else:
        symbols, p = None, squeezed(np.concatenate([answer.forecasts.p[: len(answer.outcomes)] for answer in answers]))
    positions = [answer.positions for answer in answers if answer.positions is not None]
    return Predictions(
        t=np.concatenate([answer.first + np.arange(len(answer.outcomes)) for answer in answers]),
        keys=_listed([answer.keys for answer in answers]),
        groups=_listed([answer.groups for answer in answers]),
        p=p,
        losses=np.concatenate([answer.forecasts.losses[: len(answer.outcomes)] for answer in answers]),
        alphabet=answers[0].symbols,
        notes=notes,
        ids=_listed([answer.ids for answer in answers]),
        positions=np.concatenate(positions) if positions else None,
        top=symbols,
    )


def _listed(columns: list[Column | None]) -> list[Any] | None:
    parts = [values_of(column) for column in columns if column is not None]
    return [value for part in parts for value in part] if parts else None
