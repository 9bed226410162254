"""A method's memory, and the steps on it from which methods build their updates.

The pool holds a weight and a prior for each specialist, both wide numbers. Specialist `layer * experts + expert`
follows that expert. Most methods have one layer, and what further layers mean is up to the method.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from dgprune.jit.compiling import Array, index, inlined, record, signed
from dgprune.specialists.rounds import LEARN, SCORE, Progress
from dgprune.specialists.weights import Awake, apply_rule, find_shares, mean_factor, predict_and_update, shared_mean
from dgprune.specialists.wide import Wide, stored_from_logs

WIDTH = 4  # of a specialist in the pool
PRIOR = 2  # from its weight to its prior

_COUNTS = record(
    updates="i8",  # rounds that changed the weights
    all_asleep="i8",  # rounds that had an outcome to score, but no advice
)


def _copied(part: Any) -> Any:
    if isinstance(part, tuple):
        return type(part)(*map(_copied, part))
    return part.copy() if isinstance(part, np.ndarray) else part


class State(NamedTuple):
    """All that a round reads and writes. It holds no bool, since numba cannot store one for single rounds."""

    experts: int
    warmup: int
    real: int  # 1 if the outcomes are real numbers
    symbols: int  # or 2 for those
    settings: Array  # one record, with a field for each of the method's settings
    progress: Progress
    counts: Array  # one record
    pool: Array
    layers: Array  # in how many layers each expert wakes; empty if just in the first
    awake: Awake
    followed: Array  # the expert of each awake specialist
    said: Array  # for more than two symbols, room for what each awake expert says: [expert, symbol]
    forecast: Array  # and for what the method does
    own: Any  # whatever else the method needs: an array, or a NamedTuple of arrays, ints and floats

    def copy(self) -> State:
        """A state that shares no array with this one, and takes no notes."""
        return cast(State, _copied(self._replace(progress=self.progress.copy())))

    @classmethod
    def at_start(cls, log_priors: Array, settings: Mapping[str, float], warmup: int, real: bool, symbols: int) -> State:
        """One layer, with each weight at its prior."""
        experts = len(log_priors)
        return cls(
            experts=experts,
            warmup=warmup,
            real=int(real),
            symbols=symbols,
            settings=np.array([tuple(settings.values())], _settings_record(tuple(settings))),
            progress=Progress.at_start(),
            counts=np.zeros(1, _COUNTS),
            pool=new_pool(log_priors),
            layers=np.zeros(0, np.int64),
            awake=Awake.for_up_to(experts),
            followed=np.zeros(experts, np.uint32),
            said=np.zeros((experts if symbols > 2 else 0, symbols)),
            forecast=np.zeros(symbols),
            own=(),
        )

    def with_layers(self, pool: Array, layers: Array) -> State:
        """The state with another pool, in which each expert wakes in so many `layers`."""
        most = len(pool) // WIDTH
        return self._replace(pool=pool, layers=layers, awake=Awake.for_up_to(most), followed=np.zeros(most, np.uint32))

    @property
    def updates(self) -> int:
        """How many rounds have changed the weights."""
        return int(self.counts["updates"][0])

    def weights(self, layers: int) -> WideNumbers:
        """The weights in the first so many layers, for saving."""
        return WideNumbers(self.pool, offsets_of(layers * self.experts).reshape(layers, self.experts))


@cache
def _settings_record(keys: tuple[str, ...]) -> np.dtype[Any]:
    """numba keeps every dtype object that it is called with, so equal ones had better be the same."""
    return record(**dict.fromkeys(keys, "f8"))


class WideNumbers(NamedTuple):
    """An array to save, whose cells are the wide numbers at `offsets` in `memory`."""

    memory: Array
    offsets: Array


class Numbers(NamedTuple):
    """An array to save as it is. Loading refuses a cell outside its range."""

    view: Array
    least: float
    most: float


SavedArray = WideNumbers | Numbers


def offsets_of(specialists: int) -> Array:
    """Where each of the first so many specialists is in the pool."""
    return (WIDTH * np.arange(specialists)).astype(np.uint32)


def new_pool(log_priors: Array, empty: bool = False) -> Array:
    """A specialist for each prior. Its weight starts there, or at 0 if `empty`."""
    priors = stored_from_logs(log_priors)
    return np.column_stack([np.zeros_like(priors) if empty else priors, priors]).ravel()


@inlined
def fill_shares(state: State, count: int) -> None:
    """Fill in `state.awake.shares`: each awake specialist's weight, as a fraction of theirs together."""
    find_shares(state.pool, state.awake, count, signed(PRIOR))


@inlined
def chance_of(state: State, i: int, symbol: int) -> float:
    """The probability that an awake specialist gives a symbol."""
    if state.symbols > 2:
        return float(state.said[state.followed[index(i)], symbol])
    return float(state.awake.says[index(i)] if symbol else 1.0 - state.awake.says[index(i)])


@inlined
def mean_advice(state: State, count: int) -> float:
    """The weighted mean of what the awake say. This fills in their shares too."""
    find_shares(state.pool, state.awake, count, signed(PRIOR))
    return shared_mean(state.awake.shares, state.awake.says, count)


@inlined
def update_weights(state: State, count: int, mode: int) -> tuple[float, Wide]:
    """The weighted means of the advice and, unless this is a peek, of `state.awake.factors`.

    When learning, each awake weight is multiplied by its factor, and they keep their total. This is the specialist
    update of Freund, Schapire, Singer and Warmuth (1997), Figure 2.
    """
    mean, chance = predict_and_update(state.pool, state.awake, count, signed(PRIOR), mode == LEARN)
    if mode == SCORE:
        chance = mean_factor(state.pool, state.awake, count, signed(PRIOR))
    return mean, chance


@inlined
def shared_rule(state: State, count: int, outcome: float, mode: int, rule: int) -> tuple[float, Wide]:
    """A round under one of the rules that graphs use too, as `Update.forecast` gives it."""
    forecast = apply_rule(state.pool, state.awake, count, signed(PRIOR), rule, state.settings[0].eta, outcome)
    return forecast, update_weights(state, count, mode)[1]


class Update(NamedTuple):
    """A method's part of a round, as `@inlined` functions. They run only if someone is awake.

    `count` specialists are awake. `state.awake.says` holds their advice, and under log loss `state.awake.factors`
    holds the probability that each gave the outcome. With more than two symbols both hold that, and the outcome is
    its symbol's number.

    Attributes:
        forecast: `(state, count, outcome, mode)` gives the forecast, and the mean factor as `update_weights` does.
            Under log loss that is the probability of the outcome. It may learn only if the mode is LEARN. The outcome
            may be NaN in a peek, and must never change the forecast.
        before: `(state, count)` runs first, in every mode, so it may change nothing that is saved.
        after: `(state, count, mean_factor)` runs after a round that changed the weights, and moves weight between
            experts. `state.counts[0].updates` includes that round.
        shares: `(state, count)` leaves each specialist's part in the coming forecast in `state.awake.shares`.
        distribution: `(state, count)` fills in `state.forecast`, for more than two symbols. By default it is the
            mean of the advice by those shares.
    """

    forecast: Callable[[State, int, float, int], tuple[float, Wide]]
    before: Callable[[State, int], None] | None = None
    after: Callable[[State, int, Wide], None] | None = None
    shares: Callable[[State, int], None] = fill_shares
    distribution: Callable[[State, int], None] | None = None
