"""The rounds of a decision graph: route, forecast, update."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.conditions.kernels.routing import decide, remember_row
from dgprune.graphs.kernels.contexts import (
    branch_off,
    column_context,
    descend,
    drop_silent,
    outcome_context,
    remember_outcome,
    restart,
    shared_bits,
)
from dgprune.graphs.kernels.counters import add_counts, enter_in_ledger, observe, total_count
from dgprune.graphs.kernels.ctw import find_stops, mix_and_update
from dgprune.graphs.kernels.layout import (
    AT_START,
    BYTE,
    COUNTER,
    FAST,
    FIRST_INFINITE,
    FIRST_ROOT,
    FULL,
    GENERAL,
    KNOWN,
    POSITION,
    ROWS,
    SCORED,
    TALLY,
    TAPE_HEAD,
    TAPE_KEPT,
    TOTAL_LOSS,
    USED,
    Batch,
    Memory,
    Program,
    Shape,
)
from dgprune.graphs.kernels.plain_tree import run_plain_rounds
from dgprune.graphs.kernels.scouting import SCOUTED_SLOTS, SCOUTS, scout
from dgprune.graphs.kernels.styles import BYTE_TREES, CTW_TREE, LOOKUP_TREE
from dgprune.jit.compiling import Array, inlined, kernel, signed, unsigned
from dgprune.specialists.losses import loss_of
from dgprune.specialists.weights import (
    BAYES,
    Awake,
    apply_rule,
    find_shares,
    loss_under,
    predict_and_update,
    redraw,
)
from dgprune.specialists.wide import multiply, nats


class Machine(NamedTuple):
    shape: Shape
    program: Program
    memory: Memory
    awake: Awake
    trail: Array  # for each awake specialist, its written edge or the bits that its row fixes
    scouts: Array


@inlined
def _mix_distributions(
    pool: Array,
    words: Array,
    shape: Shape,
    edges: Array,
    fixed: Array,
    awake: Awake,
    trail: Array,
    written: int,
    count: int,
    forecast: Array,
) -> None:
    for symbol in range(shape.symbols):
        forecast[symbol] = 0.0
    smoothing = 0.0
    for i in range(count):
        counter = signed(edges[trail[i]].counter if i < written else awake.offsets[i] + COUNTER)
        if counter:
            factor = awake.shares[i] / (total_count(pool, counter, shape.symbols) + shape.alpha * shape.symbols)
            add_counts(pool, words, counter, shape.symbols, factor, forecast)
            smoothing += factor * shape.alpha
        else:
            for symbol in range(shape.symbols):
                forecast[symbol] += awake.shares[i] * fixed[edges[trail[i]].fixed, symbol]
    for symbol in range(shape.symbols):
        forecast[symbol] += smoothing


@inlined
def _consult(
    pool: Array,
    words: Array,
    clock: Array,
    awake: Awake,
    i: int,
    counter: int,
    symbols: int,
    alpha: float,
    discount: float,
    outcome: int,
) -> None:
    """Take down what a learning node says, and then teach it the outcome, unless that is -1."""
    inverse = 1.0 / (total_count(pool, counter, symbols) + alpha * symbols)
    awake.says[i] = (pool[counter + 1] + alpha) * inverse if symbols == 2 else 1.0
    if outcome >= 0:
        awake.factors[i] = (observe(pool, words, clock, counter, symbols, outcome, discount) + alpha) * inverse


@inlined
def _consult_path(machine: Machine, written: int, count: int, symbols: int, outcome: int) -> None:
    """Consult the head of each awake edge, and enter the outcome in the edge's ledger."""
    shape, program, memory, awake, trail, _ = machine
    pool, words, clock, alpha, discount = memory.pool, memory.words, memory.clock, shape.alpha, shape.discount
    for i in range(written):
        edge = program.edges[unsigned(trail[i])]
        if edge.counter:
            _consult(pool, words, clock, awake, i, signed(edge.counter), symbols, alpha, discount, outcome)
        else:
            awake.says[i] = program.fixed[edge.fixed, 1]
            awake.factors[i] = program.fixed[edge.fixed, outcome]
    for place in range(written, count):
        i = signed(unsigned(place))
        _consult(pool, words, clock, awake, i, signed(awake.offsets[i]) + COUNTER, symbols, alpha, discount, outcome)
    for i in range(count if shape.ledger and outcome >= 0 else 0):
        ledger = signed(awake.offsets[i]) + unsigned(shape.ledger)
        if shape.rule == BAYES:
            enter_in_ledger(pool, words, clock, ledger, symbols, outcome, awake.factors[i])
        else:
            pool[ledger + 1] += loss_of(loss_under(shape.rule), awake.says[i], np.float64(outcome))
            pool[ledger + TALLY + outcome] += 1.0


