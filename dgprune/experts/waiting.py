"""The advice that has been given in rounds whose outcomes have yet to arrive."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.experts.advice import Advice, from_rounds
from dgprune.experts.history import advice_arrays, stored_advice
from dgprune.runs.engine import stored
from dgprune.runs.waiting import ONE_DEFERRED, Arrivals, Queue

Round = tuple[float, Sequence[int], Sequence[float]]  # its outcome, who was awake, and what they said
_PREFIX = "waiting_"


class WaitingAdvice:
    """It keeps the awake alone. Its length is the number of rounds."""

    def __init__(self) -> None:
        self._hold(np.zeros(0), Advice(np.zeros(0), np.zeros(0, np.int32), np.zeros(1, np.int64)))

    def _hold(self, outcomes: Array, advice: Advice) -> None:
        self.steps = deque[Round]()  # the latest rounds, if they came one at a time
        self._outcomes, self._awake = Queue(outcomes), Queue(np.diff(advice.starts))
        self._values, self._who = Queue(advice.values), Queue(advice.who)

    def __len__(self) -> int:
        return len(self._outcomes) + len(self.steps)

    def _gather_steps(self) -> None:
        if self.steps:
            outcomes, who, values = zip(*self.steps, strict=True)
            self.steps.clear()
            self.passing(np.array(outcomes), from_rounds(who, values), ONE_DEFERRED)

    def passing(self, outcomes: Array, advice: Advice, arrivals: Arrivals) -> tuple[Array, Advice]:
        """What `Queue.passing` does, for outcomes and their advice."""
        self._gather_steps()
        advice = advice.sparse()
        starts = np.append(0, self._awake.passing(np.diff(advice.starts), arrivals).cumsum())
        cells = arrivals._replace(waited=starts[arrivals.waited], learned=starts[arrivals.learned])
        said = Advice(self._values.passing(advice.values, cells), self._who.passing(advice.who, cells), starts)
        return self._outcomes.passing(outcomes, arrivals), said

    def take_one(self) -> Round:
        """Remove the oldest round."""
        if not len(self._outcomes):
            return self.steps.popleft()
        awake = self._awake.take(1).item()
        return self._outcomes.take(1).item(), self._who.take(awake).tolist(), self._values.take(awake).tolist()

    def arrays(self) -> dict[str, Array]:
        """Copies, as the arrays of a state file."""
        self._gather_steps()
        advice = Advice(self._values.rows.copy(), self._who.rows.copy(), np.append(0, self._awake.rows.cumsum()))
        return {f"{_PREFIX}outcomes": self._outcomes.rows.copy(), **advice_arrays(advice, _PREFIX)}

    def restore(self, arrays: Mapping[str, Array], experts: int, symbols: int, trusted: bool) -> None:
        """The reverse of `arrays`."""
        outcomes = stored(arrays, f"{_PREFIX}outcomes", np.float64, (None,))
        each = symbols if symbols > 2 else 1
        advice = stored_advice(arrays, len(outcomes), experts * each, trusted, _PREFIX)
        is_whole = not (advice.starts % each).any() and (advice.who % each == np.arange(len(advice.who)) % each).all()
        if np.isinf(outcomes).any() or not is_whole or (each > 1 and ((outcomes < 0) | (outcomes >= symbols)).any()):
            raise StateError("its waiting outcomes are impossible")
        self._hold(outcomes, advice)
