"""An ensemble's rounds one at a time. Each member leaves its forecast in a row of one array."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from dgprune import limits
from dgprune.data.alphabet import UNKNOWN, Alphabet
from dgprune.data.tables import Array
from dgprune.ensembles.ensemble import Ensemble
from dgprune.ensembles.gates import Gates
from dgprune.ensembles.growth import Growth
from dgprune.ensembles.kernels.blending import Blend, blend_step, mix_step
from dgprune.ensembles.kernels.gating import gated_step
from dgprune.experts.engine import ExpertEngine
from dgprune.graphs.engine import GraphEngine
from dgprune.jit.compiling import bind
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.groups import group_in
from dgprune.runs.options import Options
from dgprune.runs.outcomes import one_symbol
from dgprune.runs.waiting import ONE_ARRIVES, ONE_DEFERRED, Arrivals
from dgprune.specialists.rounds import DEFER, LEARN, PEEK, SCORE, at_once
lazy from dgprune.forests.member import ForestMember
lazy from dgprune.forests.steps import ForestSteps
lazy from dgprune.graphs.steps import GraphSteps

_STEPS_AHEAD = 1024


class Heard(NamedTuple):
    """What the members made of some rounds. An array that is not needed has no rows."""

    said: Array  # [expert, row, symbol]: their forecasts, and then room for the blend's
    losses: Array  # [expert, row]
    scored: Array  # the outcomes, with UNKNOWN for those in a warmup
    outcomes: Array
    starts: Array  # whether each round begins a sequence; empty if none does
    groups: Array  # their identities; empty if there are none


class Stepped(Protocol):
    """What single rounds need of an ensemble's engine."""

    model: Ensemble
    alphabet: Alphabet
    options: Options
    members: list[GraphEngine]
    forest: ForestMember | None
    combiner: ExpertEngine
    growth: Growth
    blend: Blend
    gates: Gates | None
    likelihoods: Array
    by_chances: bool

    @property
    def experts(self) -> Sequence[str]:
        """The members' names, and then the blend's."""

    def forecasts(self, rows: int) -> Forecasts:
        """Room for the results of so many rounds."""

    def room_to_hear(self, rows: int) -> Heard:
        """For what the members make of so many rounds."""

    def combine(self, heard: Heard, out: Forecasts, mode: int, arrivals: Arrivals | None = None) -> None:
        """Run the blend and the method on the members' forecasts."""


