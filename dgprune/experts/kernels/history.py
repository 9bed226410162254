"""Passes over the history of advice."""

from dgprune.jit.compiling import Array, kernel
from dgprune.specialists.losses import loss_of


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
def score_advice(values: Array, starts: Array, outcomes: Array, loss: int, losses: Array) -> None:
    """Fill in the loss of each cell of sparse advice."""
    for row in range(len(outcomes)):
        for cell in range(starts[row], starts[row + 1]):
            losses[cell] = loss_of(loss, values[cell], outcomes[row])
