"""Passes over a whole record of advice."""

import math

from dgprune.jit.compiling import Array, inlined, kernel, unsigned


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
    values: Array, who: Array, starts: Array, outcomes: Array, own: Array, power: int, losses: Array, totals: Array
) -> None:
    """Fill in each cell's loss: its error to `power`, or its log loss if that is 0.

    Add to each expert's totals its rounds, its loss, and the method's `own` loss in those rounds.
    """
    for row in range(len(outcomes)):
        outcome = outcomes[row]
        for cell in range(starts[row], starts[row + 1]):
            says, expert = values[cell], unsigned(who[cell])
            error = abs(says - outcome)
            losses[cell] = (
                0.0 - math.log(abs(1.0 - outcome - says)) if not power else error if power == 1 else error * error
            )
            totals[expert, 0] += 1.0
            totals[expert, 1] += losses[cell]
            totals[expert, 2] += own[row]


@inlined
def _add_loss(sums: Array, row: int, loss: float) -> None:
    """A row holds the finite losses' sum, what rounding took from it (Knuth's two-sum), and a count of the rest."""
    if loss == math.inf:
        sums[row, 2] += 1.0
        return
    total = sums[row, 0] + loss
    added = total - sums[row, 0]
    sums[row, 1] += (sums[row, 0] - (total - added)) + (loss - added)
    sums[row, 0] = total


@kernel
def sum_while_asleep(who: Array, starts: Array, own: Array, sums: Array, asleep: Array) -> None:
    """Leave in `asleep` the method's `own` loss over the rounds when each expert slept, visiting only the awake.

    That is a difference of two sums, which one wild round would swamp if they were rounded. `sums` is zeroed room
    for them: three cells for each expert, and three for all the rounds.
    """
    experts = len(asleep)
    for row in range(len(own)):
        if starts[row + 1] - starts[row] < experts:
            _add_loss(sums, unsigned(experts), own[row])
            for cell in range(starts[row], starts[row + 1]):
                _add_loss(sums, unsigned(who[cell]), own[row])
    for expert in range(experts):
        finite = (sums[experts, 0] - sums[expert, 0]) + (sums[experts, 1] - sums[expert, 1])
        asleep[expert] = math.inf if sums[expert, 2] < sums[experts, 2] else max(finite, 0.0)
