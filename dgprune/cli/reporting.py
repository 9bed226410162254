"""The report command."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dgprune import text
from dgprune.cli.options import (
    check_outputs,
    check_suffix,
    chosen_model,
    json_option,
    last_option,
    run_options,
    take_source,
)
from dgprune.cli.states import check_options, check_reports, check_save, saved_model
from dgprune.cli.terminal import begin_kernels, progress_bar, say, uninterrupted
from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DgpruneError
from dgprune.experts.method import Method
from dgprune.graphs.graph import Graph
from dgprune.runs.last import Last
from dgprune.runs.model import Model
lazy from dgprune.cli.output import write_table
lazy from dgprune.evaluation import predictor_for, run_source, suited_to_source
lazy from dgprune.graphs.transitions import chain_of
lazy from dgprune.runs.continuations import continuations_text
lazy from dgprune.training import train_on_source


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1)
@json_option
@click.option("--save", metavar="FILE", help="Keep the trained model as a state, for score and simulate.")
@click.option("--html", metavar="FILE", help="Write a page with pictures.")
@click.option("--transitions", metavar="FILE.csv", help="For markov:K, write its counts and transition rates.")
@click.option("--pruned", metavar="FILE.dg", help="Write the compact pruning as a graph.")
@click.option("--freeze", is_flag=True, help="With --pruned, write learned rates as numbers.")
@click.option("--penalty", type=float, help="The compact pruning's cost for each rule. Default: 2 ln 2 nats.")
@click.option("--rules", type=click.IntRange(1), metavar="N", help="Find the penalty that leaves at most N rules.")
@click.option(
    "--switches", type=click.IntRange(0), help="Compare experts with their best sequence of so many switches."
)
@click.option("--ahead", type=int, metavar="H", help="Also give the probabilities of the next H symbols.")
@last_option("Also score the last N rounds, or the last P%, alone.")
@run_options
def report(
    model: str,
    data: tuple[str, ...],
    as_json: bool,
    save: str | None,
    html: str | None,
    transitions: str | None,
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
    """Predict DATA, and compare the loss with the best pruning and the bound.

    If MODEL is a saved state, the report is on all that it has learned, and then on any DATA.
    """
    source = take_source(data, choices)
    if trained := saved_model(model, choices, memory):
        check_options(model, trained, warmup=warmup, last=last, group=source.roles.group, delay=source.roles.delay)
        check_reports(model, trained)
    chosen = trained.model if trained else chosen_model(model, **choices)
    if not (data or trained):
        raise click.UsageError("Missing argument 'DATA...'.")
    _check_choices(chosen, pruned, freeze, penalty, rules, switches, transitions)
    check_suffix(html, (".html", ".htm"))
    check_suffix(pruned, (".dg",))
    check_suffix(transitions, (".csv",))
    check_outputs([html, pruned, transitions], [model, *data])
    check_outputs([html, pruned, transitions, save], data if trained else [model, *data])
    check_save(save)
    if html:
        import dgprune.pictures.charts  # noqa: F401  (a missing extra is reported before the run)
    begin_kernels()
    with source.rereadable() as source:
        predictor = trained or predictor_for(
            suited_to_source(chosen, source), source.roles, warmup=warmup or 0, memory=memory, last=last
        )
        earlier, run = predictor.rows, train_on_source if trained or save else run_source
        with progress_bar(source.paths) as progress:
            result: Any = run(predictor, replace(source, progress=progress)) if data else predictor.engine.report()
        if penalty is not None:
            result.penalty = penalty
        if rules:
            result.max_rules = rules
        result.switches = switches
        output = _output(result, None if ahead is None else predictor.ahead(ahead), as_json)
        if pruned:
            Path(pruned).write_text(f"{result.compact.graph(freeze)}\n", encoding="utf-8")
        if html:
            Path(html).write_text(result.html(), encoding="utf-8")
    if transitions:
        table = result.transitions()
        with Path(transitions).open("wb") as file:
            write_table(file, [table])
    if save:  # last, so that a command that fails can be run again without learning its data twice
        with uninterrupted():
            predictor.save(save)
    if earlier and data:
        say(f"The report includes the {text.counted(earlier, 'round')} in {model}; for the new data alone, use score.")
    print(output)


def _check_choices(
    model: Model,
    pruned: str | None,
    freeze: bool,
    penalty: float | None,
    rules: int | None,
    switches: int | None,
    transitions: str | None,
) -> None:
    """Refuse options that do not suit the model, or one another."""
    if not isinstance(model, Graph) and (pruned or rules or penalty is not None):
        raise DgpruneError(f"--pruned, --penalty and --rules go with a graph, and {model.name} is not one")
    if rules and penalty is not None:
        raise DgpruneError("--rules finds a penalty of its own; give --rules or --penalty, not both")
    if switches is not None and not isinstance(model, Method | Ensemble):
        raise DgpruneError(f"--switches goes with a way to combine experts, and {model.name} is not one")
    if freeze and not pruned:
        raise DgpruneError("--freeze goes with --pruned FILE.dg")
    if transitions:
        chain_of(model)


def _output(result: Any, future: dict[tuple[str, ...], float] | None, as_json: bool) -> str:
    if not as_json:
        return str(result) + ("" if future is None else f"\n{continuations_text(future)}")
    extra: dict[str, Any] = {"read": result.read._asdict()}
    if future is not None:
        extra["ahead"] = [{"symbols": way, "p": p} for way, p in future.items()]
    return json.dumps(result.to_dict() | extra, allow_nan=False)
