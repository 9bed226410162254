"""A panel of experts at work."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.conditions.tests import outcome_columns
from dgprune.data import cells
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError, DgpruneError, ModelError, quoted, suggestion
from dgprune.experts.advice import Advice, read_advice
from dgprune.experts.columns import LIST_THEM, copies_of_outcome, offered_experts, refuse_unlike_forecasts
from dgprune.experts.history import History, Record
from dgprune.experts.kernels.rounds import POSITION, ROWS, ExpertBatch, ExpertMachine, run_experts
from dgprune.experts.methods import Method
from dgprune.experts.panel_growth import with_room
from dgprune.experts.panels import first_machine
from dgprune.experts.saving import expert_arrays, restore_experts
from dgprune.runs.engine import Engine, Forecasts, Rounds
from dgprune.runs.options import Options
from dgprune.runs.outcomes import outcome_column, symbol_numbers
from dgprune.specialists.rounds import LEARN, PEEK

if TYPE_CHECKING:
    from dgprune.experts.steps import ExpertSteps
    from dgprune.runs.report import Report

_LARGEST = 1e150  # squares must not overflow
_NOT_A_PROBABILITY = (
    "is not a probability in [0, 1] (odds are not probabilities: give 1 / odds; write 90 percent as 90%)"
)


def _allowed(method: Method) -> tuple[float, float, str]:
    """The range of real outcomes and forecasts, and what to say of one outside it."""
    if method.self_tuning or method.kind == "plug-in":
        return -_LARGEST, _LARGEST, f"is beyond {_LARGEST:g}"
    low, high = method.setting("low"), method.setting("high")
    advice = (
        f"give the range of outcomes and forecasts, as in {method.kind}:low=0,high=1000, or use seg with no settings"
    )
    return low, high, f"is outside [{low:g}, {high:g}]; {advice}"


def _is_silent_or_outcome(table: Table, name: str, outcomes: Array) -> bool:
    """Whether a column that is no expert may be passed over: it holds no advice, or it repeats the outcome."""
    values = Feature(name).read(table)
    return bool(((values != values) | (values == outcomes)).all())


class ExpertEngine(Engine):
    def __init__(self, model: Method, alphabet: Alphabet, options: Options) -> None:
        super().__init__(model, alphabet, options)
        if len(alphabet) > 2:
            raise ModelError(f"{model.name} combines forecasts of two symbols, and the alphabet has {len(alphabet)}")
        self.method, self.history = model, History()
        self.real = model.traits.loss == "square" and model.alphabet is None
        self.allowed = _allowed(model) if self.real else (0.0, 1.0, _NOT_A_PROBABILITY)
        self._names: tuple[str, ...] = ()
        self.numbers: dict[str, int] = {}
        self.machine: ExpertMachine = None  # type: ignore[assignment]  # until the experts are known
        if model.experts:
            self.seat(model.experts)

    def seat(self, names: tuple[str, ...]) -> None:
        """Fix the experts, from the model or else from the first data."""
        self.machine = first_machine(self.method, names, int(self.options.warmup))
        self._names, self.numbers = names, {name: number for number, name in enumerate(names)}

    @property
    def experts(self) -> tuple[str, ...]:
        return self._names

    @property
    def rows(self) -> int:
        return int(self.machine.clock[ROWS]) if self._names else 0

    @cached_property
    def hidden(self) -> list[str]:
        """The columns that the outcome is made from."""
        return outcome_columns(self.method.outcome)

    def trial(self, names: tuple[str, ...]) -> "ExpertEngine":
        """A fresh engine with these experts, for a forecast before the first round has settled them."""
        return type(self)(replace(self.method, experts=names), self.alphabet, self.options)

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = self._read_outcomes(table, peek)
        if leaked := set(self.method.experts or ()) & set(self.hidden):
            raise ModelError(f"{quoted(leaked.pop())} is the outcome, so it cannot be an expert")
        names = self._experts_in(table, outcomes)
        if table.matrix is not None and not set(names) <= set(table.names) and len(names) == len(table.names):
            table = replace(table, names=names)  # a matrix has no names of its own
        advice = self._advice(table.padded(names) if table.ragged else table, names)
        if not self.rows and not len(advice.starts):
            copies = [] if self._names else copies_of_outcome(names, advice.values, outcomes)
            if copies:
                names = tuple(name for name in names if name not in copies)
                advice = self._advice(table, names)
            if self.real and "low" not in self.method.settings and (self.method.experts or not self._names):
                refuse_unlike_forecasts(names, advice.values, outcomes, listed=bool(self.method.experts))
        if not names:
            raise DataError(f"{self.method.name} needs a table with a column of numbers for each expert")
        return Rounds(outcomes, advice, list(table.starts), names)

    def _experts_in(self, table: Table, outcomes: Array) -> tuple[str, ...]:
        unnamed = table.is_sparse or (table.matrix is not None and len(table.names) == len(self._names))
        if self.method.experts or (self._names and unnamed):
            return self._names
        if not self._names:
            return tuple(offered_experts(table, self.hidden))
        for name in offered_experts(table, self.hidden, self.numbers):
            if name not in self.numbers and not _is_silent_or_outcome(table, name, outcomes):
                self.number_of(name)
        return self._names

    def _advice(self, table: Table, names: tuple[str, ...]) -> Advice:
        try:
            return read_advice(table, names, *self.allowed)
        except DataError as error:
            if not self.method.experts:
                error.args = (f"{error}; if that column is not an expert, {LIST_THEM}",)
            raise

    def admit(self, rounds: Rounds) -> None:
        if len(rounds) and not self._names:
            self.trial(rounds.experts).make_room(len(rounds))  # a run that is past a limit settles nothing
            self.seat(rounds.experts)

    def peek(self, table: Table) -> Forecasts:
        return super().peek(table) if self._names else self.trial(self.read(table, peek=True).experts).peek(table)

    def _read_outcomes(self, table: Table, peek: bool) -> Array:
        if peek or not self.real:
            numbers = symbol_numbers(self.method, self.alphabet, table, peek)
            return np.where(numbers < 0, np.nan, numbers)
        column, name = outcome_column(self.method, table)
        outcomes = (
            column.astype(np.float64) if isinstance(column, np.ndarray) else table.convert(column, name, cells.number)
        )
        for row in np.flatnonzero((outcomes < self.allowed[0]) | (outcomes > self.allowed[1]))[:1]:
            table.refuse(int(row), name, outcomes[row], self.allowed[2])
        return outcomes

    def number_of(self, name: Any) -> int:
        if str(name) not in self.numbers:
            raise DataError(
                f"{quoted(name)} is not one of the experts, which the first round fixed unless experts= lists them;"
                f" {suggestion(str(name), self._names)}"
            )
        return self.numbers[str(name)]

    def make_room(self, rows: int) -> int:
        self.machine, rows = with_room(self.machine, self.method, rows)
        return rows

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN) -> None:
        peek = mode == PEEK
        keep = self.options.hindsight and not peek
        p = out.p[first:last, 0] if len(out.p) else np.empty(0)
        losses = out.losses[first:last] if len(out.losses) else np.empty((last - first) * keep)
        outcomes = rounds.outcomes[first:last]
        self._run(outcomes, rounds.inputs, first, p, losses, out.weights[first:last], peek)
        if keep:
            scored = np.where(np.isnan(losses), np.nan, outcomes)
            self.history.add(Record(scored, rounds.inputs.rows(first, last), losses.copy()))

    def _run(
        self, outcomes: Array, advice: Advice, first: int, p: Array, losses: Array, weights: Array, peek: bool
    ) -> None:
        values, row_step, expert_step = advice.flat
        said = values[first * row_step :], advice.who, advice.starts[first:]
        batch = ExpertBatch(outcomes, *said, row_step, expert_step, p, losses, weights)
        run_experts(self.machine, batch, 0, len(outcomes), peek)

    def _inputs_between(self, inputs: Advice, first: int, last: int) -> Advice:
        return inputs.rows(first, last)

    def restart(self) -> None:
        if self._names:
            self.machine.clock[POSITION] = 0

    @cached_property
    def steps(self) -> "ExpertSteps":
        from dgprune.experts.steps import ExpertSteps

        return ExpertSteps(self)

    def fingerprint(self, rounds: Rounds) -> Array:
        advice = rounds.inputs.sparse()
        sums = np.bincount(advice.rounds(), (advice.values + 1) * np.sqrt(advice.who + 2.0), len(rounds))
        return np.column_stack([rounds.outcomes, sums])

    def weights(self, record: Record) -> Array:
        """Each round's weights among the awake, by running the record again."""
        again = type(self)(replace(self.method, experts=self._names), self.alphabet, Options(hindsight=False))
        out = again.forecasts(len(record.outcomes), p=False, weights=True)
        again.feed(Rounds(record.outcomes, record.advice), out)
        return out.weights

    def report(self) -> "Report":
        from dgprune.experts.report import ExpertReport

        if not self._names:
            raise DgpruneError("there is nothing to report before the first round")
        return ExpertReport(self)

    def arrays(self) -> dict[str, Array]:
        return expert_arrays(self)

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        restore_experts(self, arrays, trusted)
