"""Passes over the history of advice."""

import math

from dgprune.jit.compiling import Array, inlined, kernel, record, unsigned
from dgprune.specialists.losses import loss_of

TOTALS = record(
    rounds="i8",  # in which the expert was awake
    loss="f8",  # its own, in those rounds
    method_awake="f8",  # the method's loss in those rounds
    method_asleep="f8",  # and in the others
)
EXACT_SUM = record(
    finite="f8",
    rounding="f8",  # what rounding took from that
    infinite="i8",  # how many terms were
)


@kernel
def list_awake(
    advice: Array, row_step: int, expert_step: int, experts: int, values: Array, who: Array, starts: Array
) -> None:
    """Add dense advice to sparse arrays, from the cell that starts[0] names."""
    cell = starts[0]
    for row in range(len(starts) - 1):
        for expert in range(experts):
            says = advice[row * row_step + expert * expert_step]
            if says == says:
                values[cell], who[cell] = says, expert
                cell += 1
        starts[row + 1] = cell


@kernel
def score_advice(
    values: Array, who: Array, starts: Array, outcomes: Array, own: Array, loss: int, losses: Array, totals: Array
) -> None:
    """Fill in each cell's loss. Add it, and the method's `own` loss in that round, to its expert's totals."""
    for row in range(len(outcomes)):
        for cell in range(starts[row], starts[row + 1]):
            losses[cell] = loss_of(loss, values[cell], outcomes[row])
            total = totals[unsigned(who[cell])]
            total.rounds += 1
            total.loss += losses[cell]
            total.method_awake += own[row]


@inlined
def _add_loss(sums: Array, place: int, loss: float) -> None:
    """Add to an exact sum, by Knuth's two-sum."""
    exact = sums[place]
    if loss == math.inf:
        exact.infinite += 1
        return
    total = exact.finite + loss
    added = total - exact.finite
    exact.rounding += (exact.finite - (total - added)) + (loss - added)
    exact.finite = total


@kernel
def sum_while_asleep(who: Array, starts: Array, own: Array, sums: Array, totals: Array) -> None:
    """Fill in the method's `own` loss over the rounds when each expert slept, visiting only the awake.

    That is a difference of two sums, which one wild round would swamp if they were rounded. `sums` is zeroed room
    for them: one for each expert, and one for all the rounds.
    """
    experts = len(totals)
    for row in range(len(own)):
        if starts[row + 1] - starts[row] < experts:
            _add_loss(sums, unsigned(experts), own[row])
            for cell in range(starts[row], starts[row + 1]):
                _add_loss(sums, unsigned(who[cell]), own[row])
    whole = sums[experts]
    for expert in range(experts):
        awake = sums[expert]
        finite = (whole.finite - awake.finite) + (whole.rounding - awake.rounding)
        totals[expert].method_asleep = math.inf if awake.infinite < whole.infinite else max(finite, 0.0)
