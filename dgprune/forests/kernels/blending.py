"""A product of the forecasts of the regression and of the layers. Its exponents follow a Kalman filter."""

from dgprune.forests.kernels.layout import OUTPUTS, REGRESSION, Scratch, State, first_free, symbols_in
from dgprune.forests.kernels.regression import normalise
from dgprune.jit.compiling import inlined, log


@inlined
def blend(state: State, scratch: Scratch, many: int | None) -> None:
    """Fill in the last row of `tree_said`."""
    last, said = len(state.trees), scratch.said
    scratch.tree_said[last, 0] = 0.0
    for symbol in range(1, symbols_in(many)):
        score = 0.0
        for output in range(OUTPUTS):
            scratch.logs[output, symbol] = log(said[REGRESSION + output, symbol] / said[REGRESSION + output, 0])
            score += state.exponents[output] * scratch.logs[output, symbol]
        scratch.tree_said[last, symbol] = score
    normalise(scratch.tree_said, last, symbols_in(many))


@inlined
def learn_blend(state: State, scratch: Scratch, outcome: int, many: int | None, drift: float) -> None:
    """A Newton step. Each symbol adds its part of the loss's curvature, by the formula of Sherman and Morrison."""
    covariance, logs, p = state.covariance, scratch.logs, scratch.tree_said[len(state.trees)]
    mean, slope, moved = scratch.vectors[0], scratch.vectors[1], scratch.vectors[2]
    for output in range(OUTPUTS):
        mean[output] = 0.0
        for symbol in range(1, symbols_in(many)):
            mean[output] += p[symbol] * logs[output, symbol]
        covariance[output, output] += drift
    for symbol in range(first_free(many), symbols_in(many)):
        weight, spread = p[symbol] / p[0] if many is None else p[symbol], 0.0
        for output in range(OUTPUTS):
            slope[output] = logs[output, symbol] - mean[output]
        for output in range(OUTPUTS):
            moved[output] = 0.0
            for other in range(OUTPUTS):
                moved[output] += covariance[output, other] * slope[other]
            spread += moved[output] * slope[output]
        shrink = weight / (1.0 + weight * spread)
        for output in range(OUTPUTS):
            for other in range(OUTPUTS):
                covariance[output, other] -= moved[output] * moved[other] * shrink
    for output in range(OUTPUTS):
        for other in range(OUTPUTS):
            state.exponents[output] += covariance[output, other] * (logs[other, outcome] - mean[other])
