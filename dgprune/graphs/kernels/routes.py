"""The paths of rounds through the written graph. They do not depend on learning, so they are found ahead."""

from dgprune.conditions.kernels.routing import follow
from dgprune.graphs.kernels.contexts import position_of
from dgprune.graphs.kernels.layout import ROUTED_ROWS, Batch, Path, State, Tables
from dgprune.jit.compiling import either, index, inlined, prefetch, signed, unsigned
from dgprune.specialists.rounds import is_scored, moves_on


@inlined
def route_rows(graph: Tables, state: State, path: Path, batch: Batch, first: int, last: int, mode: int) -> None:
    """Fill in `path.routes` for rows `first` to `last`, which are of one sequence and come next.

    They walk in step, since one alone would wait for each of its own reads. Which go on is counted by arithmetic.
    """
    routes, lengths, walkers, peek = path.routes, path.lengths, path.walkers, not moves_on(mode)
    start, step = graph.edges[0].next, graph.position_column < 0 and not peek
    for place in range(last - first):
        walkers[place].place, walkers[place].jump = place, start
        lengths[place] = 1  # the dummy edge, which is always the first
    walking = last - first if start >= 0 else 0
    if last - first == ROUTED_ROWS and len(batch.columns) <= ROUTED_ROWS and last + ROUTED_ROWS <= len(batch.outcomes):
        for column in range(len(batch.columns)):  # the next rows' cells, which the processor would not foresee
            for row in range(last, last + ROUTED_ROWS, 8):
                prefetch(batch.columns[column], row)
    while walking:
        still = 0
        for i in range(walking):
            place, jump = unsigned(walkers[i].place), signed(walkers[i].jump)
            row = first + signed(place)
            position = position_of(graph, state, batch, row) + step * signed(place)
            scored = is_scored(position, mode, batch.outcomes[index(row)] >= 0, graph.warmup)
            jump = follow(graph.comparisons, jump, batch.columns, row, state.missing, state.seen, peek, scored)
            is_edge, edge = jump < 0, either(jump < 0, ~jump, 0)
            routes[unsigned(lengths[place]), place] = edge
            lengths[place] += is_edge
            jump = signed(either(is_edge, graph.edges[unsigned(edge)].next, jump))
            walker = walkers[index(still)]
            walker.place, walker.jump = place, jump
            still += jump >= 0
        walking = still
