"""A run with a state and a key. Its forecasts are those of one batch run on the latest version of every row."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, repeat

import numpy as np

from dgprune import limits
from dgprune.data import columns
from dgprune.data.columns import Array, Flat, flat
from dgprune.data.groups import changes
from dgprune.data.keys import has_repeats, is_empty, label
from dgprune.data.tables import Table, joined
from dgprune.errors import DataError, quoted
from dgprune.experts.suiting import opening_needs
from dgprune.jobs.matching import matched
from dgprune.jobs.revising import Reviser, Revision, labels_of
from dgprune.jobs.runs import Answer, Job, Run, kept_record
from dgprune.predictor import Predictor
from dgprune.runs.engine import Engine, Rounds
from dgprune.saving.history import History
from dgprune.saving.marks import marks_of


class KeyedRun(Run):
    """A second engine follows REVISED_ROWS behind the one that answers, and is the one that is saved."""

    def __init__(self, job: Job, predictor: Predictor, history: History) -> None:
        super().__init__(job, predictor)
        self._old = history
        self._revision: Revision | None = None
        self._later: list[History] = []  # the blocks of a pipe after its opening
        self._follower: Engine | None = None
        self._unsettled: deque[tuple[Table, Rounds]] = deque()  # learned, but not by the follower
        self._feeding = Table(0)
        self._shows_groups = False
        self._days = job.source.roles.day_check()  # the input's own check does not see the history
        self._learned = self._settled = history.settled

    def answers(self) -> Iterator[Answer]:
        """The answers for the rows that are new, revised or open."""
        tables = self.job.source.tables(opening_needs(self.job.model))
        if opening := self._opening(tables):
            yield from self._revise(joined(opening))
        for block in tables:
            for table in self.usable(block):
                yield from self._append(table)
        self.check_begun()

    def _opening(self, tables: Iterator[Table]) -> list[Table]:
        """All of a file. Of a pipe, as much as it takes to get past the rows that were learned."""
        opening = []
        for table in tables:
            opening.append(table)
            if self.job.source.is_live and self._is_past_history(table, first=len(opening) == 1):
                break
        return opening

    def _is_past_history(self, table: Table, first: bool) -> bool:
        old, labels = self._old, labels_of(table, self.job)
        if not len(old) or (first and (matched(old, table, *labels).places < 0).all()):
            return True
        rows = slice(max(old.closed - 1, 0), None)
        last = History(
            old.keys[rows], None if old.groups is None else old.groups[rows], old.marks[rows], unverified=old.unverified
        )
        places = matched(last, table, *labels).places
        return bool((places == len(last) - 1).any() or (places[-1] < 0 <= places.max()))

    def _revise(self, table: Table) -> Iterator[Answer]:
        try:
            self._revision = revision = Reviser(self.job, self.predictor, self._old, table).revision()
        except DataError as error:
            # The good lines of a pipe are answered even if a bad one arrived with them.
            good = table.select(slice(error.row))
            if self.job.source.is_live and not len(self._old) and good.rows:
                yield from self._revise(good)
            raise
        self._days.passed(revision.history.recent)
        for note in revision.notes:
            self.job.say(note)
        history, self.predictor = revision.history, revision.predictor
        self._learned = self._settled = history.settled
        self.begin(table, revision.rounds)
        self._shows_groups = history.groups is not None and has_repeats(history.keys)
        recent = slice(history.settled, None)
        groups = None if history.groups is None else history.groups[recent]
        yield from self._learn(history.recent, revision.rounds, history.keys[recent], groups, revision.shown)

    def _learn(self, table: Table, rounds: Rounds, keys: Flat, groups: Flat | None, shown: Array) -> Iterator[Answer]:
        """Learn rows, and answer those that are `shown`."""
        engine = self.predictor.engine
        engine.admit(rounds)
        # It is quicker to copy the engine at this row than to have the follower learn all those before it.
        settles = max(table.rows - limits.REVISED_ROWS, 0)
        cuts = sorted({*range(0, table.rows, self.block_rows), settles, *changes(shown).tolist(), table.rows})
        for first, last in pairwise(cuts if shown.any() else [*cuts, table.rows]):
            if first < settles:
                self._follower, self._settled = None, self._learned
                self._unsettled.clear()
            elif self._follower is None:
                self._follower = engine.copy()
            self._feeding = table.select(slice(first, last))
            for answer in self.answer(engine.part(rounds, first, last), keys[first:last]):
                if first == last or shown[first]:
                    answered = slice(first, first + len(answer.outcomes))
                    yield (
                        answer._replace(groups=groups[answered])
                        if groups is not None and self._shows_groups
                        else answer
                    )

    def learned(self, rounds: Rounds, count: int) -> None:
        """Keep the follower its distance behind."""
        self._learned += count
        if self._follower is None:
            self._settled = self._learned
        elif count:
            self._unsettled.append((self._feeding.select(slice(count)), self._follower.part(rounds, 0, count)))
            self._settle()

    def _settle(self) -> None:
        assert self._follower is not None
        while (excess := self._learned - self._settled - limits.REVISED_ROWS) > 0:
            table, rounds = self._unsettled.popleft()
            count = min(excess, table.rows)
            self._follower.feed(rounds, self._follower.forecasts(len(rounds), p=False), 0, count)
            self._settled += count
            if count < table.rows:
                rest = table.select(slice(count, None)), self._follower.part(rounds, count, table.rows)
                self._unsettled.appendleft(rest)

    @cached_property
    def _seen(self) -> set[tuple[str, str]]:
        """The rows so far."""
        assert self._revision is not None
        history = self._revision.history
        return set(_spelled(history.keys, history.groups))

    def _append(self, table: Table) -> Iterator[Answer]:
        """A later block of a pipe, all of whose rows must be new."""
        (keys, groups), seen = labels_of(table, self.job), self._seen
        for row, (value, identity) in enumerate(zip(keys.tolist(), _spelled(keys, groups), strict=True)):
            if is_empty(value) or identity in seen:
                if row:
                    yield from self._append_new(table.select(slice(row)))
                problem = "is empty" if is_empty(value) else f"{quoted(value)} is there twice"
                raise DataError(f"{table.locate(row)}: the key {problem}")
            seen.add(identity)
        yield from self._append_new(table)

    def _append_new(self, table: Table) -> Iterator[Answer]:
        keys, groups = labels_of(self._days.passed(table), self.job)
        rounds = self.predictor.read(table)
        marks = marks_of(self.predictor.engine.fingerprint(rounds))
        self._later.append(History(keys, groups, marks, rounds.known(), table.start_flags()))
        yield from self._learn(table, rounds, keys, groups, np.ones(table.rows, np.bool_))

    def to_save(self) -> Predictor | None:
        """The follower with the new history, unless nothing has changed or too little was learned."""
        revision, old = self._revision, self._old
        if revision is None or self._learned < revision.safe:
            return None
        if revision.changed == len(old) == self._learned and revision.history.unverified == old.unverified:
            return None
        parts = [revision.history, *self._later]
        groups = [part.groups for part in parts if part.groups is not None]
        history = replace(
            revision.history,
            keys=flat(columns.joined([part.keys for part in parts])),
            groups=flat(columns.joined(groups)) if groups else None,
            marks=np.concatenate([part.marks for part in parts]),
            known=np.concatenate([part.known for part in parts]),
            starts=np.concatenate([part.starts for part in parts]),
            settled=self._settled,
            recent=joined([table for table, _ in self._unsettled] or [Table(0)]),
        ).first(self._learned)
        roles, predictor = self.job.source.roles, self.predictor
        predictor.consumed = {"key": roles.key, "group": roles.group, "roles": roles.labels} | kept_record(predictor)
        predictor.consumed |= history.record(predictor.engine)
        predictor.engine = self._follower or predictor.engine
        return predictor


def _spelled(keys: Flat, groups: Flat | None) -> Iterator[tuple[str, str]]:
    labels = repeat("") if groups is None else map(label, groups.tolist())
    return zip(labels, map(label, keys.tolist()), strict=False)
