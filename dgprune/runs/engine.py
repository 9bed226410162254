"""What the predictor asks of every engine."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from dgprune import limits
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import LimitError, StateError
from dgprune.runs.model import Model
from dgprune.runs.options import Options
from dgprune.runs.report import Report, Summary
from dgprune.runs.scorer import Scorer
from dgprune.runs.waiting import Arrivals
from dgprune.specialists.rounds import LEARN, PEEK, Progress


@dataclass(frozen=True)
class Rounds:
    """A block of checked input, which shares no memory with the user's."""

    outcomes: Array  # symbol numbers with -1 for unknown, or real numbers with NaN
    inputs: Any  # in the form that the engine needs
    starts: list[int] = field(default_factory=list)
    experts: tuple[str, ...] = ()  # the columns that were taken for experts
    groups: Array = field(default_factory=lambda: np.zeros(0))  # their identities
    days: Array = field(default_factory=lambda: np.zeros(0))  # their identities, under a delay by a column

    def __len__(self) -> int:
        return len(self.outcomes)

    def starts_between(self, first: int, last: int) -> list[int]:
        """Those of rounds `first` to `last` that begin a sequence."""
        return self.starts[bisect_left(self.starts, first) : bisect_left(self.starts, last)]

    def known(self, rows: slice = slice(None)) -> Array:
        """For each round, whether its outcome is known."""
        return ~np.isnan(self.outcomes[rows]) if self.outcomes.dtype.kind == "f" else self.outcomes[rows] >= 0


class Forecasts(NamedTuple):
    """Room for a block's results. An engine fills in the arrays that are not empty."""

    p: Array  # a column for each symbol, or just one for two symbols or a real outcome
    losses: Array  # NaN in a round that is not scored
    weights: Array  # a column for each expert

    def of(self, rows: slice) -> Forecasts:
        """The room for some of the rounds."""
        return Forecasts(self.p[rows], self.losses[rows], self.weights[rows])


class Steps(Protocol):
    """An engine's rounds one at a time."""

    def predict(self, x: Any = None) -> Any:
        """The next round's forecast, given its row."""

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it."""

    def arrive(self) -> None:
        """Learn the round that has waited longest."""

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked as `update` would, to be fed as a block."""


