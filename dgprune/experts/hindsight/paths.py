"""What an HMM believes about its experts once all the data is in."""

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import DataError
from dgprune.experts.hindsight.panel import Played
from dgprune.experts.hmm import Hmm
from dgprune.experts.kernels.segmenting import sweep


class Paths:
    """A sleeping expert's states say what the method said."""

    def __init__(self, hmm: Hmm, played: Played) -> None:
        self._hmm, self._played = hmm, played
        numbers = {name: number for number, name in enumerate(hmm.experts or ())}
        self._experts = np.array([numbers[name] for name in hmm.emits.values()])
        losses = np.repeat(played.losses[:, None], played.experts, axis=1)
        losses[played.advice.rounds(), played.advice.who] = played.cell_losses
        self._emitted = np.ascontiguousarray(-losses[:, self._experts])
        self._emitting, self._arrivals = len(self._experts), len(hmm.states)
        self._links = np.array([(t, h + self._arrivals * (h < self._emitting)) for t, h, _ in hmm.ordered_edges])
        with np.errstate(divide="ignore"):
            self._chances = np.log(hmm.chances(0, max(len(played), 1)))

    def _sweep(self, backwards: bool, likeliest: bool) -> tuple[Array, Array]:
        values = np.full((len(self._played) + 1, self._arrivals + self._emitting), -np.inf)
        start = self._hmm.states[self._hmm.start]
        if backwards:
            values[-1, : self._emitting] = 0.0
        else:
            values[0, start + self._arrivals * (start < self._emitting)] = 0.0
        through = np.full((len(values) * likeliest, values.shape[1]), -1, np.int32)
        sweep(self._links, self._chances, self._emitted, values, through, backwards, likeliest)
        return values, through

    def posterior(self) -> Array:
        """The probability of each expert in each played round."""
        joint = sum(self._sweep(backwards, False)[0][1:, : self._emitting] for backwards in (False, True))
        totals = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        if np.isinf(totals).any():
            raise DataError("the HMM gives this data probability 0, so there is no posterior")
        posterior: Array = np.exp(joint - totals) @ np.eye(self._played.experts)[self._experts]
        return posterior

    def likeliest(self) -> tuple[float, float, Array]:
        """The likeliest path's loss, minus the log of its prior probability, and its expert in each played round."""
        values, through = self._sweep(backwards=False, likeliest=True)
        state = int(values[-1, : self._emitting].argmax())
        if not len(self._played) or (score := values[-1, state]) == -np.inf:
            return np.inf if len(self._played) else self._played.idle_loss, 0.0, np.zeros(0, np.int64)
        states, tails = np.empty(len(self._played), np.int64), self._links[:, 0].tolist()
        for row in reversed(range(len(states))):
            states[row] = state
            state += self._arrivals
            while (edge := through[row, state]) >= 0:
                state = tails[edge]
        loss = -float(self._emitted[np.arange(len(states)), states].sum())
        return loss + self._played.idle_loss, max(-float(score) - loss, 0.0), self._experts[states]
