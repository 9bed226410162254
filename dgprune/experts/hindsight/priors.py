"""The built-in methods that are Bayes's rule over sequences of experts, as hidden Markov models.

They are those of Koolen and de Rooij (2008). A state is a pair of an expert's number and whatever else the prior
remembers.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations_with_replacement

from dgprune import limits
from dgprune.errors import LimitError, ModelError
from dgprune.experts.method import Method
from dgprune.experts.methods.hmm import Chance, Hmm, hmm_of
from dgprune.experts.methods.learned_rate import GRID_RATES

type Edge = tuple[Hashable, Hashable, Chance]
_START = "start"


def _layer(name: Hashable, prior: Sequence[float], rate: Chance, then: Hashable) -> Iterator[Edge]:
    """The silent state `name` draws an expert. After each round, with chance `rate`, it gives way to `then`."""
    stay: Chance = (lambda t: 1 - rate(t)) if callable(rate) else 1 - rate
    for expert, share in enumerate(prior):
        yield from ((name, (expert, name), share), ((expert, name), (expert, name), stay), ((expert, name), then, rate))


def _falling(t: int) -> float:
    return 1 / (t + 1)


def _switch_distribution(prior: Sequence[float]) -> Iterator[Edge]:
    yield from ((_START, "stable", 0.5), (_START, "unstable", 0.5))
    yield from _layer("stable", prior, 0.0, _START)
    yield from _layer("unstable", prior, _falling, _START)


def _share_grid(prior: Sequence[float]) -> Iterator[Edge]:
    for rate in GRID_RATES:
        yield _START, rate, 1 / len(GRID_RATES)
        yield from _layer(rate, prior, rate, rate)


def _universal_share(prior: Sequence[float], rounds: int) -> Iterator[Edge]:
    def rate_after(redraws: int) -> Callable[[int], float]:
        return lambda t: min((redraws + 0.5) / t, 1.0)

    yield _START, 0, 1.0
    for redraws in range(rounds):
        yield from _layer(redraws, prior, rate_after(redraws), min(redraws + 1, rounds - 1))


def _universal_mixture(prior: Sequence[float], rounds: int) -> Iterator[Edge]:
    """A silent state is the draws so far, in order of expert."""
    experts = len(prior)
    yield _START, "()", 1.0
    for made in range(rounds):
        for draws in combinations_with_replacement(range(experts), made):
            counts = str(tuple(map(draws.count, range(experts))) if made else ())
            for expert, share in enumerate(prior):
                after = str(tuple(draws.count(each) + (each == expert) for each in range(experts)))
                yield counts, (expert, counts), (draws.count(expert) + experts * share / 2) / (made + experts / 2)
                yield (expert, counts), after if made + 1 < rounds else _START, 1.0


def prior_of(method: Method, rounds: int) -> Hmm:
    """That of a method whose experts are listed, for so many rounds. Refuses if it has none, or one too large."""
    if isinstance(method, Hmm):
        return method
    names, rounds = method.experts or (), max(rounds, 1)
    prior, rates = list(map(math.exp, method.log_priors(names))), {"sbayes": 0.0, "bayes": 0.0, "mixture": 1.0}
    layers = 1
    match method.kind:
        case "sbayes" | "bayes" | "mixture" | "fixed-share":
            edges = _layer(_START, prior, rates.get(method.kind, method.values.get("rate", 0.0)), _START)
        case "switching" | "auto":
            edges = _layer(_START, prior, _falling, _START)
        case "switch-distribution":
            edges, layers = _switch_distribution(prior), 2
        case "share-grid":
            edges, layers = _share_grid(prior), len(GRID_RATES)
        case "universal-share":
            edges, layers = _universal_share(prior, rounds), rounds
        case "universal-mixture":
            edges, layers = _universal_mixture(prior, rounds), math.comb(rounds - 1 + len(names), len(names))
        case _:
            raise ModelError(
                f"{method.name} is not a prior over sequences of experts, as switching and fixed-share are"
            )
    if rounds * layers * len(names) > limits.SMOOTHED_CELLS:
        raise LimitError(
            f"who was right when takes rounds times states, which for {method.name} pass {limits.SMOOTHED_CELLS:,}"
        )
    listed = list(edges)
    emits = {tail: names[tail[0]] for tail, _, _ in listed if isinstance(tail, tuple)}
    return hmm_of(_START, emits, listed)
