"""Engines whose kernels begin new sequences themselves, so that many short ones cost no more than a long one."""

from abc import abstractmethod

from dgprune.conditions.lookback import NO_STARTS
from dgprune.data.tables import Array
from dgprune.runs.engine import Engine, Forecasts, Rounds, start_flags
from dgprune.specialists.rounds import LEARN


class SequenceEngine(Engine):
    """An engine that is told where sequences begin, and is not stopped at each."""

    @abstractmethod
    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        """`starts` says whether each round begins a sequence, and is empty if none does."""

    def feed(self, rounds: Rounds, out: Forecasts, first: int = 0, last: int | None = None) -> None:
        last = len(rounds) if last is None else last
        starts = start_flags(rounds, first, last) if rounds.starts else NO_STARTS
        while first < last:
            if len(starts) and starts[first]:
                self.restart()  # now, so that a run that stops for lack of memory goes on in the new sequence
            stop = min(last, first + self.make_room(last - first))
            self.run(rounds, first, stop, out, starts=starts)
            first = stop
