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
from dgprune.jit.compiling import Array, exp, flag, helper, inlined, signed
from dgprune.specialists.rounds import LEARN
from dgprune.specialists.weights import Awake, find_shares, predict_and_update, redraw, shared_mean
from dgprune.specialists.wide import Wide

# The eta and share of each copy, chosen by benchmarks/tune_seg.py.
RATES = ((1.0, 0.0), (1.0, 0.01), (4.0, 0.0), (4.0, 0.01))


class Copies(NamedTuple):
    """Each copy has a layer of the pool. After the layers comes a specialist for each copy as a whole."""

    wholes: Awake
    etas: Array
    share_rates: Array
    norms: Array  # the root of the summed squared gradients of each copy, and then of the SEG that weighs them
    parts: Array  # room for each awake expert's part in the forecast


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
        norms[copy] = np.hypot(norms[copy], steepest)  # Python's own hypot rounds differently from the compiled one
        for i in range(count):
            awake.factors[i] = exp(eta * (awake.factors[i] / norms[copy]))
        predict_and_update(pool, awake, count, signed(PRIOR), flag(True))


@inlined
def _tuned_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Run each copy on the experts, and then SEG on the copies."""
    pool, awake, own, prior = state.pool, state.awake, state.own, signed(PRIOR)
    wholes, copies = own.wholes, len(own.etas)
    find_shares(pool, wholes, copies, prior)
    for copy in range(copies):
        find_shares(pool, awake, count, prior)
        wholes.says[copy] = shared_mean(awake.shares, awake.says, count)
        if mode == LEARN:
            _learn(pool, awake, count, own.norms, copy, own.etas[copy], wholes.says[copy], outcome)
            if own.share_rates[copy]:
                redraw(pool, awake.offsets[:count], awake.offsets[:count], prior, own.share_rates[copy])
        for i in range(count):
            awake.offsets[i] += WIDTH * state.experts
    forecast = shared_mean(wholes.shares, wholes.says, copies)
    if mode == LEARN:
        _learn(pool, wholes, copies, own.norms, copies, 1.0, forecast, outcome)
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
        own = Copies(wholes, etas, share_rates, np.zeros(copies + 1), np.zeros(state.experts))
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
