"""Context-tree weighting along one path.

In place of a weight and a prior, each row holds its chances of stopping and of passing through. `passing` is the
offset of the second.
"""

from dgprune.jit.compiling import Array, inlined, signed, unsigned
from dgprune.specialists.weights import Awake, gain
from dgprune.specialists.wide import NO_EXTREMES, SAFE, is_untidy, scale_loosely, tidy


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
def mix_and_update(
    pool: Array, awake: Awake, count: int, passing: int, scored: bool, learn: bool
) -> tuple[float, float]:
    """The forecast and, if `scored`, the probability of the outcome, from the leaf upwards.

    If `learn`, each row's two chances are updated by Bayes's rule.
    """
    forecast: float = awake.says[count - 1]
    below: float = awake.factors[count - 1]
    extremes = NO_EXTREMES
    for step in range(2, count + 1):
        i = unsigned(count - step)
        stop = signed(awake.offsets[i])
        go = stop + unsigned(passing)
        forecast = pool[stop] * awake.says[i] + pool[go] * forecast
        if scored:
            here = pool[stop] * awake.factors[i] + pool[go] * below
            if learn:
                # Stopping and passing through are two specialists whose weights sum to 1.
                extremes = scale_loosely(pool, stop, gain(awake.factors[i], 1.0, here), extremes)
                extremes = scale_loosely(pool, go, gain(below, 1.0, here), extremes)
            below = here
    if is_untidy(extremes):
        tidy(pool, awake.offsets, count - 1, signed(0))
        tidy(pool, awake.offsets, count - 1, signed(passing))
    return forecast, below
