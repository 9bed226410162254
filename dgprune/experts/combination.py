"""A method at work on checked advice. The engine feeds it blocks, and `steps.py` single rounds."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgprune.conditions.tests import outcome_columns
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array
from dgprune.errors import DataError, quoted, suggestion
from dgprune.experts.advice import Advice
from dgprune.experts.history import History, PastRounds
from dgprune.experts.kernels.rounds import Block, kernels_for
from dgprune.experts.kernels.state import State
from dgprune.experts.method import PROBABILITIES, Method
from dgprune.experts.methods.plug_in import PlugIn
from dgprune.experts.waiting import WaitingAdvice
from dgprune.jit.compiling import bind
from dgprune.runs.options import Options
from dgprune.runs.scorer import Scorer
from dgprune.runs.waiting import Arrivals
from dgprune.specialists.losses import LOSS_NUMBERS
from dgprune.specialists.rounds import LEARN, PEEK, at_once

_STEPS_AHEAD = 1024


class Combination:
    """A method, its experts, what it has learned of them, and the rounds so far.

    The experts are those that the model lists. If it lists none, there is no `state` until the first data settles them.
    """

    state: State

    def __init__(self, method: Method, options: Options, scorer: Scorer | None = None) -> None:
        self.method, self.options, self.symbols = method, options, len(method.alphabet or BINARY)
        self.scorer = scorer or Scorer(0 if method.real else self.symbols, options)
        self._steps_left = 0  # single rounds for which the scorer has room
        self.history: History | None = None  # there is one once the experts are settled, unless no report is wanted
        self.waiting = WaitingAdvice()
        self.allowed = method.real_range() if method.real else PROBABILITIES
        self.hidden = [*outcome_columns(method.outcome), *options.labels]  # the columns that are no experts
        self.experts: tuple[str, ...] = ()
        self.numbers: dict[str, int] = {}
        self._kernels = kernels_for(method.update(), LOSS_NUMBERS[method.loss], self.symbols > 2)
        self._bound: State | None = None  # the state that single rounds are bound to
        self._last_who: Sequence[int] = ()
        self._single_weights = np.zeros((0, 0))
        if method.experts:
            self.settle(method.experts)

    def settle(self, experts: tuple[str, ...]) -> None:
        """Fix the experts, and start each at its prior."""
        method, log_priors = self.method, np.array(self.method.log_priors(experts))
        state = State.at_start(log_priors, method.values, int(self.options.warmup), method.real, self.symbols)
        if self.options.hindsight:
            self.history = History(len(experts), self.symbols, method.loss, self.options.keep_rounds)
        self.state = method.prepare(state._replace(progress=self.scorer.attached(state.progress)), log_priors)
        self.experts, self.numbers = experts, {name: number for number, name in enumerate(experts)}
        self.everyone = range(len(experts))  # one object, so that `run_one` sees at a glance that the same are awake

    def trial(self, experts: tuple[str, ...]) -> Combination:
        """A fresh combination of these experts, for a forecast before the first round has settled them."""
        return type(self)(replace(self.method, experts=experts), self.options)

    def rewind(self, origin: Combination) -> None:
        """Take a copy of the other's weights, and keep no record from here on."""
        self.state, self.history = origin.state.copy(), None

    def number_of(self, name: Any) -> int:
        """An expert's place among the experts. Refuses any other name."""
        if str(name) not in self.numbers:
            raise DataError(
                f"{quoted(name)} is not one of the experts, which the first round fixed unless experts= lists them;"
                f" {suggestion(str(name), self.experts)}"
            )
        return self.numbers[str(name)]

    def make_room(self, rows: int) -> int:
        """How many of the next `rows` rounds can run now: at least one, or else this raises."""
        self.state, rows = self.method.make_room(self.state, self.scorer.make_room(rows))
        self._steps_left = 0
        return rows

    def run(
        self, outcomes: Array, advice: Advice, first: int, p: Array, losses: Array, weights: Array, mode: int
    ) -> None:
        """Run a round for each outcome, with the advice from row `first` on. Fills in each result unless empty."""
        history = None if mode == PEEK else self.history
        if history is not None and not len(losses):
            losses = np.empty(len(outcomes))
        values, row_step, expert_step = advice.flat
        said = values[first * row_step :], advice.who, advice.starts[first:]
        self._run_block(Block(outcomes, *said, row_step, expert_step, p.reshape(-1), losses, weights), mode)
        if history is not None:
            history.add(outcomes, advice.rows(first, first + len(outcomes)), losses)

    def run_late(
        self, outcomes: Array, advice: Advice, p: Array, losses: Array, weights: Array, arrivals: Arrivals
    ) -> None:
        """The same under a delay, for all the rows of the advice."""
        all_outcomes, said = self.waiting.passing(outcomes, advice, arrivals)
        results = [arrivals.padded(result) for result in (p, np.empty(len(outcomes)), weights)]
        self._run_schedule(Block(all_outcomes, *said, 0, 1, results[0].reshape(-1), *results[1:]), arrivals.schedule)
        new_p, new_losses, new_weights = (result[arrivals.waited :] for result in results)
        p[:], losses[:], weights[:] = new_p, new_losses[: len(losses)], new_weights
        if self.history is not None and len(outcomes):
            self.history.add(outcomes, advice, new_losses)

    def _run_schedule(self, block: Block, schedule: Array) -> None:
        self._kernels.run_schedule(self.state, block, schedule)

    def _run_block(self, block: Block, mode: int) -> None:
        self._kernels.run_block(self.state, block, 0, len(block.outcomes), mode)

    def run_one(self, outcome: float, who: Sequence[int], values: Sequence[float], mode: int) -> float:
        """The forecast when the experts `who` say `values`. NaN, with nothing changed, if one is NaN or out of range.

        The round's loss is left in `latest_loss[0]`. Adding the round to the history is up to the caller.
        With more than two symbols, `who` numbers columns, and the whole forecast is left in `latest_forecast`.
        """
        if self._bound is not self.state:
            self._bind()
        if not self._steps_left:
            self._steps_left = self.scorer.make_room(_STEPS_AHEAD)
        self._steps_left -= 1
        if who is not self._last_who:
            self._who[: len(who)] = self._last_who = who
        struct.pack_into(f"{len(who)}d", self._values, 0, *values)
        return self._step(self._box, outcome, len(who), self._low, self._high, mode)

    def weigh_single_rounds_in(self, weights: Array) -> None:
        """Have `run_one` add each expert's share to an array of one row."""
        self._single_weights, self._bound = weights, None

    def _bind(self) -> None:
        each = self.symbols if self.symbols > 2 else 1
        count = len(self.experts) * each
        block = Block(
            outcomes=np.zeros(1),
            advice=np.zeros(count),
            who=np.zeros(count, np.int32),
            starts=np.zeros(2, np.int64),
            row_step=0,
            expert_step=1,
            p=np.zeros(each),
            losses=np.zeros(1),
            weights=self._single_weights,
        )
        self._step, self._box, self._owners = bind(self._kernels.run_one, (self.state, block), 0.0, 0, 0.0, 0.0, LEARN)
        self._values, self._who, self.latest_loss = block.advice.data, block.who, block.losses.data
        self.latest_forecast = block.p
        self._bound, (self._low, self._high, _) = self.state, self.allowed
        self._last_who = ()


