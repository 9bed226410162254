"""The scored rounds of a panel of experts, in the form that its comparators share."""

from collections.abc import Iterable

import numpy as np

from dgprune.data.advice import Advice
from dgprune.engines.history import Record
from dgprune.kernels.records import score_advice

_POWERS = {"log": 0, "absolute": 1, "square": 2}


class Played:
    """The scored rounds in which someone was awake. In the others, every comparator says what the method said."""

    def __init__(self, record: Record, experts: int, loss_name: str) -> None:
        self.experts, self.loss_name = experts, loss_name
        self.outcomes, self.losses, self.advice = record.outcomes, record.losses, record.advice
        self.counts, scored = np.diff(record.advice.starts), ~np.isnan(record.outcomes)
        played = scored & (self.counts > 0)
        self.rows, self.has_sleepers = np.flatnonzero(played), bool((scored & (self.counts < experts)).any())
        self.idle_loss = float(record.losses[scored & ~played].sum())
        if not played.all():
            cells = np.repeat(played, self.counts)
            self.outcomes, self.losses, self.counts = self.outcomes[played], self.losses[played], self.counts[played]
            self.advice = Advice(self.advice.values[cells], self.advice.who[cells], np.append(0, self.counts.cumsum()))
        self.cell_losses, self.totals = np.empty(len(self.advice.values)), np.zeros((experts, 4))
        score_advice(*self.advice, self.outcomes, self.losses, _POWERS[loss_name], self.cell_losses, self.totals)

    def __len__(self) -> int:
        return len(self.rows)


class Standings:
    """Each expert's totals. They are summed a block at a time, which needs far less memory than the whole record."""

    def __init__(self, blocks: Iterable[Record], experts: int, loss_name: str) -> None:
        totals, overall, self.has_sleepers = np.zeros((experts, 4)), np.zeros(4), False
        for block in blocks:
            played = Played(block, experts, loss_name)
            infinities = np.isinf(played.losses)
            totals += played.totals
            overall += len(played), played.idle_loss, played.losses.sum(where=~infinities), infinities.sum()
            self.has_sleepers |= played.has_sleepers
        (self.rounds, self.losses, finite, infinite), (rounds, idle, all_finite, all_infinite) = totals.T, overall
        # The method's own loss, over the rounds when each expert was awake and over the others.
        self.own_awake = np.where(infinite > 0, np.inf, finite)
        rest = np.maximum(all_finite - finite, 0.0) * (self.rounds < rounds)
        self.own_asleep = np.where(infinite < all_infinite, np.inf, rest + idle)
