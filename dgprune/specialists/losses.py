"""The three losses."""

from dgprune.jit.compiling import inlined, log

LOG_LOSS, ABSOLUTE_LOSS, SQUARE_LOSS = range(3)
LOSS_NUMBERS = {"log": LOG_LOSS, "absolute": ABSOLUTE_LOSS, "square": SQUARE_LOSS}


@inlined
def loss_of(loss: int, forecast: float, outcome: float) -> float:
    """One forecast's loss. Under log loss the outcome is 0 or 1, and the forecast is the probability of 1."""
    if loss == LOG_LOSS:
        return 0.0 - log(forecast if outcome else 1.0 - forecast)
    error = abs(forecast - outcome)
    return error if loss == ABSOLUTE_LOSS else error * error
