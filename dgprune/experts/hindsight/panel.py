"""The scored rounds of a panel of experts, in the form that its comparators share."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.history import Record
from dgprune.experts.kernels.records import score_advice, sum_while_asleep

_POWERS = {"log": 0, "absolute": 1, "square": 2}


def chosen_rounds(advice: Advice, chosen: Array) -> Advice:
    """The sparse advice of the rounds where `chosen` is true."""
    if chosen.all():
        return advice
    counts = np.diff(advice.starts)
    cells = np.repeat(chosen, counts)
    return Advice(advice.values[cells], advice.who[cells], np.append(0, counts[chosen].cumsum()))


class Played:
    """The scored rounds in which someone was awake. In the others, every comparator says what the method said."""

    def __init__(self, record: Record, experts: int, loss_name: str) -> None:
        self.experts, self.loss_name = experts, loss_name
        self.outcomes, self.losses, self.counts = record.outcomes, record.losses, np.diff(record.advice.starts)
        scored = ~np.isnan(record.outcomes)
        played = scored & (self.counts > 0)
        self.rows, self.has_sleepers = np.flatnonzero(played), bool((scored & (self.counts < experts)).any())
        self.idle_loss = float(record.losses[scored & ~played].sum())
        self.advice = chosen_rounds(record.advice, played)
        if not played.all():
            self.outcomes, self.losses, self.counts = self.outcomes[played], self.losses[played], self.counts[played]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _scores(self) -> tuple[Array, Array]:
        cell_losses, totals = np.empty(len(self.advice.values)), np.zeros((self.experts, 3))
        score_advice(*self.advice, self.outcomes, self.losses, _POWERS[self.loss_name], cell_losses, totals)
        return cell_losses, totals

    @property
    def cell_losses(self) -> Array:
        """The loss of each piece of advice."""
        return self._scores[0]

    def totals(self) -> Array:
        """For each expert: its rounds, its loss, and the method's loss while it was awake and while it slept."""
        asleep = np.zeros(self.experts)
        if self.has_sleepers:
            sum_while_asleep(self.advice.who, self.advice.starts, self.losses, np.zeros((self.experts + 1, 3)), asleep)
        return np.column_stack([self._scores[1], asleep + self.idle_loss])


class Standings:
    """Each expert's totals. They are summed a page at a time, which needs far less memory than the whole record."""

    def __init__(self, pages: Iterable[Played], experts: int) -> None:
        totals, self.has_sleepers, self.played_rounds = np.zeros((experts, 4)), False, 0
        for page in pages:
            totals += page.totals()
            self.has_sleepers |= page.has_sleepers
            self.played_rounds += len(page)
        self.rounds, self.losses, self.own_awake, self.own_asleep = totals.T
