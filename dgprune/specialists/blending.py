"""A product of some forecasts, whose exponents follow an extended Kalman filter.

A forecast comes as a row of `logs`: each symbol's log-odds against the first. Where a function takes `many`, that is
the number of symbols, or None for two, which compiles to tighter loops.
"""

from dgprune.jit.compiling import Array, exp, inlined

LEAST = 1e-7  # no forecast is much below this


@inlined
def symbols_in(many: int | None) -> int:
    """The size of the alphabet."""
    return 2 if many is None else many


@inlined
def first_free(many: int | None) -> int:
    """The first symbol that needs numbers of its own. With two symbols, those of the second say it all."""
    return 1 if many is None else 0


@inlined
def normalise(p: Array, symbols: int) -> None:
    """Turn scores into probabilities."""
    top, total = p[0], 0.0
    for symbol in range(1, symbols):
        top = max(top, p[symbol])
    for symbol in range(symbols):
        p[symbol] = (exp(p[symbol] - top) if p[symbol] < top else 1.0) + LEAST
        total += p[symbol]
    for symbol in range(symbols):
        p[symbol] /= total


@inlined
def blend(exponents: Array, logs: Array, count: int, many: int | None, p: Array) -> None:
    """Fill in `p` with the product of the first `count` forecasts."""
    p[0] = 0.0
    for symbol in range(1, symbols_in(many)):
        score = 0.0
        for one in range(count):
            score += exponents[one] * logs[one, symbol]
        p[symbol] = score
    normalise(p, symbols_in(many))


@inlined
def learn_blend(
    exponents: Array,
    covariance: Array,
    logs: Array,
    count: int,
    many: int | None,
    p: Array,
    outcome: int,
    drift: float,
    room: Array,
) -> None:
    """A Newton step. Each symbol adds its part of the loss's curvature, by the formula of Sherman and Morrison.

    `p` is the blend, `drift` what the round adds to each exponent's variance, and `room` has three rows of `count`.
    """
    mean, slope, moved = room[0], room[1], room[2]
    for one in range(count):
        mean[one] = 0.0
        for symbol in range(1, symbols_in(many)):
            mean[one] += p[symbol] * logs[one, symbol]
        covariance[one, one] += drift
    for symbol in range(first_free(many), symbols_in(many)):
        weight, spread = p[symbol] / p[0] if many is None else p[symbol], 0.0
        for one in range(count):
            slope[one] = logs[one, symbol] - mean[one]
        for one in range(count):
            total = 0.0
            for other in range(count):
                total += covariance[one, other] * slope[other]
            moved[one], spread = total, spread + total * slope[one]
        shrink = weight / (1.0 + weight * spread)
        for one in range(count):
            for other in range(count):
                covariance[one, other] -= moved[one] * moved[other] * shrink
    for one in range(count):
        exponent = exponents[one]
        for other in range(count):
            exponent += covariance[one, other] * (logs[other, outcome] - mean[other])
        exponents[one] = exponent
