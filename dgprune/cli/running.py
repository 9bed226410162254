"""The predict and compare commands."""

import json
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dgprune.catalogue import is_model_name
from dgprune.cli.options import (
    check_outputs,
    chosen_model,
    json_option,
    last_option,
    run_options,
    take_source,
    with_experts,
)
from dgprune.cli.terminal import begin_kernels, progress_bar, say, uninterrupted
from dgprune.ensembles.auto import Auto
from dgprune.errors import DgpruneError
from dgprune.experts.method import Method
from dgprune.graphs.graph import Graph
from dgprune.runs.last import Last
from dgprune.runs.model import Model
from dgprune.sizes import byte_count
lazy from dgprune import comparison
lazy from dgprune.cli.predicting import predict_all
lazy from dgprune.data.tables import Table
lazy from dgprune.evaluation import suited
lazy from dgprune.jobs.runs import Job
lazy from dgprune.runs.report import strict_json


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("--state", metavar="FILE", help="Resume from this file if it exists, and save to it.")
@click.option("--key", metavar="COLUMN", help="Echo this column and, with --state, know each row by it.")
@click.option("--append", is_flag=True, help="DATA adds to the rows that the state has, and drops none.")
@click.option("--resume", is_flag=True, help="DATA repeats the state's rows, and goes on from them.")
@click.option("--keep-rounds", is_flag=True, help="Have a new state keep all the experts' advice, for a full report.")
@click.option("--weights", is_flag=True, help="Add a column for each expert's weight.")
@click.option("--ids", is_flag=True, help="Add each round's sequence, and its position there.")
@click.option("--top", type=click.IntRange(1), metavar="K", help="Give the K likeliest symbols, not a column for each.")
@run_options
def predict(
    model: str,
    data: tuple[str, ...],
    state: str | None,
    append: bool,
    resume: bool,
    keep_rounds: bool,
    weights: bool,
    ids: bool,
    top: int | None,
    warmup: int | None,
    memory: str,
    **choices: Any,
) -> None:
    """Print each round's prediction as CSV."""
    source, chosen = take_source(data, choices), chosen_model(model, **choices)
    if weights and isinstance(chosen, Graph):
        raise DgpruneError(f"--weights goes with a way to combine experts, and {chosen.name} is not one")
    check_outputs([state], [model, *data])
    begin_kernels()
    if source.notation.form == "bits":
        chosen = suited(chosen, [Table(0, bits=True)])
    with progress_bar(() if sys.stdout.isatty() else data) as progress:
        source = replace(source, progress=progress)
        job = Job(
            chosen,
            source,
            append,
            resume,
            weights,
            warmup,
            byte_count(memory),
            say,
            uninterrupted,
            ids,
            top,
            keep_rounds,
        )
        predict_all(job, state)


def _with_experts_each(models: list[Model], experts: str | None, prior: str | None) -> list[Model]:
    """The options go to the models that combine columns. A graph or generator beside those is a plain baseline."""
    if experts is None and prior is None:
        return models
    any_taker = any(isinstance(model, Method | Auto) for model in models)
    return [
        model if any_taker and isinstance(model, Graph) else with_experts(model, experts, prior) for model in models
    ]


@click.command()
@click.argument("arguments", nargs=-1, required=True, metavar="DATA... MODEL...")
@json_option
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. Default: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers can read DATA.")
@last_option("Judge by the last N rounds, or the last P%, alone.")
@run_options
def compare(
    arguments: tuple[str, ...],
    as_json: bool,
    jobs: int | None,
    scheduler: str | None,
    known: Any,
    last: Last | None,
    warmup: int | None,
    memory: str,
    **choices: Any,
) -> None:
    """Run each MODEL on each DATA file, and print one table, best first."""
    first = next((number for number, argument in enumerate(arguments) if is_model_name(argument)), len(arguments) - 1)
    if not first:
        raise click.UsageError("give the data first, then the models: dgprune compare DATA... MODEL...")
    while first > 1 and not Path(arguments[first - 1]).exists() and ":" in arguments[first - 1]:
        first -= 1  # a misspelt model, not a missing file
    source, of_experts = take_source((), choices), {key: choices.pop(key) for key in ("experts", "prior")}
    models = _with_experts_each([chosen_model(text, **choices) for text in arguments[first:]], **of_experts)
    begin_kernels()
    with ExitStack() as stack:
        sources = {path: stack.enter_context(replace(source, paths=(path,)).rereadable()) for path in arguments[:first]}
        scores = comparison.compare(
            sources, models, jobs=jobs, scheduler=scheduler, warmup=warmup or 0, memory=memory, last=last, known=known
        )
    if output := json.dumps(strict_json([score._asdict() for score in scores])) if as_json else str(scores):
        print(output)
    for error in (errors := dict.fromkeys(score.error for score in scores if score.error)):
        say(f"error: {error}")
    if errors:
        raise click.exceptions.Exit(2)
