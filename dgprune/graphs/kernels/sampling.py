"""Drawing a sequence from a graph."""

from dgprune.graphs.kernels.layout import Batch
from dgprune.graphs.kernels.rounds import Machine, run_rounds
from dgprune.jit.compiling import Array, flag, kernel, signed


@kernel
def sample_rounds(machine: Machine, batch: Batch, draws: Array, first: int, last: int) -> None:
    """Fill in each outcome from its forecast and a uniform draw, and learn it."""
    for row in range(first, last):
        run_rounds(machine, batch, row, row + 1, flag(True))
        symbol = signed(draws[row] < batch.p[row, 0])
        if machine.shape.symbols > 2:
            left = draws[row]
            for candidate in range(machine.shape.symbols):
                if left >= 0.0 and batch.p[row, candidate] > 0.0:
                    symbol = candidate
                left -= batch.p[row, candidate]
        batch.outcomes[row] = symbol
        run_rounds(machine, batch, row, row + 1, flag(False))
