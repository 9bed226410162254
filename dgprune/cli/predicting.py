"""Printing the answers of the predict command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

from dgprune.cli.output import csv_lines, header_line
from dgprune.cli.terminal import stopping_on_signals
from dgprune.files.threads import ahead
from dgprune.jobs.daily import started
from dgprune.jobs.runs import Job, Run


def predict_all(job: Job, state: str | None) -> None:
    """Print the job's forecasts. With a state, a signal ends the run as Ctrl-C does, so that it can be saved."""
    with nullcontext() if state is None else stopping_on_signals(), started(job, state) as run:
        _print(run)


def _print(run: Run) -> None:
    for text in (map if run.job.source.is_live else ahead)(lambda write: write(), _writers(run)):
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()


def _writers(run: Run) -> Iterator[Callable[[], Any]]:
    """Functions that format the output, so that other threads can."""
    for number, (symbols, experts, first, outcomes, forecasts, keys, groups) in enumerate(run.answers()):
        if not number:
            roles, weighted = run.job.source.roles, experts if run.job.weights else ()
            yield partial(header_line, symbols, weighted, roles.key, None if groups is None else roles.group)
        yield partial(csv_lines, symbols, first, outcomes, forecasts, keys, groups)
