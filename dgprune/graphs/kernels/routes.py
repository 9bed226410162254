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
    walking, start = 0, graph.edges[0].next
    for place in range(last - first):
        position = position_of(graph, state, batch, first + place) + place * (graph.position_column < 0 and not peek)
        walker = walkers[index(walking)]
        walker.place, walker.jump = place, start
        walker.scored = is_scored(position, mode, batch.outcomes[index(first + place)] >= 0, graph.warmup)
        lengths[index(place)] = 1  # the dummy edge, which is always the first
        walking += start >= 0
    if last - first == ROUTED_ROWS and len(batch.columns) <= ROUTED_ROWS and last + ROUTED_ROWS <= len(batch.outcomes):
        for column in range(len(batch.columns)):  # the next rows' cells, which the processor would not foresee
            for row in range(last, last + ROUTED_ROWS, 8):
                prefetch(batch.columns[column], row)
    while walking:
        still = 0
        for i in range(walking):
            place, scored = unsigned(walkers[i].place), walkers[i].scored
            jump = follow(
                graph.comparisons,
                signed(walkers[i].jump),
                batch.columns,
                first + place,
                state.missing,
                state.seen,
                peek,
                scored,
            )
            is_edge, edge = jump < 0, either(jump < 0, ~jump, 0)
            routes[unsigned(lengths[place]), place] = edge
            lengths[place] += is_edge
            jump = signed(either(is_edge, graph.edges[unsigned(edge)].next, jump))
            walker = walkers[index(still)]
            walker.place, walker.jump, walker.scored = place, jump, scored
            still += jump >= 0
        walking = still
