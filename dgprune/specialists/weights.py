"""The specialist update, shared by graphs, generated trees and expert tables.

A specialist is an offset into a pool of doubles. Its weight is the wide number there, and its prior is the
wide number `prior` slots further on.
"""

from typing import NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, exp, helper, inlined, log, rare, signed, unsigned
from dgprune.specialists.losses import ABSOLUTE_LOSS, LOG_LOSS, SQUARE_LOSS, loss_of
from dgprune.specialists.wide import SAFE, SUNK, Wide, deposit, load, over, plain, plus, scale, store, times, wide

BAYES, ABSOLUTE, AGGREGATING = range(3)


class Awake(NamedTuple):
    """Room for one round's specialists."""

    offsets: Array
    says: Array  # the forecast: for two symbols, the probability of 1
    factors: Array  # what the weight is multiplied by: under log loss, the probability of the outcome
    shares: Array  # the weight as a fraction of the awake total

    @classmethod
    def for_up_to(cls, count: int) -> Awake:
        """Room for `count` of them."""
        return cls(np.zeros(count, np.uint32), np.zeros(count), np.zeros(count), np.zeros(count))


@helper
def total_of(pool: Array, offsets: Array, count: int, slot: int) -> Wide:
    """The sum of the specialists' weights (slot 0) or priors."""
    quick = 0.0
    for i in range(count):
        quick += pool[offsets[i] + slot]
    if quick >= SAFE:
        return wide(quick, 0.0)
    total = (0.0, 0.0)
    for i in range(count):
        total = plus(total, load(pool, offsets[i] + slot))
    return total


@helper
def find_shares(pool: Array, awake: Awake, count: int, prior: int) -> None:
    """Fill in `awake.shares`, from the priors if every awake weight is 0."""
    slot = signed(0)
    total = total_of(pool, awake.offsets, count, slot)
    if total[0] == 0.0:
        slot = signed(prior)
        total = total_of(pool, awake.offsets, count, slot)
    for i in range(count):
        at = awake.offsets[i] + slot
        if total[1] + pool[at + SUNK] == 0.0:
            awake.shares[i] = pool[at] / total[0]
        else:
            awake.shares[i] = plain(over(load(pool, at), total))


@inlined
def shared_mean(shares: Array, values: Array, count: int) -> float:
    """The mean of the first `count` values, weighted by their shares."""
    total, mean = 0.0, 0.0
    for i in range(count):
        total += shares[i]
        mean += shares[i] * values[i]
    return mean / total


@helper
def mean_factor(pool: Array, awake: Awake, count: int, prior: int) -> Wide:
    """The weighted mean of the factors, however small: under log loss, the probability of the outcome."""
    total, kept = (0.0, 0.0), (0.0, 0.0)
    for i in range(count):
        weight = load(pool, signed(awake.offsets[i]))
        total = plus(total, weight)
        kept = plus(kept, times(weight, wide(awake.factors[i], 0.0)))
    if total[0] == 0.0:
        find_shares(pool, awake, count, prior)
        return shared_mean(awake.shares, awake.factors, count), 0.0
    return over(kept, total)


@inlined
def gain(factor: float, total: float, kept: float) -> float:
    """What SBayes multiplies an awake specialist's weight by (Freund, Schapire, Singer and Warmuth 1997, Figure 1).

    `total` is the awake weight, and `kept` is the sum of each awake weight times its factor.
    """
    return factor * (total / kept)


@inlined
def reweigh(pool: Array, at: int, factor: float, total: float, kept: float) -> None:
    """Update one awake specialist."""
    scale(pool, at, gain(factor, total, kept))


@rare
def _update_widely(pool: Array, awake: Awake, count: int, prior: int) -> Wide:
    """The same for all of them, when `kept` is too small for doubles. Returns the mean factor."""
    mean = mean_factor(pool, awake, count, prior)
    if mean[0] > 0.0:
        for i in range(count):
            at = signed(awake.offsets[i])
            store(pool, at, over(times(load(pool, at), wide(awake.factors[i], 0.0)), mean))
    return mean


