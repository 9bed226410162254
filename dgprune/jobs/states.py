"""Opening a job's state, and saving it when the run has ended well enough."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from dgprune.data.identities import group_identity
from dgprune.data.order import OrderError
from dgprune.errors import DataError, LimitError, MemoryLimitError, StateError
from dgprune.jobs.keyed import KeyedRun
from dgprune.jobs.repeats import Consumed
from dgprune.jobs.runs import LOST_GROUPS, Job, Run
from dgprune.jobs.unkeyed import UnkeyedRun
from dgprune.predictor import Predictor
from dgprune.saving.disk import check_writable, locked
from dgprune.saving.files import load_settled, reading_record
from dgprune.saving.grouping import with_groups
from dgprune.saving.history import History


@contextmanager
def saved_run(job: Job, path: str) -> Iterator[Run]:
    """A run that goes on from the state file, if there is one, and is saved to it when its answers have been taken."""
    check_writable(path)
    with locked(path):
        run = _opened(job, path)
        # A pipe's rows cannot be read again, so what was answered is kept however the run stops.
        live = job.source.is_live
        stops = (DataError, LimitError, KeyboardInterrupt, OSError) if live else (MemoryLimitError,)
        try:
            yield run
        except OrderError:
            raise
        except stops:
            rows = run.predictor.rows
            if _save(run, path):
                advice = "" if live or job.source.roles.key else "; go on with --resume"
                job.say(f"{path} holds the first {rows:,} rounds{advice}")
            raise
        _save(run, path)


def _save(run: Run, path: str) -> bool:
    with run.job.uninterrupted():
        predictor = run.to_save()
        if predictor is not None:
            predictor.save(path)
    return predictor is not None


def _opened(job: Job, path: str) -> Run:
    exists, roles = Path(path).exists(), job.source.roles
    if exists:
        predictor = Predictor.resumed(load_settled(path, job.model, job.memory))
    else:
        predictor = job.fresh_predictor(hindsight=True)
    record, warmup = predictor.consumed, predictor.engine.options.warmup
    if job.warmup not in (None, warmup):
        raise StateError(f"{path} was made with --warmup {warmup}")
    options = predictor.engine.options
    if job.keep_rounds and not options.keep_rounds:
        raise StateError(f"{path} was made without --keep-rounds, so it lacks its earlier rounds; start a new state")
    # A predictor from Python may take up a key, and groups too unless some of its rows still wait.
    group = options.group or record.get("group", None if options.delay else roles.group)
    for option, before in (("key", record.get("key", roles.key)), ("group", group), ("delay", options.delay)):
        if before != getattr(roles, option):
            how = f"--{option} {before}" if before else f"no --{option}"
            raise StateError(f"the state was made with {how}; give the same, or use another state file")
    with reading_record(path):
        if roles.group and options.group is None:
            _split_into_groups(predictor, roles.group)
        if roles.key:
            return KeyedRun(job, predictor, _history(job, predictor))
        return UnkeyedRun(job, predictor, Consumed.of(record) if record else Consumed())


def _split_into_groups(predictor: Predictor, column: str) -> None:
    """A job of format 1 took its groups one after another, and kept the history of the last alone."""
    groups = [group_identity(group) for group in predictor.consumed.pop("format_1_groups", ())]
    predictor.engine = with_groups(predictor.engine, column, groups[-1] if groups else None)
    if groups[:-1]:
        predictor.consumed[LOST_GROUPS] = np.array(groups[:-1])


def _history(job: Job, predictor: Predictor) -> History:
    if not predictor.consumed:
        return History(other_rows=predictor.rows, alphabet_given=bool(job.model.alphabet or predictor.rows))
    history = History.of(predictor.consumed)
    other_rows = predictor.rows - history.settled
    # Rounds that were learned in Python since then have taken the place of the open rows.
    return (
        history if other_rows == history.other_rows else replace(history.first(history.settled), other_rows=other_rows)
    )
