"""The scored rounds of a combination of experts, in the form that its comparators share."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.history import PastRounds
from dgprune.experts.kernels.history import EXACT_SUM, TOTALS, score_advice, sum_while_asleep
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

    def __init__(self, past: PastRounds, experts: int, loss_name: str) -> None:
        self.experts, self.loss_name = experts, loss_name
        self.outcomes, self.losses, self.counts = past.outcomes, past.losses, np.diff(past.advice.starts)
        scored = ~np.isnan(past.outcomes)
        advised = scored & (self.counts > 0)
        self.rows, self.has_sleepers = np.flatnonzero(advised), bool((scored & (self.counts < experts)).any())
        self.idle_loss = float(past.losses[scored & ~advised].sum())
        self.advice = chosen_rounds(past.advice, advised)
        if not advised.all():
            self.outcomes, self.losses, self.counts = self.outcomes[advised], self.losses[advised], self.counts[advised]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _scores(self) -> tuple[Array, Array]:
        cell_losses, totals = np.empty(len(self.advice.values)), np.zeros(self.experts, TOTALS)
        score_advice(*self.advice, self.outcomes, self.losses, LOSS_NUMBERS[self.loss_name], cell_losses, totals)
        return cell_losses, totals

    @property
    def cell_losses(self) -> Array:
        """The loss of each piece of advice."""
        return self._scores[0]

    def totals(self) -> Array:
        """A record of `TOTALS` for each expert."""
        totals = self._scores[1].copy()
        if self.has_sleepers:
            sums = np.zeros(self.experts + 1, EXACT_SUM)
            sum_while_asleep(self.advice.who, self.advice.starts, self.losses, sums, totals)
        totals["method_asleep"] += self.idle_loss
        return totals


class Totals:
    """Each expert's totals. They are summed a page at a time, which needs far less memory than the whole history."""

    def __init__(self, pages: Iterable[ScoredRounds], experts: int) -> None:
        self.rounds = np.zeros(experts, np.int64)  # in which each was awake
        self.losses = np.zeros(experts)  # its own, in those rounds
        self.method_awake = np.zeros(experts)  # the method's loss in those rounds
        self.method_asleep = np.zeros(experts)  # and in the others
        self.has_sleepers, self.advised_rounds = False, 0
        for page in pages:
            totals = page.totals()
            self.rounds += totals["rounds"]
            self.losses += totals["loss"]
            self.method_awake += totals["method_awake"]
            self.method_asleep += totals["method_asleep"]
            self.has_sleepers |= page.has_sleepers
            self.advised_rounds += len(page)
