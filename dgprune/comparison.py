"""Many models on many data sets, on all cores or on a cluster."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dgprune import limits, text
from dgprune.catalogue import model as named_model
from dgprune.data.arranging import Roles
from dgprune.data.arrays import as_table
from dgprune.ensembles.auto import each_with_known
from dgprune.errors import DataError, DgpruneError, MissingExtraError, ModelError
from dgprune.evaluation import evaluate_source, evaluate_table
from dgprune.files.sources import Source
from dgprune.runs.intervals import LEAST_ROUNDS, LossBlocks, margin
from dgprune.runs.last import Last, checked_last
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.options import Options
from dgprune.runs.report import Report, bits_per_symbol
from dgprune.sizes import byte_count

_CONNECT_SECONDS = 10
_ROUNDING = 1e-9  # of a loss: two ways to compute one model can differ by a steady trace


class Score(NamedTuple):
    """One model's result on one data set. If the run failed, it has only the names and an `error`.

    Attributes:
        behind: The loss beyond the leader's, which is the least of its kind on this data. None if both are infinite.
        interval: A 95% interval for that. None for the leader, and if a loss is infinite, the rounds are too few, or
            the two did not score the same rounds.
        told_apart: Whether the interval lies above 0, or None if there is none.
    """

    data: str
    model: str
    loss_function: str | None = None
    rounds: int | None = None
    loss: float | None = None
    bits_per_symbol: float | None = None
    error: str | None = None
    behind: float | None = None
    interval: tuple[float, float] | None = None
    told_apart: bool | None = None


class _Run(NamedTuple):
    """What a worker sends back: the same few thousand bytes, however long the data."""

    score: Score
    losses: LossBlocks | None = None


class Scores(list[Score]):
    """For each data set in turn, its models' scores, best first."""

    def __str__(self) -> str:
        scored = [score for score in self if score.error is None]
        if not scored:
            return ""
        kinds = {score.loss_function or "" for score in scored}
        headings = text.loss_headings(min(kinds)) if len(kinds) == 1 else ("loss", "per round")
        rows, leaders = [("data", "model", "rounds", *headings, "behind", "95% interval", "")], dict[Any, Score]()
        for score in scored:
            data, model, kind, rounds, loss, *_ = score
            assert kind and rounds is not None and loss is not None
            leader = leaders.setdefault((data, kind), score)
            name = text.clipped(model, 60)
            if len(kinds) > 1:
                name += f" ({kind} loss)"
            deficit = ("", "", "") if score is leader else _deficit_cells(score, leader)
            rows.append((text.clipped(data, 40), name, f"{rounds:,}", *text.loss_cells(kind, loss, rounds), *deficit))
        if len({score.data for score in self}) > 1:
            return "\n".join(text.columns(rows, left=(0, 1, 7)))
        return "\n".join(text.columns([row[1:] for row in rows], left=(0, 6)))


def _deficit_cells(score: Score, leader: Score) -> tuple[str, str, str]:
    """How far behind a model is, the interval, and what to make of them."""
    behind = text.number_text(score.behind)
    if score.interval is not None:
        low, high = map(text.number_text, score.interval)
        return behind, f"{low} to {high}", "" if score.told_apart else "cannot be told apart"
    if score.loss == math.inf:
        return behind, "-", "infinite loss"
    too_few = score.rounds == leader.rounds and (score.rounds or 0) < LEAST_ROUNDS
    return behind, "-", "too few rounds to tell" if too_few else "scored other rounds"


def _is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(type(data), "columns")


def _report(data: Any, model: Model, roles: Roles, options: dict[str, Any], losses: LossBlocks) -> Report:
    if isinstance(data, Source):
        return evaluate_source(model, data, losses.add, hindsight=False, **options)
    y, x = data if isinstance(data, tuple) else (None, data) if _is_table(data) else (data, None)
    return evaluate_table(
        model, as_table(y, x, model.needs.known_alphabet), roles, losses.add, hindsight=False, **options
    )


def _run(name: str, data: Any, model: Model, roles: Roles, options: dict[str, Any], last: Last | None) -> _Run:
    try:
        report = _report(data, model, roles, options, losses := LossBlocks())
        kind, rounds, loss = report.loss_name, report.rounds, report.loss
        del report  # and its trees
        if last and (skipped := rounds - last.of(rounds)):  # only now is it known where the end begins
            _report(data, model, roles, options, losses := LossBlocks(skipped))
            rounds, loss = losses.rounds, float(losses.sums.sum())
    except DgpruneError as error:
        return _Run(Score(name, model.name, error=str(error)))
    return _Run(Score(name, model.name, kind, rounds, loss, bits_per_symbol(kind, loss, rounds)), losses)