class _PlugInCombination(Combination):
    """Goes back to Python before each round, to consult the user's functions."""

    method: PlugIn

    def _run_block(self, block: Block, mode: int) -> None:
        self._run_schedule(block, at_once(len(block.outcomes), mode))

    def _run_schedule(self, block: Block, schedule: Array) -> None:
        everyone = np.arange(len(self.experts))
        for row, mode in ((row, mode) for first, last, mode in schedule.tolist() for row in range(first, last)):
            if len(block.starts):
                cells = slice(block.starts[row], block.starts[row + 1])
                who, says = block.who[cells], block.advice[cells]
            else:
                said = block.advice[row * block.row_step + everyone * block.expert_step]
                who, says = everyone[said == said], said[said == said]
            self.method.consult(self.state, who, says, float(block.outcomes[row]), mode, self.allowed)
            self._kernels.run_block(self.state, block, row, row + 1, mode)

    def run_one(self, outcome: float, who: Sequence[int], values: Sequence[float], mode: int) -> float:
        if all(self.allowed.low <= value <= self.allowed.high for value in values):
            says = np.array(values, np.float64)
            self.method.consult(self.state, np.array(who, np.int64), says, outcome, mode, self.allowed)
        return super().run_one(outcome, who, values, mode)


def start_combination(method: Method, options: Options, scorer: Scorer | None = None) -> Combination:
    """The combination that runs this method."""
    return (_PlugInCombination if isinstance(method, PlugIn) else Combination)(method, options, scorer)


def replayed_weights(method: Method, past: PastRounds) -> Array:
    """Each expert's share in each round's forecast, by learning the rounds again. The method must list its experts."""
    again, rows = (
        start_combination(replace(method, alphabet=method.alphabet and BINARY), Options(hindsight=False)),
        len(past.outcomes),
    )
    weights, unwanted, first = np.zeros((rows, len(again.experts))), np.zeros(0), 0
    while first < rows:
        last = first + again.make_room(rows - first)
        again.run(past.outcomes[first:last], past.advice, first, unwanted, unwanted, weights[first:last], LEARN)
        first = last
    return weights