class EnsembleSteps:
    """With few symbols and no delay, a round goes straight to the kernels. A NumPy call costs as much as a member."""

    def __init__(self, engine: Stepped) -> None:
        self._engine, self._binary, self._out = engine, len(engine.alphabet) == 2, engine.forecasts(1)
        self._graphs = [member.steps for member in engine.members]
        self._forest = engine.forest.steps if engine.forest else None
        self._members: list[GraphSteps | ForestSteps] = [*self._graphs, *filter(None, [self._forest])]
        self._heard = engine.room_to_hear(1)
        self._said, self._scored = self._heard.said, self._heard.scored
        for steps, p, loss in zip(self._graphs, self._said, self._heard.losses, strict=False):
            steps.answer_in(p, loss)
        if self._forest:
            self._forest.answer_in(self._said[len(self._graphs)])
        self._advice, self._names, self._method = self._said.ravel().data, engine.experts, engine.combiner.steps
        self._symbols = {0: 0, 1: 1} if engine.alphabet == Alphabet() else {}  # those that need no reading
        contents: tuple[Any, ...] = self._said, self._scored, at_once(1, PEEK)
        if engine.gates:
            contents = engine.gates.kernel, tuple(self._heard), np.zeros(0, np.int64)
        step = gated_step if engine.gates else blend_step
        self._step, self._box, self._owners = bind(step, (engine.blend, engine.likelihoods, *contents), 0, PEEK)
        self._gated_group = engine.members[0].inputs.group if engine.gates else None
        self._is_plain = not (self._gated_group or engine.by_chances or len(engine.alphabet) > limits.FEW_SYMBOLS)
        if self._is_plain and not self._binary:
            weights = np.zeros((1, len(self._names)))
            engine.combiner.combination.weigh_single_rounds_in(weights)
            self._mixing = bind(mix_step, (self._said, weights, self._out.p, engine.combiner.progress), 0)
        self.left = 0  # updates within the memory limit; the engine sets this to 0 when it runs a block

    def _combine(self, symbol: int, scored: int, x: Any, mode: int) -> None:
        heard, out = self._heard, self._out
        heard.outcomes[0], heard.scored[0] = symbol, scored
        if self._gated_group:
            heard = heard._replace(groups=np.array([group_in(x, self._gated_group)]))
        if not self._engine.by_chances:
            heard = heard._replace(said=self._said.copy())  # the method may keep it
        if mode != PEEK:
            out = out._replace(p=out.p[:0])
        self._engine.combine(heard, out, mode, ONE_DEFERRED if mode == DEFER else None)

    def predict(self, x: Any = None) -> Any:
        """The next round's forecast, given its row."""
        for steps in self._members:
            steps.predict(x)
        if not self._is_plain:
            self._combine(UNKNOWN, UNKNOWN, x, PEEK)
            return float(self._out.p[0, 0]) if self._binary else self._out.p[0].copy()
        self._step(self._box, UNKNOWN, PEEK)
        if self._binary:
            return self._method.predict(dict(zip(self._names, self._advice, strict=True)))
        self._method.predict(self._chances_of(0))
        self._mixing.step(self._mixing.box, UNKNOWN)
        return self._out.p[0].copy()

    def _chances_of(self, symbol: int) -> dict[str, float]:
        """With more than two symbols, the method bets on the outcome alone, as it does in a block."""
        chances = self._advice[symbol :: len(self._engine.alphabet)]
        return {name: min(chance, 1.0) for name, chance in zip(self._names, chances, strict=True)}

    def _take_room(self) -> None:
        if not self.left:
            self.left = self._engine.growth.allow(_STEPS_AHEAD)
        if not self._is_plain or self._engine.options.delay or self._engine.model.method.grows:
            self._engine.combiner.make_room(1)

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it. Every member checks it before any learns."""
        engine = self._engine
        try:
            symbol = self._symbols[outcome]
        except KeyError, TypeError:
            symbol = one_symbol(engine.alphabet, outcome)
        self._take_room()
        for steps in self._graphs:
            if steps.reads_x or not steps.left:
                steps.check(symbol, x)
        if self._forest:
            self._forest.check(symbol, x)
            self._forest.update(symbol, mode)
        self.left -= 1
        before = engine.members[0].scored if engine.options.warmup else -1
        for steps in self._graphs:
            steps.update(outcome, x, mode)
        scored = UNKNOWN if engine.options.warmup and engine.members[0].scored == before else symbol
        if not self._is_plain or mode != LEARN:
            self._combine(symbol, scored, x, mode)
            return
        self._step(self._box, symbol, LEARN if scored >= 0 else SCORE)
        if self._binary:
            self._method.update(scored if scored >= 0 else None, dict(zip(self._names, self._advice, strict=True)))
        else:
            self._method.update(1 if scored >= 0 else None, self._chances_of(max(scored, 0)))
            self._mixing.step(self._mixing.box, scored)

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        self._take_room()
        self.left -= 1
        for steps in self._members:
            steps.arrive()
        self._engine.combine(self._engine.room_to_hear(0), self._engine.forecasts(0), DEFER, ONE_ARRIVES)

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked."""
        blocks = [steps.as_block(outcome, x) for steps in self._graphs]
        cells = [self._forest.as_cells(x)] if self._forest else []
        return Rounds(blocks[0].outcomes, [*(block.inputs for block in blocks), *cells])
