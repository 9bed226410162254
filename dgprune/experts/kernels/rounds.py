"""The rounds of a table of experts: gather the awake, forecast, update, switch."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.experts.kernels.self_tuning import tuned_round
from dgprune.experts.kernels.switches import (
    BY_EDGES,
    FALLING_RATE,
    FIRST_STATE,
    FIXED_RATE,
    LEARNED_MIXTURE,
    LEARNED_RATE,
    NEVER,
    PRIOR,
    RATE_GRID,
    SETTLING,
    STATE_WIDTH,
    Moves,
    catch_up,
    follow_edges,
    learn_mixture,
    redrawn,
    settle,
    switch_layers,
)
from dgprune.jit.compiling import Array, flag, inlined, many_array_kernel, signed, unsigned
from dgprune.specialists.losses import loss_of
from dgprune.specialists.weights import (
    BAYES,
    Awake,
    apply_rule,
    find_shares,
    loss_under,
    predict_and_update,
    shared_mean,
)
from dgprune.specialists.wide import multiply, nats, plain

# Two more rules, beside those that graphs share.
SOFT_BAYES, SELF_TUNING = 10, 11

# The clock's entries. A round is active if it changes the weights.
ROWS, SCORED, ACTIVE, ALL_ASLEEP, FIRST_INFINITE, POSITION, FIRST_CHANCE = range(7)

TOTAL_LOSS = 0


class Panel(NamedTuple):
    experts: int
    rule: int
    switching: int
    warmup: int
    eta: float
    rate: float
    low: float
    span: float
    real: int  # 1 if the outcomes are real numbers, and 0 for two symbols


class ExpertMachine(NamedTuple):
    panel: Panel
    pool: Array
    clock: Array
    tuning: Array  # the self-tuning rule's gradient norms
    layers: Array  # how many states each expert has
    caught_up: Array  # the active round up to which each expert's redraws are made
    moves: Moves
    awake: Awake
    followed: Array  # each awake state's expert
    gains: Array  # room for a number for each expert
    copies: Awake  # of the self-tuning rule


class ExpertBatch(NamedTuple):
    outcomes: Array  # NaN if unknown
    advice: Array  # flat, NaN if asleep
    who: Array
    starts: Array  # where each round's advice begins; empty if every round has a cell for each expert
    row_step: int
    expert_step: int
    p: Array  # each of these three is filled in unless empty
    losses: Array
    weights: Array


@inlined
def _gather(
    machine: ExpertMachine, batch: ExpertBatch, row: int, outcome: float, sparse: bool, lazy: bool, layered: bool
) -> int:
    """List the states of the awake experts, and return their count."""
    panel, awake, now = machine.panel, machine.awake, machine.clock[ACTIVE]
    count, layer_size = signed(0), unsigned(STATE_WIDTH * panel.experts)
    base = batch.starts[row] if sparse else row * batch.row_step
    rate = redrawn(panel.switching, panel.rate, now - 1, now) if lazy else 0.0
    for cell in range(batch.starts[row + 1] - base if sparse else panel.experts):
        says = batch.advice[np.uint64(base + cell * batch.expert_step)]
        if says != says:
            continue
        expert = unsigned(batch.who[np.uint64(base + cell)] if sparse else cell)
        at = signed(unsigned(FIRST_STATE + STATE_WIDTH * expert))
        if lazy:
            then = machine.caught_up[expert]
            catch_up(
                machine.pool,
                at,
                at + layer_size,
                rate if then == now - 1 else redrawn(panel.switching, panel.rate, then, now),
            )
            at += layer_size
        for _ in range(machine.layers[expert] if layered else 1):
            i = np.uint64(count)
            awake.offsets[i], machine.followed[i], awake.says[i] = at, expert, says
            awake.factors[i] = says if outcome else 1.0 - says
            at += layer_size
            count += 1
    return int(count)


@many_array_kernel
def run_experts(machine: ExpertMachine, batch: ExpertBatch, first: int, last: int, peek: bool) -> None:
    panel, pool, clock, tuning, layers, caught_up, moves, awake, followed, gains, copies = machine
    experts, rule, prior, sparse = panel.experts, panel.rule, signed(PRIOR), len(batch.starts) > 0
    log_loss, lazy = rule in (BAYES, SOFT_BAYES), panel.switching in (FIXED_RATE, FALLING_RATE)
    layered, layer_size = panel.switching in (RATE_GRID, LEARNED_RATE, BY_EDGES), unsigned(STATE_WIDTH * experts)
    for row in range(first, last):
        outcome = (batch.outcomes[row] - panel.low) / panel.span
        learn = outcome == outcome and not peek and clock[POSITION] >= panel.warmup

        now, no, yes = clock[ACTIVE], flag(False), flag(True)
        # Constant arguments let the compiler strip the loop bare for dense tables.
        if sparse or layered:
            count = _gather(machine, batch, row, outcome, sparse, lazy, layered)
        elif lazy:
            count = _gather(machine, batch, row, outcome, no, yes, no)
        else:
            count = _gather(machine, batch, row, outcome, no, no, no)

        forecast, chance = 0.5, (0.5, 0.0)
        if not count:
            if learn:
                clock[ALL_ASLEEP] += 1
            if panel.real:  # without advice, no number is a neutral guess
                forecast, learn = math.nan, False
        elif rule == SELF_TUNING:
            known = outcome if learn else math.nan
            forecast = tuned_round(pool, awake, count, copies, signed(layer_size), moves.rates, tuning, gains, known)
            for i in range(count if len(batch.weights) else 0):
                batch.weights[row, followed[i]] = gains[i]
        else:
            if len(batch.weights) or rule == SOFT_BAYES:
                find_shares(pool, awake, count, prior)
            for i in range(count if len(batch.weights) else 0):
                batch.weights[row, followed[i]] += awake.shares[i]
            if rule == SOFT_BAYES:
                mean = shared_mean(awake.shares, awake.factors, count)
                for i in range(count):
                    awake.factors[i] = (1.0 - panel.eta) * mean + panel.eta * awake.factors[i]
            elif rule != BAYES:
                for i in range(count):
                    awake.says[i] = (awake.says[i] - panel.low) / panel.span
                forecast = apply_rule(pool, awake, count, prior, rule, panel.eta, outcome)
            mean, chance = predict_and_update(pool, awake, count, prior, learn)
            if log_loss:
                forecast = mean
        if len(batch.p):
            batch.p[row] = panel.low + panel.span * forecast

        loss = math.nan
        if learn:
            if log_loss:
                multiply(pool, signed(TOTAL_LOSS), chance)
                loss = nats(chance) if len(batch.losses) else 0.0
                if chance[0] == 0.0 and clock[FIRST_INFINITE] < 0:
                    clock[FIRST_INFINITE] = clock[ROWS]
            else:
                loss = loss_of(loss_under(rule), forecast, outcome) * panel.span * panel.span
                pool[TOTAL_LOSS + 1] += loss
            clock[SCORED] += 1
        if len(batch.losses):
            batch.losses[row] = loss
        if not peek:
            clock[ROWS] += 1
            clock[POSITION] += 1
        if not (learn and count and chance[0]):
            continue

        clock[ACTIVE] += 1
        if lazy:
            for i in range(count):
                copy = signed(awake.offsets[i])
                at = signed(unsigned(copy - layer_size))
                pool[at], pool[at + 1], caught_up[followed[i]] = pool[copy], pool[copy + 1], now
        elif panel.switching == SETTLING:
            settle(pool, moves.lattice, now + 1)
        elif panel.switching == BY_EDGES:
            follow_edges(pool, moves, now + 1 - clock[FIRST_CHANCE] if len(moves.chances) > 1 else 0)
        elif panel.switching == LEARNED_MIXTURE:
            for expert in range(experts):
                gains[expert] = 1.0
            for i in range(count):
                gains[followed[i]] = awake.factors[i] / plain(chance)
            learn_mixture(pool, moves, experts, now + 1, gains)
        elif panel.switching != NEVER:
            switch_layers(pool, moves.offsets, moves.rates, panel.switching, experts, now + 1)
            for expert in range(experts if panel.switching == LEARNED_RATE else 0):
                layers[expert] += 1
