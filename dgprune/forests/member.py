"""A forest at work, as a member of auto. It has the methods that an ensemble calls on a graph's engine."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.saving import history_arrays, restored_history
from dgprune.conditions.tests import Condition
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.forests.cells import word_of
from dgprune.forests.kernels.layout import Batch, Work
from dgprune.forests.kernels.rounds import run_schedule
from dgprune.forests.model import Forest
from dgprune.forests.reading import Cells, Columns
from dgprune.forests.saving import column_arrays, learned_arrays, restore_columns, restore_learned
from dgprune.forests.sources import Sources
from dgprune.forests.state import first_state, new_scratch, with_sources
from dgprune.forests.steps import ForestSteps
from dgprune.runs.engine import Forecasts, Rounds, stored
from dgprune.runs.memory import make_history_room
from dgprune.runs.options import Options
from dgprune.runs.waiting import Arrivals
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import LEARN, PEEK, at_once


class ForestMember:
    """It takes up each column when it first runs a round that has it. It leaves the scoring to its ensemble."""

    def __init__(self, forest: Forest, outcome: Condition | None, alphabet: Alphabet, options: Options) -> None:
        self.forest, self.outcome, self.alphabet, self.options = forest, outcome, alphabet, options
        self.columns = Columns(forest.known, outcome, options.absent_is_missing)
        self.sources = Sources({}, alphabet, options.group)
        self.state = first_state(forest.settings, self.sources, len(alphabet))
        self.scratch = new_scratch(self.state)
        self.lookback, self.waiting_rows = Lookback(self.sources.plan), WaitingRows(self.sources.plan.width)

    @property
    def rows(self) -> int:
        """How many rounds have gone by, learned or not."""
        return int(self.state.status["rows"][0])

    @property
    def waiting(self) -> int:
        """Under a delay, how many of them have yet to be learned."""
        return len(self.waiting_rows)

    def read(self, table: Table, peek: bool) -> Cells:
        """Check and encode a block, changing nothing."""
        return self.columns.read(table, self.sources.group, peek)

    def take_up(self, known: Mapping[str, bool]) -> None:
        """Make room for any of these columns that are new. They have been empty until now."""
        if known.keys() <= self.columns.known.keys():
            return
        old, arrays = self.sources.plan, self._history_arrays()
        self._plan_for({name: is_known for name, is_known in known.items() if name not in self.columns.known})
        plan = self.sources.plan
        if not self.rows:  # there is no history to carry over
            self.lookback, self.waiting_rows = Lookback(plan), WaitingRows(plan.width)
            return
        if self.options.delay:
            words = np.full((plan.width, self.waiting), word_of(math.nan))
            words[plan.places[: old.width]] = arrays["waiting_columns"][old.places[: old.width]]
            arrays["waiting_columns"] = words
        self._restore_history(
            arrays, lambda name, kind, shape: arrays[name] if name in arrays else np.zeros(shape, kind)
        )

    def _plan_for(self, new: Mapping[str, bool]) -> None:
        self.columns.known |= new
        self.columns.texts |= {name: self.columns.texts.get(name, {}) for name in new}
        self.sources = Sources(self.columns.known, self.alphabet, self.options.group)
        self.state = with_sources(self.state, self.sources)
        self.scratch = new_scratch(self.state)

    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can run now."""
        if "steps" in vars(self):
            self.steps.left = 0
        return make_history_room(self.lookback, rows, "auto", self.options.memory, self.rows)

    def make_room_to_peek(self) -> None:
        """A peek needs none."""

    def work(self, columns: Array, outcomes: Array, p: Array) -> Work:
        """What the kernels need for some rounds."""
        batch = Batch(columns, columns.view(np.int64), outcomes, p, self.sources.positions, int(self.options.warmup))
        many = None if len(self.alphabet) == 2 else len(self.alphabet)
        return Work(self.forest.settings, self.state, *self.scratch, batch, many)

    def _features(self, cells: Cells, rows: slice) -> Array:
        """In a peek, a column that has never been learned from is passed over."""
        features, places = np.full((self.sources.features, rows.stop - rows.start), np.nan), self.sources.places
        for name, values in zip(cells.known, cells.values, strict=True):
            if name in places:
                features[places[name]] = values[rows]
        if self.sources.group:
            features[-1] = cells.groups[rows]
        return features

    def _admit(self, cells: Cells) -> None:
        self.take_up(cells.known)
        for name, texts in cells.texts.items():
            for word, text in texts.items():
                self.columns.note(name, word, text)

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        """Fill in `out.p` for rounds `first` to `last`, and run them as PEEK, SCORE or LEARN."""
        if mode == LEARN:
            self._admit(rounds.inputs)
        while first < last:
            count = min(last - first, self.sources.plan.block_rows) if mode == PEEK else self.make_room(last - first)
            rows = slice(first, first := first + count)
            outcomes, columns = rounds.outcomes[rows], self.lookback.block(self._features(rounds.inputs, rows))
            self.lookback.fill(columns, outcomes, starts[rows], at_once(count, mode))
            run_schedule(self.work(columns, outcomes, out.p[rows]), at_once(count, mode))

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        """Defer rounds `first` to `last`, and learn the outcomes that arrive."""
        self._admit(rounds.inputs)
        rows = slice(first, last)
        self.lookback.make_room(last - first + arrivals.learned)  # new columns may have come since `make_room`
        features, p = self._features(rounds.inputs, rows), arrivals.padded(out.p[rows])
        columns, outcomes = self.waiting_rows.passing(
            self.lookback, features, rounds.outcomes[rows], starts[rows], arrivals
        )
        run_schedule(self.work(columns, outcomes, p), arrivals.schedule)
        out.p[rows] = p[arrivals.waited :]

    def restart(self) -> None:
        """Begin a new sequence."""
        self.lookback.restart()

    @cached_property
    def steps(self) -> ForestSteps:
        """The quick way to run one round at a time."""
        return ForestSteps(self)

    def next_forecast(self) -> Array | None:
        """The next round's forecast, unless it needs that round's own row."""
        if self.forest.known and (self.forest.known != "all" or any(self.columns.known.values())):
            return None
        nothing = Cells({}, np.zeros((0, 1)), np.full(1, np.nan), {})
        out = Forecasts(np.empty((1, len(self.alphabet) if len(self.alphabet) > 2 else 1)), np.zeros(0), np.zeros(0))
        self.run(Rounds(np.full(1, UNKNOWN, SYMBOL), nothing), 0, 1, out, PEEK)
        forecast: Array = out.p[0]
        return forecast

    def _history_arrays(self) -> dict[str, Array]:
        return history_arrays(self.lookback) | (self.waiting_rows.arrays(self.lookback) if self.options.delay else {})

    def _restore_history(self, arrays: Mapping[str, Array], get: Any) -> None:
        self.lookback, self.waiting_rows = (
            restored_history(self.sources.plan, get),
            WaitingRows(self.sources.plan.width),
        )
        if self.options.delay:
            self.waiting_rows.restore(self.lookback, arrays, len(self.alphabet))

    def arrays(self) -> dict[str, Array]:
        """Everything learned."""
        return column_arrays(self.columns) | learned_arrays(self.state) | self._history_arrays()

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        """Take over `arrays` in a fresh member. Refuses any that a kernel could not safely read."""
        self._plan_for(restore_columns(self.columns, arrays))
        restore_learned(self.state, arrays)
        self._restore_history(arrays, partial(stored, arrays))

    def copy(self) -> ForestMember:
        """A member that has learned the same, and shares nothing that changes."""
        twin = ForestMember(self.forest, self.outcome, self.alphabet, self.options)
        twin.restore(self.arrays())
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return ForestMember, (self.forest, self.outcome, self.alphabet, self.options), self.arrays()

    def __setstate__(self, arrays: Mapping[str, Array]) -> None:
        self.restore(arrays)