def _ranked(runs: list[_Run]) -> Iterator[Score]:
    """The scores on one data set, best first, each set against the leader under its kind of loss."""
    leaders: dict[str | None, tuple[float, LossBlocks]] = {}
    runs = sorted(runs, key=lambda run: (run.losses is None, run.score.loss_function or "", run.score.loss or 0))
    for score, losses in runs:
        if losses is None or score.loss is None:
            yield score
            continue
        least, leading = leaders.setdefault(score.loss_function, (score.loss, losses))
        behind = score.loss - least
        if losses is leading or (half := margin(losses, leading)) is None:
            yield score._replace(behind=None if math.isnan(behind) else behind)
        else:
            low, high = behind - half, behind + half
            yield score._replace(behind=behind, interval=(low, high), told_apart=low > _ROUNDING * least)


@contextmanager
def _executor(jobs: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        # The kernels and the readers release the GIL, so threads use every core with no start-up cost.
        pool = ThreadPoolExecutor(jobs or os.process_cpu_count())
        try:
            yield pool
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtraError("dask") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DgpruneError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _on_one_outcome(models: list[Model]) -> list[Model]:
    """Models that name no outcome or alphabet take those of the models that do."""
    outcomes = {model.outcome for model in models} - {None}
    if len(outcomes) > 1:
        raise ModelError("these models predict different outcomes, so their losses cannot be compared")
    alphabet = next((model.alphabet for model in models if model.alphabet), None)
    models = [model if model.alphabet else with_alphabet(model, alphabet) for model in models]
    return [
        model if model.outcome or not outcomes else replace(model, outcome=next(iter(outcomes))) for model in models
    ]


def _told_apart(models: list[Model]) -> list[Model]:
    """Models that share a name, as parsed graphs do, are numbered in the order given."""
    totals, seen, result = Counter(model.name for model in models), Counter[str](), []
    for model in models:
        seen[model.name] += 1
        result.append(replace(model, name=f"{model.name} ({seen[model.name]})") if totals[model.name] > 1 else model)
    return result


def _result(future: Future[_Run], name: str, model: Model) -> _Run:
    try:
        return future.result()
    except Exception as error:  # a lost worker must not lose the other results
        return _Run(Score(name, model.name, error=f"{name}: {type(error).__name__}: {error}"))


def compare(
    data: Mapping[str, Any] | Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    models: Iterable[Model | str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    warmup: int = 0,
    memory: int | str = limits.DEFAULT_MEMORY,
    order_by: str | None = None,
    keep_order: bool = False,
    group: str | None = None,
    delay: int | str = 0,
    last: int | str | Last | None = None,
    known: str | Iterable[str] | None = None,
) -> Scores:
    """Run each model on each data set.

    Args:
        data: A file, a list of files, or a dict from names to a y, a pair (y, X), a frame or a pathlib path.
        models: Models, or their names.
        jobs: How many runs go at a time. Default: one for each core.
        scheduler: The address of a Dask cluster to run on.
        warmup: How many rounds at the start of each sequence are history only.
        memory: The limit for a growing tree: bytes, or a size such as "500M".
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.
        group: A column whose values each have a history of their own.
        delay: Learn each outcome only after so many more rows or, given a column, once its value changes.
        last: Judge by the end of each run alone: a number of rounds, or a percentage such as "20%".
        known: For auto, the columns that are known before their row's outcome, or "all".

    Returns:
        For each data set, a score for each model, best first, with an interval for how far it is behind. A run that
        fails gets an `error`, and the rest go on.

    >>> import dgprune
    >>> [score.model for score in dgprune.compare({"beat": "001" * 50}, ["markov:0", "markov:2"])]
    ['markov:2', 'markov:0']
    """
    roles, options = Roles(group, None, order_by, keep_order, delay), {"warmup": warmup, "memory": byte_count(memory)}
    Options(warmup, byte_count(memory), group=group, delay=delay)
    last = checked_last(last)
    if jobs is not None and jobs < 1:
        raise DgpruneError("jobs must be at least 1")
    if not isinstance(data, Mapping):
        paths = [data] if isinstance(data, str | os.PathLike) else list(data)
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise DataError('data must be files, or a dict such as {"name": y}')
        data = {str(path): Path(path) for path in paths}
    sets = {
        str(name): Source((str(each),), roles=roles) if isinstance(each, Path) else each for name, each in data.items()
    }
    sets = {name: each.absolute() if isinstance(each, Source) else each for name, each in sets.items()}
    named = [named_model(model) for model in ([models] if isinstance(models, str | Model) else models)]
    chosen = _told_apart(_on_one_outcome(each_with_known(named, known)))
    scores = Scores()
    with _executor(jobs, scheduler) as executor:
        futures = {
            name: [executor.submit(_run, name, each, model, roles, options, last) for model in chosen]
            for name, each in sets.items()
        }
        for name, started in futures.items():
            scores += _ranked([_result(future, name, model) for future, model in zip(started, chosen, strict=True)])
    return scores
