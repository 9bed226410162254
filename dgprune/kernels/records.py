"""Passes over a whole record of advice."""

import math

from dgprune.kernels.compiling import Array, kernel, unsigned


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

    Add to each expert's totals its rounds, its loss, the method's finite losses, and the method's infinite ones.
    """
    for row in range(len(outcomes)):
        outcome, infinite = outcomes[row], own[row] == math.inf
        for cell in range(starts[row], starts[row + 1]):
            says, expert = values[cell], unsigned(who[cell])
            error = abs(says - outcome)
            losses[cell] = (
                0.0 - math.log(abs(1.0 - outcome - says)) if not power else error if power == 1 else error * error
            )
            totals[expert, 0] += 1.0
            totals[expert, 1] += losses[cell]
            totals[expert, 2] += 0.0 if infinite else own[row]
            totals[expert, 3] += infinite
