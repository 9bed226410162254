"""The best fixed mixture of experts."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.hindsight.curvature import empty_curvature
from dgprune.experts.hindsight.scored import ScoredRounds, chosen_rounds
from dgprune.experts.hindsight.simplex import Point, minimise
from dgprune.experts.kernels.mixing import lift_chances, log_loss_terms, square_loss_terms
from dgprune.experts.totals import Totals


class BestMixture(NamedTuple):
    """What the search for the best weights found."""

    weights: Array
    loss: float
    gap: float  # no mixture loses less than `loss` - `gap`
    awake_loss: float  # under square loss, the part of `loss` that is not the method's own


class _LogLoss:
    """A mixture's log loss, where its sleeping part says what the method said."""

    def __init__(self, pages: Iterable[ScoredRounds], totals: Totals) -> None:
        experts = len(totals.losses)
        self.start = np.full(experts, 1 / experts)
        self.constant = 0.0  # the loss that no choice of weights changes
        self._pages: list[tuple[Advice, Array]] = []
        for page in pages:
            said = page.advice.values
            chances = page.advice._replace(values=np.abs(np.repeat(1 - page.outcomes, page.counts) - said))
            asleep = np.where(page.counts < experts, np.exp(-page.losses), 0.0)
            self.constant += page.idle_loss + lift_chances(chances.values, chances.starts, asleep)
            self._pages.append((chances, asleep))

    def at(self, weights: Array) -> Point:
        """The loss and its derivatives at these weights."""
        loss, slopes, curvature = 0.0, np.zeros(len(weights)), empty_curvature(len(weights))
        for chances, asleep in self._pages:
            roots = np.empty(len(chances.values))
            loss += log_loss_terms(*chances, asleep, weights, slopes, roots)
            curvature.add(chances._replace(values=roots))
        return Point(weights, max(loss, 0.0), slopes, curvature)


class _SquareLoss:
    """A mixture's square loss as in the 1997 paper.

    The awake experts' mean counts for as much of a round as they weigh, and the method's own loss for the rest.
    """

    constant = 0.0

    def __init__(self, pages: Iterable[ScoredRounds], totals: Totals) -> None:
        experts, least = len(totals.losses), (totals.losses + totals.method_asleep).min()
        # Each expert starts with so little weight that it can add about as much loss as the best one has.
        start = 1 / (np.sqrt(least) * np.sqrt(totals.losses) + totals.method_asleep + least)
        start = np.maximum(start / start.max(), 1e-290)
        self.start, self._method_asleep = start / start.sum(), totals.method_asleep
        self._pages: list[Advice] = []
        factors: list[Array] = [np.zeros((0, experts))]
        for page in pages:
            errors = page.advice._replace(values=page.advice.values - np.repeat(page.outcomes, page.counts))
            # Where all are awake the loss is a sum of squares, which is the same over the few rows of a QR factor.
            full = page.counts == experts
            if np.count_nonzero(full) > experts:
                factors.append(_triangular_factor(chosen_rounds(errors, full).values.reshape(-1, experts)))
                errors = chosen_rounds(errors, ~full)
            if errors.length:
                self._pages.append(errors)
        if len(factors) > 1:
            self._pages.append(Advice(_triangular_factor(np.vstack(factors))).sparse())

    def at(self, weights: Array) -> Point:
        """The loss and its derivatives at these weights."""
        loss, slopes = float(weights @ self._method_asleep), self._method_asleep.copy()
        curvature = empty_curvature(len(weights))
        for errors in self._pages:
            roots = np.empty(len(errors.values))
            loss += square_loss_terms(*errors, weights, slopes, roots)
            curvature.add(errors._replace(values=roots))
        return Point(weights, loss, slopes, curvature)


def _triangular_factor(rows: Array) -> Array:
    return np.ascontiguousarray(np.linalg.qr(rows, mode="r"))


def best_mixture(pages: Iterable[ScoredRounds], totals: Totals, loss_name: str) -> BestMixture:
    """The fixed weights with the least loss on the rounds in `pages`, which add up to `totals`."""
    losses = totals.losses + totals.method_asleep
    leader = int(losses.argmin())
    alone = BestMixture(np.eye(1, len(losses), leader)[0], float(losses[leader]), 0.0, float(totals.losses[leader]))
    # Absolute loss on two symbols is linear in the weights, so one expert is always best.
    if loss_name == "absolute" or alone.loss <= 0 or not totals.advised_rounds:
        return alone
    objective = (_LogLoss if loss_name == "log" else _SquareLoss)(pages, totals)
    negligible = 1e-15 * totals.advised_rounds if loss_name == "log" else 1e-22 * alone.loss  # rounding
    with np.errstate(all="ignore"):
        weights, loss, lower = minimise(objective.at, objective.start, negligible)
    gap, loss = max(loss - lower, 0.0), loss + objective.constant
    if alone.loss < math.inf and not loss < alone.loss:
        return alone._replace(gap=max(alone.loss - objective.constant - lower, 0.0))
    awake_loss = max(loss - float(weights @ totals.method_asleep), 0.0) if loss_name == "square" else math.nan
    return BestMixture(weights, loss, gap, awake_loss)


def divergence(mixture: Array, log_priors: Array) -> float:
    """The relative entropy from the prior to a mixture."""
    held = mixture > 0
    return float(mixture[held] @ (np.log(mixture[held]) - log_priors[held]))