@inlined
def predict_and_update(pool: Array, awake: Awake, count: int, prior: int, learn: bool) -> tuple[float, Wide]:
    """The weighted means of the forecasts and of the factors.

    When learning, each weight is multiplied by its factor over that mean, which keeps the awake total.
    """
    total, said, kept = 0.0, 0.0, 0.0
    for i in range(count):
        weight = pool[awake.offsets[i]]
        total += weight
        said += weight * awake.says[i]
        kept += weight * awake.factors[i]
    forecast = said / total
    if said < SAFE:
        find_shares(pool, awake, count, prior)
        forecast = shared_mean(awake.shares, awake.says, count)
    if not learn:
        return forecast, (1.0, 0.0)
    if kept < SAFE:
        return forecast, _update_widely(pool, awake, count, prior)
    for i in range(count):
        reweigh(pool, signed(awake.offsets[i]), awake.factors[i], total, kept)
    return forecast, (kept / total, 0.0)


@rare
def _redraw_widely(pool: Array, givers: Array, takers: Array, prior: int, rate: float) -> None:
    moved = times(total_of(pool, givers, len(givers), signed(0)), wide(rate, 0.0))
    factor = over(moved, total_of(pool, takers, len(takers), prior))
    for at in givers:
        scale(pool, signed(at), 1.0 - rate)
    for at in takers:
        deposit(pool, signed(at), signed(at) + prior, factor)


@inlined
def redraw(pool: Array, givers: Array, takers: Array, prior: int, rate: float) -> None:
    """Take `rate` of each giver's weight, and hand it to the takers in proportion to their priors."""
    total, priors, slot = 0.0, 0.0, unsigned(prior)
    for i in range(len(givers)):
        total += pool[givers[i]]
    for i in range(len(takers)):
        priors += pool[signed(takers[i]) + slot]
    if rate * total < SAFE or priors < SAFE:
        _redraw_widely(pool, givers, takers, prior, rate)
        return
    for i in range(len(givers)):
        scale(pool, signed(givers[i]), 1.0 - rate)
    factor = (rate * total / priors, 0.0)
    for i in range(len(takers)):
        deposit(pool, signed(takers[i]), signed(takers[i]) + slot, factor)


@inlined
def loss_under(rule: int) -> int:
    """The loss that a rule is for."""
    if rule == BAYES:
        return LOG_LOSS
    return ABSOLUTE_LOSS if rule == ABSOLUTE else SQUARE_LOSS


@helper
def apply_rule(pool: Array, awake: Awake, count: int, prior: int, rule: int, eta: float, outcome: float) -> float:
    """The forecast under any rule but BAYES. Fills in the factors for `outcome`, which lies in [0, 1].

    ABSOLUTE is SAbs (Freund, Schapire, Singer and Warmuth 1997, Figure 3).
    """
    find_shares(pool, awake, count, prior)
    forecast = shared_mean(awake.shares, awake.says, count)
    if rule == ABSOLUTE:
        floor = exp(-eta)
        if_zero, if_one = log(1.0 - forecast + forecast * floor), log((1.0 - forecast) * floor + forecast)
        forecast = abs(if_zero / (if_zero + if_one))
    elif rule == AGGREGATING:
        if_zero, if_one = 0.0, 0.0
        for i in range(count):
            says = awake.says[i]
            if_zero += awake.shares[i] * exp(-eta * says * says)
            if_one += awake.shares[i] * exp(-eta * (1.0 - says) * (1.0 - says))
        forecast = 0.5 + log(if_one / if_zero) / (2.0 * eta)
    forecast = 0.0 if forecast < 0.0 else 1.0 if forecast > 1.0 else forecast
    for i in range(count):
        awake.factors[i] = exp(-eta * loss_of(loss_under(rule), awake.says[i], outcome))
    return forecast
