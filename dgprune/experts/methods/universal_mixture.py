"""Bayes's rule over all fixed mixtures of the experts.

A mixture draws an expert in each round, and the posterior depends only on how often each has been drawn. A *count
vector* gives that for all experts but the last, who has the rest of the rounds.
"""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammaln, xlogy

from dgprune import limits
from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import WIDTH, SavedArray, State, Update, WideNumbers
from dgprune.experts.method import Method
from dgprune.experts.methods.bayes import bayes_rule
from dgprune.experts.methods.exact import rounds_to_hold
from dgprune.jit.compiling import Array, helper, inlined
from dgprune.specialists.wide import SUNK, Wide, deposit, plain, scale

_MOST_EXPERTS = 200


class CountVectors(NamedTuple):
    """The posterior over count vectors. Each vector comes after every one with a smaller sum."""

    draws: Array  # a row for each vector
    successors: Array  # the vector that one more draw of each expert makes of it
    posterior: Array  # a wide number for each vector
    dirichlet: Array  # the prior's parameter for each expert
    gains: Array  # room for each expert's probability of the outcome, over the method's


@helper
def _learn_draws(pool: Array, vectors: CountVectors, rounds: int) -> None:
    """Update the posterior with the latest of so many rounds, and set the weights to the next draw's chances."""
    draws, successors, posterior = vectors.draws, vectors.successors, vectors.posterior
    dirichlet, gains = vectors.dirichlet, vectors.gains
    experts, last = len(dirichlet), len(dirichlet) - 1
    reached = 1
    for expert in range(1, experts):
        reached = reached * (rounds - 1 + expert) // expert
    for vector in range(reached - 1, -1, -1):
        rest = rounds - 1.0
        for expert in range(last):
            rest -= draws[vector, expert]
            chance = (draws[vector, expert] + dirichlet[expert]) / (rounds - 1 + experts / 2)
            deposit(posterior, 2 * successors[vector, expert], 2 * vector, (chance * gains[expert], 0.0))
        scale(posterior, 2 * vector, (rest + dirichlet[last]) / (rounds - 1 + experts / 2) * gains[last])
    for expert in range(experts):
        pool[WIDTH * expert] = pool[WIDTH * expert + SUNK] = 0.0
    for vector in range(reached * (rounds + last) // rounds):
        rest = float(rounds)
        for expert in range(experts):
            count = draws[vector, expert] if expert < last else rest
            rest -= count
            pool[WIDTH * expert] += posterior[2 * vector] * (count + dirichlet[expert])


@inlined
def _draw(state: State, count: int, chance: Wide) -> None:
    """Learn who was drawn in this round. A sleeper counts as saying what the method said."""
    gains = state.own.gains
    for expert in range(state.experts):
        gains[expert] = 1.0
    for i in range(count):
        gains[state.followed[i]] = state.awake.factors[i] / plain(chance)
    _learn_draws(state.pool, state.own, state.counts[0].updates)


class UniversalMixture(Method):
    """For a few experts and a short run, when a mixture beats every single expert. `SoftBayes` is for larger ones.

    The prior on mixtures is Dirichlet(1/2), or with N experts and a prior on them, Dirichlet(N x prior / 2).

    >>> import dgprune
    >>> dgprune.evaluate("universal-mixture", [1, 1], {"a": [1, 1], "b": [0, 0]}).p.tolist()
    [0.5, 0.75]
    """

    loss = "log"

    def prepare(self, state: State, log_priors: Array) -> State:
        draws, successors = _count_vectors(state.experts, 0)
        own = CountVectors(draws, successors, np.array([1.0, 0.0]), _dirichlet(log_priors), np.zeros(state.experts))
        return state._replace(own=own)

    def make_room(self, state: State, rows: int) -> tuple[State, int]:
        rounds = rounds_to_hold(state, rows, _most_rounds(state.experts), self.kind, relative="soft-bayes")
        if len(state.own.draws) >= _vectors(state.experts, state.updates + rows):
            return state, rows
        draws, successors = _count_vectors(state.experts, rounds)
        posterior = np.append(state.own.posterior, np.zeros(2 * len(draws) - len(state.own.posterior)))
        return state._replace(own=state.own._replace(draws=draws, successors=successors, posterior=posterior)), rows

    def resume(self, state: State, updates: int) -> State:
        return self.make_room(state, updates)[0]

    def saved(self, state: State) -> dict[str, SavedArray]:
        offsets = 2 * np.arange(_vectors(state.experts, state.updates))
        return {"count_weights": WideNumbers(state.own.posterior, offsets)}

    def update(self) -> Update:
        return Update(bayes_rule, after=_draw)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.best_mixture

    def expert_bound(self, cost: float, loss: float, rounds: int) -> None:
        return None

    def mixture_bound(self, cost: float, loss: float, rounds: int, log_priors: Array) -> float:
        """The most by which any mixture can make a sequence of draws likelier than the Dirichlet prior does."""
        dirichlet, (counts, _) = _dirichlet(log_priors), _count_vectors(len(log_priors), rounds)
        counts = np.column_stack([counts, rounds - counts.sum(axis=1)])
        gains = xlogy(counts, counts / max(rounds, 1)) - gammaln(counts + dirichlet) + gammaln(dirichlet)
        return float(gains.sum(axis=1).max() + gammaln(rounds + dirichlet.sum()) - gammaln(dirichlet.sum()))


def _dirichlet(log_priors: Array) -> Array:
    parameters: Array = np.exp(log_priors) * len(log_priors) / 2
    return parameters


def _vectors(experts: int, rounds: int) -> int:
    """How many ways there are to share so many draws among the experts."""
    return math.comb(rounds + experts - 1, experts - 1)


def _most_rounds(experts: int) -> int:
    if experts > _MOST_EXPERTS:
        return 0

    def too_large(rounds: int) -> bool:
        """Whether so many rounds pass the limit on memory or on work."""
        cells = experts * _vectors(experts, rounds)
        return cells > limits.EXACT_STATES or cells * (rounds + experts) // experts > limits.EXACT_WORK

    rounds = 1
    while not too_large(rounds):
        rounds *= 2
    return bisect_left(range(rounds), True, key=too_large) - 1


def _count_vectors(experts: int, rounds: int) -> tuple[Array, Array]:
    """Each vector of up to `rounds` draws, and the rank of each of its successors.

    Vectors are ranked by the combinatorial number system on their partial sums, so ranks never change as rounds grow.
    """
    sums, sizes = np.zeros((1, 0), np.int64), [np.ones(rounds + 1, np.int64)]
    for _ in range(experts - 1):
        size = sizes[-1]  # of the shorter vectors whose sum is at most each number
        earlier = np.arange(size.sum()) - np.repeat(size.cumsum() - size, size)
        sums = np.column_stack([sums[earlier], np.repeat(np.arange(rounds + 1), size)])
        sizes.append(size.cumsum())
    steps = np.array(sizes)[np.arange(experts - 1), sums]
    successors = np.arange(len(sums))[:, None] + steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.ascontiguousarray(np.diff(sums, prepend=0)), np.ascontiguousarray(successors)
