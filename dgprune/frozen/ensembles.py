"""A frozen auto, or other combination of models."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from dgprune.conditions.lookback import NO_STARTS
from dgprune.data.tables import Array
from dgprune.ensembles.engine import EnsembleEngine
from dgprune.ensembles.growth import Growth
from dgprune.frozen.experts import FrozenExperts
from dgprune.frozen.graphs import FrozenGraph
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.runs.options import Options
from dgprune.runs.waiting import Arrivals
from dgprune.specialists.rounds import PEEK, SCORE
lazy from dgprune.frozen.forests import FrozenForest


class FrozenEnsemble(EnsembleEngine):
    """Each of its parts is frozen."""

    def __init__(self, learned: EnsembleEngine, seat: int, options: Options) -> None:
        super().__init__(learned.model, learned.alphabet, replace(options, hindsight=False, last=None))
        self.members = [FrozenGraph(member, seat, self.options) for member in learned.members]
        if learned.forest:
            self.forest = FrozenForest(learned.forest)
        self.combiner, self.blend = FrozenExperts(learned.combiner), deepcopy(learned.blend)
        if self.gates and learned.gates:
            self.gates.kernel.offsets[:] = learned.gates.kernel.offsets
        self.growth = Growth(self.model, [], options.memory)  # no tree grows

    @property
    def waiting(self) -> int:
        return self.members[0].waiting

    def run(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = SCORE, starts: Array = NO_STARTS
    ) -> None:
        super().run(rounds, first, last, out, PEEK if mode == PEEK else SCORE, starts)

    def run_late(
        self, rounds: Rounds, first: int, last: int, out: Forecasts, arrivals: Arrivals, starts: Array
    ) -> None:
        """Only the members have a history, and so feel a delay."""
        heard = self._consult_late(rounds, slice(first, last), len(out.p) > 0, arrivals, starts)
        self.combine(heard, out.of(slice(first, last)), SCORE)

    def sample(self, rounds: Rounds, draws: Array) -> None:
        """Fill in each round's outcome from its forecast and a uniform draw. Its warmup must be endless."""
        if self.forest or self.model.columns:
            self._sample_rows(rounds, draws)
            return
        steps, symbols = self.single_rounds, self.alphabet.symbols
        for row, draw in enumerate(draws.tolist()):
            rounds.outcomes[row] = number = _drawn_symbol(steps.predict(), draw)
            steps.update(symbols[number])

    def _sample_rows(self, rounds: Rounds, draws: Array) -> None:
        """Single rounds are far quicker, but cannot take columns that have been read as a block."""
        out, nothing = self.forecasts(len(rounds)), self.forecasts(0)
        for row, draw in enumerate(draws.tolist()):
            self.make_room(1)
            self.run(rounds, row, row + 1, out, PEEK)
            rounds.outcomes[row] = _drawn_symbol(out.p[row] if len(self.alphabet) > 2 else out.p[row, 0], draw)
            self.run(rounds, row, row + 1, nothing)


def _drawn_symbol(p: Array | float, draw: float) -> int:
    """The symbol that a uniform draw picks from a forecast, which for two symbols is the chance of the second."""
    if isinstance(p, float):
        return int(draw < p)
    ends = np.cumsum(p)
    return int(ends.searchsorted(draw * ends[-1], "right"))
