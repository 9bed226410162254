"""Printing the answers of the predict command."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from dgprune.cli.output import as_labels, csv_lines, header_line, without_negatives
from dgprune.cli.terminal import stopping_on_signals
from dgprune.data.columns import Coded
from dgprune.data.symbols import BINARY
from dgprune.files.threads import ahead
from dgprune.jobs.daily import started
from dgprune.jobs.runs import Answer, Job, Run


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
    for number, answer in enumerate(run.answers()):
        if not number:
            yield partial(header_line, _names(run.job, answer))
        yield partial(_lines, answer)


def _names(job: Job, answer: Answer) -> list[str]:
    if answer.top is not None:
        forecasts = [f"top{rank + 1}{end}" for rank in range(answer.top.p.shape[1]) for end in ("", "_p")]
    else:
        forecasts = ["p"] if len(answer.symbols) == 2 else [f"p_{symbol}" for symbol in answer.symbols]
    names = ["t", *forecasts, "y", "loss", *(f"w_{name}" for name in answer.experts if job.weights)]
    names += ["id", "position"] if job.ids else []
    key, group = job.source.roles.key, job.source.roles.group
    keys = [] if key is None else [f"key_{key}" if key in names else key]
    groups = [] if group is None or answer.groups is None else [f"group_{group}" if group in names else group]
    return [*keys, *names, *groups]


def _lines(answer: Answer) -> Any:
    outcomes, out, count = answer.outcomes, answer.forecasts, len(answer.outcomes)
    columns: list[Any] = [] if answer.keys is None else [as_labels(answer.keys)]
    columns.append(np.arange(answer.first, answer.first + count))
    if answer.top is None:
        columns += list(out.p[:count].T)
    else:
        for symbols, p in zip(answer.top.symbols.T, answer.top.p.T, strict=True):
            columns += [Coded(symbols, answer.symbols), p]
    if answer.symbols != BINARY:
        columns.append(Coded(np.nan_to_num(outcomes, nan=-1).astype(np.int32), [*answer.symbols, None]))
    else:
        columns.append(outcomes if outcomes.dtype.kind == "f" else without_negatives(outcomes))
    columns += [out.losses[:count], *(out.weights[:count].T if len(out.weights) else ())]
    columns += [as_labels(labels) for labels in (answer.ids, answer.positions, answer.groups) if labels is not None]
    return csv_lines(columns)
