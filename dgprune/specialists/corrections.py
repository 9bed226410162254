"""How a learning node corrects a base forecast b.

For each symbol the node keeps its count and the sum of b, over its rounds. It predicts in proportion to b times the
`correction`. If b is uniform, that is each symbol's share of the counts after adding alpha to them all.
"""

from dgprune.jit.compiling import inlined


@inlined
def correction(observed: float, expected: float, alpha: float) -> float:
    """The factor on one symbol's base probability. It stays near 1 until either count is well past `alpha`."""
    return (observed + alpha) / (expected + alpha)
