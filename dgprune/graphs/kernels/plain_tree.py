"""A fast lane for the commonest job: a lone binary tree of outcomes, in a context that it has seen before.

Walking and mixing share a loop here, which halves the time of a round. Whether a round takes the lane
depends on that round alone, so results do not depend on how the data is cut into blocks.
"""

import math

from dgprune.conditions.kernels.packing import pushed
from dgprune.graphs.kernels.contexts import packed, position_of
from dgprune.graphs.kernels.counters import observe
from dgprune.graphs.kernels.ctw import mix_and_update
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
from dgprune.graphs.kernels.styles import CTW_TREE
from dgprune.graphs.kernels.tries import child
from dgprune.jit.compiling import Array, either, flag, index, inlined, log, signed, unsigned
from dgprune.specialists.rounds import LEARN, PEEK, move_on_by, note_forecast, score_log_loss
from dgprune.specialists.weights import Awake, gain, redraw
from dgprune.specialists.wide import NO_EXTREMES, SAFE, is_untidy, scale, scale_loosely, tidy

# The lane is compiled once for each of these, so that the compiler can strip its loops bare. The first two are for
# rounds that are learned, with no discount and no share, and so with no loss or tally in a row.
_BARE_SBAYES, _BARE_CTW, _ANY = range(3)


@inlined
def _wake(
    pool: Array, awake: Awake, place: int, at: int, alpha: float, outcome: int, is_ctw: bool, sums: tuple[float, float]
) -> tuple[float, float]:
    """List a row, and add its weight's parts to the `sums` of those on the outcome and on the other symbol."""
    hits, misses = pool[at + COUNTER + outcome] + alpha, pool[at + COUNTER + (outcome ^ 1)] + alpha
    inverse = 1.0 / (hits + misses)
    awake.offsets[index(place)], awake.factors[index(place)] = at, hits * inverse
    if is_ctw:
        awake.says[index(place)] = (pool[at + COUNTER + 1] + alpha) * inverse
        return sums
    return sums[0] + pool[at] * (hits * inverse), sums[1] + pool[at] * (misses * inverse)


@inlined
def _learn(
    graph: Tables,
    state: State,
    awake: Awake,
    count: int,
    outcome: int,
    total: float,
    kept: float,
    is_ctw: bool,
    bare: bool,
) -> None:
    """Count the outcome in each awake row and, under SBayes, update its weight."""
    pool, rows, extremes, two = state.pool, awake.offsets, NO_EXTREMES, signed(2)
    discount, loss_at = (1.0, signed(0)) if bare else (graph.discount, graph.loss_at)
    for i in range(count):
        at = signed(rows[i])
        observe(pool, state.words, state.status, at + COUNTER, two, outcome, discount)
        if not is_ctw:
            extremes = scale_loosely(pool, at, gain(awake.factors[i], total, kept), extremes)
        if loss_at:
            scale(pool, at + loss_at, awake.factors[i])
            observe(pool, state.words, state.status, at + graph.tally_at, two, outcome, 1.0)
    if is_untidy(extremes):
        tidy(pool, rows, count, signed(0))
    if not bare and graph.share:
        redraw(pool, rows[:count], rows[:count], graph.prior_at, graph.share)


@inlined
def _run(graph: Tables, state: State, awake: Awake, batch: Batch, first: int, last: int, mode: int, kind: int) -> int:
    pool, words, status, progress = state.pool, state.words, state.status[0], state.progress
    alpha, bits, bare = graph.alpha, graph.trees[0].bits, kind != _ANY
    is_ctw = kind == _BARE_CTW if bare else graph.style == CTW_TREE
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
        scored = batch.outcomes[index(row)] >= 0 and mode != PEEK
        outcome = signed(batch.outcomes[index(row)]) & 1  # either would give the same forecast
        link = words[unsigned(FIRST_ROOT + byte - 1)]
        if not link:
            break
        count, sums = signed(0), (0.0, 0.0)
        while True:
            at = row_of(link)
            sums = _wake(pool, awake, count, at, alpha, outcome, is_ctw, sums)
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
            sums = _wake(pool, awake, count, at, alpha, outcome, is_ctw, sums)
            count += 1
        if (words[at + LEAF_CONTEXT] ^ context) & ((1 << reach) - 1 if reach < 64 else -1):
            break
        kept, lost = sums
        total, learn = kept + lost, scored and mode == LEARN
        if is_ctw:
            forecast, chance = mix_and_update(pool, awake, count, graph.prior_at, scored, learn)
        elif kept < SAFE or lost < SAFE:
            break
        else:
            forecast, chance = either(outcome, kept, lost) / total, kept / total
        if len(batch.p):
            batch.p[index(row), 0] = forecast
        if learn:
            _learn(graph, state, awake, count, outcome, total, kept, is_ctw, bare)
        if scored:
            note_forecast(progress, forecast, float(outcome))
            score_log_loss(progress, (chance, 0.0), flag(False))
            context, byte = pushed(context, byte, graph.symbol_bits, outcome)
            known += 1
        if len(batch.losses):
            batch.losses[row] = 0.0 - log(chance) if scored else math.nan
        row += 1
    if not comes_packed:
        status.context, status.byte_so_far, status.known = context, byte, known
    if mode != PEEK:
        move_on_by(progress, row - first)
    return row


@inlined
def run_plain_rounds(graph: Tables, state: State, awake: Awake, batch: Batch, first: int, last: int, mode: int) -> int:
    """Run rounds until one is not plain, and return its row. The first must be past the warmup."""
    if graph.discount != 1.0 or graph.share != 0.0 or mode != LEARN:
        return _run(graph, state, awake, batch, first, last, mode, signed(_ANY))
    if graph.style == CTW_TREE:
        return _run(graph, state, awake, batch, first, last, signed(LEARN), signed(_BARE_CTW))
    return _run(graph, state, awake, batch, first, last, signed(LEARN), signed(_BARE_SBAYES))