@inlined
def _walk_graph(machine: Machine, batch: Batch, row: int, peek: bool) -> tuple[int, int]:
    """Wake the written edges on this round's path. Returns their count, and the tree that comes next or -1."""
    _, program, memory, awake, trail, _ = machine
    rows, clock = awake.offsets, memory.clock
    count, index = signed(0), signed(0)
    while True:
        edge = program.edges[unsigned(index)]
        rows[unsigned(count)], trail[unsigned(count)] = edge.row, index
        count += edge.row != 0
        if edge.next < 0:
            break
        index = decide(
            program.comparisons, signed(edge.next), batch.features, row, memory.rings, clock, memory.misses, peek
        )
    return count, signed(edge.tree)


@inlined
def _walk_tree(machine: Machine, number: int, written: int, grow: bool, peek: bool) -> int:
    """Wake the chains of a generated tree too, and return the count of all that are awake.

    Unless the tree may `grow`, the rows of a new context last for this round only.
    """
    shape, program, memory, awake, trail, _ = machine
    words, clock, rows, used = memory.words, memory.clock, awake.offsets, memory.clock[USED]
    number = clock[BYTE] - 1 if shape.style == BYTE_TREES else number
    tree, root, source = program.trees[number], FIRST_ROOT + number, memory.tape
    key = outcome_context(clock, tree, shape.padded)
    if tree.columns:
        source = words
        key = column_context(memory, program.context_columns, tree, shape.padded, peek)
    count, shared, spelled = written, signed(-1), clock[USED]
    if words[root]:
        count = descend(words, root, tree.bits, source, key, rows, trail, written)
        shared = min(shared_bits(words, signed(rows[count - 1]), tree.bits, source, key), key.bits)
        if trail[count - 1] == AT_START:
            shared = min(shared, signed(trail[count - 2]))  # a start leaf's context is its parent's
    if shared < tree.bits:
        count = branch_off(memory, shape, program, tree, root, source, key, rows, trail, written, shared, grow)
    if clock[USED] == spelled:
        clock[USED] = used  # a context of columns that is already in the tree need not be kept
    elif grow and tree.bits > 64 and not tree.columns:
        clock[TAPE_KEPT] = clock[TAPE_HEAD]
    if tree.shift or tree.first_level:
        count = drop_silent(tree, rows, trail, written, count)
    return count


@inlined
def _remember(machine: Machine, batch: Batch, row: int, known: int) -> None:
    """Add a round to the history that later tests and contexts read."""
    shape, memory, clock = machine.shape, machine.memory, machine.memory.clock
    if memory.rings.shape[1]:
        remember_row(memory.rings, clock, batch.features, row, shape.lagged, known)
    if known >= 0:
        remember_outcome(memory.tape, clock, shape.style, shape.symbol_bits, known)
        clock[KNOWN] += 1
    clock[POSITION] += 1
    clock[ROWS] += 1


@inlined
def _enter_sequence(clock: Array, starts: Array, row: int, last: int) -> int:
    """Restart if `row` begins a sequence. Returns the row that begins the next one, or else `last`."""
    if len(starts):
        if starts[row]:
            restart(clock)
        for later in range(row + 1, last):
            if starts[later]:
                return later
    return last


