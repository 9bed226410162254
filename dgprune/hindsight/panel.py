"""The scored rounds of a panel of experts, in the form that its comparators share."""

from functools import cached_property

import numpy as np

from dgprune.data.advice import Advice
from dgprune.data.tables import Array
from dgprune.engines.history import Record
from dgprune.hindsight.losses import losses_of


class Played:
    """The scored rounds in which someone was awake. In the others, every comparator says what the method said."""

    def __init__(self, record: Record, experts: int, loss_name: str) -> None:
        self.experts, self.loss_name = experts, loss_name
        counts, scored = np.diff(record.advice.starts), ~np.isnan(record.outcomes)
        played = scored & (counts > 0)
        self.rows, self.counts = np.flatnonzero(played), counts[played]
        self.outcomes, self.p, self.losses = record.outcomes[played], record.p[played], record.losses[played]
        self.idle_loss = float(record.losses[scored & ~played].sum())
        self.advice = record.advice
        if len(self.rows) < len(counts):
            cells = np.repeat(played, counts)
            self.advice = Advice(self.advice.values[cells], self.advice.who[cells], np.append(0, self.counts.cumsum()))
        self.has_sleepers = bool((counts[scored] < experts).any())

    def __len__(self) -> int:
        return len(self.rows)

    def each_cell(self, by_round: Array) -> Array:
        return np.repeat(by_round, self.counts)

    def by_expert(self, by_cell: Array | None = None) -> Array:
        return np.bincount(self.advice.who, by_cell, self.experts)

    @cached_property
    def cell_losses(self) -> Array:
        return losses_of(self.loss_name, self.advice.values, self.each_cell(self.outcomes))

    def asleep_losses(self) -> Array:
        """The method's loss over the rounds in which each expert slept."""
        if not self.has_sleepers:
            return np.zeros(self.experts)
        infinite = np.isinf(self.losses)
        finite = np.where(infinite, 0.0, self.losses)
        rest = np.maximum(finite.sum() - self.by_expert(self.each_cell(finite)), 0.0) + self.idle_loss
        return np.where(self.by_expert(self.each_cell(infinite)) < infinite.sum(), np.inf, rest)
