"""The predict command's loop: read a block, answer it, and keep the saved state in step."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dgprune.cli.terminal import say, uninterrupted
from dgprune.data.groups import Groups
from dgprune.data.tables import Table, coded
from dgprune.engines.base import Engine, Forecasts, Rounds
from dgprune.errors import DataError, LimitError, MemoryLimitError, StateError
from dgprune.evaluation import suited, suited_to_source
from dgprune.files.output import csv_lines, header_line
from dgprune.files.sources import Source
from dgprune.files.threads import ahead
from dgprune.models.base import Model
from dgprune.predictor import Predictor
from dgprune.state.consumed import Consumed


@dataclass(frozen=True)
class Job:
    source: Source
    state: str | None
    append: bool
    resume: bool
    weights: bool
    warmup: int | None
    memory: int


def predict_all(model: Model, job: Job) -> None:
    if job.source.form == "bits":
        model = suited(model, [Table(0, bits=True)])
    if job.state is None:
        _Run(_fresh(model, job), job).write()
        return
    from dgprune.state.disk import locked

    with locked(job.state):
        predictor = (
            Predictor.load(job.state, model, memory=job.memory) if Path(job.state).exists() else _fresh(model, job)
        )
        if job.warmup not in (None, warmup := predictor.engine.options.warmup):
            raise StateError(f"{job.state} was made with --warmup {warmup}")
        run = _Run(predictor, job)
        # A pipe's rows cannot be read again, so what was answered is kept however the run stops.
        stops = (DataError, LimitError, KeyboardInterrupt) if job.source.is_live else (MemoryLimitError,)
        try:
            run.write()
        except stops:
            if run.save(job.state):
                say(
                    f"{job.state} holds the first {predictor.rows:,} rounds"
                    + "; go on with --resume" * (not job.source.key and not job.source.is_live)
                )
            raise
        run.save(job.state)


def _fresh(model: Model, job: Job) -> Predictor:
    if not job.source.is_live:
        model = suited_to_source(model, job.source)
    return Predictor(model, warmup=job.warmup or 0, memory=job.memory, hindsight=job.state is not None)


class _Run:
    def __init__(self, predictor: Predictor, job: Job) -> None:
        self._predictor, self._engine, self._job, self._source = predictor, predictor.engine, job, job.source
        self._consumed = Consumed(predictor.consumed, job.source) if job.state else None
        self._rows_before, self._rows_offered = predictor.rows, 0
        # Last rows without an outcome are answered, and taken back if no outcome follows them.
        self._before_open_rows: Engine | None = None
        self._open_rows: list[tuple[Table, Rounds, int, int]] = []

    def write(self) -> None:
        consumed, source = self._consumed, self._source
        if consumed and not (source.key or source.is_live or self._job.append or self._job.resume):
            consumed.refuse_repeat(self._engine, replace(source, progress=None).tables(self._predictor.model))
        lines = (map if source.is_live else ahead)(lambda write: write(), self._answers())
        for text in lines:
            sys.stdout.buffer.write(text)
            sys.stdout.buffer.flush()
        if not self._rows_offered:
            raise DataError(f"{source.prefix}the data is empty: there are no rounds")
        if consumed and self._job.resume and self._rows_offered < consumed.rows:
            raise StateError("--resume needs data that starts with all the data already consumed, and this is shorter")

    def _usable(self, table: Table) -> Iterator[Table]:
        """On a pipe, the rows before a bad one are answered even if they arrived with it."""
        try:
            if self._source.is_live:
                self._engine.read(table)
        except DataError as error:
            if error.row:
                yield from self._usable(table.select(np.arange(error.row)))
            raise
        yield self._new_rows(table)

    def _new_rows(self, table: Table) -> Table:
        before, self._rows_offered = self._rows_offered, self._rows_offered + table.rows
        if self._consumed is None or self._job.append:
            return table
        if self._source.key:
            return table.select(self._consumed.unlearned(table, self._engine.read(table)))
        if self._job.resume:
            self._consumed.check_start(self._engine, table, repeats=True)
            return table.select(np.arange(max(self._consumed.rows - before, 0), table.rows))
        if self._source.is_live:
            self._consumed.check_start(self._engine, table, repeats=False)
        return table

    def _answers(self) -> Iterator[Any]:
        """Functions that format the output, so that other threads can."""
        engine, key, headed = self._engine, self._source.key, False
        groups = Groups(self._consumed.groups if self._consumed else None)
        for table in self._source.tables(self._predictor.model, groups, self._usable):
            rounds, first = engine.read(table), engine.rows
            keys = coded(table.column(key, "text")) if key else None
            out = engine.forecasts(len(rounds), losses=True, weights=self._job.weights)
            full = None
            try:
                with uninterrupted():
                    self._feed(table, rounds, out)
            except MemoryLimitError as error:
                full = error
            if not headed:
                headed = True
                yield partial(header_line, engine, key, self._job.weights)
            yield partial(csv_lines, engine.alphabet.symbols, first, rounds.outcomes[: engine.rows - first], out, keys)
            if full:
                raise full

    def _feed(self, table: Table, rounds: Rounds, out: Forecasts) -> None:
        engine, consumed = self._engine, self._consumed
        if consumed is None:
            engine.feed(rounds, out)
            return
        known = np.flatnonzero(rounds.known())
        closed = len(rounds) if not self._source.key else int(known[-1]) + 1 if len(known) else 0
        if closed:
            for part in self._open_rows:
                consumed.add(engine, *part)
            self._open_rows, self._before_open_rows, first = [], None, engine.rows
            try:
                engine.feed(rounds, out, 0, closed)
            finally:
                consumed.add(engine, table, rounds, 0, engine.rows - first)
        if closed < len(rounds):
            self._before_open_rows = self._before_open_rows or engine.copy()
            self._open_rows.append((table, rounds, closed, len(rounds)))
            engine.feed(rounds, out, closed)

    def save(self, path: str) -> bool:
        self._predictor.engine = self._before_open_rows or self._engine
        if changed := self._predictor.rows > self._rows_before:
            with uninterrupted():
                self._predictor.save(path)
        return changed
