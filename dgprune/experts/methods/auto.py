"""The way to combine probabilities that needs no choosing. docs/method.md defines it, and says what it was tuned on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dgprune.experts.kernels.state import Numbers, SavedArray, State, Update, chance_of, fill_shares, update_weights
from dgprune.experts.methods.fixed_share import Redraws, Switching, catch_up, keep_copies
from dgprune.jit.compiling import Array, helper, index, inlined, log, signed
from dgprune.specialists.blending import blend, learn_blend
from dgprune.specialists.rounds import LEARN
from dgprune.specialists.wide import Wide

PARTS = ("switching", "plain mean", "blend")
PART_PRIORS = (0.3, 0.2, 0.5)
_SWITCHING, _MEAN, _BLEND = range(3)

# The blend's inputs: the plain mean, and against that the switching forecast and the geometric mean. Then there is one
# that favours each symbol, and one for each expert against the geometric mean, unless there are too many of either.
_OF_MEAN, _OF_SWITCHING, _OF_PRODUCT, _FIRST_SHIFT = range(4)
_MOST_SHIFTS, _MOST_APART = 8, 24
_LEAST_CHANCE = 1e-12
_FURTHEST = 4.0  # in log-odds: no expert counts as further than this from the plain mean


class Tuning(NamedTuple):
    """The spreads of the priors on the blend's exponents, and what each round adds to their variances."""

    mean: float = 0.15
    switching: float = 0.5
    product: float = 0.5
    shift: float = 0.05
    expert: float = 0.5  # of all of them together
    drift: float = 1e-6


TUNING = Tuning()


class Parts(NamedTuple):
    """What auto keeps, beside the weights of switching."""

    falling: int  # these three are those of `Redraws`
    rate: float
    last_awake: Array
    weights: Array  # of the parts
    losses: Array
    exponents: Array  # of the blend
    covariance: Array
    drift: float
    shifts: int  # how many of its inputs are those
    said: Array  # room for one round: [part, symbol]
    logs: Array  # [input, symbol]
    room: Array


@helper
def _consult(state: State, count: int) -> None:
    """Fill in what each part says, and the blend's inputs."""
    own, symbols, apart = state.own, state.symbols, _FIRST_SHIFT + state.own.shifts
    said, logs = own.said, own.logs
    fill_shares(state, count)
    for symbol in range(symbols):
        weighted, total = 0.0, 0.0
        for i in range(count):
            weighted += state.awake.shares[index(i)] * chance_of(state, i, symbol)
            total += chance_of(state, i, symbol)
        said[_SWITCHING, symbol], said[_MEAN, symbol] = weighted, total / count
    for symbol in range(1, symbols):
        mean = log((said[_MEAN, symbol] + _LEAST_CHANCE) / (said[_MEAN, 0] + _LEAST_CHANCE))
        switching = log((said[_SWITCHING, symbol] + _LEAST_CHANCE) / (said[_SWITCHING, 0] + _LEAST_CHANCE))
        logs[_OF_MEAN, symbol], logs[_OF_SWITCHING, symbol], product = mean, switching - mean, 0.0
        for place in range(apart, len(logs)):
            logs[index(place), symbol] = 0.0
        for i in range(count):
            odds = (chance_of(state, i, symbol) + _LEAST_CHANCE) / (chance_of(state, i, signed(0)) + _LEAST_CHANCE)
            own.room[0, index(i % own.room.shape[1])] = away = min(max(log(odds) - mean, -_FURTHEST), _FURTHEST)
            product += away / count
        logs[_OF_PRODUCT, symbol] = product
        for i in range(count if len(logs) > apart else 0):
            logs[index(apart + state.followed[index(i)]), symbol] = own.room[0, index(i)] - product
    blend(own.exponents, logs, len(logs), symbols, said[_BLEND])


