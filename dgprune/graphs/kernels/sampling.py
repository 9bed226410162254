"""Drawing a sequence from a graph."""

from dgprune.graphs.kernels.lanes import run_stretch
from dgprune.graphs.kernels.layout import Batch, Path, State, Tables
from dgprune.jit.compiling import Array, kernel, signed
from dgprune.specialists.rounds import LEARN, PEEK


@kernel
def drawn_symbol(p: Array, row: int, draw: float) -> int:
    """The symbol that a uniform draw picks from a row's forecast."""
    if p.shape[1] == 1:
        return signed(draw < p[row, 0])
    symbol = signed(0)
    for candidate in range(p.shape[1]):
        if draw >= 0.0 and p[row, candidate] > 0.0:
            symbol = candidate
        draw -= p[row, candidate]
    return symbol


@kernel
def sample_rounds(graph: Tables, state: State, path: Path, batch: Batch, draws: Array, first: int, last: int) -> None:
    """Fill in each outcome from its forecast and a uniform draw, and learn it."""
    for row in range(first, last):
        for mode in (signed(PEEK), signed(LEARN)):  # a loop, so that the lanes are compiled in only once
            run_stretch(graph, state, path, batch, row, row + 1, mode)
            if mode == PEEK:
                batch.outcomes[row] = drawn_symbol(batch.p, row, draws[row])
