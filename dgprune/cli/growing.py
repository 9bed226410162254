"""The command that finds a graph."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dgprune.cli.options import (
    check_outputs,
    check_suffix,
    chosen_model,
    json_option,
    known_option,
    reading_options,
    take_source,
)
from dgprune.cli.terminal import begin_kernels, progress_bar, say
lazy from dgprune.growing.growth import grow_source


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE.dg", help="Write the graph here, not to standard output.")
@click.option("--tests", type=click.IntRange(0), metavar="N", help="At most N tests. Default: as many as help.")
@click.option("--freeze", is_flag=True, help="Write the rates as numbers, so that the graph learns no more.")
@json_option
@known_option
@reading_options
def grow(
    data: tuple[str, ...],
    output: str | None,
    tests: int | None,
    freeze: bool,
    as_json: bool,
    known: Any,
    **choices: Any,
) -> None:
    """Find a small graph that predicts DATA, and try it on rows that it did not grow from."""
    source, model = take_source(data, choices), chosen_model("markov:0", **choices)
    check_outputs([output], data)
    check_suffix(output, (".dg",))
    begin_kernels()
    with source.rereadable() as source, progress_bar(source.paths) as progress:
        grown = grow_source(model, replace(source, progress=progress), known or (), tests, freeze)
    if output:
        Path(output).write_bytes(grown.text.encode())
    if as_json:
        print(json.dumps(grown.to_dict()))
    elif output:
        print(grown)
    else:
        sys.stdout.buffer.write(grown.text.encode())
        sys.stdout.flush()
        say(str(grown))
