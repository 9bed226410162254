"""A new way to combine experts: Prod, which multiplies each weight by 1 + eta x its expert's lead in the round.

To ship it, move this file to dgprune/experts/methods/prod.py and add one line to METHODS in that folder's __init__.py:

    "prod": "dgprune.experts.methods.prod:Prod",
"""

from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import State, Update, mean_advice, update_weights
from dgprune.experts.method import RANGE, Method, Setting
from dgprune.jit.compiling import inlined
from dgprune.specialists.wide import Wide


@inlined
def prod_rule(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """One round with `count` experts awake. Their advice and the outcome arrive scaled to [0, 1]."""
    awake, eta = state.awake, state.settings[0].eta
    forecast = mean_advice(state, count)
    for i in range(count):
        lead = 2.0 * (forecast - outcome) * (forecast - awake.says[i])  # along the tangent of the square loss
        awake.factors[i] = 1.0 + eta * lead
    _, mean_factor = update_weights(state, count, mode)  # changes the weights only if the round is learned
    return forecast, mean_factor


class Prod(Method):
    """For real outcomes from `low` to `high`, with the learning rate `eta`."""

    loss = "square"
    takes = {"eta": Setting(default=0.1, least=1e-6, most=0.25)} | RANGE

    def update(self) -> Update:
        return Update(prod_rule)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        # The mean factor is 1, so no weight passes 1, and an expert's log factors add up to at most its cost.
        # A lead is at least the round's regret and at most 2 in size, and ln(1 + x) >= x - x^2 from x = -1/2 on.
        eta = self.values["eta"]
        return self.span**2 * (cost / eta + 4 * eta * rounds)
