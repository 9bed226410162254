"""One memory limit for all the trees of an ensemble."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from dgprune.ensembles.ensemble import Ensemble
from dgprune.errors import DgpruneWarning
from dgprune.graphs.engine import GraphEngine
from dgprune.runs.memory import memory_limit_error, memory_limit_text

_MOST_ROUNDS_BETWEEN_CHECKS = 1024


class Stop(NamedTuple):
    """When the trees stopped growing."""

    rounds: int  # that had gone by
    limit: int  # in bytes

    def text(self, name: str) -> str:
        """What to tell the user of the model with this name."""
        return (
            f"{memory_limit_text(name, self.limit, self.rounds)}, so its trees stopped growing and went on learning"
            " in the contexts that they had; raise the limit with --memory (memory= in Python)"
        )


class Growth:
    """Checks the limit at fixed round numbers, so that where it is met does not depend on how rounds are batched.

    The limit is met when the rounds up to the next check might pass it. Then auto stops growing, and any other
    ensemble stops with an error.
    """

    def __init__(self, model: Ensemble, members: Sequence[GraphEngine], limit: int) -> None:
        self._model, self._members, self._limit = model, members, limit
        self._round_slots = sum(member.round_slots for member in members)
        # At most an eighth of a small limit goes unused.
        affordable = limit // 8 // (8 * max(self._round_slots, 1))
        self._interval = max(min(affordable, _MOST_ROUNDS_BETWEEN_CHECKS), 1)
        self.stop: Stop | None = None  # None while the trees grow

    def allow(self, rows: int) -> int:
        """How many of the next `rows` rounds can run before the limit needs another look.

        Under a delay, a round counts once when it is forecast and once when it is learned.
        """
        if self.stop or not self._round_slots:
            return rows
        first, interval = self._members[0], self._interval
        done = 2 * first.rows - first.waiting if first.options.delay else first.rows
        free = self._limit // 8 - sum(member.grown_slots for member in self._members)
        # Every check up to this many rounds from now is sure to pass.
        safe = free // self._round_slots - interval
        if safe < 0 and done % interval == 0:
            self._meet_limit(first.rows)
            return rows
        return min(rows, ((done + max(safe, 0)) // interval + 1) * interval - done)

    def resume(self, stop: Stop) -> None:
        """Take over an earlier stop. Under a higher limit than that one's, the trees grow again."""
        self.stop = stop if self._limit <= stop.limit else None
        for member in self._members:
            member.set_full(self.stop is not None)

    def _meet_limit(self, done: int) -> None:
        if not self._model.auto:
            raise memory_limit_error(self._model.name, self._limit, done)
        stop = Stop(done, self._limit)
        self.resume(stop)
        warnings.warn(stop.text(self._model.name), DgpruneWarning, stacklevel=2)
