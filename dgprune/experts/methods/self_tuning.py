"""SEG with no settings: a few copies with different rates run side by side, and one more SEG weighs them."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import (
    PRIOR,
    WIDTH,
    Numbers,
    SavedArray,
    State,
    Update,
    WideNumbers,
    new_pool,
    offsets_of,
)
from dgprune.experts.method import ANY_SCALE, Allowed, Method
from dgprune.experts.methods.square import Seg
from dgprune.jit.compiling import Array, exp, flag, helper, index, inlined, signed
from dgprune.specialists.rounds import LEARN
from dgprune.specialists.weights import Awake, find_shares, predict_and_update, redraw, reweigh, shared_mean
from dgprune.specialists.wide import Wide

# The eta and share of each copy, chosen by benchmarks/tune_seg.py.
RATES = ((1.0, 0.0), (1.0, 0.01), (4.0, 0.0), (4.0, 0.01))
_SMALL_STEP = 2.0**-5
_LIGHT = 2.0**-100
_NEAREST = 1e-300  # one over a smaller distance might overflow


class Copies(NamedTuple):
    """Each copy has a layer of the pool. After the layers comes a specialist for each copy as a whole."""

    wholes: Awake
    etas: Array
    share_rates: Array
    norms: Array  # the root of the summed squared gradients of each copy, and then of the SEG that weighs them
    rates: Array  # room for each copy's in a round
    parts: Array  # room for each awake expert's part in the forecast


@inlined
def _exp(x: float) -> float:
    """After a few rounds every step is small, and then a few terms of the series are as exact, and far quicker."""
    if abs(x) > _SMALL_STEP:
        return exp(x)
    square = x * x
    odd = x * (1.0 + square * (1 / 6 + square * (1 / 120 + square * (1 / 5040))))
    return 1.0 + (odd + square * (1 / 2 + square * (1 / 24 + square * (1 / 720))))


@inlined
def _mean(pool: Array, awake: Awake, count: int) -> float:
    """The weighted mean of what the awake say."""
    total, said = 0.0, 0.0
    for i in range(count):
        total += pool[awake.offsets[index(i)]]
        said += pool[awake.offsets[index(i)]] * awake.says[index(i)]
    if total > _LIGHT:
        return said / total
    find_shares(pool, awake, count, signed(PRIOR))
    return shared_mean(awake.shares, awake.says, count)


@inlined
def _rate(norms: Array, copy: int, low: float, high: float, forecast: float, outcome: float) -> float:
    """What turns an expert's distance from the forecast into its step, given the least and the greatest advice.

    It falls as the steepest gradients add up, so scaling the data changes nothing.
    """
    furthest = max(high - forecast, forecast - low)
    steepest = furthest * abs(outcome - forecast)
    norm = math.sqrt(norms[copy] * norms[copy] + steepest * steepest)
    if not _LIGHT < norm < 1.0 / _LIGHT:  # the squares may have left the range of a double
        norm = np.hypot(norms[copy], steepest)  # Python's own hypot rounds differently from the compiled one
    norms[copy] = norm
    return (outcome - forecast) / norm if steepest and furthest > _NEAREST else 0.0


@inlined
def _extremes(awake: Awake, count: int) -> tuple[float, float]:
    low = high = awake.says[0]
    for i in range(1, count):
        low, high = min(low, awake.says[index(i)]), max(high, awake.says[index(i)])
    return low, high


@inlined
def _learn(pool: Array, awake: Awake, count: int, rate: float, forecast: float) -> None:
    """SEG's update."""
    total, kept = 0.0, 0.0
    for i in range(count):
        awake.factors[index(i)] = factor = _exp(rate * (awake.says[index(i)] - forecast))
        total, kept = total + pool[awake.offsets[index(i)]], kept + pool[awake.offsets[index(i)]] * factor
    if total > _LIGHT:
        for i in range(count):
            reweigh(pool, signed(awake.offsets[index(i)]), awake.factors[index(i)], total, kept)
    else:
        _update_light(pool, awake, count)


