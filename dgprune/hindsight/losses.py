"""The three losses, for arrays of forecasts."""

import numpy as np

from dgprune.data.tables import Array


def losses_of(name: str, forecasts: Array, outcomes: Array) -> Array:
    with np.errstate(divide="ignore"):
        if name == "log":
            losses: Array = 0.0 - np.log(np.where(outcomes == 1, forecasts, 1 - forecasts))
        else:
            losses = np.abs(forecasts - outcomes) ** (2 if name == "square" else 1)
    return losses
