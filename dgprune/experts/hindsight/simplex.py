"""The least value of a convex loss over weights that sum to 1, with a proof of how near it is.

This is the primal-dual interior-point method (Boyd and Vandenberghe, Convex Optimization, section 11.7). It needs
few passes over the data, ignores each expert's scale, and stays off the boundary, where a loss may be infinite or
have a corner. The proof is the duality gap: a convex loss lies above its tangent, and a tangent is least at a vertex.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from dgprune.data.tables import Array

TOLERANCE = 1e-9  # on the gap, as a fraction of the loss
_MOST_STEPS = 300
_MOST_IDLE_STEPS = 5
_MOST_HALVINGS = 40
_ROUNDING = 1e-13
_TO_BOUNDARY = 0.995


class Curvature(Protocol):
    """A Hessian, with each row and each column multiplied by its weight."""

    def diagonal(self) -> Array:
        """Its diagonal."""

    def solve(self, extra: Array, target: Array, weights: Array) -> Array:
        """The x with x . weights = 0 that minimises x'(Hessian + diag(extra))x / 2 - x . target."""


class Point(NamedTuple):
    """A loss that is never negative, and its derivatives, at some weights."""

    weights: Array
    loss: float
    slopes: Array
    curvature: Curvature

    @property
    def gap(self) -> float:
        """The most by which any other weights can do better."""
        return min(self.loss, float(self.weights @ (self.slopes - self.slopes.min())))


def minimise(evaluate: Callable[[Array], Point], start: Array, negligible: float) -> tuple[Array, float, float]:
    """The best weights, their loss, and a proven lower bound on any weights' loss.

    `start` has no zeros. A gap below `negligible` will do, however small the loss is.
    """
    point = evaluate(start)
    gap, lower, idle_steps = point.gap, point.loss - point.gap, 0
    barrier = 0.1 * gap / len(start)
    duals = np.full(len(start), 10 * barrier)  # each weight times the multiplier that keeps it positive
    for _ in range(_MOST_STEPS):
        enough = TOLERANCE * point.loss + negligible
        if point.loss - lower <= enough or idle_steps == _MOST_IDLE_STEPS:
            break
        before, step = point, _newton_step(evaluate, point, duals, barrier)
        if step is None:
            break
        point, duals = step
        lower = max(lower, point.loss - point.gap)
        # Rounding can keep the gap from closing. Then neither it nor the loss moves any more.
        if point.gap < 0.9 * gap or abs(before.loss - point.loss) > _ROUNDING * point.loss:
            idle_steps = 0
        else:
            idle_steps += 1
        # The barrier follows the gap down, and leads it by more the faster it falls.
        lead = min(max(point.gap / before.gap, 0.001), 0.2)
        barrier = min(barrier, max(lead * point.gap, 0.1 * enough) / len(start))
        gap = min(gap, point.gap)
    point = _without_dust(evaluate, point, duals)
    return point.weights, point.loss, lower


def _newton_step(
    evaluate: Callable[[Array], Point], point: Point, duals: Array, barrier: float
) -> tuple[Point, Array] | None:
    """The next point and duals towards the least of loss - barrier x the sum of ln weight. None if none is better."""
    weights = point.weights
    descent = barrier - weights * (point.slopes - point.slopes @ weights + barrier * len(weights))
    growth = point.curvature.solve(duals, descent, weights)  # of each weight, as a fraction of itself
    if not np.isfinite(growth).all():
        return None
    dual_growth = barrier / duals - 1 - growth
    length = _longest_step(growth)
    for _ in range(_MOST_HALVINGS):
        factors = 1 + length * growth
        factors /= factors @ weights
        trial = evaluate(weights * factors)
        gain = point.loss - trial.loss + barrier * np.log(factors).sum()
        if gain >= 0.01 * length * (descent @ growth) - _ROUNDING * point.loss:
            duals = duals * factors * (1 + _longest_step(dual_growth) * dual_growth)
            return trial, duals.clip(1e-3 * barrier, None)
        length /= 2
    return None


def _longest_step(growth: Array) -> float:
    """The whole step, or as much of it as leaves everything positive."""
    return _TO_BOUNDARY / max(-float(growth.min()), _TO_BOUNDARY)


def _without_dust(evaluate: Callable[[Array], Point], point: Point, duals: Array) -> Point:
    """The point with 0 for the weights that only the barrier held up, unless that is worse."""
    dust = (point.weights < 1e-4) & (point.curvature.diagonal() < duals)
    if not dust.any() or dust.all():
        return point
    weights = np.where(dust, 0.0, point.weights)
    cleaned = evaluate(weights / weights.sum())
    return cleaned if cleaned.loss <= point.loss else point
