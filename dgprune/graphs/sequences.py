"""Engines whose kernels begin new sequences themselves, so that many short ones cost no more than a long one."""

from abc import abstractmethod
from bisect import bisect_left

import numpy as np

from dgprune.data.tables import Array
from dgprune.runs.engine import Engine, Forecasts, Rounds
from dgprune.specialists.rounds import LEARN

NO_STARTS = np.zeros(0, np.bool_)


class SequenceEngine(Engine):
    """An engine that is told where sequences begin, and is not stopped at each."""

    @abstractmethod
    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        """`starts` says whether each round begins a sequence, and is empty if none does."""

    def feed(self, rounds: Rounds, out: Forecasts, first: int = 0, last: int | None = None) -> None:
        last, starts = len(rounds) if last is None else last, NO_STARTS
        beginning = rounds.starts[bisect_left(rounds.starts, first) : bisect_left(rounds.starts, last)]
        if len(beginning):
            starts = np.zeros(last, np.bool_)
            starts[beginning] = True
        while first < last:
            if len(starts) and starts[first]:
                self.restart()  # now, so that a run that stops for lack of memory goes on in the new sequence
            stop = min(last, first + self.make_room(last - first))
            self.run(rounds, first, stop, out, starts=starts)
            first = stop