@kernel
def run_any_rounds(machine: Machine, batch: Batch, first: int, last: int, peek: bool) -> None:
    """Run rows `first` to `last`, or just predict them if `peek`. The caller has made room in the pool and tape."""
    shape, program, memory, awake, trail, _ = machine
    pool, words, clock = memory.pool, memory.words, memory.clock
    symbols, rows, log_loss = shape.symbols, awake.offsets, shape.rule == BAYES
    next_sequence = first
    for row in range(first, last):
        if row == next_sequence:
            next_sequence = _enter_sequence(clock, batch.starts, row, last)
        used = clock[USED]
        known = signed(batch.outcomes[row])
        learn = known >= 0 and not peek and clock[POSITION] >= shape.warmup
        outcome, grow = known if learn else -1, learn and not clock[FULL]

        written, tree = _walk_graph(machine, batch, row, peek)
        count = _walk_tree(machine, tree, written, grow, peek) if tree >= 0 else written

        whole = symbols > 2 and (len(batch.p) > 0 or not learn)
        if whole and shape.style == CTW_TREE:
            find_stops(pool, awake, count, shape.prior)
        elif whole:
            find_shares(pool, awake, count, shape.prior)
        if whole:
            _mix_distributions(
                pool, words, shape, program.edges, program.fixed, awake, trail, written, count, memory.forecast
            )

        lead = pool[rows[0] + COUNTER + 1] - pool[rows[0] + COUNTER] if shape.style == LOOKUP_TREE else 0.0
        if symbols == 2:
            # A constant lets the compiler strip the loops bare.
            _consult_path(machine, written, count, signed(2), outcome)
        else:
            _consult_path(machine, written, count, symbols, outcome)
        if shape.style == LOOKUP_TREE:
            # A context's two specialists differ in weight by e^eta for each step of the lead of ones over zeros.
            awake.says[0] = 1.0 / (1.0 + math.exp(-shape.eta * lead))

        ruled = 0.0
        if not log_loss:
            ruled = apply_rule(pool, awake, count, shape.prior, shape.rule, shape.eta, np.float64(outcome))
        if shape.style == CTW_TREE:
            forecast, given = mix_and_update(pool, awake, count, shape.prior, learn)
            chance = (given, 0.0)
        else:
            forecast, chance = predict_and_update(pool, awake, count, shape.prior, learn)
        if not log_loss:
            forecast = ruled

        if len(batch.p):
            if symbols == 2:
                batch.p[row, 0] = forecast
            else:
                for symbol in range(symbols):
                    batch.p[row, symbol] = memory.forecast[symbol]
        loss = math.nan
        if learn:
            clock[SCORED] += 1
            if shape.share and chance[0]:
                redraw(pool, rows[:count], rows[:count], shape.prior, shape.share)
            if not log_loss:
                loss = loss_of(loss_under(shape.rule), forecast, np.float64(outcome))
                pool[TOTAL_LOSS + 1] += loss
            else:
                multiply(pool, signed(TOTAL_LOSS), chance)
                if chance[0] == 0.0 and clock[FIRST_INFINITE] < 0:
                    clock[FIRST_INFINITE] = clock[ROWS]
                if len(batch.losses):
                    loss = nats(chance)
        if not grow:
            clock[USED] = used
        if len(batch.losses):
            batch.losses[row] = loss

        if not peek:
            _remember(machine, batch, row, known)


@kernel
def run_rounds(machine: Machine, batch: Batch, first: int, last: int, peek: bool) -> None:
    """The same, by the quickest lane."""
    shape, memory, clock = machine.shape, machine.memory, machine.memory.clock
    if shape.lane == GENERAL:
        run_any_rounds(machine, batch, first, last, peek)
        return
    row, bits = first, machine.program.trees[0].bits
    while row < last:
        large = clock[USED] > SCOUTED_SLOTS
        stop = _enter_sequence(
            clock, batch.starts, row, min(last, row + (SCOUTS if large else SCOUTED_SLOTS // SCOUTS))
        )
        if large and stop - row > 1:
            scout(shape, memory.words, clock, bits, batch.outcomes, row, stop, machine.scouts)
        while row < stop:
            end = stop
            if shape.lane == FAST:
                # The fast lane waits for the end of the warmup, and for a whole context.
                waiting = max(shape.warmup - clock[POSITION], 0 if shape.padded else bits - clock[KNOWN])
                if waiting <= 0:
                    row = run_plain_rounds(shape, memory, machine.awake, batch, bits, row, stop, peek)
                end = min(stop, row + max(waiting, 1))
            run_any_rounds(machine, batch, row, end, peek)
            row = end
