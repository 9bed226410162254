"""Without a key, rows can be known again only by what they hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dgprune import limits
from dgprune.data.columns import Array
from dgprune.errors import StateError
from dgprune.runs.engine import stored
from dgprune.saving.marks import is_convincing, marks_of, summed

_INPUTS_KEPT = 1000
# An input of fewer rounds is bound to come up again, so it is compared only with the one before it.
_FEW_ROUNDS = 3
_COMPARED = 64
_WAYS_ON = "use --key COLUMN from the first run, or --append if these rounds are new"


class Stretch(NamedTuple):
    """So many rounds from the start, and their checksum."""

    rows: int = 0
    checksum: int = 0

    def extended(self, fingerprints: Array) -> Stretch:
        """The stretch with more rounds."""
        return Stretch(self.rows + len(fingerprints), summed(self.checksum, fingerprints))


@dataclass
class Tally:
    """The checksums of some rounds, with and without the open ones at the end."""

    whole: Stretch = field(default_factory=Stretch)
    closed: Stretch = field(default_factory=Stretch)

    def add(self, fingerprints: Array, known: Array) -> None:
        """Count more rounds."""
        cut = len(known) - int(known[::-1].argmax()) if known.any() else 0
        if cut:
            self.whole = self.closed = self.whole.extended(fingerprints[:cut])
        self.whole = self.whole.extended(fingerprints[cut:])


@dataclass
class Consumed:
    """What a job without a key keeps of its input. It does not grow with the rounds."""

    tally: Tally = field(default_factory=Tally)
    inputs: list[Stretch] = field(default_factory=list)  # the closed rounds of each of the latest runs
    marks: Array = field(default_factory=lambda: np.zeros(0, np.uint64))  # of the latest rounds

    def add(self, fingerprints: Array, known: Array) -> None:
        """Take note of rounds that have been learned."""
        self.tally.add(fingerprints, known)
        self.marks = np.append(self.marks, marks_of(fingerprints[-limits.REVISED_ROWS :]))[-limits.REVISED_ROWS :]

    def record(self) -> dict[str, Any]:
        """As JSON values and arrays."""
        sums = {"consumed": self.tally.whole, "closed": self.tally.closed, "inputs": self.inputs[-_INPUTS_KEPT:]}
        return sums | {"marks": self.marks}

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Consumed:
        """The reverse of `record`."""
        whole, closed, *inputs = (
            Stretch(int(rows), int(checksum))
            for rows, checksum in (record["consumed"], record["closed"], *record["inputs"])
        )
        marks = stored(record, "marks", np.uint64, (None,))
        return cls(Tally(whole, closed), inputs, marks)


class Comparison:
    """Compares a new input, block by block, with what had been consumed before it."""

    def __init__(self, consumed: Consumed) -> None:
        self._whole, self._closed, self._inputs = consumed.tally.whole, consumed.tally.closed, list(consumed.inputs)
        self._latest = consumed.marks[: max(len(consumed.marks) - (self._whole.rows - self._closed.rows), 0)]
        self.tally = Tally()
        self._prefixes: set[Stretch] = set()
        self._opening = self._ending = np.zeros(0, np.uint64)  # its first marks, and those where the consumed ended

    @property
    def has_seen_enough(self) -> bool:
        """Whether the input is already longer than any that it could repeat."""
        return self.tally.closed.rows > self._whole.rows

    def add(self, fingerprints: Array, known: Array) -> None:
        """Compare the input's next rounds."""
        before = self.tally.whole
        for rows in {self._closed.rows, self._whole.rows}:
            if before.rows < rows <= before.rows + len(known):
                self._prefixes.add(before.extended(fingerprints[: rows - before.rows]))
        if before.rows < len(self._latest):
            self._opening = np.append(self._opening, marks_of(fingerprints[: len(self._latest) - before.rows]))
        end = self._closed.rows - before.rows
        if end > 0 and end - _COMPARED < len(known):
            self._ending = np.append(self._ending, marks_of(fingerprints[max(end - _COMPARED, 0) : end]))
        self.tally.add(fingerprints, known)

    def require_start(self, ended: bool) -> None:
        """Raise unless the input starts with all that was consumed, or may yet turn out to."""
        if (
            self._whole.rows
            and self._whole not in self._prefixes
            and (ended or self.tally.whole.rows >= self._whole.rows)
        ):
            raise StateError(
                "--resume needs data that starts with all the data already consumed, and this does not;"
                " a job whose rows change or are filled in needs --key COLUMN from the first run"
            )

    def refuse_start(self) -> None:
        """Raise if the input starts with what was consumed."""
        if self._whole in self._prefixes:
            raise StateError(
                f"the data starts with the {self._whole.rows:,} rounds that the state has already learned;"
                " use --key COLUMN from the first run, --resume to skip them, or --append if they are new"
            )
        if self._closed in self._prefixes and self._closed != self._whole and self.tally.whole.rows >= self._whole.rows:
            raise self._repeat(f"starts with the {self._closed.rows:,} rounds")

    def refuse_repeat(self) -> None:
        """Call this once the input has ended, or enough of it has been seen."""
        self.refuse_start()
        own = self.tally.closed
        if self._closed in self._prefixes:
            raise self._repeat(f"starts with the {self._closed.rows:,} rounds")
        if own.rows and own in (self._inputs if own.rows >= _FEW_ROUNDS else self._inputs[-1:]):
            raise self._repeat("is that of an earlier run, and so holds rounds")
        if self._overlaps() or (
            np.array_equal(self._ending, self._latest[-_COMPARED:]) and self._is_telling(self._ending)
        ):
            raise self._repeat("holds the latest rounds")

    def _overlaps(self) -> bool:
        """Whether the input starts with the last rounds consumed, as a rolling window does."""
        opening, latest = self._opening, self._latest
        if not len(opening):
            return False
        firsts = np.arange(max(len(latest) - len(opening), 0), len(latest))
        for step in range(min(len(opening), _COMPARED)):
            places = firsts + step
            firsts = firsts[(places >= len(latest)) | (latest[np.minimum(places, len(latest) - 1)] == opening[step])]
        overlap = latest[firsts[0] :] if len(firsts) else latest[:0]
        return np.array_equal(overlap, opening[: len(overlap)]) and self._is_telling(overlap)

    @staticmethod
    def _is_telling(marks: Array) -> bool:
        """Data with a short period overlaps itself everywhere."""
        periods = range(1, min(len(marks) // 2, _COMPARED) + 1)
        return (
            len(marks) > 0 and is_convincing(marks) and not any(np.array_equal(marks[p:], marks[:-p]) for p in periods)
        )

    @staticmethod
    def _repeat(how: str) -> StateError:
        return StateError(f"the data {how} that the state has already learned; {_WAYS_ON}")
