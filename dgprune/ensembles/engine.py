"""Models at work as the experts of a method."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from dgprune import limits
from dgprune.conditions.lookback import NO_STARTS
from dgprune.data.alphabet import SYMBOL, UNKNOWN, Alphabet
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Table
from dgprune.ensembles.ensemble import Ensemble
from dgprune.ensembles.gates import Gates
from dgprune.ensembles.growth import Growth, Stop
from dgprune.ensembles.kernels.blending import (
    Blend,
    blend,
    blend_linearly,
    mix_members,
    multiply_chances,
    note_distributions,
)
from dgprune.ensembles.kernels.gating import blend_with_gates
from dgprune.ensembles.report import EnsembleReport
from dgprune.ensembles.steps import EnsembleSteps, Heard
from dgprune.ensembles.threads import Starter, starter_for
from dgprune.errors import ModelError, StateError
from dgprune.experts.advice import Advice
from dgprune.experts.engine import ExpertEngine
from dgprune.forests.model import FOREST
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.sequences import SequenceEngine
from dgprune.runs.engine import Engine, Forecasts, Rounds, Steps, stored
from dgprune.runs.options import Options
from dgprune.runs.outcomes import symbol_numbers, waiting_symbols
from dgprune.runs.scorer import Scorer
from dgprune.runs.waiting import Arrivals, Queue
from dgprune.specialists.rounds import DEFER, LEARN, PEEK, at_once
lazy from dgprune.forests.member import ForestMember

# The members' forecasts for this many cells stay in the cache.
_CELLS = 2**18
_LONGEST_STRETCH = 2**14
_CELLS_A_ROUND = 20  # of a whole forecast, that take as long as the rest of a member's round
_STRETCHES = 8  # that there is room for at once


class EnsembleEngine(SequenceEngine):
    """Runs each member on a block, and then the method on their forecasts.

    The inputs of its rounds are a list: the features of each graph, and then the cells of any forest.
    """

    model: Ensemble

    def __init__(self, model: Ensemble, alphabet: Alphabet, options: Options) -> None:
        super().__init__(model, alphabet, options)
        self._binary, self._columns = len(alphabet) == 2, 1 if len(alphabet) == 2 else len(alphabet)
        self._is_large = len(alphabet) > limits.FEW_SYMBOLS
        # Without a product, all that is learned depends only on each member's chance of the outcome.
        self.by_chances = model.linear or (self._is_large and not model.blend)
        self._blended_columns = 1 if self.by_chances else self._columns
        if not self._binary and model.method.loss != "log":
            raise ModelError(f"{model.method.name} needs two symbols, and the alphabet has {len(alphabet)}")
        each = replace(options, hindsight=False)
        members = (
            graph if graph.outcome == model.outcome else replace(graph, outcome=model.outcome)
            for graph in model.members_with_alphabet
        )
        self.members = [GraphEngine(graph, alphabet, each, member=True) for graph in members]
        self.growth = Growth(model, self.members, options.memory)
        self.scorer = Scorer(len(alphabet), options)
        self.assemble(model)

    def assemble(self, model: Ensemble) -> None:
        """Set up all but the graphs, before the first round."""
        self.model, options, symbols = model, self.options, len(self.alphabet)
        self.forest: ForestMember | None = None
        if model.forest and model.has_forest:
            self.forest = ForestMember(model.forest, model.outcome, self.alphabet, options)
        # The combiner knows nothing of sequences: it is not shown the outcomes of their warmup.
        recorded = replace(options, warmup=0, group=None, hindsight=options.hindsight and not model.auto)
        self.combiner = ExpertEngine(replace(model.method, alphabet=BINARY), Alphabet(), recorded, self.scorer)
        self.blend = Blend.at_start(len(self._forecasters), 2 if self.by_chances else symbols, model.blend)
        # The gates need each outcome before the next round.
        self.gates = Gates(len(self._forecasters)) if model.gated and not options.delay else None
        # Each expert's probability of all the scored outcomes, as a wide number.
        self.likelihoods = np.tile([1.0, 0.0], len(self.experts))
        # Under a delay, the blend learns from the members' forecasts as they were made.
        self._waiting_said = Queue.empty(len(self._forecasters), self._blended_columns)
        self._waiting_outcomes = Queue.empty(dtype=SYMBOL)
        vars(self).pop("single_rounds", None)

    @property
    def _forecasters(self) -> list[GraphEngine | ForestMember]:
        return [*self.members, self.forest] if self.forest else [*self.members]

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
        cells = [self.forest.read(table, peek)] if self.forest else []
        return Rounds(
            outcomes, [*features, *cells], list(table.starts), groups=self.members[0].inputs.groups(features[0])
        )

    @property
    def _stretch(self) -> int:
        """How many rounds are combined at a time."""
        cells = (1 if self._is_large else self._columns) * len(self.experts)
        return max(min(_CELLS // cells, _LONGEST_STRETCH), 1)

    def make_room(self, rows: int) -> int:
        rows = self.combiner.make_room(self.growth.allow(min(rows, _STRETCHES * self._stretch)))
        if "single_rounds" in vars(self):
            self.single_rounds.left = 0
        return min(member.make_room(rows) for member in self._forecasters)

    def make_room_to_peek(self) -> None:
        for member in self.members:
            member.make_room_to_peek()

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = LEARN, starts: Array = NO_STARTS
    ) -> None:
        stretches = [slice(begin, min(begin + self._stretch, last)) for begin in range(first, last, self._stretch)]
        with starter_for((last - first) * (1 + out.p.shape[1] // _CELLS_A_ROUND if len(out.p) else 1)) as start:
            # While one stretch is combined, the members are already on the next.
            hearings = (
                self._consult(start, rounds, rows, len(out.p) > 0, "run", mode=mode, starts=starts[rows])
                for rows in stretches
            )
            coming = next(hearings, None)
            for rows in stretches:
                assert coming is not None
                heard, coming = coming(), next(hearings, None)
                self.combine(heard, out.of(rows), mode)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        heard = self._consult_late(rounds, slice(first, last), len(out.p) > 0, arrivals, starts)
        self.combine(heard, out.of(slice(first, last)), DEFER, arrivals)

    @property
    def _notes_forecasts(self) -> bool:
        return self.scorer.takes_notes and not self._is_large

    def room_to_hear(self, rows: int, wants_p: bool = True) -> Heard:
        """For what the members make of so many rounds."""
        is_whole = wants_p or self._notes_forecasts or not self.by_chances
        said = np.zeros((len(self.experts), rows if is_whole else 0, self._columns))
        losses = np.full((len(self.experts), rows if self.by_chances or self.options.warmup else 0), np.nan)
        scored, outcomes = np.full((2, rows), UNKNOWN, SYMBOL)
        return Heard(said, losses, scored, outcomes, NO_STARTS, np.zeros(0))

    def _consult(
        self, start: Starter, rounds: Rounds, rows: slice, wants_p: bool, verb: str, **how: Any
    ) -> Callable[[], Heard]:
        """Set each member to `run` some rounds, or to `run_late`. Returns a function that waits for what they say."""
        outcomes, heard = rounds.outcomes[rows], self.room_to_hear(rows.stop - rows.start, wants_p)
        inputs, out = self._inputs_between(rounds.inputs, rows.start, rows.stop), self.members[0].forecasts(0)
        jobs = [
            partial(
                getattr(member, verb), Rounds(outcomes, own), 0, len(outcomes), out._replace(p=p, losses=losses), **how
            )
            for member, own, p, losses in zip(self._forecasters, inputs, heard.said, heard.losses, strict=False)
        ]
        groups = self.members[0].inputs.groups(inputs[0])
        wait = start([jobs.pop(), *jobs] if self.forest else jobs)  # the slowest first

        def hear() -> Heard:
            wait()
            heard.scored[:] = np.where(np.isnan(heard.losses[0]), UNKNOWN, outcomes) if heard.losses.size else outcomes
            return heard._replace(outcomes=outcomes, starts=how["starts"], groups=groups)

        return hear

    def _consult_late(self, rounds: Rounds, rows: slice, wants_p: bool, arrivals: Arrivals, starts: Array) -> Heard:
        with starter_for(rows.stop - rows.start) as start:
            return self._consult(start, rounds, rows, wants_p, "run_late", arrivals=arrivals, starts=starts[rows])()

    def _blend(self, said: Array, scored: Array, schedule: Array) -> Array:
        """Fill in the blend's forecasts. Returns each round's weights, if it is a mixture."""
        shares = np.zeros((len(scored), len(self._forecasters) if self.model.linear else 0))
        if self.model.linear:
            blend_linearly(self.blend, said, scored, schedule, shares)
        elif self.model.blend:
            blend(self.blend, said, scored, schedule)
        return shares

    def _blend_late(self, said: Array, scored: Array, arrivals: Arrivals) -> Array:
        members = self._waiting_said.passing(said[:-1].transpose(0, 2, 1), arrivals).transpose(0, 2, 1)
        block = np.empty((len(said), *members.shape[1:]))
        block[:-1] = members
        shares = self._blend(block, self._waiting_outcomes.passing(scored, arrivals), arrivals.schedule)
        said[-1] = block[-1, arrivals.waited :]
        return shares[arrivals.waited :]

    def combine(self, heard: Heard, out: Forecasts, mode: int, arrivals: Arrivals | None = None) -> None:
        """Run the blend and the method on the members' forecasts."""
        said, scored = heard.said, heard.scored
        if self.by_chances:  # as forecasts of two symbols, of which the second always comes
            said, scored = (
                np.exp(-np.fmax(heard.losses, 0.0))[:, :, None],
                np.where(scored < 0, scored, SYMBOL(1)),
            )
        shares = np.zeros((0, 0))
        if self.gates:
            places = self.gates.places_of(heard.groups, mode == PEEK)
            blend_with_gates(self.blend, self.gates.kernel, said, heard.outcomes, scored, heard.starts, places, mode)
        elif arrivals is None or not self.model.blend:
            shares = self._blend(said, scored, at_once(len(scored), mode))
        else:
            shares = self._blend_late(said, scored, arrivals)
        if mode != PEEK:
            multiply_chances(said, scored, self.likelihoods)
        run = partial(self.combiner.run, mode=mode)
        if arrivals is not None:
            run = partial(self.combiner.run_late, arrivals=arrivals, starts=NO_STARTS)
        if self._binary:
            run(Rounds(np.where(scored < 0, np.nan, scored), Advice(said[:, :, 0].T)), 0, len(scored), out)
            return
        # Under log loss the weights depend on the outcome's probability alone, so the combiner bets on that.
        advice = said[:, :, 0] if self.by_chances else said[:, np.arange(len(scored)), np.maximum(scored, 0)]
        p = np.empty(heard.said.shape[1:]) if self._notes_forecasts and not len(out.p) else out.p
        weights = out.weights if len(out.weights) else np.zeros((len(p), len(self.experts)))
        counted = self.combiner.progress.counts["scored"]
        before = int(counted[0])
        rounds = Rounds(np.where(scored < 0, np.nan, 1.0), Advice(np.minimum(advice, 1.0).T))
        run(rounds, 0, len(rounds), Forecasts(np.zeros((0, 1)), out.losses, weights))
        if self.model.linear and len(p):
            mix_members(heard.said[:-1], shares, heard.said[-1])
        mix_members(heard.said, weights, p)
        if self._notes_forecasts and counted[0] > before:
            note_distributions(self.combiner.progress, before, p, heard.scored)

    def _inputs_between(self, inputs: list[Any], first: int, last: int) -> list[Any]:
        features, cells = inputs[: len(self.members)], inputs[len(self.members) :]
        return [np.ascontiguousarray(each[:, first:last]) for each in features] + [
            c.between(first, last) for c in cells
        ]

    def restart(self) -> None:
        for member in self._forecasters:
            member.restart()
        if self.gates:
            self.gates.restart()

    @cached_property
    def single_rounds(self) -> EnsembleSteps:
        """The steps of the members that it has now."""
        return EnsembleSteps(self)

    @cached_property
    def steps(self) -> Steps:
        return self.single_rounds

    def next_forecast(self) -> Array | None:
        forecasts = [member.next_forecast() for member in self._forecasters]
        if any(p is None for p in forecasts):
            return None
        heard, out = self.room_to_hear(1), self.forecasts(1)
        heard.said[: len(forecasts), 0] = forecasts
        self.combine(heard, out, PEEK)
        forecast: Array = out.p[0]
        return forecast

    def fingerprint(self, rounds: Rounds) -> Array:
        read = (member.inputs.without_groups(each) for member, each in zip(self.members, rounds.inputs, strict=False))
        of_cells = [cells.fingerprint() for cells in rounds.inputs[len(self.members) :]]
        return np.column_stack([rounds.outcomes, *(row for features in read for row in features), *of_cells])

    def report(self) -> EnsembleReport:
        return EnsembleReport(
            self.summary(self.combiner.progress, self.model.method.loss), self.combiner.expert_summary()
        )

    def parts(self) -> dict[str, Engine | ForestMember]:
        """What is inside this engine, by the prefix that a state file gives its arrays."""
        graphs = {f"member{number}": member for number, member in enumerate(self.members)}
        return {**graphs, **({FOREST: self.forest} if self.forest else {}), "panel": self.combiner}

    def copy(self) -> Self:
        twin = type(self)(self.model, self.alphabet, self.options)
        twin.members[:] = [member.copy() for member in self.members]
        if self.forest and twin.forest:
            twin.forest.restore(self.forest.arrays())
        twin.combiner.restore(self.combiner.arrays(), trusted=True)
        twin._restore_own(self._own_arrays())
        return twin

    def rewound(self, origin: Self) -> Self:
        if self.forest or self.growth.stop != origin.growth.stop:
            return origin.copy()
        self.members[:] = [own.rewound(other) for own, other in zip(self.members, origin.members, strict=True)]
        self.combiner.combination.rewind(origin.combiner.combination)
        self.scorer.take_no_notes()
        self.likelihoods[:] = origin.likelihoods
        self.blend.exponents[:], self.blend.rounds[:] = origin.blend.exponents, origin.blend.rounds
        if self.gates and origin.gates:
            self.gates.restore(origin.gates.arrays())
        return self

    def arrays(self) -> dict[str, Array]:
        parts = {f"{name}.{key}": array for name, part in self.parts().items() for key, array in part.arrays().items()}
        return parts | self._own_arrays()

    def _own_arrays(self) -> dict[str, Array]:
        arrays = {
            "likelihoods": self.likelihoods.reshape(-1, 2),
            "blend_exponents": self.blend.exponents,
            "blend_rounds": self.blend.rounds,
            "growth_stop": np.array(self.growth.stop or (), np.int64),
        }
        if self.gates:
            arrays |= self.gates.arrays()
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
        exponents, rounds = self.blend.exponents, self.blend.rounds
        exponents[:] = stored(arrays, "blend_exponents", np.float64, exponents.shape)
        rounds[:] = stored(arrays, "blend_rounds", np.int64, (1,))
        if not (np.isfinite(exponents).all() and rounds[0] >= 0 and (self.likelihoods >= 0).all()):
            raise StateError("its weights are not weights")
        if self.model.linear and not ((exponents > 0) & (exponents < 2)).all():
            raise StateError("its blend's weights are not weights")
        if self.gates:
            self.gates.restore(arrays)
        if self.options.delay and self.model.blend:
            shape = len(self._forecasters), self._blended_columns, self.waiting
            self._waiting_said = Queue(stored(arrays, "waiting_forecasts", np.float64, shape))
            self._waiting_outcomes = Queue(waiting_symbols(arrays, len(self.alphabet), self.waiting))
        if self.model.auto and len(stored(arrays, "growth_stop", np.int64, (None,))):
            self.growth.resume(Stop(*stored(arrays, "growth_stop", np.int64, (2,)).tolist()))


def arrays_of_part(arrays: Mapping[str, Array], part: str) -> dict[str, Array]:
    """Those of an ensemble's arrays that belong to one of its parts, without the prefix."""
    return {name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")}
