"""The rounds of any method: gather the awake, forecast, score, update and switch.

Each method's steps are compiled into a kernel of their own, so a run neither compiles nor tests for any other's.
"""

import inspect
import math
import secrets
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dgprune.experts.kernels.state import WIDTH, State, Update
from dgprune.jit.compiling import (
    Array,
    flag,
    helper,
    index,
    inlined,
    signed,
    sized_kernel,
    stepping_kernel,
    unsigned,
)
from dgprune.specialists.losses import LOG_LOSS, loss_of
from dgprune.specialists.rounds import (
    ARRIVE,
    LEARN,
    PEEK,
    SCORE,
    is_scored,
    move_on,
    moves_on,
    note_forecast,
    note_whole_forecast,
    rows_in,
    score_log_loss,
    score_loss,
    teaches,
)
from dgprune.specialists.wide import Wide


class Block(NamedTuple):
    """Some rounds, and room for their results. With more than two symbols, advice and `p` have a cell for each."""

    outcomes: Array  # NaN if unknown
    advice: Array  # flat, NaN if asleep
    who: Array
    starts: Array  # where each round's advice begins; empty if every round has a cell for each expert
    row_step: int
    expert_step: int
    p: Array  # each of these three is filled in unless empty
    losses: Array
    weights: Array


class Kernels(NamedTuple):
    """One method's compiled rounds."""

    run_block: Callable[[State, Block, int, int, int], None]
    run_one: Callable[..., float]  # for `bind`
    run_schedule: Callable[[State, Block, Array], None]


@inlined
def _gather(state: State, block: Block, row: int, outcome: float, sparse: bool, layered: bool) -> int:
    """List the specialists of the awake experts, and return their count."""
    awake, count, layer_size = state.awake, signed(0), unsigned(WIDTH * state.experts)
    base = block.starts[row] if sparse else row * block.row_step
    cells = block.starts[row + 1] - base if sparse else state.experts
    for cell in range(cells):
        says = block.advice[index(base + cell * block.expert_step)]
        if says != says:
            continue
        expert = unsigned(block.who[index(base + cell)] if sparse else cell)
        at, layers = signed(unsigned(WIDTH * expert)), state.layers[expert] if layered else 1
        for _ in range(layers):
            i = index(count)
            awake.offsets[i], state.followed[i], awake.says[i] = at, expert, says
            awake.factors[i] = says if outcome else 1.0 - says
            at += layer_size
            count += 1
    return int(count)


@helper
def _gather_distributions(state: State, block: Block, row: int, outcome: float) -> int:
    """The same for more than two symbols."""
    awake, count, sparse, symbols = state.awake, 0, len(block.starts) > 0, state.symbols
    base = block.starts[row] if sparse else row * block.row_step
    for cell in range(0, block.starts[row + 1] - base if sparse else state.experts * symbols, symbols):
        if math.isnan(block.advice[base + cell * block.expert_step]):
            continue
        expert = (block.who[base + cell] if sparse else cell) // symbols
        for symbol in range(symbols):
            state.said[expert, symbol] = block.advice[base + (cell + symbol) * block.expert_step]
        for layer in range(state.layers[expert] if len(state.layers) else 1):
            awake.offsets[count], state.followed[count] = WIDTH * (layer * state.experts + expert), expert
            awake.says[count] = awake.factors[count] = state.said[expert, signed(outcome) if outcome == outcome else 0]
            count += 1
    return count


@inlined
def _mix_by_shares(state: State, count: int) -> None:
    for symbol in range(state.symbols):
        mean = 0.0
        for i in range(count):
            mean += state.awake.shares[index(i)] * state.said[state.followed[index(i)], symbol]
        state.forecast[symbol] = mean


@inlined
def _nothing_before(state: State, count: int) -> None:
    pass


@inlined
def _nothing_after(state: State, count: int, chance: Wide) -> None:
    pass