class Engine(ABC):
    """A model at work: it checks input, owns the arrays that its kernel runs on, and can report."""

    scorer: Scorer  # each engine attaches it to its kernel's progress

    def __init__(self, model: Model, alphabet: Alphabet, options: Options) -> None:
        self.alphabet = alphabet
        self.options = options
        self.model = model

    @property
    def experts(self) -> tuple[str, ...]:
        """The names of the experts, if the model combines any."""
        return ()

    @property
    @abstractmethod
    def waiting(self) -> int:
        """Under a delay, how many rounds have been forecast and not yet learned."""

    @property
    @abstractmethod
    def groups_begun(self) -> int:
        """How many groups have had their first round since this engine was made."""

    def forecasts(self, rows: int, p: bool = True, losses: bool = False, weights: bool = False) -> Forecasts:
        """Room for the results that are asked for."""
        columns = len(self.alphabet) if len(self.alphabet) > 2 else 1
        return Forecasts(
            np.empty((rows * p, columns)), np.empty(rows * losses), np.zeros((rows * weights, len(self.experts)))
        )

    @property
    @abstractmethod
    def rows(self) -> int:
        """How many rounds have gone by, scored or not."""

    @abstractmethod
    def read(self, table: Table, peek: bool = False) -> Rounds:
        """Check and encode a block, changing nothing. With `peek`, the outcomes are not read."""

    def admit(self, rounds: Rounds) -> None:
        """Settle whatever the first rounds settle. Call this before making room for their forecasts."""
        return

    def peek(self, table: Table) -> Forecasts:
        """The forecast for each row, as if each came next."""
        rounds = self.read(table, peek=True)
        out = self.forecasts(len(rounds))
        self.make_room_to_peek()
        self.run(rounds, 0, len(rounds), out, PEEK)
        return out

    @abstractmethod
    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can run now: at least one, or else this raises."""

    def make_room_to_peek(self) -> None:
        """A peek keeps nothing, so it may pass the memory limit."""
        return

    @abstractmethod
    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN) -> None:
        """Run rounds `first` to `last`, for which there is room, as PEEK, SCORE or LEARN."""

    @abstractmethod
    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        """Defer rounds `first` to `last`, and learn the outcomes that arrive. Each of both takes a round's room.

        `starts` says whether each round begins a sequence, and is empty if none does.
        """

    def feed(self, rounds: Rounds, out: Forecasts, first: int = 0, last: int | None = None) -> None:
        """Run a block, or part of one. If memory runs out, the rounds before that one have run."""
        last = len(rounds) if last is None else last
        for stop in (*rounds.starts_between(first, last), last):
            while first < stop:
                count = min(stop - first, self.make_room(last - first))
                self.run(rounds, first, first + count, out)
                first += count
            if stop < last:
                self.restart()

    def part(self, rounds: Rounds, first: int, last: int) -> Rounds:
        """Rounds `first` to `last`, as a block of their own."""
        starts = [start - first for start in rounds.starts_between(first, last)]
        inputs, rows = self._inputs_between(rounds.inputs, first, last), slice(first, last)
        return Rounds(rounds.outcomes[rows], inputs, starts, rounds.experts, rounds.groups[rows], rounds.days[rows])

    @abstractmethod
    def _inputs_between(self, inputs: Any, first: int, last: int) -> Any: ...

    def copy(self) -> Engine:
        """An engine that has learned the same, and shares nothing that changes."""
        twin = type(self)(self.model, self.alphabet, self.options)
        twin.restore(self.arrays(), trusted=True)
        return twin

    def rewound(self, origin: Self) -> Engine:
        """An engine that forecasts as `origin` does, made from this copy of it, which has since run a few rounds.

        It may be this one, with just those rounds undone. It is good for forecasts alone, and not for reports.
        """
        return origin.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would part the arrays that are views of one another.
        return type(self), (self.model, self.alphabet, self.options), self.arrays()

    def __setstate__(self, arrays: Mapping[str, Array]) -> None:
        self.restore(arrays, trusted=True)

    @abstractmethod
    def restart(self) -> None:
        """Begin a new sequence."""

    @cached_property
    @abstractmethod
    def steps(self) -> Steps:
        """The quick way to run one round at a time."""

    def next_forecast(self) -> Array | None:
        """The next round's forecast, unless it needs that round's own row."""
        return None

    @abstractmethod
    def fingerprint(self, rounds: Rounds) -> Array:
        """A row of numbers for each round, equal when the rounds are."""

    def summary(self, progress: Progress, loss_name: str, real: bool = False) -> Summary:
        """What every report needs. `real` says that the outcomes are real numbers."""
        counts, columns = progress.counts[0], self.model.columns
        return Summary(
            model=self.model,
            options=self.options,
            alphabet=None if real else self.alphabet.symbols,
            columns=self.experts if columns is None else list(dict.fromkeys(columns)),
            loss_name=loss_name,
            loss=progress.total_loss(),
            rounds=int(counts.scored),
            unscored=int(counts.rows - counts.scored),
            first_infinite_round=int(counts.first_infinite) if counts.first_infinite >= 0 else None,
            next_forecast=None if isinstance(self.options.delay, str) else self.next_forecast(),
            tallies=self.scorer.tallies(),
        )

    @abstractmethod
    def report(self) -> Report:
        """A report that reads this engine when asked, so the engine must not run again."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """Everything learned."""

    @abstractmethod
    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        """Take over `arrays` in a fresh engine. Unless trusted, refuse any that a kernel could not safely read."""


def check_forecast_cells(rounds: int, symbols: int) -> None:
    """Refuse to hold the whole forecasts of so many rounds, if a large alphabet would make them fill the memory."""
    if symbols > limits.CLASSES and rounds * symbols > limits.FORECAST_CELLS:
        raise LimitError(
            f"the forecasts of {rounds:,} rounds of {symbols:,} symbols would pass the limit of"
            f" {limits.FORECAST_CELLS:,} probabilities; use report.losses, train, or predict with top="
        )


def start_flags(rounds: Rounds, first: int, last: int) -> Array:
    """Whether each round up to `last` begins a sequence, from `first` on. Empty if none does."""
    beginning = rounds.starts_between(first, last)
    flags = np.zeros(last if len(beginning) else 0, np.bool_)
    flags[beginning] = True
    return flags


def stored(arrays: Mapping[str, Array], name: str, dtype: Any, shape: tuple[int | None, ...]) -> Array:
    """A copy of a saved array, checked against a shape in which None is any length."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, actual) for wanted, actual in zip(shape, array.shape, strict=True))
    ):
        raise StateError(f"its {name} does not fit its model")
    return np.array(array, order="C")
