"""Bayes's rule among the awake, and its soft version."""

import math

from dgprune.errors import ModelError
from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import State, Update, fill_shares, update_weights
from dgprune.experts.method import Method, learning_rate
from dgprune.jit.compiling import Array, inlined
from dgprune.specialists.weights import shared_mean
from dgprune.specialists.wide import Wide


@inlined
def bayes_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Forecast the weighted mean, and multiply each weight by the probability that its expert gave the outcome."""
    return update_weights(state, count, mode)


class Bayes(Method):
    """Bayes's rule among the awake, for when one expert is best throughout.

    This is SBayes: Freund, Schapire, Singer and Warmuth (1997), Figure 1 and Theorem 1.

    >>> import dgprune
    >>> dgprune.evaluate("bayes", [1, 1], {"a": [0.75, 0.75], "b": [0.25, 0.25]}).p.tolist()
    [0.5, 0.625]
    """

    loss = "log"

    def update(self) -> Update:
        return Update(bayes_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return cost


@inlined
def _soft_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Draw each factor towards their mean, which leaves that mean as it is."""
    awake, eta = state.awake, state.settings[0].eta
    fill_shares(state, count)
    mean = shared_mean(awake.shares, awake.factors, count)
    for i in range(count):
        awake.factors[i] = (1.0 - eta) * mean + eta * awake.factors[i]
    return update_weights(state, count, mode)


class SoftBayes(Method):
    """Moves the weights `eta` of the way to Bayes's posterior, for when a mixture beats every single expert.

    >>> import dgprune
    >>> dgprune.evaluate("soft-bayes:eta=0.5", [1, 1], {"a": [0.75, 0.75], "b": [0.25, 0.25]}).p.tolist()
    [0.5, 0.5625]
    """

    loss = "log"
    takes = {"eta": learning_rate(0.01)}

    def __post_init__(self) -> None:
        if self.values["eta"] > 0.5:
            raise ModelError(f"eta must be at most 0.5 for {self.kind}, or its bound fails")
        super().__post_init__()

    def update(self) -> Update:
        return Update(_soft_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_mixture

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return cost / self.values["eta"]

    def mixture_bound(self, cost: float, loss: float, rounds: int, log_priors: Array) -> float:
        eta = self.values["eta"]
        return cost / eta - float(log_priors.sum()) - len(log_priors) * rounds * math.log1p(-eta)
