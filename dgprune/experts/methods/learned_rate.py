"""Methods that learn how often the best expert changes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.experts.kernels.state import PRIOR, WIDTH, SavedArray, State, Update, new_pool, offsets_of
from dgprune.experts.method import SwitchingMethod
from dgprune.experts.methods.bayes import bayes_rule
from dgprune.experts.methods.exact import rounds_to_hold
from dgprune.experts.methods.fixed_share import cost_at_rate
from dgprune.jit.compiling import Array, helper, inlined, signed
from dgprune.specialists.weights import redraw
from dgprune.specialists.wide import Wide

GRID_RATES = (0.0, *(2.0**-power for power in range(1, 20)))


@helper
def _redraw_layer(pool: Array, offsets: Array, experts: int, giver: int, taker: int, rate: float) -> None:
    """Move `rate` of one layer's weight to another's experts, or its own, in proportion to their priors."""
    givers, takers = offsets[giver * experts : (giver + 1) * experts], offsets[taker * experts : (taker + 1) * experts]
    redraw(pool, givers, takers, signed(PRIOR), rate)


class Grid(NamedTuple):
    """A layer for each rate."""

    offsets: Array  # of every specialist
    rates: Array


@inlined
def _redraw_within_layers(state: State, count: int, chance: Wide) -> None:
    """Each layer is Fixed Share at its own rate."""
    grid = state.own
    for layer in range(len(grid.rates)):
        if grid.rates[layer]:
            _redraw_layer(state.pool, grid.offsets, state.experts, layer, layer, grid.rates[layer])


class ShareGrid(SwitchingMethod):
    """For when the best expert changes at a steady but unknown rate: Bayes over Fixed Share at 20 rates.

    >>> import dgprune
    >>> dgprune.evaluate("share-grid", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.round(3).tolist()
    [0.5, 0.975]
    """

    def prepare(self, state: State, log_priors: Array) -> State:
        layers = len(GRID_RATES)
        pool = new_pool(np.tile(log_priors, layers) - math.log(layers))
        grid = Grid(offsets_of(layers * state.experts), np.array(GRID_RATES))
        return state.with_layers(pool, np.full(state.experts, layers))._replace(own=grid)

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {"weights": state.weights(len(GRID_RATES))}

    def update(self) -> Update:
        return Update(bayes_rule, after=_redraw_within_layers)

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        return min(cost_at_rate(rate, len(switches), rounds) for rate in GRID_RATES) + math.log(len(GRID_RATES))


@inlined
def _redraw_into_next_layer(state: State, count: int, chance: Wide) -> None:
    """Each layer stands for a number of redraws so far. The last goes first, so that no weight moves twice."""
    offsets, rounds = state.own, state.counts[0].updates
    for layer in range(rounds - 1, -1, -1):
        _redraw_layer(state.pool, offsets, state.experts, layer, layer + 1, (layer + 0.5) / rounds)
    for expert in range(state.experts):
        state.layers[expert] += 1


class UniversalShare(SwitchingMethod):
    """`ShareGrid` made exact, for short runs: after s redraws in t rounds, it redraws with chance (s + 1/2) / t.

    A round takes time in proportion to the rounds so far. Universal Share, as in Koolen and de Rooij (2008).

    >>> import dgprune
    >>> dgprune.evaluate("universal-share", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [0.5, 0.75]
    """

    def prepare(self, state: State, log_priors: Array) -> State:
        return state._replace(layers=np.ones(state.experts, np.int64), own=offsets_of(state.experts))

    def make_room(self, state: State, rows: int) -> tuple[State, int]:
        experts = state.experts
        most = min(math.isqrt(2 * limits.EXACT_WORK // experts), limits.EXACT_STATES // experts - 1)
        wanted = rounds_to_hold(state, rows, most, self.kind, relative="share-grid") + 1
        layers = len(state.own) // experts
        if layers > state.updates + rows:
            return state, rows
        empty = state.pool[: WIDTH * experts].reshape(experts, WIDTH).copy()
        empty[:, :PRIOR] = 0.0
        pool = np.append(state.pool, np.tile(empty.ravel(), wanted - layers))
        return state.with_layers(pool, state.layers)._replace(own=offsets_of(wanted * experts)), rows

    def resume(self, state: State, updates: int) -> State:
        return self.make_room(state, updates)[0]._replace(layers=np.full(state.experts, updates + 1))

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {"weights": state.weights(state.updates + 1)}

    def update(self) -> Update:
        return Update(bayes_rule, after=_redraw_into_next_layer)

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        stays = rounds - 1 - len(switches)
        return math.lgamma(rounds) + math.log(math.pi) - math.lgamma(len(switches) + 0.5) - math.lgamma(stays + 0.5)
