"""Models at work as the experts of a method."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Table
from dgprune.ensembles.ensemble import Ensemble
from dgprune.ensembles.growth import Growth, Stop
from dgprune.ensembles.kernels.blending import blend, find_scored, mix_members, multiply_chances, note_distributions
from dgprune.ensembles.report import AutoReport, EnsembleReport
from dgprune.errors import ModelError, StateError
from dgprune.experts.advice import Advice
from dgprune.experts.engine import ExpertEngine
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.sequences import NO_STARTS, SequenceEngine
from dgprune.runs.engine import Engine, Forecasts, Rounds, stored
from dgprune.runs.options import Options
from dgprune.runs.outcomes import one_symbol, symbol_numbers
from dgprune.runs.scorer import Scorer
from dgprune.specialists.rounds import LEARN, PEEK, Progress
from dgprune.specialists.wide import stored_nats

# The members' forecasts for this many cells stay in the cache.
_CELLS = 2**18


class EnsembleEngine(SequenceEngine):
    """Runs each member on a block, and then the method on their forecasts. It takes its own single rounds."""

    model: Ensemble

    def __init__(self, model: Ensemble, alphabet: Alphabet, options: Options) -> None:
        super().__init__(model, alphabet, options)
        self._binary = len(alphabet) == 2
        if not self._binary and model.method.loss != "log":
            raise ModelError(f"{model.method.name} needs two symbols, and the alphabet has {len(alphabet)}")
        each = replace(options, hindsight=False)
        members = (
            graph if graph.outcome == model.outcome else replace(graph, outcome=model.outcome)
            for graph in model.members
        )
        self.members = [GraphEngine(graph, alphabet, each, member=True) for graph in members]
        self.growth = Growth(model, self.members, options.memory)
        # The combiner knows nothing of sequences: it is not shown the outcomes of their warmup.
        recorded = replace(options, warmup=0, hindsight=options.hindsight and not model.auto)
        self.scorer = Scorer(len(alphabet), options)
        self.combiner = ExpertEngine(replace(model.method, alphabet=BINARY), Alphabet(), recorded, self.scorer)
        self.exponents = np.full(len(self.members), 1 / len(self.members))  # of the blend
        self.blended_rounds = np.zeros(1, np.int64)
        # Each expert's probability of all the scored outcomes, as a wide number.
        self.likelihoods = np.tile([1.0, 0.0], len(self.experts))
        self._odds, self._chances = np.zeros((len(self.members), len(alphabet))), np.zeros(len(alphabet))
        self._ahead = Progress.at_start()  # scratch, for walking a block before the members do
        self._columns = 1 if self._binary else len(alphabet)

    @property
    def experts(self) -> tuple[str, ...]:
        return self.combiner.experts

    @property
    def rows(self) -> int:
        return self.combiner.rows

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.model, self.alphabet, table, peek)
        return Rounds(
            outcomes, [member.inputs.features(table, outcomes, peek) for member in self.members], list(table.starts)
        )

    def make_room(self, rows: int) -> int:
        rows = min(
            self.combiner.make_room(self.growth.allow(rows)), max(_CELLS // (self._columns * len(self.experts)), 1)
        )
        return min(member.make_room(rows) for member in self.members)

    def make_room_to_peek(self) -> None:
        for member in self.members:
            member.make_room_to_peek()

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        outcomes, starts = rounds.outcomes[first:last], starts[first:last]
        scored = self._scored(outcomes, starts, mode)
        said = np.empty((len(self.experts), last - first, self._columns))
        for member, features, p in zip(
            self.members, self._inputs_between(rounds.inputs, first, last), said, strict=False
        ):
            member.run(Rounds(outcomes, features), 0, last - first, member.forecasts(0)._replace(p=p), mode, starts)
        self._combine(said, scored, Forecasts(*(array[first:last] for array in out)), mode)

    def _scored(self, outcomes: Array, starts: Array, mode: int) -> Array:
        """The outcomes of the next rounds, with UNKNOWN for those that are not scored."""
        if mode == PEEK:
            return np.full_like(outcomes, UNKNOWN)
        if not self.options.warmup:
            return outcomes
        scored = np.empty(len(outcomes), np.bool_)
        self._ahead.counts["position"] = self.members[0].position
        find_scored(self._ahead, outcomes, starts, mode, int(self.options.warmup), scored)
        return np.where(scored, outcomes, UNKNOWN)

    def _combine(self, said: Array, scored: Array, out: Forecasts, mode: int) -> None:
        """Run the blend and the method on the members' forecasts, which are said[member, row]."""
        if self.model.blend:
            blend(said, scored, self.exponents, self.blended_rounds, *self.model.blend, self._odds, self._chances, mode)
        if mode != PEEK:
            multiply_chances(said, scored, self.likelihoods)
        if self._binary:
            rounds = Rounds(np.where(scored < 0, np.nan, scored), Advice(said[:, :, 0].T))
            self.combiner.run(rounds, 0, len(rounds), out, mode)
            return
        # Under log loss the weights depend on the outcome's probability alone, so the combiner bets on that.
        advice = np.minimum(said[:, np.arange(len(scored)), np.maximum(scored, 0)], 1.0)
        p = np.empty(said.shape[1:]) if self.scorer.takes_notes and not len(out.p) else out.p
        weights = out.weights if len(out.weights) else np.zeros((len(p), len(self.experts)))
        counted = self.combiner.progress.counts["scored"]
        before = int(counted[0])
        rounds = Rounds(np.where(scored < 0, np.nan, 1.0), Advice(advice.T))
        self.combiner.run(rounds, 0, len(rounds), Forecasts(np.zeros((0, 1)), out.losses, weights), mode)
        mix_members(said, weights, p)
        if self.scorer.takes_notes and counted[0] > before:
            note_distributions(self.combiner.progress, before, p, scored)

    def _inputs_between(self, inputs: list[Array], first: int, last: int) -> list[Array]:
        return [np.ascontiguousarray(features[:, first:last]) for features in inputs]

    def restart(self) -> None:
        for member in self.members:
            member.restart()

    def _one_round(self, forecasts: list[Any], symbol: int, mode: int) -> Array:
        """The forecast from the members' own. They must not have moved on to the next round yet."""
        said, out = np.empty((len(self.experts), 1, self._columns)), self.forecasts(1)
        said[: len(forecasts)] = np.reshape(forecasts, (-1, 1, self._columns))
        self._combine(said, self._scored(np.array([symbol], np.int16), NO_STARTS, mode), out, mode)
        forecast: Array = out.p[0]
        return forecast

    @cached_property
    def steps(self) -> "EnsembleEngine":
        return self

    def predict(self, x: Any = None) -> Any:
        """The next round's forecast, given its row."""
        forecast = self._one_round([member.steps.predict(x) for member in self.members], UNKNOWN, PEEK)
        return float(forecast[0]) if self._binary else forecast

    def update(self, outcome: Any, x: Any = None) -> None:
        """Learn one round. Every member checks it before any learns."""
        symbol = one_symbol(self.alphabet, outcome)
        self.combiner.make_room(self.growth.allow(1))
        for member in self.members:
            member.steps.check(symbol, x)
        self._one_round([member.steps.predict(x) for member in self.members], symbol, LEARN)
        for member in self.members:
            member.steps.update(outcome, x)

    def next_forecast(self) -> Array | None:
        forecasts = [member.next_forecast() for member in self.members]
        return None if any(p is None for p in forecasts) else self._one_round(forecasts, UNKNOWN, PEEK)

    def fingerprint(self, rounds: Rounds) -> Array:
        return np.column_stack([rounds.outcomes, *(row for features in rounds.inputs for row in features)])

    def report(self) -> EnsembleReport:
        summary, run = self.summary(self.combiner.progress, self.model.method.loss), self.combiner.expert_summary()
        if not self.model.auto:
            return EnsembleReport(summary, run)
        losses = stored_nats(*self.likelihoods.reshape(-1, 2).T).tolist()
        if (stop := self.growth.stop) is None:
            return AutoReport(summary, run, losses)
        return AutoReport(summary, run, losses, stop.rounds, stop.text(self.model.name))

    def parts(self) -> dict[str, Engine]:
        """The engines inside this one, by the prefix that a state file gives their arrays."""
        return {f"member{number}": member for number, member in enumerate(self.members)} | {"panel": self.combiner}

    def copy(self) -> "EnsembleEngine":
        twin = EnsembleEngine(self.model, self.alphabet, self.options)
        twin.members[:] = [member.copy() for member in self.members]
        twin.combiner.restore(self.combiner.arrays(), trusted=True)
        twin._restore_own(self._own_arrays())
        return twin

    def arrays(self) -> dict[str, Array]:
        parts = {f"{name}.{key}": array for name, part in self.parts().items() for key, array in part.arrays().items()}
        return parts | self._own_arrays()

    def _own_arrays(self) -> dict[str, Array]:
        return {
            "likelihoods": self.likelihoods.reshape(-1, 2),
            "blend_exponents": self.exponents,
            "blend_rounds": self.blended_rounds,
            "growth_stop": np.array(self.growth.stop or (), np.int64),
        }

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        for name, part in self.parts().items():
            part.restore(arrays_of_part(arrays, name), trusted)
        if len({part.rows for part in self.parts().values()}) > 1:
            raise StateError("its members have not all seen the same rounds")
        self._restore_own(arrays)

    def _restore_own(self, arrays: Mapping[str, Array]) -> None:
        self.likelihoods = stored(arrays, "likelihoods", np.float64, (len(self.experts), 2)).ravel()
        self.exponents = stored(arrays, "blend_exponents", np.float64, self.exponents.shape)
        self.blended_rounds = stored(arrays, "blend_rounds", np.int64, (1,))
        if not (np.isfinite(self.exponents).all() and self.blended_rounds[0] >= 0 and (self.likelihoods >= 0).all()):
            raise StateError("its weights are not weights")
        if self.model.auto and len(stored(arrays, "growth_stop", np.int64, (None,))):
            self.growth.resume(Stop(*stored(arrays, "growth_stop", np.int64, (2,)).tolist()))


def arrays_of_part(arrays: Mapping[str, Array], part: str) -> dict[str, Array]:
    """Those of an ensemble's arrays that belong to one of its parts, without the prefix."""
    return {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
