"""A fast lane for the commonest job: SBayes on a lone binary tree of outcomes, in a context that it has seen before.

Walking and mixing share a loop here, which nearly halves the time of a round. Whether a round takes the lane
depends on that round alone, so results do not depend on how the data is cut into blocks.
"""

import math

from dgprune.conditions.kernels.packing import pushed
from dgprune.graphs.kernels.contexts import packed, position_of
from dgprune.graphs.kernels.counters import observe
from dgprune.graphs.kernels.layout import (
    COUNTER,
    FIRST_ROOT,
    LEAF_CONTEXT,
    PACKED_BYTE,
    PACKED_KNOWN,
    PACKED_WORDS,
    Batch,
    State,
    Tables,
    bits_of,
    row_of,
)
from dgprune.graphs.kernels.tries import child
from dgprune.jit.compiling import Array, flag, index, inlined, log, signed, unsigned
from dgprune.specialists.rounds import LEARN, PEEK, move_on_by, note_forecast, score_log_loss
from dgprune.specialists.weights import Awake, redraw, reweigh
from dgprune.specialists.wide import SAFE, scale


@inlined
def _wake(pool: Array, awake: Awake, place: int, at: int, alpha: float, zero: float, one: float) -> tuple[float, float]:
    """List a row, with one over its total count in place of its share, and add to the weights on each symbol."""
    zeros, ones = pool[at + COUNTER] + alpha, pool[at + COUNTER + 1] + alpha
    inverse = 1.0 / (zeros + ones)
    awake.offsets[index(place)], awake.shares[index(place)] = at, inverse
    return zero + pool[at] * inverse * zeros, one + pool[at] * inverse * ones


@inlined
def _run(graph: Tables, state: State, awake: Awake, batch: Batch, first: int, last: int, mode: int, bare: bool) -> int:
    """`bare` promises that there is no discount and no share, and so no loss or tally in a row."""
    pool, words, status, progress = state.pool, state.words, state.status[0], state.progress
    rows, inverses, alpha, bits, two = awake.offsets, awake.shares, graph.alpha, graph.trees[0].bits, signed(2)
    discount, share, loss_at = (1.0, 0.0, signed(0)) if bare else (graph.discount, graph.share, graph.loss_at)
    context, byte, known, row = status.context, status.byte_so_far, status.known, first
    comes_packed = graph.packed_column >= 0
    while row < last:
        if comes_packed:
            context = packed(graph, batch, row, signed(PACKED_WORDS))
            byte = packed(graph, batch, row, signed(PACKED_BYTE))
            known = packed(graph, batch, row, signed(PACKED_KNOWN))
            if position_of(graph, state, batch, row) < graph.warmup:
                break
        reach = bits if graph.padded or known > bits else known
        outcome = signed(batch.outcomes[index(row)])
        link = words[unsigned(FIRST_ROOT + byte - 1)]
        if not link:
            break
        count, zero, one = signed(0), 0.0, 0.0
        while True:
            at = row_of(link)
            zero, one = _wake(pool, awake, count, at, alpha, zero, one)
            count += 1
            if bits_of(link) >= reach:
                break
            link = child(words, link, context)
        if bits_of(link) != reach:
            break
        if reach < bits:
            at = signed(state.start_leaves[unsigned(at) // unsigned(graph.width)])
            if not at:
                break
            zero, one = _wake(pool, awake, count, at, alpha, zero, one)
            count += 1
        mask = (1 << reach) - 1 if reach < 64 else -1
        if (words[at + LEAF_CONTEXT] ^ context) & mask or zero < SAFE or one < SAFE:
            break
        total = zero + one
        if len(batch.p):
            batch.p[index(row), 0] = one / total
        if outcome >= 0 and mode != PEEK:
            outcome &= 1
            kept = one if outcome else zero
            if mode == LEARN:
                for i in range(count):
                    at = signed(rows[i])
                    seen = observe(pool, words, state.status, at + COUNTER, two, outcome, discount)
                    factor = (seen + alpha) * inverses[i]
                    reweigh(pool, at, factor, total, kept)
                    if loss_at:
                        scale(pool, at + loss_at, factor)
                        observe(pool, words, state.status, at + graph.tally_at, two, outcome, 1.0)
                if share:
                    redraw(pool, rows[:count], rows[:count], graph.prior_at, share)
            note_forecast(progress, one / total, float(outcome))
            score_log_loss(progress, (kept / total, 0.0), flag(False))
            if len(batch.losses):
                batch.losses[row] = log(total / kept)
            context, byte = pushed(context, byte, graph.symbol_bits, outcome)
            known += 1
        elif len(batch.losses):
            batch.losses[row] = math.nan
        row += 1
    if not comes_packed:
        status.context, status.byte_so_far, status.known = context, byte, known
    if mode != PEEK:
        move_on_by(progress, row - first)
    return row


@inlined
def run_plain_rounds(graph: Tables, state: State, awake: Awake, batch: Batch, first: int, last: int, mode: int) -> int:
    """Run rounds until one is not plain, and return its row. The first must be past the warmup."""
    if graph.discount == 1.0 and graph.share == 0.0 and mode == LEARN:
        # Constant arguments let the compiler strip the loops bare.
        return _run(graph, state, awake, batch, first, last, signed(LEARN), flag(True))
    return _run(graph, state, awake, batch, first, last, mode, flag(False))
