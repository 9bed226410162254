"""Methods that redraw the expert from the prior at a rate that is known in advance.

The weights total 1, so what an expert gains from a redraw does not depend on the others. Its redraws can therefore
wait until it next wakes, and a round costs time for the awake alone.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import PRIOR, WIDTH, Numbers, SavedArray, State, Update
from dgprune.experts.method import Method, Setting, SwitchingMethod
from dgprune.experts.methods.bayes import bayes_rule
from dgprune.jit.compiling import Array, index, inlined, signed, unsigned
from dgprune.specialists.wide import SAFE, SUNK, Wide, deposit, scale


class Redraws(NamedTuple):
    """When experts are redrawn, and how far behind each one is."""

    falling: int  # 1 if the rate after t rounds is 1 / (t + 1)
    rate: float  # otherwise
    last_awake: Array  # the update, counted from 0, since which each expert's weight lacks its redraws


@inlined
def _chance_of_redraw(redraws: Redraws, then: int, now: int) -> float:
    """The chance of at least one redraw between two updates."""
    if redraws.falling:
        return (now - then) / (now + 1.0)
    if now == then:
        return 0.0
    if now - then == 1 or redraws.rate == 1.0:
        return redraws.rate
    return -math.expm1((now - then) * math.log1p(-redraws.rate))


@inlined
def catch_up(state: State, count: int) -> None:
    """Make the overdue redraws of the awake. That is done on copies in a second layer, since a peek keeps nothing."""
    pool, awake, now = state.pool, state.awake, state.counts[0].updates
    latest, layer_size = _chance_of_redraw(state.own, now - 1, now), unsigned(WIDTH * state.experts)
    for place in range(count):
        i = index(place)
        at, then = signed(awake.offsets[i]), state.own.last_awake[state.followed[i]]
        rate = latest if then == now - 1 else _chance_of_redraw(state.own, then, now)
        copy, inflow = at + layer_size, rate * pool[at + PRIOR]
        if inflow >= SAFE:
            pool[copy], pool[copy + SUNK] = (1.0 - rate) * pool[at] + inflow, 0.0
        else:
            pool[copy], pool[copy + SUNK] = pool[at], pool[at + SUNK]
            scale(pool, copy, 1.0 - rate)
            deposit(pool, copy, at + PRIOR, (rate, 0.0))
        awake.offsets[i] = copy


@inlined
def keep_copies(state: State, count: int, chance: Wide) -> None:
    """The updated copies become the weights."""
    pool, this_update = state.pool, state.counts[0].updates - 1
    for i in range(count):
        copy, expert = signed(state.awake.offsets[i]), state.followed[i]
        at = signed(unsigned(WIDTH * expert))
        pool[at], pool[at + SUNK], state.own.last_awake[expert] = pool[copy], pool[copy + SUNK], this_update


class _Redrawing(Method):
    """The state and the update that this family shares."""

    def _prepared(self, state: State, rate: float = 0.0, falling: bool = False) -> State:
        redraws = Redraws(int(falling), rate, np.zeros(state.experts, np.int64))
        return state._replace(pool=np.tile(state.pool, 2), own=redraws)

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {"last_awake": Numbers(state.own.last_awake, 0, state.updates)}

    def update(self) -> Update:
        return Update(bayes_rule, before=catch_up, after=keep_copies)


def cost_at_rate(rate: float, switches: int, rounds: int) -> float:
    """Minus the log of the chance of redrawing at so many given rounds, and at no other."""
    events = ((switches, rate), (rounds - 1 - switches, 1 - rate))
    return sum(count * (-math.log(chance) if chance else math.inf) for count, chance in events if count)


class FixedShare(_Redrawing, SwitchingMethod):
    """For when the best expert changes, about `rate` times a round. Fixed Share, as in Koolen and de Rooij (2008).

    >>> import dgprune
    >>> dgprune.evaluate("fixed-share:rate=0.5", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [0.5, 0.75]
    """

    takes = {"rate": Setting(0.01, 0.0, 1.0)}

    def prepare(self, state: State, log_priors: Array) -> State:
        return self._prepared(state, self.values["rate"])

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        return cost_at_rate(self.values["rate"], len(switches), rounds)


class Switching(_Redrawing, SwitchingMethod):
    """For when the best expert changes, at no known rate: after t rounds it redraws with chance 1 / (t + 1).

    That is SBayes with a specialist for each expert and interval: Freund, Schapire, Singer and Warmuth (1997),
    Section 4.3 and Figure 6.

    >>> import dgprune
    >>> dgprune.evaluate("switching", [1, 1, 1], {"a": [1, 1, 1], "b": [0, 0, 0]}).p.round(2).tolist()
    [0.5, 0.75, 0.83]
    """

    def prepare(self, state: State, log_priors: Array) -> State:
        return self._prepared(state, falling=True)

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        return sum(map(math.log, [*switches, rounds]))


class FixedMixture(_Redrawing):
    """A baseline that redraws in every round, so it forecasts the prior's mean of the awake. It has no bound.

    >>> import dgprune
    >>> dgprune.evaluate("mixture", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [0.5, 0.5]
    """

    loss = "log"

    def prepare(self, state: State, log_priors: Array) -> State:
        return self._prepared(state, rate=1.0)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> None:
        return None
