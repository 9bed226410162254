"""Backtesting outcomes that arrive late, for any model."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dgprune.conditions.features import Label
from dgprune.data.tables import Array, Table
from dgprune.runs.engine import Engine, Forecasts, Rounds, start_flags, stored
from dgprune.runs.model import Model
from dgprune.runs.packing import label_in
from dgprune.runs.report import Report
from dgprune.runs.waiting import Arrivals, arrived_before
from dgprune.specialists.rounds import DEFER, LEARN

_MOST_ROWS = 2**16


class DelayedEngine(Engine):
    """Says when each outcome arrives. The `prompt` engine holds the rows that wait, and takes its own single rounds.

    Under a delay of N rows, a row is learned once N more have been forecast. Under a delay by a column, the rows of a
    *day*, which are a run of equal values, are learned just before the first row of the next.
    """

    def __init__(self, prompt: Engine) -> None:
        self.alphabet, self.options = prompt.alphabet, prompt.options
        self.prompt, delay = prompt, prompt.options.delay
        self.scorer = prompt.scorer
        self._days = Label(delay, "day") if isinstance(delay, str) else None
        self._rows_late = 0 if isinstance(delay, str) else delay
        self._day = math.nan  # that of the latest row
        self._tomorrow: Engine | None = None  # a copy that has learned that day, for forecasts of another

    @property
    def model(self) -> Model:  # type: ignore[override]
        """The prompt engine's, which its first round may settle."""
        return self.prompt.model

    @property
    def experts(self) -> tuple[str, ...]:
        return self.prompt.experts

    @property
    def rows(self) -> int:
        return self.prompt.rows

    @property
    def waiting(self) -> int:
        return self.prompt.waiting

    @property
    def groups_begun(self) -> int:
        return self.prompt.groups_begun

    def read(self, table: Table, peek: bool = False) -> Rounds:
        rounds = self.prompt.read(table, peek)
        return rounds if self._days is None else replace(rounds, days=self._days.read(table))

    def admit(self, rounds: Rounds) -> None:
        self.prompt.admit(rounds)

    def make_room(self, rows: int) -> int:
        return self.prompt.make_room(rows)

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN) -> None:
        assert mode != LEARN
        self.prompt.run(rounds, first, last, out, mode)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        self.prompt.run_late(rounds, first, last, out, arrivals, starts)

    def feed(self, rounds: Rounds, out: Forecasts, first: int = 0, last: int | None = None) -> None:
        last, self._tomorrow = len(rounds) if last is None else last, None
        starts = start_flags(rounds, first, last)
        while first < last:
            # Forecasting a row and learning one each take a round's room.
            room = self.prompt.make_room(min(2 * (last - first) + self.waiting, _MOST_ROWS))
            stop = min(last, first + room)
            days = rounds.days[first:stop] if self._days else None
            arrived = arrived_before(stop - first, self.waiting, self._rows_late, days, self._day)
            rows = int(np.searchsorted(np.arange(len(arrived) - 1) + arrived[:-1], room))
            arrived = np.append(arrived[:rows], min(arrived[rows], room - rows))
            self.run_late(rounds, first, first + rows, out, Arrivals.of(arrived, self.waiting), starts)
            first += rows
            if rows and self._days:
                self._day = rounds.days[first - 1]
        self.catch_up()

    def catch_up(self) -> None:
        """Learn the outcomes that are due, and for which a block had no room."""
        while not self._days and self.waiting > self._rows_late:
            self.arrive()

    def _engine_for(self, day: float) -> Engine:
        """The engine that forecasts a row of this day."""
        if day == self._day or not self.waiting:
            return self.prompt
        if self._tomorrow is None:
            tomorrow = self.prompt.copy()
            while tomorrow.waiting:
                tomorrow.steps.arrive()
            self._tomorrow = tomorrow
        return self._tomorrow

    def peek(self, table: Table) -> Forecasts:
        out = self.prompt.peek(table)
        if self._days and (is_later := (days := self._days.read(table)) != self._day).any():
            out.p[is_later] = self._engine_for(days[is_later][0]).peek(table).p[is_later]
        return out

    def _inputs_between(self, inputs: Any, first: int, last: int) -> Any:
        return self.prompt._inputs_between(inputs, first, last)

    def restart(self) -> None:
        self._tomorrow = None
        self.prompt.restart()

    @cached_property
    def steps(self) -> DelayedEngine:
        return self

    def predict(self, x: Any = None) -> Any:
        """The next round's forecast, given its row."""
        engine = self._engine_for(label_in(self._days, x)) if self._days else self.prompt
        return engine.steps.predict(x)

    def update(self, outcome: Any, x: Any = None, mode: int = DEFER) -> None:
        """Score one round, and learn those whose outcomes arrive."""
        waiting = self.prompt.waiting
        if label_in(self._days, x) != self._day if self._days else waiting > self._rows_late:
            self.feed(self.as_block(outcome, x), self.forecasts(0))  # which checks the row before it learns any
            return
        self._tomorrow = None
        self.prompt.steps.update(outcome, x, mode)
        if waiting == self._rows_late and not self._days:
            self.arrive()

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        self.prompt.steps.arrive()

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked."""
        days = np.array([label_in(self._days, x)] if self._days else [])
        return replace(self.prompt.steps.as_block(outcome, x), days=days)

    def next_forecast(self) -> Array | None:
        return None if self._days else self.prompt.next_forecast()

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([self.prompt.fingerprint(rounds), *([rounds.days] if self._days else [])])

    def report(self) -> Report:
        return self.prompt.report()

    def copy(self) -> DelayedEngine:
        twin = DelayedEngine(self.prompt.copy())
        twin._day = self._day
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return DelayedEngine, (self.prompt,), {"latest_day": np.array([self._day])}

    def __setstate__(self, arrays: Mapping[str, Array]) -> None:
        self._day = float(stored(arrays, "latest_day", np.float64, (1,))[0])

    def arrays(self) -> dict[str, Array]:
        return self.prompt.arrays() | {"latest_day": np.array([self._day])}

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        self.prompt.restore(arrays, trusted)
        self.__setstate__(arrays)
