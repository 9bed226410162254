"""A frozen method of combining experts."""

from dataclasses import replace

from dgprune.experts.engine import ExpertEngine
from dgprune.runs.engine import Forecasts, Rounds
from dgprune.specialists.rounds import PEEK, SCORE


class FrozenExperts(ExpertEngine):
    """It copies the weights, which some methods use as scratch space, but not the record of the rounds.

    Fixed weights remember nothing of earlier rounds, so a delay means nothing to it. Groups must come as sequences.
    """

    def __init__(self, learned: ExpertEngine) -> None:
        options = replace(learned.options, hindsight=False, group=None, delay=0, last=None)
        super().__init__(learned.method, learned.alphabet, options)
        self.combination.hidden = learned.combination.hidden
        if learned.experts:
            self.combination.settle(learned.experts)
            self.combination.state = learned.combination.state.copy()._replace(warmup=int(options.warmup))
            self.restart()

    def make_room(self, rows: int) -> int:
        return rows

    def run(self, rounds: Rounds, first: int, last: int, out: Forecasts, mode: int = SCORE) -> None:
        super().run(rounds, first, last, out, PEEK if mode == PEEK else SCORE)
