"""Models at work as the experts of a panel."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.data.advice import Advice
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array, Table
from dgprune.engines.base import Engine, Forecasts, Options, Rounds, stored
from dgprune.engines.experts import ExpertEngine
from dgprune.engines.graph import GraphEngine
from dgprune.engines.outcomes import one_symbol, symbol_numbers
from dgprune.errors import ModelError, StateError
from dgprune.kernels.blending import blend, multiply_chances
from dgprune.kernels.expert_rounds import POSITION
from dgprune.models.ensembles import Ensemble
from dgprune.models.expansion import BINARY

if TYPE_CHECKING:
    from dgprune.reports.base import Report

# The members' forecasts for this many cells stay in the cache.
_CELLS = 2**18


class EnsembleEngine(Engine):
    model: Ensemble

    def __init__(self, model: Ensemble, alphabet: Alphabet, options: Options) -> None:
        super().__init__(model, alphabet, options)
        self._binary = len(alphabet) == 2
        if not self._binary and model.method.traits.loss != "log":
            raise ModelError(f"{model.method.name} needs two symbols, and the alphabet has {len(alphabet)}")
        each = replace(options, memory=max(options.memory // len(model.members), 2**20), hindsight=False)
        members = (
            graph if graph.outcome == model.outcome else replace(graph, outcome=model.outcome)
            for graph in model.members
        )
        self.members = [GraphEngine(graph, alphabet, each) for graph in members]
        recorded = replace(options, hindsight=options.hindsight and not model.auto)
        self.panel = ExpertEngine(replace(model.method, alphabet=BINARY), Alphabet(), recorded)
        self.exponents = np.append(np.full(len(self.members), 1 / len(self.members)), 0.0)
        # Each expert's probability of all the scored outcomes, as a wide number.
        self.likelihoods = np.tile([1.0, 0.0], len(self.experts))
        self._odds, self._chances = np.zeros((len(self.members), len(alphabet))), np.zeros(len(alphabet))
        self._columns = 1 if self._binary else len(alphabet)

    @property
    def experts(self) -> tuple[str, ...]:
        return self.panel.experts

    @property
    def rows(self) -> int:
        return self.panel.rows

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.model, self.alphabet, table, peek)
        return Rounds(
            outcomes, [member.inputs.features(table, outcomes, peek) for member in self.members], list(table.starts)
        )

    def make_room(self, rows: int) -> int:
        rows = min(self.panel.make_room(rows), max(_CELLS // (self._columns * len(self.experts)), 1))
        return min(member.make_room(rows) for member in self.members)

    def make_room_to_peek(self) -> None:
        for member in self.members:
            member.make_room_to_peek()

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, peek: bool = False) -> None:
        outcomes, said = rounds.outcomes[first:last], np.empty((len(self.experts), last - first, self._columns))
        for member, features, p in zip(
            self.members, self._inputs_between(rounds.inputs, first, last), said, strict=False
        ):
            member.run(Rounds(outcomes, features), 0, last - first, member.forecasts(0)._replace(p=p), peek)
        self._combine(said, outcomes, Forecasts(*(array[first:last] for array in out)), peek)

    def _combine(self, said: Array, outcomes: Array, out: Forecasts, peek: bool) -> None:
        """Run the panel on the members' forecasts, which are said[member, row]."""
        scored = outcomes.copy()
        scored[: len(scored) if peek else max(self.options.warmup - int(self.panel.machine.clock[POSITION]), 0)] = (
            UNKNOWN
        )
        if self.model.blend:
            blend(said, scored, self.exponents, *self.model.blend, self._odds, self._chances)
        if not peek:
            multiply_chances(said, scored, self.likelihoods)
        if self._binary:
            rounds = Rounds(np.where(scored < 0, np.nan, scored), Advice(said[:, :, 0].T))
            self.panel.run(rounds, 0, len(rounds), out, peek)
            return
        # Under log loss the weights depend on the outcome's probability alone, so the panel bets on that.
        advice = np.minimum(said[:, np.arange(len(scored)), np.maximum(scored, 0)], 1.0)
        weights = out.weights if len(out.weights) else np.zeros((len(out.p), len(self.experts)))
        rounds = Rounds(np.where(scored < 0, np.nan, 1.0), Advice(advice.T))
        self.panel.run(rounds, 0, len(rounds), Forecasts(np.zeros((0, 1)), out.losses, weights), peek)
        out.p[:] = 0.0
        for p, weight in zip(said, weights.T, strict=True) if len(out.p) else ():
            out.p[:] += p * weight[:, None]

    def _inputs_between(self, inputs: list[Array], first: int, last: int) -> list[Array]:
        return [np.ascontiguousarray(features[:, first:last]) for features in inputs]

    def restart(self) -> None:
        for engine in (*self.members, self.panel):
            engine.restart()

    def _one_round(self, forecasts: list[Any], symbol: int, peek: bool) -> Array:
        said, out = np.empty((len(self.experts), 1, self._columns)), self.forecasts(1)
        said[: len(forecasts)] = np.reshape(forecasts, (-1, 1, self._columns))
        self._combine(said, np.array([symbol], np.int16), out, peek)
        forecast: Array = out.p[0]
        return forecast

    @cached_property
    def steps(self) -> "EnsembleEngine":
        return self

    def predict(self, x: Any = None) -> Any:
        forecast = self._one_round([member.steps.predict(x) for member in self.members], UNKNOWN, True)
        return float(forecast[0]) if self._binary else forecast

    def update(self, outcome: Any, x: Any = None) -> None:
        symbol = one_symbol(self.alphabet, outcome)
        self.panel.make_room(1)
        for member in self.members:
            member.steps.check(symbol, x)
        self._one_round([member.steps.predict(x) for member in self.members], symbol, False)
        for member in self.members:
            member.steps.update(outcome, x)

    def next_forecast(self) -> Array | None:
        forecasts = [member.next_forecast() for member in self.members]
        return None if any(p is None for p in forecasts) else self._one_round(forecasts, UNKNOWN, True)

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *(row for features in rounds.inputs for row in features)])

    def report(self) -> "Report":
        from dgprune.reports.ensembles import AutoReport, EnsembleReport

        return (AutoReport if self.model.auto else EnsembleReport)(self)

    def parts(self) -> dict[str, Engine]:
        return {f"member{number}": member for number, member in enumerate(self.members)} | {"panel": self.panel}

    def arrays(self) -> dict[str, Array]:
        parts = {f"{name}.{key}": array for name, part in self.parts().items() for key, array in part.arrays().items()}
        return parts | {"exponents": self.exponents, "likelihoods": self.likelihoods}

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        for name, part in self.parts().items():
            own = {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}
            part.restore(own, trusted)
        self.exponents = stored(arrays, "exponents", np.float64, self.exponents.shape)
        self.likelihoods = stored(arrays, "likelihoods", np.float64, self.likelihoods.shape)
        if not (np.isfinite(self.exponents).all() and self.exponents[-1] >= 0 and (self.likelihoods >= 0).all()):
            raise StateError("its weights are not weights")
