"""Exponential weights under absolute loss."""

import math

from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import State, Update, mean_advice, shared_rule, update_weights
from dgprune.experts.method import Method, Setting, learning_rate
from dgprune.jit.compiling import Array, exp, inlined, signed
from dgprune.specialists.bounds import absolute_loss_bound
from dgprune.specialists.losses import ABSOLUTE_LOSS, loss_of
from dgprune.specialists.weights import ABSOLUTE
from dgprune.specialists.wide import Wide


@inlined
def _sabs_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """The rule that graphs use under absolute loss."""
    return shared_rule(state, count, outcome, mode, signed(ABSOLUTE))


class SAbs(Method):
    """For guessing a symbol: the forecast is the chance with which to say 1, and `eta` is the learning rate.

    Freund, Schapire, Singer and Warmuth (1997), Figure 3. The bound is their Equation 10.

    >>> import dgprune
    >>> dgprune.evaluate("sabs", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.round(2).tolist()
    [0.5, 0.64]
    """

    loss = "absolute"
    takes = {"eta": learning_rate(0.5)}

    def update(self) -> Update:
        return Update(_sabs_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return absolute_loss_bound(self.values["eta"], loss, cost)


@inlined
def _majority_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Follow the weighted vote, and multiply each weight by beta to the power of its loss."""
    awake, eta = state.awake, state.own
    forecast = 1.0 if mean_advice(state, count) >= 0.5 else 0.0
    for i in range(count):
        awake.factors[i] = exp(-eta * loss_of(signed(ABSOLUTE_LOSS), awake.says[i], outcome))
    return forecast, update_weights(state, count, mode)[1]


class WeightedMajority(Method):
    """For a firm guess: says 1 if the weighted vote is at least a half. A mistake multiplies a weight by `beta`.

    >>> import dgprune
    >>> dgprune.evaluate("weighted-majority", [0, 0], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [1.0, 0.0]
    """

    loss = "absolute"
    takes = {"beta": Setting(0.5, 1e-12, 0.999999)}

    @property
    def eta(self) -> float:
        """The learning rate that `beta` stands for."""
        return -math.log(self.values["beta"])

    def prepare(self, state: State, log_priors: Array) -> State:
        return state._replace(own=self.eta)

    def update(self) -> Update:
        return Update(_majority_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return absolute_loss_bound(self.eta, loss, cost, randomised=False)
