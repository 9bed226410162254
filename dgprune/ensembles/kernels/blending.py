"""What is done with the forecasts of an ensemble's members, besides handing them to its method."""

import math
from typing import Any, NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, exp, inlined, kernel, log, signed, stepping_kernel
from dgprune.specialists.rounds import ARRIVE, LEARN, Progress, note_whole_forecast, teaches
from dgprune.specialists.wide import scale

LEAST = 1e-12
_EARLY_ROUNDS = 30.0
_LEAST_WEIGHT = 1e-6  # in a mixture, so that a member can come back


class Blend(NamedTuple):
    """A learned product of the members' forecasts, or a mixture. An ensemble without one has no room for `odds`."""

    exponents: Array  # or a mixture's weights
    rounds: Array  # one count, of the steps that they have taken
    late: float  # step sizes
    early: float
    odds: Array  # room for one round
    chances: Array

    @classmethod
    def at_start(cls, members: int, symbols: int, steps: tuple[float, float] | None) -> Blend:
        """The geometric mean."""
        odds = np.zeros((members if steps else 0, symbols))
        late, early = steps or (0.0, 0.0)
        return cls(np.full(members, 1 / members), np.zeros(1, np.int64), late, early, odds, np.zeros(symbols))


@inlined
def step_size(own: Blend) -> float:
    """That of the next step, which it counts."""
    own.rounds[0] += 1
    return own.late + own.early / math.sqrt(own.rounds[0] - 1 + _EARLY_ROUNDS)


@kernel
def blend(own: Blend, p: Array, outcomes: Array, schedule: Array) -> None:
    """Fill in the last member's forecasts in p[member, row] with a product of the others'.

    When learning, the exponents follow the gradient of the log loss. Odds are taken against the first symbol only to
    save a logarithm: any other would give the same product and the same gradient.
    """
    exponents, odds, chances = own.exponents, own.odds, own.chances
    members, symbols = odds.shape
    if not members:
        return
    binary = symbols == 2
    first_column = 1 if binary else 0  # the symbol that p starts at
    for stretch in schedule:
        for row in range(stretch.first, stretch.last):
            for symbol in range(symbols):
                chances[symbol] = 0.0
            for member in range(members):
                first = (1.0 - p[member, row, 0] if binary else p[member, row, 0]) + LEAST
                for symbol in range(1, symbols):
                    odds[member, symbol] = log((p[member, row, symbol - first_column] + LEAST) / first)
                    chances[symbol] += exponents[member] * odds[member, symbol]
            top, total = 0.0, 0.0
            for symbol in range(symbols):
                top = chances[symbol] if chances[symbol] > top else top
            for symbol in range(symbols):
                chances[symbol] = (exp(chances[symbol] - top) if chances[symbol] < top else 1.0) + LEAST
                total += chances[symbol]
            for symbol in range(first_column, symbols):
                chances[symbol] /= total
                if stretch.mode != ARRIVE:
                    p[members, row, symbol - first_column] = chances[symbol]
            if teaches(stretch.mode) and outcomes[row] >= 0:
                step = step_size(own)
                for member in range(members):
                    slope = odds[member, outcomes[row]]
                    for symbol in range(1, symbols):
                        slope -= chances[symbol] * odds[member, symbol]
                    exponents[member] += step * slope


@kernel
def blend_linearly(own: Blend, chances: Array, outcomes: Array, schedule: Array, shares: Array) -> None:
    """Fill in the last member's chances of the outcome, in chances[member, row, 0], with a mixture of the others'.

    The weights learn by soft-Bayes. Each round's are left in shares[row].
    """
    weights, members = own.exponents, len(own.odds)
    for stretch in schedule:
        for row in range(stretch.first, stretch.last if members else 0):
            total, mixed = 0.0, 0.0
            for member in range(members):
                total += weights[member]
            for member in range(members):
                mixed += weights[member] / total * chances[member, row, 0]
            if stretch.mode != ARRIVE:  # the forecast was made when the round was deferred
                chances[members, row, 0] = min(mixed, 1.0)
                for member in range(members):
                    shares[row, member] = weights[member] / total
            if teaches(stretch.mode) and outcomes[row] >= 0:
                step = step_size(own)
                for member in range(members):
                    gain = 1.0 - step + step * chances[member, row, 0] / mixed
                    weights[member] = max(weights[member] / total * gain, _LEAST_WEIGHT)


@kernel
def multiply_chances(p: Array, outcomes: Array, likelihoods: Array) -> None:
    """Multiply each member's wide number by its probability of each known outcome."""
    for row in range(len(outcomes)):
        y = outcomes[row]
        if y < 0:
            continue
        for member in range(len(p)):
            chance = p[member, row, y] if p.shape[2] > 1 else abs(1 - y - p[member, row, 0])
            scale(likelihoods, 2 * member, chance)


@stepping_kernel
def blend_step(box: Any, outcome: int, mode: int) -> Any:
    """The blend and the chances for one round. In a warmup, the mode is SCORE."""
    own, likelihoods, p, scored, schedule = box[0]
    scored[0], schedule[0].mode = outcome if mode == LEARN else -1, mode
    blend(own, p, scored, schedule)
    multiply_chances(p, scored, likelihoods)
    return 0.0


@kernel
def mix_members(p: Array, weights: Array, mixed: Array) -> None:
    """Fill in mixed[row] with the sum of each p[member, row] times weights[row, member]."""
    for row in range(len(mixed)):
        for symbol in range(mixed.shape[1]):
            mixed[row, symbol] = 0.0
        for member in range(len(p)):
            for symbol in range(mixed.shape[1]):
                mixed[row, symbol] += p[member, row, symbol] * weights[row, member]


@kernel
def note_distributions(progress: Progress, scored: int, p: Array, outcomes: Array) -> None:
    """Replace the notes on the rounds after so many `scored`: they had these forecasts, of more than two symbols."""
    for row in range(len(outcomes)):
        if outcomes[row] >= 0:
            note_whole_forecast(progress, scored, p[row], signed(outcomes[row]))
            scored += 1


@stepping_kernel
def mix_step(box: Any, outcome: int) -> Any:
    """Both of those for the round that the method has just run. Clears the weights, since it adds to them."""
    p, weights, mixed, progress = box[0]
    mix_members(p, weights, mixed)
    for member in range(len(p)):
        weights[0, member] = 0.0
    if outcome >= 0 and progress.counts[0].noted:
        note_whole_forecast(progress, progress.counts[0].scored - 1, mixed[0], outcome)
    return 0.0