@inlined
def _chance(own: Parts, symbol: int) -> float:
    total = 0.0
    for part in range(len(own.weights)):
        total += own.weights[part] * own.said[part, symbol]
    return total


@inlined
def _before(state: State, count: int) -> None:
    catch_up(state, count)
    _consult(state, count)


@inlined
def _distribution(state: State, count: int) -> None:
    for symbol in range(state.symbols):
        state.forecast[symbol] = _chance(state.own, symbol)


@helper
def _learn_parts(own: Parts, symbols: int, outcome: int, chance: float, updates: int) -> None:
    """Bayes's rule, and then a redraw so seldom that all of them together cost ln 2."""
    rate = 1.0 / (updates + 2.0) ** 2
    for part, prior in enumerate(PART_PRIORS):
        own.losses[part] -= log(own.said[part, outcome])
        own.weights[part] = (1.0 - rate) * own.weights[part] * own.said[part, outcome] / chance + rate * prior
    logs = own.logs
    learn_blend(own.exponents, own.covariance, logs, len(logs), symbols, own.said[_BLEND], outcome, own.drift, own.room)


@inlined
def _forecast(state: State, count: int, outcome: float, mode: int) -> tuple[float, Wide]:
    symbol = signed(outcome) if outcome == outcome else signed(0)
    forecast, chance = min(_chance(state.own, signed(1)), 1.0), _chance(state.own, symbol)
    if mode == LEARN:
        update_weights(state, count, mode)
        _learn_parts(state.own, state.symbols, symbol, chance, state.counts[0].updates)
    return forecast, (chance, 0.0)


class AutoMethod(Switching):
    """Bayes's rule over `Switching`, the plain mean of the awake, and a learned product that can rescale them.

    >>> import dgprune
    >>> report = dgprune.evaluate(dgprune.combine("auto"), [1] * 200, {"a": [0.6] * 200, "b": [0.7] * 200})
    >>> bool(report.p[-1] > 0.8)
    True
    """

    def prepare(self, state: State, log_priors: Array) -> State:
        state, experts, symbols = super().prepare(state, log_priors), state.experts, state.symbols
        shifts = symbols if symbols <= _MOST_SHIFTS else 0
        spreads = [TUNING.mean, TUNING.switching, TUNING.product, *[TUNING.shift] * shifts]
        spreads += [TUNING.expert / math.sqrt(experts)] * (experts if experts <= _MOST_APART else 0)
        logs = np.zeros((len(spreads), symbols))
        logs[_FIRST_SHIFT:][:shifts] = np.eye(shifts, symbols) - np.eye(shifts, 1)
        redraws: Redraws = state.own
        return state._replace(
            own=Parts(
                *redraws,
                weights=np.array(PART_PRIORS),
                losses=np.zeros(len(PARTS)),
                exponents=np.eye(1, len(spreads))[0],
                covariance=np.diag(np.square(spreads)),
                drift=TUNING.drift,
                shifts=shifts,
                said=np.zeros((len(PARTS), symbols)),
                logs=logs,
                room=np.zeros((3, len(spreads))),
            )
        )

    def saved(self, state: State) -> dict[str, SavedArray]:
        return super().saved(state) | {
            "part_weights": Numbers(state.own.weights, 1e-60, 2.0),
            "part_losses": Numbers(state.own.losses, -1.0, math.inf),
            "blend_exponents": Numbers(state.own.exponents, -1e100, 1e100),
            "blend_covariance": Numbers(state.own.covariance, -1e100, 1e100),
        }

    def update(self) -> Update:
        return Update(_forecast, before=_before, after=keep_copies, distribution=_distribution)

    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        return super().timing_cost(switches, rounds) + math.log(2 / PART_PRIORS[_SWITCHING])

    def parts(self, state: State) -> list[tuple[str, float, float]]:
        return [
            (name, loss, math.log(2 / prior))
            for name, loss, prior in zip(PARTS, state.own.losses.tolist(), PART_PRIORS, strict=True)
        ]
