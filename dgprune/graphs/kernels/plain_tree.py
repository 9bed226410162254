"""A fast lane for the commonest job: a lone binary tree on the outcomes, in a context that it has seen before.

Walking and mixing share a loop here, which nearly halves the time of a round. Whether a round takes the lane
depends on that round alone, so results do not depend on how the data is cut into blocks.
"""

import math

import numpy as np

from dgprune.graphs.kernels.contexts import child, pushed
from dgprune.graphs.kernels.counters import enter_in_ledger, observe
from dgprune.graphs.kernels.layout import (
    BYTE,
    CHILDREN,
    COUNTER,
    FIRST_ROOT,
    KNOWN,
    OFFSET_MASK,
    POSITION,
    RECENT,
    ROWS,
    SCORED,
    TOTAL_LOSS,
    Batch,
    Memory,
    Shape,
)
from dgprune.jit.compiling import flag, helper, inlined, signed, unsigned
from dgprune.specialists.weights import Awake, redraw
from dgprune.specialists.wide import SAFE, scale


@inlined
def _run(
    shape: Shape, memory: Memory, awake: Awake, batch: Batch, bits: int, first: int, last: int, peek: bool, bare: bool
) -> int:
    pool, words, clock = memory.pool, memory.words, memory.clock
    rows, inverses, alpha, two = awake.offsets, awake.factors, shape.alpha, signed(2)
    discount, share, ledger = (1.0, 0.0, signed(0)) if bare else (shape.discount, shape.share, shape.ledger)
    mask = (1 << bits) - 1 if bits < 64 else -1
    recent, byte, row, unknown = clock[RECENT], clock[BYTE], first, 0
    while row < last:
        outcome = signed(batch.outcomes[np.uint64(row)])
        link = words[unsigned(FIRST_ROOT + byte - 1)]
        if not link:
            break
        count, zero, one = signed(0), 0.0, 0.0
        while True:
            at = link & OFFSET_MASK
            zeros, ones = pool[at + COUNTER] + alpha, pool[at + COUNTER + 1] + alpha
            inverse = 1.0 / (zeros + ones)
            rows[np.uint64(count)], inverses[np.uint64(count)] = at, inverse
            count += 1
            zero += pool[at] * inverse * zeros
            one += pool[at] * inverse * ones
            if link >> 32 >= bits:
                break
            link = child(words, link, recent)
        if link >> 32 != bits or (words[at + CHILDREN] ^ recent) & mask or zero < SAFE or one < SAFE:
            break
        total = zero + one
        if len(batch.p):
            batch.p[np.uint64(row), 0] = one / total
        if outcome < 0:
            unknown += 1
            if len(batch.losses):
                batch.losses[row] = math.nan
        elif not peek:
            outcome &= 1
            kept = one if outcome else zero
            ratio = total / kept
            for i in range(count):
                at = signed(rows[i])
                factor = (observe(pool, words, clock, at + COUNTER, two, outcome, discount) + alpha) * inverses[i]
                scale(pool, at, factor * ratio)
                if ledger:
                    enter_in_ledger(pool, words, clock, at + ledger, two, outcome, factor)
            if share:
                redraw(pool, rows[:count], rows[:count], shape.prior, share)
            scale(pool, signed(TOTAL_LOSS), kept / total)
            if len(batch.losses):
                batch.losses[row] = math.log(ratio)
            recent, byte = pushed(recent, byte, shape.style, signed(1), outcome)
        row += 1
    if not peek:
        clock[RECENT], clock[BYTE] = recent, byte
        clock[ROWS] += row - first
        clock[POSITION] += row - first
        clock[SCORED] += row - first - unknown
        clock[KNOWN] += row - first - unknown
    return row


@helper
def run_plain_rounds(
    shape: Shape, memory: Memory, awake: Awake, batch: Batch, bits: int, first: int, last: int, peek: bool
) -> int:
    """Run rounds of one sequence until one is not plain, and return its row. The history must fill a context."""
    if shape.discount == 1.0 and shape.share == 0.0 and not peek:
        # Constant arguments let the compiler strip the loops bare.
        return _run(shape, memory, awake, batch, bits, first, last, flag(False), flag(True))
    return _run(shape, memory, awake, batch, bits, first, last, peek, flag(False))