@helper
def _update_light(pool: Array, awake: Awake, count: int) -> None:
    predict_and_update(pool, awake, count, signed(PRIOR), flag(True))


@inlined
def _tuned_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Run each copy on the experts, and SEG on the copies. They take each step together, so their work overlaps."""
    pool, awake, own, layer = state.pool, state.awake, state.own, index(WIDTH * state.experts)
    wholes, copies = own.wholes, len(own.etas)
    for copy in range(copies):
        wholes.says[copy] = _mean(pool[index(copy) * layer :], awake, count)
    forecast = _mean(pool, wholes, copies)
    if mode != LEARN:
        return forecast, (1.0, 0.0)
    low, high = _extremes(awake, count)
    for copy in range(copies):
        own.rates[copy] = own.etas[copy] * _rate(own.norms, copy, low, high, wholes.says[copy], outcome)
    low, high = _extremes(wholes, copies)
    _learn(pool, wholes, copies, _rate(own.norms, copies, low, high, forecast, outcome), forecast)
    for copy in range(copies):
        _learn(pool[index(copy) * layer :], awake, count, own.rates[copy], wholes.says[copy])
    for copy in range(copies):
        if own.share_rates[copy]:
            offsets = awake.offsets[:count]
            redraw(pool[index(copy) * layer :], offsets, offsets, signed(PRIOR), own.share_rates[copy])
    return forecast, (1.0, 0.0)


@inlined
def _tuned_shares(state: State, count: int) -> None:
    """An expert's part in the forecast is the sum of its part in each copy, times that copy's."""
    awake, own, copies = state.awake, state.own, len(state.own.etas)
    find_shares(state.pool, own.wholes, copies, signed(PRIOR))
    for i in range(count):
        own.parts[i] = 0.0
    for copy in range(copies):
        find_shares(state.pool, awake, count, signed(PRIOR))
        for i in range(count):
            own.parts[i] += own.wholes.shares[copy] * awake.shares[i]
            awake.offsets[i] += WIDTH * state.experts
    for i in range(count):
        awake.shares[i], awake.offsets[i] = own.parts[i], WIDTH * state.followed[i]


class SelfTuningSeg(Method):
    """For real outcomes at any scale, with nothing to choose. It has no bound. Given any setting, it becomes `Seg`.

    >>> import dgprune
    >>> report = dgprune.evaluate("seg", [800, 800], {"a": [800, 800], "b": [200, 200]})
    >>> bool(report.p[0] == 500 < report.p[1]), report.best.bound
    (True, None)
    """

    loss = "square"
    takes = Seg.takes

    def with_settings(self, /, **changes: Any) -> Method:
        if not changes:
            return self
        return Seg(**{field.name: getattr(self, field.name) for field in fields(self)}).with_settings(**changes)

    def real_range(self) -> Allowed:
        return ANY_SCALE

    def prepare(self, state: State, log_priors: Array) -> State:
        copies, (etas, share_rates) = len(RATES), map(np.array, zip(*RATES, strict=True))
        pool = new_pool(np.append(np.tile(log_priors, copies), np.zeros(copies)))
        wholes = Awake.for_up_to(copies)._replace(offsets=offsets_of(len(pool) // WIDTH)[-copies:])
        own = Copies(wholes, etas, share_rates, np.zeros(copies + 1), np.zeros(copies), np.zeros(state.experts))
        return state._replace(pool=pool, own=own)

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {
            "weights": state.weights(len(state.own.etas)),
            "copy_weights": WideNumbers(state.pool, state.own.wholes.offsets),
            "gradient_norms": Numbers(state.own.norms, 0.0, math.inf),
        }

    def update(self) -> Update:
        return Update(_tuned_rule, shares=_tuned_shares)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_mixture

    def expert_bound(self, cost: float, loss: float, rounds: int) -> None:
        return None
