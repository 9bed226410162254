"""The commands that run models on data."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dgprune.catalogue import is_model_name
from dgprune.cli.options import (
    Command,
    check_outputs,
    check_suffix,
    chosen_model,
    run_options,
    take_source,
    with_experts,
)
from dgprune.cli.terminal import explain_compiling, progress_bar, say, uninterrupted
from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DgpruneError
from dgprune.experts.method import Method
from dgprune.graphs.graph import Graph
from dgprune.runs.last import Last, checked_last
from dgprune.runs.model import Model
from dgprune.sizes import byte_count

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _last_option(meaning: str) -> Callable[[Command], Command]:
    return click.option("--last", metavar="N|P%", callback=lambda _, __, value: checked_last(value), help=meaning)


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@_json_option
@click.option("--html", metavar="FILE", help="Write a page with pictures.")
@click.option("--pruned", metavar="FILE.dg", help="Write the compact pruning as a graph.")
@click.option("--freeze", is_flag=True, help="With --pruned, write learned rates as numbers.")
@click.option("--penalty", type=float, help="The compact pruning's cost for each rule. Default: 2 ln 2 nats.")
@click.option("--rules", type=click.IntRange(1), metavar="N", help="Find the penalty that leaves at most N rules.")
@click.option(
    "--switches", type=click.IntRange(0), help="Compare experts with their best sequence of so many switches."
)
@click.option("--ahead", type=int, metavar="H", help="Also give the probabilities of the next H symbols.")
@_last_option("Also score the last N rounds, or the last P%, alone.")
@run_options
def report(
    model: str,
    data: tuple[str, ...],
    as_json: bool,
    html: str | None,
    pruned: str | None,
    freeze: bool,
    penalty: float | None,
    rules: int | None,
    switches: int | None,
    ahead: int | None,
    last: Last | None,
    warmup: int | None,
    memory: str,
    **choices: Any,
) -> None:
    """Predict DATA, and compare the loss with the best pruning and the bound."""
    source, chosen = take_source(data, choices), chosen_model(model, **choices)
    if not isinstance(chosen, Graph) and (pruned or rules or penalty is not None):
        raise DgpruneError(f"--pruned, --penalty and --rules go with a graph, and {chosen.name} is not one")
    if rules and penalty is not None:
        raise DgpruneError("--rules finds a penalty of its own; give --rules or --penalty, not both")
    if switches is not None and not isinstance(chosen, Method | Ensemble):
        raise DgpruneError(f"--switches goes with a way to combine experts, and {chosen.name} is not one")
    if freeze and not pruned:
        raise DgpruneError("--freeze goes with --pruned FILE.dg")
    check_suffix(html, (".html", ".htm"))
    check_suffix(pruned, (".dg",))
    check_outputs([html, pruned], [model, *data])
    if html:
        import dgprune.pictures.charts  # noqa: F401  (a missing extra is reported before the run)
    from dgprune.evaluation import predictor_for, run_source, suited_to_source
    from dgprune.runs.continuations import continuations_text

    explain_compiling()
    with source.rereadable() as source:
        predictor = predictor_for(
            suited_to_source(chosen, source), source.roles, warmup=warmup or 0, memory=memory, last=last
        )
        with progress_bar(source.paths) as progress:
            result: Any = run_source(predictor, replace(source, progress=progress))
        if penalty is not None:
            result.penalty = penalty
        if rules:
            result.max_rules = rules
        result.switches = switches
        future = None if ahead is None else predictor.ahead(ahead)
        if as_json:
            extra: dict[str, Any] = {"read": result.read._asdict()}
            if future is not None:
                extra["ahead"] = [{"symbols": way, "p": p} for way, p in future.items()]
            output = json.dumps(result.to_dict() | extra, allow_nan=False)
        else:
            output = str(result) + ("" if future is None else f"\n{continuations_text(future)}")
        if pruned:
            Path(pruned).write_text(f"{result.compact.graph(freeze)}\n", encoding="utf-8")
        if html:
            Path(html).write_text(result.html(), encoding="utf-8")
    print(output)


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("--state", metavar="FILE", help="Resume from this file if it exists, and save to it.")
@click.option("--key", metavar="COLUMN", help="Echo this column and, with --state, know each row by it.")
@click.option("--append", is_flag=True, help="DATA adds to the rows that the state has, and drops none.")
@click.option("--resume", is_flag=True, help="DATA repeats the state's rows, and goes on from them.")
@click.option("--weights", is_flag=True, help="Add a column for each expert's weight.")
@run_options
def predict(
    model: str,
    data: tuple[str, ...],
    state: str | None,
    append: bool,
    resume: bool,
    weights: bool,
    warmup: int | None,
    memory: str,
    **choices: Any,
) -> None:
    """Print each round's prediction as CSV."""
    source, chosen = take_source(data, choices), chosen_model(model, **choices)
    if weights and isinstance(chosen, Graph):
        raise DgpruneError(f"--weights goes with a way to combine experts, and {chosen.name} is not one")
    check_outputs([state], [model, *data])
    from dgprune.cli.predicting import predict_all
    from dgprune.data.tables import Table
    from dgprune.evaluation import suited
    from dgprune.jobs.runs import Job

    explain_compiling()
    if source.notation.form == "bits":
        chosen = suited(chosen, [Table(0, bits=True)])
    with progress_bar(() if sys.stdout.isatty() else data) as progress:
        source = replace(source, progress=progress)
        predict_all(Job(chosen, source, append, resume, weights, warmup, byte_count(memory), say, uninterrupted), state)


def _with_experts_each(models: list[Model], experts: str | None, prior: str | None) -> list[Model]:
    """The options go to the models that combine columns. A graph or generator beside those is a plain baseline."""
    if experts is None and prior is None:
        return models
    any_taker = any(isinstance(model, Method) for model in models)
    return [
        model if any_taker and isinstance(model, Graph) else with_experts(model, experts, prior) for model in models
    ]


@click.command()
@click.argument("arguments", nargs=-1, required=True, metavar="DATA... MODEL...")
@_json_option
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. Default: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers can read DATA.")
@_last_option("Judge by the last N rounds, or the last P%, alone.")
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
    from dgprune import comparison
    from dgprune.runs.report import strict_json

    explain_compiling()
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
