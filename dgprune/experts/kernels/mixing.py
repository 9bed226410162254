"""A fixed mixture's loss on the history of advice, with its first and second derivatives in the weights.

Both losses have a Hessian of the form R'R, where R has a cell wherever the advice has one. The kernels leave R in
`roots`, each cell times its expert's weight, which keeps it finite however far off scale an expert is.
"""

import math

from dgprune.jit.compiling import Array, index, inlined, kernel, log, unsigned

_TINY_CHANCE = 1e-200


@kernel
def lift_chances(chances: Array, starts: Array, asleep: Array) -> float:
    """Scale up the rounds in which every chance is tiny, lest a mixture's underflow. Returns the loss taken out.

    A round that everyone gave no chance costs every mixture an infinite loss, and favours none.
    """
    lifted = 0.0
    for row in range(len(asleep)):
        largest = asleep[row]
        for cell in range(starts[row], starts[row + 1]):
            largest = max(largest, chances[cell])
        if largest < _TINY_CHANCE:
            lifted -= log(largest)
            asleep[row] = asleep[row] / largest if largest else 1.0
            for cell in range(starts[row], starts[row + 1]):
                chances[cell] = chances[cell] / largest if largest else 1.0
    return lifted


@inlined
def _weighted_sum(values: Array, who: Array, first: int, last: int, weights: Array) -> tuple[float, float]:
    """The weight that is awake in the round with these cells, and the sum of their values times their weights."""
    awake, total = 0.0, 0.0
    for cell in range(first, last):
        weight = weights[unsigned(who[cell])]
        awake += weight
        total += weight * values[cell]
    return awake, total


@kernel
def log_loss_terms(
    chances: Array, who: Array, starts: Array, asleep: Array, weights: Array, slopes: Array, roots: Array
) -> float:
    """The log loss, where a sleeper gives the outcome the chance in `asleep`. Adds the gradient to `slopes`.

    Weights sum to 1, so it does not matter that all the slopes are shifted alike, to make the sleepers' 0.
    """
    loss = 0.0
    for row in range(len(asleep)):
        first, last = index(starts[row]), index(starts[row + 1])
        awake, mixed = _weighted_sum(chances, who, first, last, weights)
        level = mixed
        if last - first < len(weights):
            level = asleep[row]
            mixed += max(1.0 - awake, 0.0) * level
        loss -= log(mixed)
        inverse = 1.0 / mixed
        for cell in range(first, last):
            expert, gain = unsigned(who[cell]), (chances[cell] - level) * inverse
            slopes[expert] -= gain
            roots[cell] = gain * weights[expert]
    return loss


@kernel
def square_loss_terms(errors: Array, who: Array, starts: Array, weights: Array, slopes: Array, roots: Array) -> float:
    """The sum of the awake weight times the square of its mean error. Adds the gradient to `slopes`.

    This is the comparator of SEG in Freund, Schapire, Singer and Warmuth (1997).
    """
    loss = 0.0
    for row in range(len(starts) - 1):
        first, last = index(starts[row]), index(starts[row + 1])
        awake, total = _weighted_sum(errors, who, first, last, weights)
        mean, scale = (total / awake, math.sqrt(2.0 / awake)) if awake else (0.0, 0.0)
        loss += total * mean
        for cell in range(first, last):
            expert = unsigned(who[cell])
            slopes[expert] += mean * (2.0 * errors[cell] - mean)
            roots[cell] = (errors[cell] - mean) * weights[expert] * scale
    return loss


@kernel
def add_products(roots: Array, who: Array, starts: Array, products: Array) -> None:
    """Add the lower triangle of R'R to `products`. Each round lists its experts in order."""
    for row in range(len(starts) - 1):
        first = index(starts[row])
        for cell in range(first, index(starts[row + 1])):
            root, line = roots[cell], products[unsigned(who[cell])]
            for other in range(first, cell + index(1)):
                line[unsigned(who[other])] += root * roots[other]