@cache
def kernels_for(update: Update, loss_number: int, many: bool) -> Kernels:
    """The kernels that run these steps under this loss, on `many` symbols or else on two or on real outcomes.

    They are compiled, or read from disk, when first called.
    """
    forecast_step, shares_step = update.forecast, update.shares
    before_step, after_step = update.before or _nothing_before, update.after or _nothing_after
    distribution_step, log_loss = update.distribution or _mix_by_shares, loss_number == LOG_LOSS

    def run_block(state: State, block: Block, first: int, last: int, mode: int) -> None:
        """Run the rounds from `first` to before `last`: Figure 2 of Freund, Schapire, Singer and Warmuth (1997)."""
        progress, counts, awake = state.progress, state.counts[0], state.awake
        sparse, layered = len(block.starts) > 0, len(state.layers) > 0
        low, span = state.settings[0].low, state.settings[0].high - state.settings[0].low
        # A method needs to know only whether to learn.
        step_mode, goes_by, answers = LEARN if teaches(mode) else SCORE, moves_on(mode), mode != ARRIVE
        for row in range(first, last):
            outcome = block.outcomes[row] if log_loss else (block.outcomes[row] - low) / span
            scored = is_scored(progress.counts[0].position, mode, outcome == outcome, state.warmup)
            if many:
                count = _gather_distributions(state, block, row, outcome)
            elif sparse or layered:
                count = _gather(state, block, row, outcome, sparse, layered)
            else:  # constant arguments let the compiler strip the loop bare
                count = _gather(state, block, row, outcome, flag(False), flag(False))

            forecast, chance = 0.5, (1.0 / state.symbols if many else 0.5, 0.0)
            mixes = many and answers and (len(block.p) > 0 or progress.counts[0].noted > 0)
            if count:
                if not log_loss and (low != 0.0 or span != 1.0):
                    for i in range(count):
                        awake.says[i] = (awake.says[i] - low) / span
                before_step(state, count)
                if mixes or (len(block.weights) and answers):
                    shares_step(state, count)
                    for i in range(count if len(block.weights) else 0):
                        block.weights[row, state.followed[i]] += awake.shares[i]
                if many and mixes:
                    distribution_step(state, count)
                forecast, chance = forecast_step(state, count, outcome, step_mode if scored else PEEK)
            else:
                if scored and goes_by:
                    counts.all_asleep += 1
                if state.real:  # without advice, no number is a neutral guess
                    forecast, scored = math.nan, False
                for symbol in range(state.symbols if many else 0):
                    state.forecast[symbol] = chance[0]
            if len(block.p) and answers:
                for symbol in range(state.symbols if many else 0):
                    block.p[row * state.symbols + symbol] = state.forecast[symbol]
                if not many:
                    block.p[row] = low + span * forecast

            loss = math.nan
            if many:
                if scored and goes_by and progress.counts[0].noted:
                    note_whole_forecast(progress, progress.counts[0].scored, state.forecast, signed(outcome))
            elif scored and goes_by:
                note_forecast(progress, low + span * forecast, block.outcomes[row])
            if scored and goes_by and log_loss:
                loss = score_log_loss(progress, chance, len(block.losses) > 0)
            elif scored and goes_by:
                loss = score_loss(progress, loss_of(loss_number, forecast, outcome) * span * span)
            if len(block.losses) and answers:
                block.losses[row] = loss
            if goes_by:
                move_on(progress)

            # An outcome that everyone ruled out leaves the weights as they were.
            if scored and step_mode == LEARN and count and chance[0]:
                counts.updates += 1
                after_step(state, count, chance)

    def run_one(box: Any, outcome: float, count: int, low: float, high: float, mode: int) -> Any:
        """The forecast for a block of one round. NaN, with nothing changed, if advice lies outside [low, high]."""
        state, block = box[0]
        for cell in range(count):
            if not low <= block.advice[cell] <= high:
                return math.nan
        block.outcomes[0], block.starts[1] = outcome, count
        compiled_block(state, block, signed(0), signed(1), mode)
        return block.p[0]

    def run_schedule(state: State, block: Block, schedule: Array) -> None:
        """Run each stretch of a schedule."""
        for stretch in schedule:
            compiled_block(state, block, stretch.first, stretch.last, stretch.mode)

    name = _name_on_disk(update, loss_number) + "_many" * many
    for function in (run_block, run_one, run_schedule):
        function.__qualname__ = f"{function.__name__}_{name}"
    compiled_block = sized_kernel(lambda state, _, first, last, mode: (last - first) * _round_cells(state))(run_block)
    scheduled = sized_kernel(lambda state, _, schedule: rows_in(schedule) * _round_cells(state))(run_schedule)
    return Kernels(compiled_block, stepping_kernel(run_one), scheduled)


def _round_cells(state: State) -> int:
    return 30 + len(state.pool) * max(state.symbols - 1, 1)


def _name_on_disk(update: Update, loss_number: int) -> str:
    """A name that changes with the steps and their files, which may lie outside the package that the cache watches."""
    checksum = loss_number
    for role, step in update._asdict().items():
        if step is None:
            continue
        function = inspect.unwrap(step)
        file = Path(inspect.getfile(function))
        # What a closure or a typed-in function does cannot be told from a file, so its code is never reused.
        source = file.read_bytes() if file.is_file() and not function.__closure__ else secrets.token_bytes()
        checksum = zlib.crc32(f"{role} {function.__qualname__}".encode() + source, checksum)
    return f"{checksum:08x}"
