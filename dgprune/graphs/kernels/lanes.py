"""Choosing the quickest way to run each stretch of rounds."""

from dgprune.graphs.kernels.contexts import enter_sequence, position_of
from dgprune.graphs.kernels.layout import FAST, Batch, Path, State, Tables, round_cells
from dgprune.graphs.kernels.plain_tree import run_plain_rounds
from dgprune.graphs.kernels.prefetching import PREFETCHED_ROUNDS, SLOTS_IN_CACHE, prefetch_paths
from dgprune.graphs.kernels.rounds import run_any_rounds
from dgprune.jit.compiling import inlined, sized_kernel

_ROUNDS_BETWEEN_SIZE_CHECKS = 2**14


@inlined
def run_stretch(graph: Tables, state: State, path: Path, batch: Batch, first: int, last: int, mode: int) -> None:
    """Run rows of one sequence, each in the fast lane if it can be."""
    row = first
    while row < last:
        end = last
        if graph.lane == FAST:
            if position_of(graph, state, batch, row) >= graph.warmup:
                row = run_plain_rounds(graph, state, path.awake, batch, row, last, mode)
            end = min(last, row + 1)
        if row < end:
            run_any_rounds(graph, state, path, batch, row, end, mode)
        row = end


@sized_kernel(lambda graph, state, path, batch, first, last, mode: (last - first) * round_cells(graph, path))
def run_lone_tree(graph: Tables, state: State, path: Path, batch: Batch, first: int, last: int, mode: int) -> None:
    """What `run_any_rounds` does, for a lone tree on the outcomes, with prefetching and any fast lane."""
    row, status = first, state.status[0]
    while row < last:
        large = status.used > SLOTS_IN_CACHE
        stretch = PREFETCHED_ROUNDS if large else _ROUNDS_BETWEEN_SIZE_CHECKS
        stop = enter_sequence(state.status, state.progress, batch.starts, row, min(last, row + stretch))
        if large and stop - row > 1:
            prefetch_paths(graph, state.words, status, batch, row, stop, path.walks)
        run_stretch(graph, state, path, batch, row, stop, mode)
        row = stop
