"""The scored rounds of a combination of experts, in the form that its comparators share."""

from functools import cached_property

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.history import PastRounds
from dgprune.experts.kernels.history import score_advice
from dgprune.specialists.losses import LOSS_NUMBERS


def chosen_rounds(advice: Advice, chosen: Array) -> Advice:
    """The sparse advice of the rounds where `chosen` is true."""
    if chosen.all():
        return advice
    counts = np.diff(advice.starts)
    cells = np.repeat(chosen, counts)
    return Advice(advice.values[cells], advice.who[cells], np.append(0, counts[chosen].cumsum()))


class ScoredRounds:
    """The scored rounds in which someone was awake. In the others, every comparator says what the method said."""

    def __init__(self, past: PastRounds, experts: int, loss_name: str, first_row: int = 0) -> None:
        self.experts, self.loss_name = experts, loss_name
        self.outcomes, self.losses, self.counts = past.outcomes, past.losses, np.diff(past.advice.starts)
        scored = ~np.isnan(past.outcomes)
        advised = scored & (self.counts > 0)
        self.rows = first_row + np.flatnonzero(advised)
        self.idle_loss = float(past.losses[scored & ~advised].sum())
        self.advice = chosen_rounds(past.advice, advised)
        if not advised.all():
            self.outcomes, self.losses, self.counts = self.outcomes[advised], self.losses[advised], self.counts[advised]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def cell_losses(self) -> Array:
        """The loss of each piece of advice."""
        losses = np.empty(len(self.advice.values))
        score_advice(self.advice.values, self.advice.starts, self.outcomes, LOSS_NUMBERS[self.loss_name], losses)
        return losses
