"""SEG with no settings: a few copies with different rates run side by side, and one more SEG weighs them."""

import math

from dgprune.experts.kernels.switches import PRIOR
from dgprune.jit.compiling import Array, flag, helper, signed
from dgprune.specialists.weights import Awake, find_shares, predict_and_update, redraw, shared_mean


@helper
def _learn(
    pool: Array, awake: Awake, count: int, norms: Array, copy: int, eta: float, forecast: float, outcome: float
) -> None:
    """SEG's update, at a rate that falls as the gradients add up. Scaling the data changes nothing."""
    steepest = 0.0
    for i in range(count):
        awake.factors[i] = (awake.says[i] - forecast) * (outcome - forecast)
        if abs(awake.factors[i]) > steepest:
            steepest = abs(awake.factors[i])
    if steepest:
        norms[copy] = math.hypot(norms[copy], steepest)
        for i in range(count):
            awake.factors[i] = math.exp(eta * (awake.factors[i] / norms[copy]))
        predict_and_update(pool, awake, count, signed(PRIOR), flag(True))


@helper
def tuned_round(
    pool: Array,
    awake: Awake,
    count: int,
    copies: Awake,
    layer_size: int,
    rates: Array,
    norms: Array,
    shares: Array,
    outcome: float,
) -> float:
    """The forecast, learning unless `outcome` is NaN. Leaves each awake expert's part in it in `shares`.

    `rates` holds each copy's eta and share.
    """
    prior, last = signed(PRIOR), len(copies.offsets)
    find_shares(pool, copies, last, prior)
    for copy in range(last):
        find_shares(pool, awake, count, prior)
        copies.says[copy] = shared_mean(awake.shares, awake.says, count)
        if outcome == outcome:
            _learn(pool, awake, count, norms, copy, rates[2 * copy], copies.says[copy], outcome)
            if rates[2 * copy + 1]:
                redraw(pool, awake.offsets[:count], awake.offsets[:count], prior, rates[2 * copy + 1])
        for i in range(count):
            shares[i] = (shares[i] if copy else 0.0) + copies.shares[copy] * awake.shares[i]
            awake.offsets[i] += layer_size
    forecast = shared_mean(copies.shares, copies.says, last)
    if outcome == outcome:
        _learn(pool, copies, last, norms, last, 1.0, forecast, outcome)
    return forecast
