"""From a job's history and a new input to the rounds that must be learned, or learned again."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.data import columns
from dgprune.data.columns import Array, Flat, flat
from dgprune.data.identities import identities
from dgprune.data.order import sorted_rows
from dgprune.data.tables import Table, joined
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DataError, StateError, quoted
from dgprune.evaluation import predictor_for, suited
from dgprune.jobs.matching import Match, key_text, matched, row_name
from dgprune.jobs.merging import merged
from dgprune.jobs.runs import Job, has_lost_group
from dgprune.predictor import Predictor
from dgprune.runs.engine import Rounds
from dgprune.runs.model import with_alphabet
from dgprune.saving.history import History
from dgprune.saving.marks import is_convincing, marks_of, summed
from dgprune.text import counted


class Revision(NamedTuple):
    """What a new input makes of a job."""

    history: History  # the new one, whose recent rows are all those still to learn
    predictor: Predictor  # the saved one, or a fresh one if everything is learned again
    rounds: Rounds  # of those rows
    changed: int  # the first row that is not as it was
    shown: Array  # whether to answer each of the recent rows
    safe: int  # once so many rows are learned, the rest can come again from the input
    notes: list[str]


def labels_of(table: Table, job: Job) -> tuple[Flat, Flat | None]:
    """The keys and the groups."""
    if table.unrolled:
        raise DataError("a key stands for one round, so a state cannot know a row that is a whole sequence by one")
    roles = job.source.roles
    groups = roles.groups(table)
    return flat(table.column(roles.key or "", "key")), None if groups is None else flat(groups)


class Reviser:
    """Nothing here changes the saved predictor, so a refusal leaves it as it was."""

    def __init__(self, job: Job, saved: Predictor, history: History, table: Table) -> None:
        self._job, self._saved, self._old, self._table = job, saved, history, table
        self._keys, self._groups = labels_of(table, job)
        self._match: Match = matched(history, table, self._keys, self._groups)
        self._keep_spelling_of_groups()
        self._sources, self._whole = merged(history, self._match, job)
        # The first row from which every row's cells are at hand.
        self._base = 0 if (self._sources >= history.settled).all() else history.settled
        if (self._sources[self._base :] < history.settled).any():
            raise self._too_far(self._first_moved())
        if job.source.roles.order_by and not self._whole:
            self._sort()

    def revision(self) -> Revision:
        """The new history, and what to learn for it. Refuses a change that is out of reach."""
        old, base, sources = self._old, self._base, self._sources
        starts = self._starts()
        rest = replace(self._cells(), starts=np.flatnonzero(starts[base:]).tolist())
        predictor, rounds = self._read(rest)
        fingerprints = predictor.engine.fingerprint(rounds)
        marks = np.append(old.marks[:base], marks_of(fingerprints))
        changed = self._first_change(marks, starts, fingerprints) if predictor is self._saved else 0
        if predictor is self._saved and not base and not old.other_rows:
            new = predictor.engine.part(rounds, min(old.settled, len(rounds)), len(rounds))
            changed = 0 if has_lost_group(predictor, new) else changed
        if changed < base or (old.other_rows and (changed < old.settled or predictor is not self._saved)):
            raise self._too_far(changed)
        if changed < old.settled and predictor is self._saved:
            predictor = self._fresh(rest, keep_alphabet=old.alphabet_given)
            rounds = predictor.read(rest)
        self._refuse_other_keys(marks)
        settled = old.settled if predictor is self._saved else 0
        history = replace(
            old,
            keys=self._merged(old.keys, self._keys),
            groups=None if self._groups is None else self._merged(old.groups, self._groups),
            marks=marks,
            known=np.append(old.known[:base], rounds.known()),
            starts=starts,
            settled=settled,
            recent=rest.select(slice(settled - base, None)),
            unverified=old.unverified if base else 0,
        )
        from_input = sources >= len(old)
        shown = from_input & history.open_rows
        shown[changed:] = True
        return Revision(
            history=history,
            predictor=predictor,
            rounds=predictor.engine.part(rounds, settled - base, len(rounds)),
            changed=changed,
            shown=shown[settled:],
            safe=max(min(len(old) + 1, len(sources)), int(np.flatnonzero(~from_input).max(initial=0)) + 1),
            notes=list(filter(None, [self._kept_note(), self._note(history, changed, predictor)])),
        )

    def _keep_spelling_of_groups(self) -> None:
        """The saved model knows the group 01 by that name, though a spreadsheet may since have made it 1."""
        old, numbers, name = self._old.groups, self._match.groups, self._job.source.roles.group
        if old is None or numbers is None or self._groups is None:
            return
        _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
        groups = flat(columns.rows_of(columns.joined([old, self._groups]), firsts[places[len(old) :]]))
        kept, given = (identities(each, of_groups=True) for each in (groups, self._groups))
        if not np.array_equal(kept, given, equal_nan=True):
            table, self._groups = self._table, groups
            self._table = replace(
                table, fetch=lambda asked, form: groups if asked == name else table.fetch(asked, form)
            )

    @property
    def _old_places(self) -> Array:
        """Where each row of the new history was in the old, or -1."""
        return np.append(np.arange(len(self._old)), self._match.places)[self._sources]

    def _first_moved(self) -> int:
        places = self._old_places
        return _first(places != np.arange(len(places)))

    def _cells(self) -> Table:
        """The rows of the new history from the base on."""
        old, table = self._old, self._table
        if self._whole:
            return table
        if table.ragged:
            table = table.padded(old.recent.names)
        if lacking := [name for name in old.recent.names if not table.has(name)]:
            raise DataError(
                f"{self._job.source.prefix}it has no column {quoted(lacking[0])}, which the rows in the state have;"
                " add it, with empty cells where its values are missing, or give the whole history"
            )
        pool = joined([old.recent.padded(table.names), table]) if old.recent.rows else table
        names = list(dict.fromkeys([*table.names, *old.recent.names]))
        pool = replace(pool, names=names, roles=table.roles, index=table.index)
        return pool.select(self._sources[self._base :] - old.settled)

    def _sort(self) -> None:
        roles, cells = self._job.source.roles, self._cells()
        order = sorted_rows(cells, roles.order_by or "") if cells.rows else np.zeros(0, np.int64)
        self._sources[self._base :] = self._sources[self._base :][order]
        # A row that sorts before all the recent ones may belong further back still.
        if self._base and self._old.recent.rows and self._old_places[self._base] != self._base:
            raise self._too_far(self._base)

    def _merged(self, old: Flat | None, new: Flat) -> Flat:
        if self._whole or old is None:
            return new
        # Rows that were there keep their spelling, so that the same history given whole is soon recognised.
        places = self._old_places
        return flat(columns.rows_of(columns.joined([old, new]), np.where(places < 0, self._sources, places)))

    def _starts(self) -> Array:
        if self._whole:
            return self._table.start_flags()
        old, places = self._old, self._old_places
        rows = np.where(places < 0, self._sources, places)
        return np.append(old.starts, self._table.start_flags())[rows]

    def _fresh(self, rows: Table, keep_alphabet: bool) -> Predictor:
        """The predictor that a batch run would start with."""
        model, options = self._job.model, self._saved.engine.options
        if isinstance(model, Auto) and isinstance(self._saved.model, Ensemble):
            model = replace(model, forest=self._saved.model.forest)  # so that it reads what the marks were made of
        if keep_alphabet:
            model = with_alphabet(model, self._saved.model.alphabet)
        model = suited(model, [rows], self._job.source.prefix)
        return predictor_for(
            model,
            self._job.source.roles,
            warmup=options.warmup,
            memory=options.memory,
            hindsight=options.hindsight,
            last=options.last,
            keep_rounds=options.keep_rounds,
        )

    def _read(self, rest: Table) -> tuple[Predictor, Rounds]:
        """The saved predictor, unless a batch run would have other symbols or other experts."""
        saved, model = self._saved, self._job.model
        if not len(self._old):
            return saved, saved.read(rest)
        if self._base or self._old.other_rows:
            try:
                return saved, saved.read(rest)
            except DataError as error:
                error.args = (f"{error}. Only the whole history can bring a new symbol or expert",)
                raise
        rounds = None
        with suppress(DataError):
            rounds = saved.read(rest)
        fresh = self._fresh(rest, keep_alphabet=rounds is not None and self._old.alphabet_given)
        if rounds is not None and fresh.alphabet == saved.alphabet and model.columns is not None:
            return saved, rounds
        again = fresh.read(rest)
        if rounds is not None and fresh.alphabet == saved.alphabet and set(again.experts) == set(saved.engine.experts):
            return saved, rounds
        return fresh, again

    def _first_change(self, marks: Array, starts: Array, fingerprints: Array) -> int:
        old, base, now = self._old, self._base, marks.copy()
        early = np.flatnonzero(self._sources[:base] >= len(old))
        if len(early):
            given = self._saved.read(self._table.select(self._sources[early] - len(old)))
            full = marks_of(self._saved.engine.fingerprint(given))
            now[early] = np.where(early < old.unverified, _outcome_marks(given), full)
        if not base and old.unverified:
            if summed(0, fingerprints[: old.unverified]) != old.checksum:
                return 0
            now[: old.unverified] = old.marks[: old.unverified]
        both = min(len(old), len(now))
        differs = now[:both] != old.marks[:both]
        differs[old.unverified :] |= starts[old.unverified : both] != old.starts[old.unverified : both]
        return min(_first(differs), self._first_moved())

    def _refuse_other_keys(self, marks: Array) -> None:
        old, match = self._old, self._match
        if match.kind == "text" and (match.places < 0).all() and not self._job.append:
            learned = old.marks[: old.closed]
            if len(learned) and np.array_equal(marks[len(old) :][: len(learned)], learned) and is_convincing(learned):
                raise StateError(
                    f"{self._job.source.prefix}it repeats the rows that have been learned, under other keys;"
                    " spell the keys as before, or give --append if the rows are new"
                )

    def _too_far(self, row: int) -> StateError:
        old = self._old
        where = f"{self._job.source.prefix}it changes the history at {row_name(old, min(row, len(old) - 1))}"
        if old.other_rows:
            return StateError(f"{where}, and the state has also learned rounds in Python; use another state file")
        if (self._match.places == 0).any():
            return StateError(f"{where}, and leaves out later rows; give them too, or take them out with --resume")
        return StateError(
            f"{where}, which is before the {old.recent.rows:,} rows that can be revised on their own"
            f" (at most {limits.REVISED_ROWS:,}); give the whole history, from {key_text(old.keys, 0)} on"
        )

    def _kept_note(self) -> str | None:
        """An input with the first key may have been meant for the whole history."""
        kept = int((self._sources < self._old.closed).sum())
        if not kept or self._job.append or not (self._match.places == 0).any():
            return None
        return f"the state keeps {counted(kept, 'row')} that the data lacks; --resume takes such rows out"

    def _note(self, history: History, changed: int, predictor: Predictor) -> str | None:
        old, saved = self._old, self._saved
        kept = self._old_places
        removed = old.closed - int(((kept >= 0) & (kept < old.closed)).sum())
        gone = f", without {counted(removed, 'row')} that the data no longer has" if removed else ""
        if predictor.alphabet != saved.alphabet:
            return f"the symbols have changed, so all {counted(len(history), 'row')} are learned again{gone}"
        if changed >= old.closed:
            return None
        if changed == len(history):
            return f"the data ends at {row_name(history, changed - 1)}, and the state now does too{gone}"
        return f"the history has changed, so it is learned again from {row_name(history, changed)}{gone}"


def _first(flags: Array) -> int:
    """The place of the first that is true, or else their number."""
    return int(flags.argmax()) if flags.any() else len(flags)


def _outcome_marks(rounds: Rounds) -> Array:
    return marks_of(np.where(rounds.known(), rounds.outcomes.astype(np.float64), np.nan)[:, None])
