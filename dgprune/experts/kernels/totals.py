"""Adding rounds to the totals of each expert, and of their plain mean."""

import math
from typing import Any

from dgprune.jit.compiling import Array, index, inlined, kernel, record
from dgprune.specialists.losses import LOG_LOSS, loss_of
from dgprune.specialists.wide import SAFE, times, wide

TOTAL = record(
    rounds="i8",  # in which the expert was awake
    chance="f8",  # under log loss, its probability of their outcomes: a wide number, with the next field
    sunk="f8",
    loss="f8",  # under any other, its loss in them
    method_awake="f8",  # the method's loss in them
    finite="f8",  # the same for those in which another slept, as an exact sum: its finite terms,
    rounding="f8",  # what rounding took from those,
    infinite="i8",  # and how many were not
)


@inlined
def _add_round(total: Any, loss: int, says: float, outcome: float, own: float) -> None:
    total.rounds += 1
    total.method_awake += own
    if loss != LOG_LOSS:
        total.loss += loss_of(loss, says, outcome)
        return
    chance = abs(1.0 - outcome - says)  # a product is far quicker than a logarithm
    if total.chance * chance >= SAFE:
        total.chance *= chance
    else:
        total.chance, total.sunk = times(wide(total.chance, total.sunk), wide(chance, 0.0))


@inlined
def _add_exactly(total: Any, loss: float) -> None:
    """By Knuth's two-sum."""
    if loss == math.inf:
        total.infinite += 1
        return
    finite = total.finite + loss
    added = finite - total.finite
    total.rounding += (total.finite - (finite - added)) + (loss - added)
    total.finite = finite


@kernel
def add_rounds(
    values: Array,
    who: Array,
    starts: Array,
    row_step: int,
    expert_step: int,
    outcomes: Array,
    own: Array,
    loss: int,
    totals: Array,
    idle: Array,
    leads: Array,
) -> None:
    """Add each round that has a loss of the method's `own`, and fill in by how much that beat the plain mean."""
    sparse, experts = len(starts) > 0, len(totals) - 1
    for row in range(len(own)):
        leads[row] = 0.0 if own[row] == own[row] else math.nan
        if own[row] != own[row]:
            continue
        base = starts[row] if sparse else row * row_step
        cells, count, mean = starts[row + 1] - base if sparse else experts, 0, 0.0
        for cell in range(cells):
            says = values[index(base + cell * expert_step)]
            if says == says:
                _add_round(
                    totals[index(who[index(base + cell)] if sparse else cell)], loss, says, outcomes[row], own[row]
                )
                count, mean = count + 1, mean + says
        if not count:
            idle[0], idle[1] = idle[0] + 1.0, idle[1] + own[row]
            continue
        _add_round(totals[experts], loss, mean / count, outcomes[row], own[row])
        lead = loss_of(loss, mean / count, outcomes[row]) - own[row]
        leads[row] = lead if lead == lead else math.inf
        if count < experts:
            _add_exactly(totals[experts], own[row])
            for cell in range(cells):
                if values[index(base + cell * expert_step)] == values[index(base + cell * expert_step)]:
                    _add_exactly(totals[index(who[index(base + cell)] if sparse else cell)], own[row])
