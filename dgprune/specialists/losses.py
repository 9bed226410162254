"""The three losses."""

import numpy as np

from dgprune.jit.compiling import Array, inlined, kernel, log

LOG_LOSS, ABSOLUTE_LOSS, SQUARE_LOSS = range(3)
LOSS_NUMBERS = {"log": LOG_LOSS, "absolute": ABSOLUTE_LOSS, "square": SQUARE_LOSS}


@inlined
def loss_of(loss: int, forecast: float, outcome: float) -> float:
    """One forecast's loss. Under log loss the outcome is 0 or 1, and the forecast is the probability of 1."""
    if loss == LOG_LOSS:
        return 0.0 - log(forecast if outcome else 1.0 - forecast)
    error = abs(forecast - outcome)
    return error if loss == ABSOLUTE_LOSS else error * error


@kernel
def _fill_losses(loss: int, forecasts: Array, outcomes: Array, losses: Array) -> None:
    for i in range(len(losses)):
        losses[i] = loss_of(loss, forecasts[i], outcomes[i])


def losses_of(name: str, forecasts: Array, outcomes: Array) -> Array:
    """The loss of each forecast. The two arrays are broadcast together."""
    pairs = np.broadcast_arrays(forecasts, outcomes)
    losses = np.empty(pairs[0].shape)
    flat_forecasts, flat_outcomes = (np.array(values, np.float64).ravel() for values in pairs)
    _fill_losses(LOSS_NUMBERS[name], flat_forecasts, flat_outcomes, losses.reshape(-1))
    return losses
