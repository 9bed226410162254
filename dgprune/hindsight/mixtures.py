"""The best fixed mixture of experts, and each method's bound against one."""

import math

import numpy as np

from dgprune.data.tables import Array
from dgprune.engines.panel_growth import count_vectors
from dgprune.hindsight.losses import losses_of
from dgprune.hindsight.panel import Played
from dgprune.models.methods import Method

_TINY = 1e-300


class Mixtures:
    """The loss of a mixture u, of which a part u(E) is awake.

    Under log loss the sleeping part says what the method said. Under square loss, as in the 1997 paper, the awake
    part's mean counts u(E) of the round, and the method's own loss counts for the rest.
    """

    def __init__(self, played: Played) -> None:
        from scipy.sparse import csr_array

        self._played, advice, self._log = played, played.advice, played.loss_name == "log"
        outcomes = np.repeat(played.outcomes, played.counts)
        cells = np.where(outcomes == 1, advice.values, 1 - advice.values) if self._log else advice.values - outcomes
        shape = (len(played), played.experts)
        self._cells = csr_array((cells, advice.who, advice.starts), shape)
        self._awake = (
            csr_array((np.ones(len(cells)), advice.who, advice.starts), shape) if played.has_sleepers else None
        )
        self._own = np.exp(-played.losses) if self._log else played.losses
        if not self._log and self._awake is None and len(played) > played.experts:
            # A sum of squares is the same over the rows of a triangular factor, and those are few.
            self._cells, self._own = np.linalg.qr(self._cells.toarray(), mode="r"), np.zeros(played.experts)

    def _terms(self, mixture: Array) -> tuple[Array, Array, Array]:
        """Each round's loss, and its slopes in the sum over cells and in the awake weight."""
        total = self._cells @ mixture
        awake = np.ones(len(total)) if self._awake is None else np.minimum(self._awake @ mixture, 1.0)
        if self._log:
            chance = total + (1 - awake) * self._own
            inverse = 1 / np.maximum(chance, 1e-100)
            return losses_of("log", chance, np.ones(1)), -inverse, self._own * inverse
        error = total / np.maximum(awake, _TINY)
        return total * error + (1 - awake) * self._own, 2 * error, -(error**2) - self._own

    def loss(self, mixture: Array) -> float:
        return float(self._terms(mixture)[0].sum()) + self._played.idle_loss

    def awake_loss(self, mixture: Array) -> float:
        """The square loss without the method's part."""
        asleep = 0.0 if self._awake is None else (1 - self._awake @ mixture) @ self._own
        return max(self.loss(mixture) - self._played.idle_loss - float(asleep), 0.0)

    def best(self) -> Array:
        from scipy.optimize import Bounds, minimize

        count = self._played.experts
        uniform = np.full(count, 1 / count)
        ceiling = 300.0 if self._log else math.inf  # keeps the search finite where a mixture says 0
        unit = float(np.minimum(self._terms(uniform)[0], ceiling).sum()) or 1.0

        def objective(weights: Array) -> tuple[float, Array]:
            size = max(float(weights.sum()), 1e-100)
            losses, by_total, by_awake = self._terms(weights / size)
            slope = by_total @ self._cells + (0 if self._awake is None else by_awake @ self._awake)
            # The loss ignores the weights' scale, so a penalty pins it.
            value = np.minimum(losses, ceiling).sum() / unit + (size - 1) ** 2
            return value, (slope - slope @ weights / size) / size / unit + 2 * (size - 1)

        options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 2000, "maxcor": 30}
        found: Array = minimize(
            objective, uniform, jac=True, method="L-BFGS-B", bounds=Bounds(0, np.inf), options=options
        ).x
        return found / found.sum() if found.any() else uniform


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
