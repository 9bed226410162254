"""Many models on many data sets, on all cores or on a cluster."""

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
from dgprune.errors import DataError, DgpruneError, MissingExtraError, ModelError
from dgprune.evaluation import evaluate_source, evaluate_table
from dgprune.files.sources import Source
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.options import Options
from dgprune.sizes import byte_count

_CONNECT_SECONDS = 10


class Score(NamedTuple):
    """One model's result on one data set. If the run failed, it has only the names and an `error`."""

    data: str
    model: str
    loss_function: str | None = None
    rounds: int | None = None
    loss: float | None = None
    bits_per_symbol: float | None = None
    error: str | None = None


class Scores(list[Score]):
    """For each data set in turn, its models' scores, best first."""

    def __str__(self) -> str:
        scored = [score for score in self if score.error is None]
        if not scored:
            return ""
        kinds = {score.loss_function or "" for score in scored}
        headings = text.loss_headings(min(kinds)) if len(kinds) == 1 else ("loss", "per round")
        rows, leaders = [("data", "model", "rounds", *headings, "behind")], dict[Any, float]()
        for data, model, kind, rounds, loss, *_ in scored:
            assert kind and rounds is not None and loss is not None
            leader = leaders.setdefault((data, kind), loss)
            name = text.clipped(model, 60)
            if len(kinds) > 1:
                name += f" ({kind} loss)"
            behind = text.number_text(loss - leader) if loss > leader else ""
            rows.append((text.clipped(data, 40), name, f"{rounds:,}", *text.loss_cells(kind, loss, rounds), behind))
        if len({score.data for score in self}) > 1:
            return "\n".join(text.columns(rows, left=(0, 1)))
        return "\n".join(text.columns([row[1:] for row in rows]))


def _is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(type(data), "columns")


def _score(name: str, data: Any, model: Model, roles: Roles, options: dict[str, Any]) -> Score:
    try:
        if isinstance(data, Source):
            report = evaluate_source(model, data, hindsight=False, **options)
        else:
            y, x = data if isinstance(data, tuple) else (None, data) if _is_table(data) else (data, None)
            report = evaluate_table(
                model, as_table(y, x, model.needs.known_alphabet), roles, hindsight=False, **options
            )
    except DgpruneError as error:
        return Score(name, model.name, error=str(error))
    return Score(name, model.name, report.loss_name, report.rounds, report.loss, report.bits_per_symbol)


@contextmanager
def _executor(jobs: int | None, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        # The kernels and the readers release the GIL, so threads use every core with no start-up cost.
        pool = ThreadPoolExecutor(jobs or os.cpu_count())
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


def _result(future: Future[Score], name: str, model: Model) -> Score:
    try:
        return future.result()
    except Exception as error:  # a lost worker must not lose the other results
        return Score(name, model.name, error=f"{name}: {type(error).__name__}: {error}")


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

    Returns:
        For each data set, a score for each model, best first. A run that fails gets an `error`, and the rest go on.

    >>> import dgprune
    >>> [score.model for score in dgprune.compare({"beat": "001" * 50}, ["markov:0", "markov:2"])]
    ['markov:2', 'markov:0']
    """
    roles, options = Roles(group, None, order_by, keep_order, delay), {"warmup": warmup, "memory": byte_count(memory)}
    Options(warmup, byte_count(memory), group=group, delay=delay)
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
    chosen = _told_apart(_on_one_outcome(named))
    scores = Scores()
    with _executor(jobs, scheduler) as executor:
        futures = {
            name: [executor.submit(_score, name, each, model, roles, options) for model in chosen]
            for name, each in sets.items()
        }
        for name, started in futures.items():
            results = [_result(future, name, model) for future, model in zip(started, chosen, strict=True)]
            scores += sorted(
                results, key=lambda score: (score.error is not None, score.loss_function or "", score.loss or 0)
            )
    return scores
