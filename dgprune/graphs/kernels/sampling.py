"""Drawing a sequence from a graph."""

from dgprune.conditions.kernels.layout import Memory, Program, Rows
from dgprune.conditions.kernels.steps import work_out
from dgprune.graphs.kernels.lanes import run_stretch
from dgprune.graphs.kernels.layout import Batch, Path, State, Tables, round_cells
from dgprune.jit.compiling import Array, inlined, signed, sized_kernel
from dgprune.specialists.rounds import LEARN, PEEK


@inlined
def _drawn_symbol(p: Array, row: int, draw: float) -> int:
    """The symbol that a uniform draw picks from a row's forecast."""
    if p.shape[1] == 1:
        return signed(draw < p[row, 0])
    symbol = signed(0)
    for candidate in range(p.shape[1]):
        if draw >= 0.0 and p[row, candidate] > 0.0:
            symbol = candidate
        draw -= p[row, candidate]
    return symbol


@sized_kernel(lambda graph, state, path, batch, *_: 4 * len(batch.outcomes) * round_cells(graph, path))
def sample_rounds(
    graph: Tables, state: State, path: Path, batch: Batch, program: Program, memory: Memory, rows: Rows, draws: Array
) -> None:
    """Fill in each outcome from its forecast and a uniform draw, and learn it. `rows` shares the batch's arrays."""
    stretch = rows.schedule[0]
    for row in range(len(draws)):
        for mode in (signed(PEEK), signed(LEARN)):  # a loop, so that the lanes are compiled in only once
            if len(program.steps):
                stretch.first, stretch.last, stretch.mode = row, row + 1, mode
                work_out(program, memory, rows)
            run_stretch(graph, state, path, batch, row, row + 1, mode)
            if mode == PEEK:
                batch.outcomes[row] = _drawn_symbol(batch.p, row, draws[row])
