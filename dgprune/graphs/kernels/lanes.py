"""Choosing the quickest way to run each stretch of rounds."""

from dgprune.graphs.kernels.contexts import enter_sequence
from dgprune.graphs.kernels.layout import FAST, GENERAL, Batch, Path, State, Tables
from dgprune.graphs.kernels.plain_tree import run_plain_rounds
from dgprune.graphs.kernels.prefetching import PREFETCHED_ROUNDS, SLOTS_IN_CACHE, prefetch_paths
from dgprune.graphs.kernels.rounds import run_any_rounds
from dgprune.jit.compiling import kernel

_ROUNDS_BETWEEN_SIZE_CHECKS = 2**14


@kernel
def run_rounds(graph: Tables, state: State, path: Path, batch: Batch, first: int, last: int, mode: int) -> None:
    """What `run_any_rounds` does, with prefetching and the fast lane where the graph allows them."""
    if graph.lane == GENERAL:
        run_any_rounds(graph, state, path, batch, first, last, mode)
        return
    row, bits, status = first, graph.trees[0].bits, state.status[0]
    while row < last:
        large = status.used > SLOTS_IN_CACHE
        stretch = PREFETCHED_ROUNDS if large else _ROUNDS_BETWEEN_SIZE_CHECKS
        stop = enter_sequence(state.status, state.progress, batch.starts, row, min(last, row + stretch))
        if large and stop - row > 1:
            prefetch_paths(graph, state.words, status, batch.outcomes, row, stop, path.walks)
        while row < stop:
            end = stop
            if graph.lane == FAST:
                # The fast lane waits for the end of the warmup, and for a whole context.
                lacking = 0 if graph.padded else bits - status.known
                waiting = max(graph.warmup - state.progress.counts[0].position, lacking)
                if waiting <= 0:
                    row = run_plain_rounds(graph, state, path.awake, batch, row, stop, mode)
                end = min(stop, row + max(waiting, 1))
            if row < end:
                run_any_rounds(graph, state, path, batch, row, end, mode)
            row = end
