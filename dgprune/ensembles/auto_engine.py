"""Auto at work: an ensemble that gains a forest if its first round comes with columns."""

from functools import cached_property, partial
from typing import Any

from dgprune.data.tables import Table
from dgprune.ensembles.auto import settled
from dgprune.ensembles.engine import EnsembleEngine
from dgprune.ensembles.report import AutoReport
from dgprune.ensembles.steps import EnsembleSteps
from dgprune.forests.offered import keys_of, offered_columns, other_columns
from dgprune.runs.engine import Forecasts, Rounds, Steps
from dgprune.specialists.rounds import LEARN
from dgprune.specialists.wide import stored_nats
lazy from dgprune.forests.findings import findings_of


class AutoEngine(EnsembleEngine):
    """Until its first round, it answers for a table through a trial engine that has the forest."""

    @property
    def is_open(self) -> bool:
        """Whether the first round has yet to settle its members."""
        return self.model.forest is not None and self.forest is None and not self.rows

    def trial(self, has_columns: bool) -> AutoEngine:
        """A fresh engine, as the first round would settle it."""
        return AutoEngine(settled(self.model, has_columns), self.alphabet, self.options)

    def settle(self, has_columns: bool) -> None:
        """Fix the members."""
        self.assemble(settled(self.model, has_columns))

    def calls_for_forest(self, columns: list[str]) -> bool:
        """A column of groups alone does not: each group's history tells as much."""
        return any(name != self.options.group for name in columns)

    def _needs_trial(self, table: Table) -> bool:
        return self.is_open and self.calls_for_forest(offered_columns(table, self.model.outcome))

    def read(self, table: Table, peek: bool = False) -> Rounds:
        return self.trial(True).read(table, peek) if self._needs_trial(table) else super().read(table, peek)

    def admit(self, rounds: Rounds) -> None:
        if len(rounds) and self.is_open:
            self.settle(len(rounds.inputs) > len(self.members))

    def peek(self, table: Table) -> Forecasts:
        return self.trial(True).peek(table) if self._needs_trial(table) else super().peek(table)

    @cached_property
    def steps(self) -> Steps:
        return _OpeningSteps(self) if self.is_open else self.single_rounds

    def report(self) -> AutoReport:
        summary, run = self.summary(self.combiner.progress, self.model.method.loss), self.combiner.expert_summary()
        losses, stop, find = stored_nats(*self.likelihoods.reshape(-1, 2).T).tolist(), self.growth.stop, None
        if self.forest:
            summary = summary._replace(columns=list(self.forest.columns.known))
            find = partial(findings_of, self.forest)
        return AutoReport(summary, run, losses, stop and stop.rounds, stop.text(self.model.name) if stop else "", find)


class _OpeningSteps:
    """Single rounds that began while the members were open."""

    def __init__(self, engine: AutoEngine) -> None:
        self._engine = engine

    def _has_columns(self, x: Any) -> bool:
        return self._engine.calls_for_forest(other_columns(list(map(str, keys_of(x))), self._engine.model.outcome))

    def _settled_by(self, outcome: Any, x: Any) -> EnsembleSteps:
        if self._engine.is_open:
            self._engine.trial(self._has_columns(x)).steps.as_block(outcome, x)  # so that bad input settles nothing
            self._engine.settle(self._has_columns(x))
        return self._engine.single_rounds

    def predict(self, x: Any = None) -> Any:
        engine = self._engine
        return (engine.trial(True) if engine.is_open and self._has_columns(x) else engine).single_rounds.predict(x)

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        self._settled_by(outcome, x).update(outcome, x, mode)

    def arrive(self) -> None:
        self._engine.single_rounds.arrive()

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        return self._settled_by(outcome, x).as_block(outcome, x)
