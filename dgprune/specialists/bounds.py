"""The regret bounds that graphs and experts share."""

import math


def absolute_loss_bound(eta: float, loss: float, cost: float, randomised: bool = True) -> float:
    """The regret of SAbs, or of weighted majority, to a comparator with this loss and prior cost."""
    progress = -math.log1p(math.expm1(-eta) / 2) * (2 if randomised else 1)
    return (eta / progress - 1) * loss + cost / progress
