"""Models at work as the experts of a method."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dgprune.conditions.lookback import NO_STARTS
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Table
from dgprune.ensembles.ensemble import Ensemble
from dgprune.ensembles.growth import Growth, Stop
from dgprune.ensembles.kernels.blending import blend, mix_members, multiply_chances, note_distributions
from dgprune.ensembles.report import AutoReport, EnsembleReport
from dgprune.errors import ModelError, StateError
from dgprune.experts.advice import Advice
from dgprune.experts.engine import ExpertEngine
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.sequences import SequenceEngine
from dgprune.runs.engine import Engine, Forecasts, Rounds, stored
from dgprune.runs.options import Options
from dgprune.runs.outcomes import one_symbol, symbol_numbers, waiting_symbols
from dgprune.runs.scorer import Scorer
from dgprune.runs.waiting import ONE_ARRIVES, ONE_DEFERRED, Arrivals, Queue
from dgprune.specialists.rounds import DEFER, LEARN, PEEK, at_once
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
            for graph in model.members_with_alphabet
        )
        self.members = [GraphEngine(graph, alphabet, each, member=True) for graph in members]
        self.growth = Growth(model, self.members, options.memory)
        # The combiner knows nothing of sequences: it is not shown the outcomes of their warmup.
        recorded = replace(options, warmup=0, group=None, hindsight=options.hindsight and not model.auto)
        self.scorer = Scorer(len(alphabet), options)
        self.combiner = ExpertEngine(replace(model.method, alphabet=BINARY), Alphabet(), recorded, self.scorer)
        self.exponents = np.full(len(self.members), 1 / len(self.members))  # of the blend
        self.blended_rounds = np.zeros(1, np.int64)
        # Each expert's probability of all the scored outcomes, as a wide number.
        self.likelihoods = np.tile([1.0, 0.0], len(self.experts))
        self._odds, self._chances = np.zeros((len(self.members), len(alphabet))), np.zeros(len(alphabet))
        self._columns = 1 if self._binary else len(alphabet)
        # Under a delay, the blend learns from the members' forecasts as they were made.
        self._waiting_said = Queue.empty(len(self.members), self._columns)
        self._waiting_outcomes = Queue.empty(dtype=SYMBOL)

    @property
    def waiting(self) -> int:
        return self.combiner.waiting

    @property
    def groups_begun(self) -> int:
        return self.members[0].groups_begun

    @property
    def experts(self) -> tuple[str, ...]:
        return self.combiner.experts

    @property
    def rows(self) -> int:
        return self.combiner.rows

    def read(self, table: Table, peek: bool = False) -> Rounds:
        outcomes = symbol_numbers(self.model, self.alphabet, table, peek)
        features = [member.inputs.features(table, outcomes, peek) for member in self.members]
        return Rounds(outcomes, features, list(table.starts), groups=self.members[0].inputs.groups(features[0]))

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
        said, scored = self._consult(
            rounds, first, last, partial(GraphEngine.run, mode=mode, starts=starts[first:last])
        )
        self._combine(said, scored, Forecasts(*(array[first:last] for array in out)), mode)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        run = partial(GraphEngine.run_late, arrivals=arrivals, starts=starts[first:last])
        said, scored = self._consult(rounds, first, last, run)
        self._combine(said, scored, Forecasts(*(array[first:last] for array in out)), DEFER, arrivals)

    def _consult(self, rounds: Rounds, first: int, last: int, run: Callable[..., None]) -> tuple[Array, Array]:
        """Have each member `run` some rounds.

        Returns their forecasts as said[member, row], and the outcomes with UNKNOWN for those in a warmup.
        """
        outcomes, rows = rounds.outcomes[first:last], last - first
        said, losses = np.empty((len(self.experts), rows, self._columns)), np.empty(rows if self.options.warmup else 0)
        inputs = self._inputs_between(rounds.inputs, first, last)
        for member, features, p in zip(self.members, inputs, said, strict=False):
            run(member, Rounds(outcomes, features), 0, rows, member.forecasts(0)._replace(p=p, losses=losses))
        return said, np.where(np.isnan(losses), UNKNOWN, outcomes) if len(losses) else outcomes

    def _blend(self, said: Array, scored: Array, schedule: Array) -> None:
        if steps := self.model.blend:
            blend(said, scored, self.exponents, self.blended_rounds, *steps, self._odds, self._chances, schedule)

    def _blend_late(self, said: Array, scored: Array, arrivals: Arrivals) -> None:
        members = self._waiting_said.passing(said[:-1].transpose(0, 2, 1), arrivals).transpose(0, 2, 1)
        block = np.empty((len(said), *members.shape[1:]))
        block[:-1] = members
        self._blend(block, self._waiting_outcomes.passing(scored, arrivals), arrivals.schedule)
        said[-1] = block[-1, arrivals.waited :]

    def _combine(self, said: Array, scored: Array, out: Forecasts, mode: int, arrivals: Arrivals | None = None) -> None:
        """Run the blend and the method on the members' forecasts."""
        if arrivals is None:
            self._blend(said, scored, at_once(len(scored), mode))
            run = partial(self.combiner.run, mode=mode)
        else:
            if self.model.blend:
                self._blend_late(said, scored, arrivals)
            run = partial(self.combiner.run_late, arrivals=arrivals, starts=NO_STARTS)
        if mode != PEEK:
            multiply_chances(said, scored, self.likelihoods)
        if self._binary:
            run(Rounds(np.where(scored < 0, np.nan, scored), Advice(said[:, :, 0].T)), 0, len(scored), out)
            return
        # Under log loss the weights depend on the outcome's probability alone, so the combiner bets on that.
        advice = np.minimum(said[:, np.arange(len(scored)), np.maximum(scored, 0)], 1.0)
        p = np.empty(said.shape[1:]) if self.scorer.takes_notes and not len(out.p) else out.p
        weights = out.weights if len(out.weights) else np.zeros((len(p), len(self.experts)))
        counted = self.combiner.progress.counts["scored"]
        before = int(counted[0])
        rounds = Rounds(np.where(scored < 0, np.nan, 1.0), Advice(advice.T))
        run(rounds, 0, len(rounds), Forecasts(np.zeros((0, 1)), out.losses, weights))
        mix_members(said, weights, p)
        if self.scorer.takes_notes and counted[0] > before:
            note_distributions(self.combiner.progress, before, p, scored)

    def _inputs_between(self, inputs: list[Array], first: int, last: int) -> list[Array]:
        return [np.ascontiguousarray(features[:, first:last]) for features in inputs]

    def restart(self) -> None:
        for member in self.members:
            member.restart()

    def _one_round(self, forecasts: list[Any], symbol: int, mode: int) -> Array:
        """The forecast from the members' own."""
        said, out = np.empty((len(self.experts), 1, self._columns)), self.forecasts(1)
        said[: len(forecasts)] = np.reshape(forecasts, (-1, 1, self._columns))
        self._combine(said, np.array([symbol], SYMBOL), out, mode, ONE_DEFERRED if mode == DEFER else None)
        forecast: Array = out.p[0]
        return forecast

    @cached_property
    def steps(self) -> "EnsembleEngine":
        return self

    def predict(self, x: Any = None) -> Any:
        """The next round's forecast, given its row."""
        forecast = self._one_round([member.steps.predict(x) for member in self.members], UNKNOWN, PEEK)
        return float(forecast[0]) if self._binary else forecast

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it. Every member checks it before any learns."""
        symbol = one_symbol(self.alphabet, outcome)
        self.combiner.make_room(self.growth.allow(1))
        for member in self.members:
            member.steps.check(symbol, x)
        forecasts, scored = [member.steps.predict(x) for member in self.members], self.members[0].scored
        for member in self.members:
            member.steps.update(outcome, x, mode)
        self._one_round(forecasts, symbol if self.members[0].scored > scored else UNKNOWN, mode)

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        self.combiner.make_room(self.growth.allow(1))
        for member in self.members:
            member.steps.arrive()
        nothing_said = np.empty((len(self.experts), 0, self._columns))
        self._combine(nothing_said, np.zeros(0, SYMBOL), self.forecasts(0), DEFER, ONE_ARRIVES)

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked."""
        blocks = [member.steps.as_block(outcome, x) for member in self.members]
        return Rounds(blocks[0].outcomes, [block.inputs for block in blocks])

    def next_forecast(self) -> Array | None:
        forecasts = [member.next_forecast() for member in self.members]
        return None if any(p is None for p in forecasts) else self._one_round(forecasts, UNKNOWN, PEEK)

    def fingerprint(self, rounds: Rounds) -> Array:
        read = (member.inputs.without_groups(each) for member, each in zip(self.members, rounds.inputs, strict=True))
        return np.column_stack([rounds.outcomes, *(row for features in read for row in features)])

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
        arrays = {
            "likelihoods": self.likelihoods.reshape(-1, 2),
            "blend_exponents": self.exponents,
            "blend_rounds": self.blended_rounds,
            "growth_stop": np.array(self.growth.stop or (), np.int64),
        }
        if self.options.delay and self.model.blend:
            arrays["waiting_forecasts"] = self._waiting_said.rows.copy()
            arrays["waiting_outcomes"] = self._waiting_outcomes.rows.copy()
        return arrays

    def restore(self, arrays: Mapping[str, Array], trusted: bool = False) -> None:
        for name, part in self.parts().items():
            part.restore(arrays_of_part(arrays, name), trusted)
        if len({(part.rows, part.waiting) for part in self.parts().values()}) > 1:
            raise StateError("its members have not all seen the same rounds")
        self._restore_own(arrays)

    def _restore_own(self, arrays: Mapping[str, Array]) -> None:
        self.likelihoods = stored(arrays, "likelihoods", np.float64, (len(self.experts), 2)).ravel()
        self.exponents = stored(arrays, "blend_exponents", np.float64, self.exponents.shape)
        self.blended_rounds = stored(arrays, "blend_rounds", np.int64, (1,))
        if not (np.isfinite(self.exponents).all() and self.blended_rounds[0] >= 0 and (self.likelihoods >= 0).all()):
            raise StateError("its weights are not weights")
        if self.options.delay and self.model.blend:
            shape = len(self.members), self._columns, self.waiting
            self._waiting_said = Queue(stored(arrays, "waiting_forecasts", np.float64, shape))
            self._waiting_outcomes = Queue(waiting_symbols(arrays, len(self.alphabet), self.waiting))
        if self.model.auto and len(stored(arrays, "growth_stop", np.int64, (None,))):
            self.growth.resume(Stop(*stored(arrays, "growth_stop", np.int64, (2,)).tolist()))


def arrays_of_part(arrays: Mapping[str, Array], part: str) -> dict[str, Array]:
    """Those of an ensemble's arrays that belong to one of its parts, without the prefix."""
    return {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
