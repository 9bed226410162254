"""The command that scores data with saved states."""

import sys
from dataclasses import replace
from typing import Any

import click

from dgprune.catalogue import is_state_file
from dgprune.cli.options import scoring_options, take_source
from dgprune.cli.terminal import begin_kernels, progress_bar, say
lazy from dgprune.cli.output import as_labels, without_negatives, write_table
lazy from dgprune.conditions.tests import DEFAULT_OUTCOME
lazy from dgprune.graphs.language.parser import parse_outcome
lazy from dgprune.scoring.passes import Scoring
lazy from dgprune.scoring.scores import by_name


@click.command()
@click.argument("data")
@click.argument("states", nargs=-1, required=True, metavar="STATE...")
@click.option("--window", type=click.IntRange(1), metavar="N", help="Give a row for each N rounds of a sequence.")
@scoring_options
def score(data: str, states: tuple[str, ...], window: int | None, outcome: str | None, **choices: Any) -> None:
    """Score each sequence of DATA with what a STATE has learned, as CSV. Nothing more is learned.

    Make a STATE with report --save. With several, each sequence also gets the one that predicts it best.
    """
    if is_state_file(data):
        raise click.UsageError("give the data first, then the states: dgprune score DATA STATE...")
    source = take_source([data], choices)
    begin_kernels()
    # A text has no columns, whichever the states learned from.
    is_text = source.notation.separator is not None or source.notation.form not in (None, "table")
    tested = parse_outcome(outcome) if outcome is not None else DEFAULT_OUTCOME if is_text else None
    scoring = Scoring(by_name(states), window, tested)
    source = replace(source, roles=scoring.roles(source.roles, is_table=not is_text))
    with progress_bar(() if sys.stdout.isatty() else source.paths) as progress:
        tables = replace(source, progress=progress).tables(scoring.needs)
        blocks = (
            block | {"id": as_labels(block["id"]), "worst_position": without_negatives(block["worst_position"])}
            for block in scoring.blocks(tables, source.roles.group, first_id=1, where=source.prefix)
        )
        write_table(sys.stdout.buffer, blocks)
    for note in scoring.notes:
        say(note)
