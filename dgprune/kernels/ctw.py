"""Context-tree weighting along one path. Each row holds its chances of stopping and of passing through."""

import numpy as np

from dgprune.kernels.compiling import Array, inlined
from dgprune.kernels.specialists import Awake
from dgprune.kernels.wide import SAFE, scale


@inlined
def find_stops(pool: Array, awake: Awake, count: int, passing: int) -> None:
    """Fill in `awake.shares` with the chance of stopping at each row."""
    reaching = 1.0
    for i in range(count):
        at = awake.offsets[i]
        awake.shares[i] = reaching * pool[at]
        reaching *= pool[at + passing]
        if reaching < SAFE:
            reaching = 0.0  # subnormal arithmetic is slow


@inlined
def update_stops(pool: Array, awake: Awake, count: int, passing: int) -> float:
    """Bayes's rule from the leaf upwards. Returns the probability of the outcome."""
    below: float = awake.factors[count - 1]
    for i in range(count - 2, -1, -1):
        at = np.int64(awake.offsets[i])
        here = pool[at] * awake.factors[i] + pool[at + passing] * below
        inverse = 1.0 / here
        scale(pool, at, awake.factors[i] * inverse)
        scale(pool, at + passing, below * inverse)
        below = here
    return below
