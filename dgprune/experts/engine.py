"""The engine of a method: it reads tables of advice, and runs a combination of experts on them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from dgprune import limits
from dgprune.conditions.features import Feature
from dgprune.conditions.lookback import NO_STARTS
from dgprune.conditions.saving import history_arrays, restored_history
from dgprune.conditions.tests import outcome_columns
from dgprune.data import cells
from dgprune.data.alphabet import Alphabet
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError, DgpruneError, LimitError, ModelError, quoted
from dgprune.experts.advice import Advice, read_advice
from dgprune.experts.columns import (
    LIST_THEM,
    copies_of_outcome,
    offered_experts,
    refuse_unlike_forecasts,
    sum_to_one,
    twin_of,
)
from dgprune.experts.combination import replayed_weights, start_combination
from dgprune.experts.distributions import experts_with_columns, normalised
from dgprune.experts.method import Method
from dgprune.experts.report import ExpertReport, ExpertSummary
from dgprune.experts.saving import expert_arrays, restore_experts
from dgprune.experts.steps import CountedSteps, DistributionSteps, ExpertSteps
from dgprune.experts.warmup import Warmup
from dgprune.runs.engine import Engine, Forecasts, Rounds, Steps, stored
from dgprune.runs.groups import groups_in
from dgprune.runs.memory import make_history_room
from dgprune.runs.options import Options
from dgprune.runs.outcomes import outcome_column, symbol_numbers
from dgprune.runs.scorer import Scorer
from dgprune.runs.waiting import Arrivals
from dgprune.specialists.rounds import LEARN, PEEK, Progress


def _is_silent(table: Table, name: str, outcomes: Array | float = np.nan) -> bool:
    """Whether a column that is no expert may be passed over: it holds no advice, or it repeats the outcome."""
    values = Feature(name).read(table)
    return bool(((values != values) | (values == outcomes)).all())


class ExpertEngine(Engine):
    """Runs a method on the columns of a table. Unless the model lists its experts, the first data settles them.

    An ensemble gives the engine of its method its own `scorer`.
    """

    def __init__(self, model: Method, alphabet: Alphabet, options: Options, scorer: Scorer | None = None) -> None:
        super().__init__(model, alphabet, options)
        if len(alphabet) > 2 and (model.loss != "log" or not model.takes_distributions):
            raise ModelError(f"{model.name} combines forecasts of two symbols, and the alphabet has {len(alphabet)}")
        if len(alphabet) > limits.FEW_SYMBOLS:
            raise LimitError(f"experts may forecast at most {limits.FEW_SYMBOLS} symbols, not {len(alphabet):,}")
        needs_positions = options.group is not None or (options.delay and options.warmup)
        self.warmup = Warmup(options) if needs_positions else None
        self.method = model
        self.combination = start_combination(model, replace(options, warmup=0) if self.warmup else options, scorer)
        self.scorer = self.combination.scorer

    @property
    def experts(self) -> tuple[str, ...]:
        return self.combination.experts

    @property
    def progress(self) -> Progress:
        """How far the run has come. There is none until the experts are settled."""
        return self.combination.state.progress

    @property
    def rows(self) -> int:
        return int(self.progress.counts["rows"][0]) if self.experts else 0

    @property
    def waiting(self) -> int:
        return len(self.combination.waiting)

    @property
    def groups_begun(self) -> int:
        return self.warmup.groups_begun if self.warmup else 0

    def _trial(self, names: tuple[str, ...]) -> ExpertEngine:
        """A fresh engine with these experts, for a forecast before the first round has settled them."""
        return ExpertEngine(replace(self.method, experts=names), self.alphabet, self.options)

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = self._read_outcomes(table, peek)
        if leaked := set(self.method.experts or ()) & set(outcome_columns(self.method.outcome)):
            raise ModelError(f"{quoted(leaked.pop())} is the outcome, so it cannot be an expert")
        names, advice = self._distributions(table) if len(self.alphabet) > 2 else self._numbers(table, outcomes)
        groups = (
            groups_in(table, self.warmup.groups) if self.warmup and self.warmup.groups and not peek else np.zeros(0)
        )
        return Rounds(outcomes, advice, list(table.starts), names, groups)

    def _distributions(self, table: Table) -> tuple[tuple[str, ...], Advice]:
        """The experts, and their advice, if each has a column for every symbol."""
        symbols, hidden = self.alphabet.symbols, {*self.combination.hidden, *table.roles}
        offered = experts_with_columns([name for name in table.names if name not in hidden], symbols)
        if not (names := self.experts or offered) or table.is_sparse:
            raise DataError(
                f"with {len(symbols)} symbols, {self.method.name} needs a column for each expert and symbol,"
                f" such as {quoted(f'ann_{symbols[0]}')}"
            )
        columns = replace(self.method, experts=names).columns or ()
        table = table.spelled_as(columns)
        for name in experts_with_columns(table.names, symbols) if self.experts and not self.method.experts else ():
            if name not in names and table.has(first := f"{name}_{symbols[0]}") and not _is_silent(table, first):
                self.combination.number_of(name)
        values = read_advice(
            table.padded(columns) if table.ragged else table, columns, *self.combination.allowed
        ).values
        return names, Advice(
            normalised(np.ascontiguousarray(values), names, symbols, lambda row: f"{table.locate(row)}: ")
        )

    def _numbers(self, table: Table, outcomes: Array) -> tuple[tuple[str, ...], Advice]:
        """The same if each has one column."""
        names = self._experts_in(table, outcomes)
        if table.matrix is not None and not set(names) <= set(table.names) and len(names) == len(table.names):
            table = replace(table, names=names)  # a matrix has no names of its own
        advice = self._advice(table.padded(names) if table.ragged else table, names)
        if not self.rows and not len(advice.starts):
            copies = [] if self.experts else copies_of_outcome(names, advice.values, outcomes)
            if copies:
                names = tuple(name for name in names if name not in copies)
                advice = self._advice(table, names)
            if self.method.real and "low" not in self.method.settings and (self.method.experts or not self.experts):
                refuse_unlike_forecasts(names, advice.values, outcomes, listed=bool(self.method.experts))
        if not names:
            raise DataError(f"{self.method.name} needs a table with a column of numbers for each expert")
        return names, advice

    def _experts_in(self, table: Table, outcomes: Array) -> tuple[str, ...]:
        unnamed = table.is_sparse or (table.matrix is not None and len(table.names) == len(self.experts))
        if self.method.experts or (self.experts and unnamed):
            return self.experts
        offered = offered_experts(table, self.combination.hidden, self.combination.numbers)
        twins = {} if self.method.real else {name: twin_of(name, self.alphabet.symbols) for name in offered}
        if not self.experts:
            return tuple(n for n in offered if not (twins.get(n) in twins and sum_to_one(table, [n, twins[n] or n])))
        for name in offered:
            is_settled = name in self.combination.numbers or twins.get(name) in self.combination.numbers
            if not is_settled and not _is_silent(table, name, outcomes):
                self.combination.number_of(name)
        return self.experts

    def _advice(self, table: Table, names: tuple[str, ...]) -> Advice:
        try:
            return read_advice(table, names, *self.combination.allowed)
        except DataError as error:
            if not self.method.experts:
                error.args = (f"{error}; if that column is not an expert, {LIST_THEM}",)
            raise

    def admit(self, rounds: Rounds) -> None:
        if len(rounds) and not self.experts:
            self._trial(rounds.experts).make_room(len(rounds))  # a run that is past a limit settles nothing
            self.combination.settle(rounds.experts)

    def peek(self, table: Table) -> Forecasts:
        return super().peek(table) if self.experts else self._trial(self.read(table, peek=True).experts).peek(table)

    def _read_outcomes(self, table: Table, peek: bool) -> Array:
        if peek or not self.method.real:
            numbers = symbol_numbers(self.method, self.alphabet, table, peek)
            return np.where(numbers < 0, np.nan, numbers)
        column, name = outcome_column(self.method, table)
        outcomes = (
            column.astype(np.float64) if isinstance(column, np.ndarray) else table.convert(column, name, cells.number)
        )
        low, high, reason = self.combination.allowed
        for row in np.flatnonzero((outcomes < low) | (outcomes > high))[:1]:
            table.refuse(int(row), name, outcomes[row], reason)
        return outcomes

    def make_room(self, rows: int) -> int:
        if self.warmup:
            rows = make_history_room(self.warmup.lookback, rows, self.model.name, self.options.memory, self.rows)
        return self.combination.make_room(rows)

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN) -> None:
        rows = slice(first, last)
        outcomes = rounds.outcomes[rows] if mode == PEEK else self._scored(rounds, rows, NO_STARTS)
        self.combination.run(outcomes, rounds.inputs, first, *out.of(rows), mode)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        rows = slice(first, last)
        outcomes = self._scored(rounds, rows, starts)
        self.combination.run_late(outcomes, rounds.inputs.rows(first, last), *out.of(rows), arrivals)

    def _scored(self, rounds: Rounds, rows: slice, starts: Array) -> Array:
        """The outcomes, without those of a warmup that the kernel cannot see for itself."""
        outcomes = rounds.outcomes[rows]
        return self.warmup.scored(outcomes, rounds.groups[rows], starts[rows]) if self.warmup else outcomes

    def _inputs_between(self, inputs: Advice, first: int, last: int) -> Advice:
        return inputs.rows(first, last)

    def restart(self) -> None:
        if self.warmup:
            self.warmup.lookback.restart()
        elif self.experts and not self.options.delay:
            self.progress.counts["position"][0] = 0

    @cached_property
    def steps(self) -> Steps:
        steps = (DistributionSteps if len(self.alphabet) > 2 else ExpertSteps)(self.combination, self.alphabet)
        if self.warmup and self.options.warmup:
            return CountedSteps(self, self.warmup.groups, steps)
        return steps

    def fingerprint(self, rounds: Rounds) -> Array:
        advice = rounds.inputs.sparse()
        sums = np.bincount(advice.rounds(), (advice.values + 1) * np.sqrt(advice.who + 2.0), len(rounds))
        return np.column_stack([rounds.outcomes, sums])

    def expert_summary(self) -> ExpertSummary:
        """What a report on experts needs, beyond what every report does."""
        method, history = replace(self.method, experts=self.experts), self.combination.history
        return ExpertSummary(
            method=method,
            all_asleep=int(self.combination.state.counts["all_asleep"][0]),
            history=None if history is None else history.copy(),
            parts=[] if self.options.delay else method.parts(self.combination.state),
            weights_in=partial(replayed_weights, method),
        )

    def report(self) -> ExpertReport:
        if not self.experts:
            raise DgpruneError("there is nothing to report before the first round")
        summary, run = self.summary(self.progress, self.method.loss, self.method.real), self.expert_summary()
        return ExpertReport(summary._replace(columns=run.method.columns or ()), run)

    def arrays(self) -> dict[str, Array]:
        arrays = expert_arrays(self.combination)
        if self.warmup and self.options.warmup:  # or else it counts the groups only for the report's first line
            arrays |= history_arrays(self.warmup.lookback)
        return arrays | self.combination.waiting.arrays() if self.options.delay else arrays

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        restore_experts(self.combination, arrays, trusted)
        if self.warmup and self.options.warmup:
            self.warmup.lookback = restored_history(self.warmup.lookback.plan, partial(stored, arrays))
        if self.options.delay:
            self.combination.waiting.restore(arrays, len(self.experts), len(self.alphabet), trusted)
