"""A run with a state and no key. Its data is new, and is refused if it looks like a repeat."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from dgprune.data.tables import Table
from dgprune.jobs.repeats import Comparison, Consumed, Tally
from dgprune.jobs.runs import Answer, Job, Run, kept_record
from dgprune.predictor import Predictor
from dgprune.runs.engine import Rounds


class UnkeyedRun(Run):
    """Knows the rounds of earlier runs only by their checksums."""

    def __init__(self, job: Job, predictor: Predictor, consumed: Consumed) -> None:
        super().__init__(job, predictor)
        self._consumed, self._comparison = consumed, Comparison(consumed)
        self._rows_before, self._own = consumed.tally.whole.rows, Tally()

    def answers(self) -> Iterator[Answer]:
        """A file that repeats earlier rounds is refused before any answer, and a pipe as soon as that shows."""
        job, checks = self.job, self._rows_before > 0 and not (self.job.append or self.job.resume)
        if checks and not job.source.is_live:
            for table in replace(job.source, progress=None).tables(self.predictor.model.needs):
                self._compare(table)
                if self._comparison.has_seen_enough:
                    break
            self._comparison.refuse_repeat()
        yield from super().answers()
        if job.resume:
            self._comparison.require_start(ended=True)
        elif checks:
            self._comparison.refuse_repeat()

    def tables(self) -> Iterator[Table]:
        """The blocks to learn, without the rounds that --resume skips."""
        return chain.from_iterable(map(self._new_rows, self.job.source.tables(self.predictor.model.needs)))

    def _compare(self, table: Table) -> None:
        rounds = self.predictor.read(table)
        self._comparison.add(self.predictor.engine.fingerprint(rounds), rounds.known())

    def _new_rows(self, block: Table) -> Iterator[Table]:
        job, comparison = self.job, self._comparison
        for table in self.usable(block):
            repeated = self._rows_before - comparison.tally.whole.rows
            if job.resume and repeated > 0:
                self._compare(table)
                comparison.require_start(ended=False)
                self.pass_over(table.select(slice(repeated)))
                yield table.select(slice(repeated, None))
                continue
            if job.source.is_live and not (job.append or job.resume or comparison.has_seen_enough):
                self._compare(table)
                comparison.refuse_start()
            yield table

    def learned(self, rounds: Rounds, count: int) -> None:
        """Add the rounds to the checksums."""
        fingerprints, known = self.predictor.engine.fingerprint(rounds)[:count], rounds.known(slice(count))
        self._consumed.add(fingerprints, known)
        self._own.add(fingerprints, known)

    def to_save(self) -> Predictor | None:
        """The predictor with its checksums, unless it has learned nothing new."""
        if not self._own.whole.rows:
            return None
        consumed = replace(self._consumed, inputs=[*self._consumed.inputs, self._own.closed])
        roles = {"key": None, "group": self.job.source.roles.group}
        self.predictor.consumed = roles | kept_record(self.predictor) | consumed.record()
        return self.predictor
