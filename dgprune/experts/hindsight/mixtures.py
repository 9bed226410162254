"""The best fixed mixture of experts, and each method's bound against one."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.advice import Advice
from dgprune.experts.hindsight.curvature import empty_curvature
from dgprune.experts.hindsight.panel import Played, Standings, chosen_rounds
from dgprune.experts.hindsight.simplex import Point, minimise
from dgprune.experts.kernels.mixing import lift_chances, log_loss_terms, square_loss_terms
from dgprune.experts.methods import Method
from dgprune.experts.panel_growth import count_vectors


class BestMixture(NamedTuple):
    weights: Array
    loss: float
    gap: float  # no mixture loses less than `loss` - `gap`
    awake_loss: float  # under square loss, the part of `loss` that is not the method's own


class _LogLoss:
    """A mixture's log loss, where its sleeping part says what the method said."""

    def __init__(self, pages: Iterable[Played], standings: Standings) -> None:
        experts = len(standings.losses)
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

    def __init__(self, pages: Iterable[Played], standings: Standings) -> None:
        experts, least = len(standings.losses), (standings.losses + standings.own_asleep).min()
        # Each expert starts with so little weight that it can add about as much loss as the best one has.
        start = 1 / (np.sqrt(least) * np.sqrt(standings.losses) + standings.own_asleep + least)
        start = np.maximum(start / start.max(), 1e-290)
        self.start, self._own_asleep = start / start.sum(), standings.own_asleep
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
        loss, slopes = float(weights @ self._own_asleep), self._own_asleep.copy()
        curvature = empty_curvature(len(weights))
        for errors in self._pages:
            roots = np.empty(len(errors.values))
            loss += square_loss_terms(*errors, weights, slopes, roots)
            curvature.add(errors._replace(values=roots))
        return Point(weights, loss, slopes, curvature)


def _triangular_factor(rows: Array) -> Array:
    return np.ascontiguousarray(np.linalg.qr(rows, mode="r"))


def best_mixture(pages: Iterable[Played], standings: Standings, loss_name: str) -> BestMixture:
    """The fixed weights with the least loss on the rounds in `pages`, whose totals are `standings`."""
    totals = standings.losses + standings.own_asleep
    leader = int(totals.argmin())
    alone = BestMixture(np.eye(1, len(totals), leader)[0], float(totals[leader]), 0.0, float(standings.losses[leader]))
    # Absolute loss on two symbols is linear in the weights, so one expert is always best.
    if loss_name == "absolute" or alone.loss <= 0 or not standings.played_rounds:
        return alone
    objective = (_LogLoss if loss_name == "log" else _SquareLoss)(pages, standings)
    negligible = 1e-15 * standings.played_rounds if loss_name == "log" else 1e-22 * alone.loss  # rounding
    with np.errstate(all="ignore"):
        weights, loss, lower = minimise(objective.at, objective.start, negligible)
    gap, loss = max(loss - lower, 0.0), loss + objective.constant
    if alone.loss < math.inf and not loss < alone.loss:
        return alone._replace(gap=max(alone.loss - objective.constant - lower, 0.0))
    awake_loss = max(loss - float(weights @ standings.own_asleep), 0.0) if loss_name == "square" else math.nan
    return BestMixture(weights, loss, gap, awake_loss)


def divergence(mixture: Array, log_priors: Array) -> float:
    held = mixture > 0
    return float(mixture[held] @ (np.log(mixture[held]) - log_priors[held]))


def mixture_bound(method: Method, log_priors: Array, mixture: Array, awake_loss: float, rounds: int) -> float | None:
    eta, cost = method.setting("eta"), divergence(mixture, log_priors)
    if method.kind == "seg" and not method.self_tuning:
        return eta / (2 - eta) * awake_loss + cost / eta * (method.setting("high") - method.setting("low")) ** 2
    if method.kind == "soft-bayes":
        return cost / eta - float(log_priors.sum()) - len(mixture) * rounds * math.log1p(-eta)
    return (
        _dirichlet_bound(np.exp(log_priors) * len(mixture) / 2, rounds) if method.kind == "universal-mixture" else None
    )


def _dirichlet_bound(parameters: Array, rounds: int) -> float:
    """The most by which any mixture can make a sequence of draws likelier than the Dirichlet prior does."""
    from scipy.special import gammaln, xlogy

    counts = count_vectors(len(parameters), rounds)[:, : len(parameters) - 1]
    counts = np.column_stack([counts, rounds - counts.sum(axis=1)])
    gains = xlogy(counts, counts / max(rounds, 1)) - gammaln(counts + parameters) + gammaln(parameters)
    return float(gains.sum(axis=1).max() + gammaln(rounds + parameters.sum()) - gammaln(parameters.sum()))
