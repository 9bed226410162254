"""A run that answers each round and keeps nothing, and what the runs with a state share with it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.conditions.tests import outcome_columns
from dgprune.data.columns import Array, Column, rows_of
from dgprune.data.places import Placer
from dgprune.data.tables import Table
from dgprune.errors import DataError, MemoryLimitError, StateError, listed
from dgprune.evaluation import predictor_for, suited_to_source
from dgprune.experts.suiting import opening_needs
from dgprune.files.sources import Source
from dgprune.predictor import Predictor
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.likeliest import Likeliest, likeliest
from dgprune.runs.model import Model

LOST_GROUPS = "lost_groups"
# The most that one answer holds, whatever the size of the alphabet.
_MOST_ROWS, _MOST_CELLS = 2**17, 2**20


@dataclass(frozen=True)
class Job:
    """One run's input and options."""

    model: Model
    source: Source
    append: bool = False
    resume: bool = False
    weights: bool = False  # whether to give each expert's share in each forecast
    warmup: int | None = None
    memory: int = limits.DEFAULT_MEMORY
    say: Callable[[str], None] = lambda message: None
    uninterrupted: Callable[[], AbstractContextManager[None]] = nullcontext  # for steps not to be left half done
    ids: bool = False  # whether to give each round's sequence, and its position there
    top: int | None = None  # how many of the likeliest symbols to give, in place of every symbol's chance
    keep_rounds: bool = False  # whether a new state keeps every round's advice, and not just the experts' totals

    def fresh_predictor(self, hindsight: bool) -> Predictor:
        """A predictor that has learned nothing, suited to the data unless that is a pipe."""
        model = self.model if self.source.is_live else suited_to_source(self.model, self.source)
        options = {"warmup": self.warmup or 0, "memory": self.memory, "keep_rounds": self.keep_rounds}
        return predictor_for(model, self.source.roles, hindsight=hindsight, **options)


class Answer(NamedTuple):
    """The forecasts for some rounds."""

    symbols: tuple[str, ...]
    experts: tuple[str, ...]
    first: int  # the number of the first round
    outcomes: Array
    forecasts: Forecasts
    keys: Column | None
    groups: Column | None = None  # if the keys alone do not tell the rows apart
    ids: Column | None = None  # these two if the job asks for them
    positions: Array | None = None
    top: Likeliest | None = None  # in place of `forecasts.p`


def has_lost_group(predictor: Predictor, rounds: Rounds) -> bool:
    """Whether some rounds are of a group that ended in a state of format 1."""
    return LOST_GROUPS in predictor.consumed and bool(np.isin(rounds.groups, predictor.consumed[LOST_GROUPS]).any())


def kept_record(predictor: Predictor) -> dict[str, Array]:
    """The part of a job's record that no later run changes."""
    return {name: value for name, value in predictor.consumed.items() if name == LOST_GROUPS}


class Run:
    """One pass of a predictor over a job's input."""

    def __init__(self, job: Job, predictor: Predictor) -> None:
        self.job, self.predictor = job, predictor
        self._has_begun = False
        self._placer = Placer(job.source.roles.group) if job.ids else None

    @property
    def block_rows(self) -> int:
        """The most rounds that are answered at once."""
        return min(max(_MOST_CELLS // len(self.predictor.alphabet), 1), _MOST_ROWS)

    def answers(self) -> Iterator[Answer]:
        """At least one, though it may be of no rounds."""
        key = self.job.source.roles.key
        for table in self.tables():
            rounds = self.predictor.read(table)
            self.begin(table, rounds)
            keys = table.column(key, "key") if key else None
            places = self._placer and self._placer.places(table)
            for first in range(0, max(len(rounds), 1), self.block_rows):
                rows = slice(first, first + self.block_rows)
                part = self.predictor.engine.part(rounds, rows.start, min(rows.stop, len(rounds)))
                for answer in self.answer(part, None if keys is None else rows_of(keys, rows)):
                    if places:
                        done = np.arange(first, first + len(answer.outcomes))
                        answer = answer._replace(ids=places.identify(done), positions=places.positions[done])
                    yield answer
        self.check_begun()

    def pass_over(self, table: Table) -> None:
        """Count some rows that are not answered in the positions of those that follow."""
        if self._placer:
            self._placer.places(table)

    def tables(self) -> Iterator[Table]:
        """The blocks to learn."""
        model = self.predictor.model
        needs = opening_needs(model) if self.job.source.is_live else model.needs
        return chain.from_iterable(map(self.usable, self.job.source.tables(needs)))

    def usable(self, table: Table) -> Iterator[Table]:
        """On a pipe, the rows before a bad one are answered even if they arrived with it."""
        try:
            if self.job.source.is_live:
                self.predictor.read(table)
        except DataError as error:
            if error.row:
                yield from self.usable(table.select(slice(error.row)))
            raise
        yield table

    def begin(self, table: Table, rounds: Rounds) -> None:
        """Say, once, which columns of an expert table were left out. No report is there to do so."""
        if not self._has_begun and self.job.model.columns is None and not self.predictor.rows:
            read = replace(self.predictor.model, experts=rounds.experts).columns if rounds.experts else ()  # type: ignore[call-arg]
            spoken_for = {*(read or ()), *table.roles, *outcome_columns(self.job.model.outcome)}
            if left_out := [name for name in table.names if name not in spoken_for]:
                self.job.say(f"left out, as no experts: {listed(left_out)}")
        self._has_begun = True

    def check_begun(self) -> None:
        """Refuse an input that had no rounds."""
        if not self._has_begun:
            raise DataError(f"{self.job.source.prefix}the data is empty: there are no rounds")

    def answer(self, rounds: Rounds, keys: Column | None) -> Iterator[Answer]:
        """Learn a block. If memory runs out, the rounds before that one are answered first."""
        engine, full = self.predictor.engine, None
        first = engine.rows
        if has_lost_group(self.predictor, rounds):
            raise StateError(
                f"{self.job.source.prefix}it goes back to a group whose history the state, which is of format 1,"
                " did not keep; give the whole history, with --key or to a new state file"
            )
        with self.job.uninterrupted():
            engine.admit(rounds)
            out = engine.forecasts(len(rounds), losses=True, weights=self.job.weights)
            try:
                engine.feed(rounds, out)
            except MemoryLimitError as error:
                full = error
            self.learned(rounds, engine.rows - first)
        done = slice(engine.rows - first)
        shown = None if keys is None else rows_of(keys, done)
        answer = Answer(engine.alphabet.symbols, engine.experts, first, rounds.outcomes[done], out, shown)
        if self.job.top:
            answer = answer._replace(
                top=likeliest(out.p[done], self.job.top), forecasts=out._replace(p=np.zeros((0, 1)))
            )
        yield answer
        if full:
            raise full

    def learned(self, rounds: Rounds, count: int) -> None:
        """Take note that the first `count` of these rounds have been learned."""

    def to_save(self) -> Predictor | None:
        """The predictor with its record of the input, unless the saved state should stay as it is."""
        return None
