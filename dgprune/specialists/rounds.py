"""A round's bookkeeping, which every model shares.

A round runs in one of three modes. A peek only forecasts. A round that is scored has its loss counted and moves the
history on, but teaches nothing. A round that is learned does all three.

Under a delay, a round is learned in two passes. It is deferred when it is forecast, which does all but teach. When its
outcome arrives it runs again, and only teaches.

A scored round also leaves a note, from which runs/scorer.py gets the metrics. For two symbols, the note is the
forecast, with a minus sign if the outcome was the second. For more, it is the round's Brier score, with a minus sign
if the outcome was the likeliest symbol. Zero takes a sign too.
"""

import math
from typing import NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, index, inlined, record, signed
from dgprune.specialists.wide import Wide, multiply, nats, stored_nats

PEEK, SCORE, LEARN, DEFER, ARRIVE = range(5)
STRETCH = record(first="i8", last="i8", mode="i8")  # a schedule is a list of these

# The lines of the notes. Only a run with `last` writes the second.
FORECAST, LOSS = range(2)
_NO_NOTES = np.zeros((0, 1))

_COUNTS = record(
    rows="i8",  # rounds that have gone by, scored or not
    position="i8",  # those of the current sequence
    scored="i8",
    first_infinite="i8",  # the first round whose outcome was given probability 0, or -1
    summed_loss="f8",  # under absolute or square loss
    noted="i8",  # how many lines of the notes are written
)


class Progress(NamedTuple):
    """How far a run has come, and what it has lost."""

    counts: Array  # one record
    probability: Array  # under log loss, that of all the scored outcomes: one stored wide number
    notes: Array = _NO_NOTES  # a ring, with a column for each scored round; its length is a power of two

    @classmethod
    def at_start(cls) -> Progress:
        """The progress before the first round."""
        counts = np.zeros(1, _COUNTS)
        counts["first_infinite"] = -1
        return cls(counts, np.array([1.0, 0.0]))

    def copy(self) -> Progress:
        """A copy that later rounds do not change. It takes no notes."""
        counts = self.counts.copy()
        counts["noted"] = 0
        return Progress(counts, self.probability.copy())

    def total_loss(self) -> float:
        """The loss so far. A run uses one of the two totals, and the other stays at no loss."""
        return float(stored_nats(*self.probability) + self.counts[0].summed_loss)


def at_once(last: int, mode: int, first: int = 0) -> Array:
    """The schedule that runs rows `first` to `last` in one mode."""
    return np.array([(first, last, mode)], STRETCH)


def rows_in(schedule: Array) -> int:
    """How many rows a schedule runs, in all its modes."""
    return int((schedule["last"] - schedule["first"]).sum())


@inlined
def is_scored(position: int, mode: int, known: bool, warmup: int) -> bool:
    """Whether the outcome counts, in the round at this position of its sequence."""
    return known and mode != PEEK and position >= warmup


@inlined
def teaches(mode: int) -> bool:
    """Whether an outcome that counts is learned in this pass."""
    return mode in (LEARN, ARRIVE)


@inlined
def moves_on(mode: int) -> bool:
    """Whether a round goes by in this pass, and has its loss counted."""
    return mode not in (PEEK, ARRIVE)


@inlined
def _note(progress: Progress, line: int, scored: int, value: float) -> None:
    progress.notes[line, index(scored & (progress.notes.shape[1] - 1))] = value


@inlined
def note_forecast(progress: Progress, forecast: float, outcome: float) -> None:
    """Note a round of two symbols, just before it is counted."""
    if progress.counts[0].noted:
        note = math.copysign(forecast if forecast > 0.0 else 0.0, 0.5 - outcome)
        _note(progress, signed(FORECAST), progress.counts[0].scored, note)


@inlined
def beats(chance: float, symbol: int, given: float, outcome: int) -> bool:
    """Whether a symbol is ranked above the outcome, which was `given` its chance. A tie goes to the earlier."""
    return (chance > given) | ((chance == given) & (symbol < outcome))


@inlined
def note_distribution(progress: Progress, scored: int, given: float, squares: float, beaten: bool) -> None:
    """Note the round of more symbols that follows so many `scored`. `squares` sums the others' squared chances."""
    brier = squares + (1.0 - given) * (1.0 - given)
    _note(progress, signed(FORECAST), scored, brier if beaten else -brier)


@inlined
def note_whole_forecast(progress: Progress, scored: int, p: Array, outcome: int) -> None:
    """The same, given each symbol's chance."""
    squares, beaten = 0.0, False
    for symbol in range(len(p)):
        if symbol != outcome:
            squares += p[symbol] * p[symbol]
            beaten |= beats(p[symbol], symbol, p[outcome], outcome)
    note_distribution(progress, scored, p[outcome], squares, beaten)


@inlined
def score_log_loss(progress: Progress, chance: Wide, wanted: bool) -> float:
    """Count a round whose outcome was given `chance`. Returns its loss if `wanted`, since a logarithm is slow."""
    counts = progress.counts[0]
    if counts.noted > LOSS:
        _note(progress, signed(LOSS), counts.scored, nats(chance))
    counts.scored += 1
    multiply(progress.probability, signed(0), chance)
    if chance[0] == 0.0 and counts.first_infinite < 0:
        counts.first_infinite = counts.rows
    return nats(chance) if wanted else math.nan


@inlined
def score_loss(progress: Progress, loss: float) -> float:
    """Count a round under absolute or square loss, and return that loss."""
    counts = progress.counts[0]
    if counts.noted > LOSS:
        _note(progress, signed(LOSS), counts.scored, loss)
    counts.scored += 1
    counts.summed_loss += loss
    return loss


@inlined
def move_on(progress: Progress) -> None:
    """End a round that was not a peek."""
    counts = progress.counts[0]
    counts.rows += 1
    counts.position += 1


@inlined
def move_on_by(progress: Progress, rounds: int) -> None:
    """End several rounds at once, for a tight loop. None of them may have had an infinite loss."""
    counts = progress.counts[0]
    counts.rows += rounds
    counts.position += rounds
