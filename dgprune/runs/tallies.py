"""Sums of the notes that kernels take on scored rounds. specialists/rounds.py says what a note is."""

from collections import deque
from copy import copy
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.runs.last import Last
from dgprune.runs.metrics import Metrics
from dgprune.runs.ranks import NO_BINS, Bins, area_under_curve
from dgprune.specialists.rounds import FORECAST, LOSS

# Notes are summed so many at a time, so that no result depends on how the rounds were batched.
PAGE = 2**14


class Sums(NamedTuple):
    """All that is kept of some rounds."""

    rounds: int = 0
    correct: int = 0
    brier: float = 0.0
    loss: float = 0.0  # only if the notes have losses
    zeros: Bins = NO_BINS  # for two symbols, the forecasts before each
    ones: Bins = NO_BINS

    def with_page(self, page: Array, symbols: int, exact: bool = False) -> Sums:
        """The sums with these notes too. If `exact`, their forecasts are not put in shared bins."""
        loss = self.loss + float(page[LOSS].sum()) if len(page) > LOSS else 0.0
        sums, notes = self._replace(rounds=self.rounds + page.shape[1], loss=loss), page[FORECAST]
        if symbols > 2:
            correct = int(np.count_nonzero(np.signbit(notes)))
            return sums._replace(correct=self.correct + correct, brier=self.brier + float(np.abs(notes).sum()))
        if not symbols:
            return sums
        # As unsigned integers, doubles sort by their sign and then by their size.
        notes = np.sort(notes.view(np.uint64)).view(np.float64)
        count = len(notes) - np.count_nonzero(np.signbit(notes))
        zeros, ones, add = notes[:count], -notes[count:], Bins.with_exact if exact else Bins.with_sorted
        correct = int(zeros.searchsorted(0.5, "right") + len(ones) - ones.searchsorted(0.5, "right"))
        return sums._replace(
            correct=self.correct + correct,
            brier=self.brier + float(np.square(zeros).sum() + np.square(1 - ones).sum()),
            zeros=add(self.zeros, zeros),
            ones=add(self.ones, ones),
        )


class Tally:
    """The metrics of all the rounds that it is given, but the first `skipped`, in bounded memory.

    `symbols` is the size of the alphabet, or 0 for real outcomes.
    """

    def __init__(self, symbols: int, skipped: int = 0) -> None:
        self.symbols, self._skipped, self.sums = symbols, skipped, Sums()
        self.waiting: tuple[Array, ...] = ()  # blocks of notes that are not in the sums yet
        self.waiting_rounds = 0

    def add(self, notes: Array) -> None:
        """Take a block of notes, which must never change. It waits for `settle`."""
        notes, self._skipped = notes[:, self._skipped :], max(self._skipped - notes.shape[1], 0)
        if notes.shape[1]:
            self.waiting += (notes,)
            self.waiting_rounds += notes.shape[1]

    def settle(self) -> None:
        """Sum every whole page. The rest waits, in one block."""
        if not self.waiting:
            return
        notes = np.concatenate(self.waiting, axis=1)
        sums, left = self.sums, self.waiting_rounds % PAGE
        for first in range(0, self.waiting_rounds - left, PAGE):
            sums = sums.with_page(notes[:, first : first + PAGE], self.symbols)
        self.sums, self.waiting, self.waiting_rounds = sums, (notes[:, -left:].copy(),) if left else (), left

    def metrics(self) -> Metrics:
        """Those of the rounds so far."""
        self.settle()
        sums = self.sums.with_page(self.waiting[0], self.symbols, exact=True) if self.waiting else self.sums
        if not sums.rounds or not self.symbols:
            return Metrics(sums.rounds, sums.loss)
        auc = area_under_curve(sums.zeros, sums.ones)
        return Metrics(sums.rounds, sums.loss, sums.brier / sums.rounds, sums.correct / sums.rounds, auc)

    def copy(self) -> Tally:
        """A tally that later rounds do not change."""
        return copy(self)


class Window:
    """The notes on the last rounds of a run whose end is not known. It gives up if they come to more than `most`."""

    def __init__(self, symbols: int, last: Last) -> None:
        self._symbols, self.last, self.most = symbols, last, np.inf
        self._blocks = deque[Array]()
        self.rounds = 0  # of the whole run
        self._held = 0

    def add(self, notes: Array) -> None:
        """Take a block of notes, which must never change, and forget the blocks that have left the window."""
        self.rounds += notes.shape[1]
        self._held += notes.shape[1]
        self._blocks.append(notes)
        wanted = min(self.last.of(self.rounds), self.most)
        while len(self._blocks) > 1 and self._held - self._blocks[0].shape[1] >= wanted:
            self._held -= self._blocks.popleft().shape[1]

    def notes(self) -> Array:
        """Those in the window, as one block."""
        notes = np.concatenate([np.zeros((LOSS + 1, 0)), *self._blocks], axis=1)
        return notes[:, max(self._held - self.last.of(self.rounds), 0) :]

    def metrics(self) -> Metrics | None:
        """Those of the rounds in the window, or None if it gave up."""
        if self.last.of(self.rounds) > self.most:
            return None
        tally = Tally(self._symbols)
        tally.add(self.notes())
        return tally.metrics()

    def copy(self) -> Window:
        """A window that later rounds do not change."""
        twin = copy(self)
        twin._blocks = self._blocks.copy()
        return twin
