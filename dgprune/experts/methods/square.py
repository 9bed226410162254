"""Exponential weights under square loss, for real outcomes in a known range."""

from dgprune.errors import ModelError
from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import State, Update, mean_advice, shared_rule, update_weights
from dgprune.experts.method import RANGE, Method, learning_rate
from dgprune.jit.compiling import Array, exp, inlined, signed
from dgprune.specialists.weights import AGGREGATING
from dgprune.specialists.wide import Wide


@inlined
def _aggregating_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """The rule that graphs use under square loss."""
    return shared_rule(state, count, outcome, mode, signed(AGGREGATING))


class Aggregating(Method):
    """Vovk's algorithm, for real outcomes from `low` to `high` when one expert is best throughout.

    It takes sleepers as Freund, Schapire, Singer and Warmuth (1997) suggest in Section 3.4.

    >>> import dgprune
    >>> dgprune.evaluate("aggregating:low=0,high=10", [8, 8], {"a": [8, 8], "b": [2, 2]}).p.round(1).tolist()
    [5.0, 5.9]
    """

    loss = "square"
    takes = {"eta": learning_rate(2.0)} | RANGE

    def __post_init__(self) -> None:
        if self.values["eta"] > 2:
            raise ModelError(f"eta must be at most 2 for {self.kind}, or its bound fails")
        super().__post_init__()

    def update(self) -> Update:
        return Update(_aggregating_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return self.span**2 * cost / self.values["eta"]


@inlined
def _gradient_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """Forecast the weighted mean, and put the loss's gradient in each factor's exponent."""
    awake, eta, forecast = state.awake, state.settings[0].eta, mean_advice(state, count)
    for i in range(count):
        awake.factors[i] = exp(-2.0 * eta * (awake.says[i] - forecast) * (forecast - outcome))
    return forecast, update_weights(state, count, mode)[1]


class Seg(Method):
    """Exponentiated gradient, for real outcomes from `low` to `high` when a mixture beats every single expert.

    Freund, Schapire, Singer and Warmuth (1997), Figure 4, with the bound of Section 3.4.

    >>> import dgprune
    >>> dgprune.evaluate("seg:low=0,high=10", [8, 8], {"a": [8, 8], "b": [2, 2]}).p.round(1).tolist()
    [5.0, 5.3]
    """

    loss = "square"
    takes = {"eta": learning_rate(0.5)} | RANGE

    def __post_init__(self) -> None:
        if self.values["eta"] >= 2:
            raise ModelError(f"eta must be below 2 for {self.kind}, or its bound fails")
        super().__post_init__()

    def update(self) -> Update:
        return Update(_gradient_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_mixture

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        eta = self.values["eta"]
        return eta / (2 - eta) * loss + self.span**2 * cost / eta

    def mixture_bound(self, cost: float, loss: float, rounds: int, log_priors: Array) -> float:
        return self.expert_bound(cost, loss, rounds)
