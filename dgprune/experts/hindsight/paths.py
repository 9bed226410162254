"""What an HMM believes about its experts once all the data is in."""

from collections.abc import Sequence

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import DataError
from dgprune.experts.hindsight.scored import ScoredRounds
from dgprune.experts.kernels.segmenting import sweep
from dgprune.experts.methods.hmm import Hmm


class Paths:
    """An HMM's paths through the scored rounds. A sleeping expert's states say what the method said."""

    def __init__(self, hmm: Hmm, scored: ScoredRounds, names: Sequence[str]) -> None:
        self._hmm, self._scored, self.rows = hmm, scored, scored.rows
        numbers = {name: number for number, name in enumerate(names)}
        self._experts, self._links = np.array([numbers[name] for name in hmm.emits.values()]), hmm.links
        losses = np.repeat(scored.losses[:, None], scored.experts, axis=1)
        losses[scored.advice.rounds(), scored.advice.who] = scored.cell_losses
        self._emitted = np.ascontiguousarray(-losses[:, self._experts])
        self._emitting, self._arrivals = len(self._experts), len(hmm.states)
        with np.errstate(divide="ignore"):
            self._chances = np.log(hmm.chances(0, max(len(scored), 1)))

    def _sweep(self, backwards: bool, likeliest: bool) -> tuple[Array, Array]:
        values = np.full((len(self._scored) + 1, self._arrivals + self._emitting), -np.inf)
        if backwards:
            values[-1, : self._emitting] = 0.0
        else:
            values[0, self._hmm.arrival(self._hmm.states[self._hmm.start])] = 0.0
        through = np.full(values.shape if likeliest else (0, 0), -1, np.int32)
        sweep(self._links, self._chances, self._emitted, values, through, backwards, likeliest)
        return values, through

    def posterior(self) -> Array:
        """The probability of each expert in each scored round."""
        joint = sum(self._sweep(backwards, False)[0][1:, : self._emitting] for backwards in (False, True))
        totals = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        if np.isinf(totals).any():
            raise DataError("the prior gives this data probability 0, so there is no posterior")
        posterior: Array = np.exp(joint - totals) @ np.eye(self._scored.experts)[self._experts]
        return posterior

    def likeliest(self) -> tuple[float, float, Array]:
        """The likeliest path's loss, minus the log of its prior probability, and its expert in each scored round."""
        values, through = self._sweep(backwards=False, likeliest=True)
        state = int(values[-1, : self._emitting].argmax())
        if not len(self._scored) or (score := values[-1, state]) == -np.inf:
            return np.inf if len(self._scored) else self._scored.idle_loss, 0.0, np.zeros(0, np.int64)
        states, tails = np.empty(len(self._scored), np.int64), self._links["tail"].tolist()
        for row in reversed(range(len(states))):
            states[row] = state
            state += self._arrivals
            while (edge := through[row, state]) >= 0:
                state = tails[edge]
        loss = -float(self._emitted[np.arange(len(states)), states].sum())
        return loss + self._scored.idle_loss, max(-float(score) - loss, 0.0), self._experts[states]
