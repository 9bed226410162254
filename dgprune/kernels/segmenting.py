"""Dynamic programs over sequences of experts."""

import math

from dgprune.kernels.compiling import Array, inlined, kernel


@kernel
def best_sequences(
    losses: Array, who: Array, starts: Array, paths: Array, began: Array, seen: Array, best: Array, ends: Array
) -> None:
    """Leave in best[s] the least loss of a sequence of awake experts with at most s switches.

    paths[e, s] is that loss for the sequences that now follow e, since round began[e, s]. Unless empty,
    ends[round, s] gets the expert and first round of the best sequence's last segment.
    """
    previous = -1
    for row in range(len(starts) - 1):
        if starts[row] == starts[row + 1]:
            continue
        for cell in range(starts[row], starts[row + 1]):
            expert = who[cell]
            path, since, loss = paths[expert], began[expert], losses[cell]
            if seen[expert] != previous:
                for switches in range(len(best)):
                    path[switches], since[switches] = math.inf, row
            seen[expert] = row
            path[0] += loss
            for fewer in range(len(best) - 1):
                switch = best[fewer] < path[fewer + 1]
                path[fewer + 1] = (best[fewer] if switch else path[fewer + 1]) + loss
                since[fewer + 1] = row if switch else since[fewer + 1]
        for cell in range(starts[row], starts[row + 1]):
            path, first = paths[who[cell]], cell == starts[row]
            if len(ends):
                for switches in range(len(best)):
                    if first or path[switches] < best[switches]:
                        ends[row, switches, 0], ends[row, switches, 1] = who[cell], began[who[cell], switches]
            for switches in range(len(best)):
                best[switches] = path[switches] if first or path[switches] < best[switches] else best[switches]
        previous = row


@inlined
def _either(a: float, b: float, likeliest: bool) -> float:
    low, high = (a, b) if a < b else (b, a)
    return high if likeliest or low == -math.inf else high + math.log1p(math.exp(low - high))


@kernel
def sweep(
    links: Array, chances: Array, emitted: Array, values: Array, through: Array, backwards: bool, likeliest: bool
) -> None:
    """One pass over an HMM in logarithms, summing over paths or else keeping the likeliest.

    Row t of `values` holds the expert states after round t, the silent states, and the expert states before round
    t + 1. Unless empty, `through` gets the edge by which each was best reached.
    """
    rounds, states = emitted.shape
    arrivals, edges = values.shape[1] - states, len(links)
    for step in range(rounds):
        row = rounds - 1 - step if backwards else step
        for state in range(states if backwards else 0):
            values[row, arrivals + state] = values[row + 1, state] + emitted[row, state]
        for number in range(edges):
            edge = edges - 1 - number if backwards else number
            source, target = links[edge, int(backwards)], links[edge, 1 - int(backwards)]
            value = values[row, source] + chances[row if len(chances) > 1 else 0, edge]
            if len(through) and value > values[row, target]:
                through[row, target] = edge
            values[row, target] = _either(values[row, target], value, likeliest)
        for state in range(0 if backwards else states):
            values[row + 1, state] = values[row, arrivals + state] + emitted[row, state]
