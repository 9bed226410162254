"""The commands that work on a graph, without learning from data."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dgprune import text
from dgprune.cli.options import check_outputs, chosen_model, data_options, graph_options, take_source
from dgprune.cli.states import check_reports, saved_model
from dgprune.cli.terminal import begin_kernels
from dgprune.data.symbols import BINARY
from dgprune.errors import DgpruneError
from dgprune.graphs.expansion import written_out
from dgprune.graphs.graph import Graph
from dgprune.runs.model import Model
lazy from dgprune.cli.output import symbol_lines
lazy from dgprune.conditions.printing import condition_text
lazy from dgprune.data.alphabet import Alphabet
lazy from dgprune.data.tables import Table
lazy from dgprune.graphs.checked import CheckedGraph
lazy from dgprune.graphs.drawing import drawing
lazy from dgprune.graphs.report_pictures import pruning_sketch
lazy from dgprune.simulation import sampled

_output_option = click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")


def _graph(name: str, **choices: Any) -> Graph:
    return _as_graph(chosen_model(name, **choices))


def _as_graph(model: Model) -> Graph:
    if not isinstance(model, Graph):
        raise DgpruneError(f"{model.name} is not a graph")
    return model


def _write(output: str | None, content: bytes) -> None:
    if output is None:
        sys.stdout.buffer.write(content)
    else:
        Path(output).write_bytes(content)


@click.command()
@click.argument("model")
@graph_options
def check(model: str, **choices: Any) -> None:
    """Check a model, and say what it reads."""
    chosen = chosen_model(model, **choices)
    facts = []
    if isinstance(chosen, Graph):
        checked = CheckedGraph(chosen, Alphabet(chosen.alphabet or BINARY))
        if chosen.nodes:
            facts.append(text.counted(len(chosen.distances), "node"))
        facts.append(text.counted(checked.specialist_count, "specialist"))
    if chosen.outcome:
        facts.append(f"outcome {condition_text(chosen.outcome)}")
    if isinstance(chosen, Graph) and chosen.baseline:
        facts.append(f"baseline {chosen.baseline}")
    if chosen.columns:
        facts.append(f"reads {text.some(chosen.columns)}")
    details = f": {'; '.join(facts)}" if facts else ""
    print("\n".join(text.paragraph(f"{chosen.name} is valid{details}")))


@click.command()
@click.argument("model")
@_output_option
@graph_options
def generate(model: str, output: str | None, **choices: Any) -> None:
    """Write a generator out as a .dg file."""
    check_outputs([output], [model])
    _write(output, f"{written_out(_graph(model, **choices))}\n".encode())


@click.command()
@click.argument("model")
@click.argument("file", required=False)
@_output_option
@graph_options
def draw(model: str, file: str | None, output: str | None, **choices: Any) -> None:
    """Draw a graph to a .svg, .png or .dot FILE. Without one, print DOT.

    A saved state is drawn with its compact pruning.
    """
    output = output or file
    check_outputs([output], [model])
    form = Path(output).suffix[1:].lower() if output else "dot"
    if (trained := saved_model(model, choices)) is None:
        _write(output, drawing(_graph(model, **choices), form))
        return
    _as_graph(trained.model)
    check_reports(model, trained)
    begin_kernels()
    report: Any = trained.engine.report()
    _write(output, pruning_sketch(report.hindsight, report.compact, report.rounds)[0].render(form))


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("-n", "--rounds", type=click.IntRange(1), help="The length of the sequence.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--prefix", metavar="TEXT", help="Symbols that come before the sample, such as GATT or 'rain sun'.")
@_output_option
@graph_options
@data_options
def simulate(
    model: str, data: str | None, rounds: int | None, seed: int, prefix: str | None, output: str | None, **choices: Any
) -> None:
    """Sample a sequence from a graph's terminal nodes, or from what a saved state has learned, a symbol a line.

    If the graph's tests read columns, give a table as DATA; the sample then has a round for each row.
    """
    source = take_source([data or ""], choices)
    trained = saved_model(model, choices)
    chosen = trained.model if trained else chosen_model(model, **choices)
    if (rounds is None) == (data is None):
        raise click.UsageError("give either --rounds N or a DATA table")
    check_outputs([output], [model, data or model])
    begin_kernels()
    if data is not None and chosen.columns is not None and not (chosen.columns or chosen.takes_any_column):
        raise DgpruneError(f"{chosen.name} reads no columns; give --rounds N in place of DATA")
    if trained:
        source = replace(source, roles=replace(source.roles, group=trained.engine.options.group))
    tables = [Table(rounds or 0)] if data is None else source.features(chosen.needs)
    _write(output, symbol_lines(*sampled(trained or chosen, tables, seed, prefix)))
