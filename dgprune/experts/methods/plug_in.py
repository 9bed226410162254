"""A user's always-awake algorithm, run on the awake experts alone.

Compiled code cannot call the user's functions. So `PlugIn.consult` calls them before each round, and leaves their
answers in the state for the compiled round to use.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dgprune.errors import ModelError
from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import PRIOR, WIDTH, State, Update, update_weights
from dgprune.experts.method import Allowed, Method, Prior, expert_names, plain_prior
from dgprune.jit.compiling import Array, inlined, kernel
from dgprune.runs.settings import checked
from dgprune.specialists.rounds import LEARN, is_scored, teaches
from dgprune.specialists.wide import Wide, stored_from_logs, stored_nats

_ROUNDING = 1e-12
_LEAST_SHOWN = 1e-200


class Answers(NamedTuple):
    """What the user's functions said of the coming round."""

    forecast: Array  # one number
    factors: Array  # for each awake expert


@inlined
def _apply_answers(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    """The specialist update, with the user's forecast and factors."""
    forecast = state.own.forecast[0]
    if mode == LEARN:
        for i in range(count):
            state.awake.factors[i] = state.own.factors[i]
        update_weights(state, count, mode)
    if state.real:
        return forecast, (1.0, 0.0)
    return forecast, (forecast if outcome else 1.0 - forecast, 0.0)


@kernel
def _is_learned(position: int, mode: int, outcome: float, warmup: int) -> bool:
    """Whether the coming round will be learned from."""
    return teaches(mode) and is_scored(position, mode, outcome == outcome, warmup)


@dataclass(frozen=True, kw_only=True)
class PlugIn(Method):
    """What `specialist_version` makes: Freund, Schapire, Singer and Warmuth (1997), Figure 2. It has no bound."""

    predict: Callable[[Any, Any], float]
    new_weights: Callable[[Any, Any, float], Any]
    loss: str = "log"

    takes_distributions = False

    def prepare(self, state: State, log_priors: Array) -> State:
        return state._replace(own=Answers(np.zeros(1), np.zeros(state.experts)))

    def update(self) -> Update:
        return Update(_apply_answers)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> None:
        return None

    def consult(self, state: State, who: Array, says: Array, outcome: float, mode: int, allowed: Allowed) -> None:
        """Ask the user's functions about the coming round, in which the experts `who` are awake and give `says`."""
        if not len(who):
            return
        specialists = state.pool.reshape(-1, WIDTH)
        logs = -stored_nats(*specialists[who, :PRIOR].T)
        if refuted := logs.max() == -np.inf:
            logs = -stored_nats(*specialists[who, PRIOR:].T)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
        forecast = float(self.predict(shares.copy(), says.copy()))
        if not allowed.low - _ROUNDING <= forecast <= allowed.high + _ROUNDING:
            raise ModelError(f"the plug-in's forecast {forecast} {allowed.reason}")
        state.own.forecast[0], state.own.factors[: len(who)] = min(max(forecast, allowed.low), allowed.high), 1.0
        if refuted or not _is_learned(state.progress.counts["position"][0], mode, outcome, state.warmup):
            return

        # A weight too small for a double is shown at a floor, and then takes the factor that the floor got.
        floored, is_zero = np.maximum(shares, _LEAST_SHOWN), logs == -np.inf
        updated = np.asarray(self.new_weights(np.where(is_zero, 0.0, floored), says.copy(), outcome), np.float64)
        if updated.shape != shares.shape or not ((updated >= 0) & (updated < np.inf)).all():
            raise ModelError("the plug-in's update must return a weight from 0 upwards for each awake expert")
        if not updated.any():
            return
        if (revived := is_zero & (updated > 0)).any():  # no factor lifts a weight from 0
            specialists[who[revived], :PRIOR] = stored_from_logs(np.array([total + np.log(_LEAST_SHOWN)]))
        factors = updated / updated.max() / floored
        state.own.factors[: len(who)] = factors / factors.max()


def specialist_version(
    predict: Callable[[Any, Any], float],
    update: Callable[[Any, Any, float], Any],
    *,
    loss: str = "log",
    prior: Prior | None = None,
    experts: Sequence[str] | None = None,
) -> Method:
    """Let an always-awake algorithm take sleepers: it sees the awake alone, and they keep their total weight.

    Args:
        predict: `predict(weights, advice)` returns a forecast. Both are arrays over the awake; the weights sum to 1.
        update: `update(weights, advice, outcome)` returns their new weights, at any scale.
        loss: "log", "absolute" or "square". Under square loss the outcomes are real numbers.
        prior: Each expert's first weight, in a dict or a list. By default they are equal.
        experts: The columns that hold the experts' forecasts. By default, all that look like forecasts.

    Returns:
        A model for `evaluate` or `Predictor`. Its report compares it with the best expert, and gives no bound.

    >>> import dgprune
    >>> bayes = dgprune.specialist_version(lambda w, x: w @ x, lambda w, x, y: w * (x if y else 1 - x))
    >>> dgprune.evaluate(bayes, [1, 1], {"a": [0.75, 1.0], "b": [0.25, 0.0], "c": [None, None]}).p.round(2).tolist()
    [0.5, 0.75]
    """
    return PlugIn(
        name="plug-in",
        kind="plug-in",
        predict=predict,
        new_weights=update,
        loss=checked("loss", loss, ("loss",)),
        prior=plain_prior(prior),
        experts=expert_names(experts),
    )
