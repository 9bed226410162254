"""The switch distribution."""

import math
from collections.abc import Sequence

import numpy as np

from dgprune.experts.kernels.state import PRIOR, WIDTH, Numbers, SavedArray, State, Update
from dgprune.experts.method import SwitchingMethod
from dgprune.experts.methods.bayes import bayes_rule
from dgprune.jit.compiling import Array, inlined
from dgprune.specialists.wide import SUNK, Wide


@inlined
def _switch(state: State, count: int, chance: Wide) -> None:
    """Redraw from the unstable weight. An expert's two parts gain alike, so a weight and its unstable fraction will do.

    What flows in is far above any sunken weight, since priors lie within 1e30 of each other.
    """
    pool, unstable = state.pool, state.own
    rate, moved = 1.0 / (state.counts[0].updates + 1), 0.0
    for expert in range(len(unstable)):
        moved += pool[WIDTH * expert] * unstable[expert]
    for expert in range(len(unstable)):
        at = WIDTH * expert
        restless, inflow = pool[at] * unstable[expert], rate * moved * pool[at + PRIOR]
        pool[at], pool[at + SUNK] = pool[at] - rate * restless + inflow, 0.0
        unstable[expert] = ((1.0 - rate) * restless + inflow / 2) / pool[at]


class SwitchDistribution(SwitchingMethod):
    """For when the best expert may change a few times and then stay: it never loses much more than Bayes.

    Half the weight is stable, and never switches. After t rounds the rest is redrawn with chance 1 / (t + 1), and
    half of that becomes stable. The Switch Distribution, as in Koolen and de Rooij (2008).

    >>> import dgprune
    >>> dgprune.evaluate("switch-distribution", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [0.5, 0.875]
    """

    def prepare(self, state: State, log_priors: Array) -> State:
        return state._replace(own=np.full(state.experts, 0.5))

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {"unstable_fractions": Numbers(state.own, 0.0, 1.0)}

    def update(self) -> Update:
        return Update(bayes_rule, after=_switch)

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        # The last segment is either stable, or unstable and lucky to the end.
        ending = 1 / (switches[-1] + 1 if switches else 1) + 1 / rounds
        return (len(switches) + 1) * math.log(2) + sum(map(math.log, switches)) - math.log(ending)
