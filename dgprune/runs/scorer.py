"""Collects the notes that a kernel takes on scored rounds, for the metrics of the whole run and of its end."""

import numpy as np

from dgprune import limits
from dgprune.runs.metrics import Tallies
from dgprune.runs.options import Options
from dgprune.runs.tallies import PAGE, Tally, Window
from dgprune.specialists.rounds import FORECAST, LOSS, Progress

_RING = 2**16  # a power of two
# The notes on a long block wait to be summed, since nobody may ask for the metrics. At most so many do.
_MOST_WAITING = 2**20


class Scorer:
    """Owns the ring that a kernel writes its notes in, and empties it before they would be overwritten.

    `symbols` is the size of the alphabet, or 0 for real outcomes. Without hindsight, no notes are taken.
    """

    def __init__(self, symbols: int, options: Options) -> None:
        symbols = symbols if symbols <= limits.FEW_SYMBOLS else 0  # every score but the loss needs the whole forecast
        self.whole = Tally(symbols)
        self.end: Window | Tally | None = Window(symbols, options.last) if options.last else None
        lines = LOSS + 1 if options.last else FORECAST + 1 if symbols else 0
        self._lines = lines if options.hindsight else 0
        self._ring, self._spare = np.empty((self._lines, _RING)), np.empty((self._lines, 0))
        self._scored, self._noted = np.zeros((2, 1), np.int64)  # views of the kernel's counts, once attached
        self._collected = 0
        self._patience = PAGE

    @property
    def takes_notes(self) -> bool:
        """Whether any metric needs them."""
        return self._lines > 0

    def attached(self, progress: Progress) -> Progress:
        """The progress to give the kernel, so that it takes notes on the rounds from here on."""
        self._scored, self._noted = progress.counts["scored"], progress.counts["noted"]
        self._collected, self._noted[0] = int(self._scored[0]), self._lines
        return progress._replace(notes=self._ring)

    def take_no_notes(self) -> None:
        """Leave the metrics to another run of the data, if anyone asks for them."""
        self._lines = self._noted[0] = 0

    def keep_few(self) -> None:
        """Give up on an end that is too long to keep, since the data can be run again."""
        if isinstance(self.end, Window):
            self.end.most = _MOST_WAITING

    def tally_end_from(self, first: int) -> Tally:
        """Keep nothing of the end, which is known to begin after so many scored rounds, but this tally of it."""
        self.end = Tally(self.whole.symbols, skipped=first)
        return self.end

    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can be scored now: at least one."""
        if not self.takes_notes:
            return rows
        self._patience = min(max(self._patience, rows), _MOST_WAITING)
        if int(self._scored[0]) - self._collected + rows > _RING:
            self.collect()
            if self.whole.waiting_rounds >= self._patience:
                self.whole.settle()
            if isinstance(self.end, Tally):
                self.end.settle()
        return min(rows, _RING)

    def collect(self) -> None:
        """Hand the new notes to `whole` and `end`."""
        if not self.takes_notes or not (count := int(self._scored[0]) - self._collected):
            return
        assert count <= _RING, "rounds were scored without make_room"
        first = self._collected % _RING
        wrapped = max(first + count - _RING, 0)
        if self._spare.shape[1] < count:  # the system hands out one large array faster than many small ones
            self._spare = np.empty((self._lines, max(count, self._patience)))
        notes, self._spare = self._spare[:, :count], self._spare[:, count:]
        np.concatenate([self._ring[:, first : first + count], self._ring[:, :wrapped]], axis=1, out=notes)
        self._collected += count
        self.whole.add(notes[: FORECAST + 1])
        if self.end:
            self.end.add(notes)

    def tallies(self) -> Tallies:
        """The rounds so far, for a report."""
        self.collect()
        return Tallies(self.whole.copy(), self.end and self.end.copy())

    def take_over(self, other: Scorer) -> None:
        """Go on from where another is."""
        other.collect()
        other.whole.settle()  # once, and not again in every copy
        self.whole, self.end = other.whole.copy(), other.end and other.end.copy()
