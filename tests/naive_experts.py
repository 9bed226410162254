"""Combining experts, by definition. Imports nothing from the package. A sleeper's advice is None."""

import itertools
import math

from naive import absolute_forecast, square_forecast


def chance(p, y):
    return p if y else 1 - p


def loss(name, p, y):
    if name == "log":
        return -math.log(chance(p, y)) if chance(p, y) else math.inf
    return abs(p - y) ** (2 if name == "square" else 1)


def specialists(kind, rows, ys, prior, eta=0.5):
    """Section 3 of the 1997 paper."""
    weights, forecasts = list(prior), []
    for row, y in zip(rows, ys, strict=True):
        awake = [i for i, x in enumerate(row) if x is not None]
        total, says = sum(weights[i] for i in awake), [row[i] for i in awake]
        shares = [weights[i] / total for i in awake]
        p = sum(share * x for share, x in zip(shares, says, strict=True)) if awake else 0.5
        if not awake and kind in ("seg", "aggregating", "prod"):
            p = math.nan
        if awake and kind in ("sabs", "aggregating", "weighted-majority"):
            p = (
                absolute_forecast(p, eta)
                if kind == "sabs"
                else square_forecast(shares, says, eta)
                if kind == "aggregating"
                else float(p >= 0.5)
            )
        forecasts.append(p)
        factors = [_factor(kind, eta, x, p, y) for x in says]
        kept = sum(share * factor for share, factor in zip(shares, factors, strict=True))
        for i, factor in zip(awake, factors, strict=True):
            weights[i] *= factor / kept
    return forecasts


def _factor(kind, eta, x, p, y):
    if kind == "prod":
        return 1 + eta * 2 * (p - y) * (p - x)
    if kind in ("sbayes", "soft-bayes"):
        return chance(x, y) if kind == "sbayes" else 1 - eta + eta * chance(x, y) / chance(p, y)
    return math.exp(-eta * {"seg": 2 * x * (p - y), "aggregating": (x - y) ** 2}.get(kind, abs(x - y)))


def over_all_sequences(sequence_prior, rows, ys):
    """Forecasts from a sum over every sequence of experts. A sleeper says what the method said."""
    forecasts, chances = [], []
    for row, y in zip(rows, ys, strict=True):
        if all(x is None for x in row):
            forecasts.append(0.5)
            continue
        weights = [0.0] * len(row)
        for experts in itertools.product(range(len(row)), repeat=len(chances) + 1):
            weights[experts[-1]] += sequence_prior(experts) * math.prod(
                c[e] for c, e in zip(chances, experts, strict=False)
            )
        awake = [(weight, x) for weight, x in zip(weights, row, strict=True) if x is not None]
        forecasts.append(p := sum(weight * x for weight, x in awake) / sum(weight for weight, _ in awake))
        chances.append([chance(p if x is None else x, y) for x in row])
    return forecasts


def redrawing(prior, timing):
    """The prior on sequences of a method that redraws after the rounds that `timing` gives a probability to."""

    def sequence_prior(experts):
        total = 0.0
        for redraws in itertools.product((False, True), repeat=len(experts) - 1):
            steps = zip(redraws, experts, experts[1:], strict=False)
            if draws := math.prod(prior[now] if redraw else before == now for redraw, before, now in steps):
                total += prior[experts[0]] * draws * timing(redraws)
        return total

    return sequence_prior


def at_rates(rate):
    """`rate(t, redraws so far)`."""
    return lambda redraws: math.prod(chance(rate(t, sum(redraws[: t - 1])), r) for t, r in enumerate(redraws, 1))


def settling(redraws):
    unstable, stable = 0.5, 0.5
    for t, redraw in enumerate(redraws, 1):
        unstable, stable = (unstable / (t + 1) / 2,) * 2 if redraw else (unstable * t / (t + 1), stable)
    return unstable + stable


def dirichlet(prior):
    size = len(prior) / 2
    return lambda experts: math.prod(
        (experts[:t].count(e) + size * prior[e]) / (t + size) for t, e in enumerate(experts)
    )


def interval_specialists(rows, ys):
    """Section 4.3: SBayes with a specialist for each expert and interval, and an arbitrary law for its end."""
    rounds, experts = len(ys), len(rows[0])
    keys = [(first, last, i) for last in range(1, rounds + 3) for first in range(1, last + 1) for i in range(experts)]
    prior = [0.7**last / last for _, last, _ in keys]
    advice = [[row[i] if first <= t <= last else None for first, last, i in keys] for t, row in enumerate(rows, 1)]
    return specialists("sbayes", advice, ys, prior)


def best_sequence_loss(name, rows, ys, switches):
    played = [(row, y) for row, y in zip(rows, ys, strict=True) if any(x is not None for x in row)]
    idle = 0.0 if name == "square" else (len(rows) - len(played)) * loss(name, 0.5, 0)
    best = math.inf
    for experts in itertools.product(*([i for i, x in enumerate(row) if x is not None] for row, _ in played)):
        if sum(a != b for a, b in itertools.pairwise(experts)) <= switches:
            best = min(best, idle + sum(loss(name, row[e], y) for (row, y), e in zip(played, experts, strict=True)))
    return best


def mixture_loss(name, rows, ys, forecasts, mixture):
    total = 0.0
    for row, y, p in zip(rows, ys, forecasts, strict=True):
        awake = sum(u for u, x in zip(mixture, row, strict=True) if x is not None)
        said = sum(u * x for u, x in zip(mixture, row, strict=True) if x is not None)
        if name == "log":
            total += loss(name, said + (1 - awake) * p, y)
        elif any(x is not None for x in row):
            total += awake * loss(name, said / (awake or 1), y) + (1 - awake) * loss(name, p, y)
    return total


def best_mixture_loss(name, rows, ys, forecasts):
    """The least loss of any mixture of a few experts, by a search for each weight within the search for the last."""

    def least(chosen, rest):
        if len(chosen) == len(rows[0]) - 1:
            return mixture_loss(name, rows, ys, forecasts, [*chosen, rest])
        return _convex_minimum(lambda weight: least([*chosen, weight], rest - weight), rest)

    return least([], 1.0)


def _convex_minimum(function, high):
    """Golden-section search from 0 to `high`."""
    ratio, low, ends = (math.sqrt(5) - 1) / 2, 0.0, (function(0.0), function(high))
    left, right = high - ratio * high, ratio * high
    at_left, at_right = function(left), function(right)
    for _ in range(45):
        if at_left <= at_right:
            high, right, at_right = right, left, at_left
            at_left = function(left := high - ratio * (high - low))
        else:
            low, left, at_left = left, right, at_right
            at_right = function(right := low + ratio * (high - low))
    return min(*ends, at_left, at_right)
