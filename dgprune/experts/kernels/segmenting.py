"""Dynamic programs over sequences of experts."""

import math

from dgprune.jit.compiling import Array, inlined, kernel, record, unsigned

LAST_SEGMENT = record(expert="i4", first="i4")


@kernel
def best_sequences(
    losses: Array,
    who: Array,
    starts: Array,
    paths: Array,
    began: Array,
    seen: Array,
    best: Array,
    leading: Array,
    ends: Array,
) -> None:
    """Leave in best[s] the least loss of a sequence of awake experts with at most s switches.

    paths[e, s] is that loss for the sequences that now follow e, since round began[e, s]. Unless empty,
    ends[round, s] gets the best sequence's last segment. `seen` is each expert's latest round, and `leading` is room
    for the next `best`.
    """
    previous, budgets, trace = -1, len(best), len(ends) > 0
    for row in range(len(starts) - 1):
        if starts[row] == starts[row + 1]:
            continue
        for switches in range(budgets):
            leading[switches] = math.inf
        for cell in range(starts[row], starts[row + 1]):
            expert, loss = unsigned(who[cell]), losses[cell]
            path, since = paths[expert], began[expert]
            if seen[expert] != previous:
                for switches in range(budgets):
                    path[switches], since[switches] = math.inf, row
            seen[expert] = row
            if trace:
                for switches in range(budgets):
                    if switches and best[switches - 1] < path[switches]:
                        since[switches] = row
                    before = best[switches - 1] if since[switches] == row and switches else path[switches]
                    if cell == starts[row] or before + loss < leading[switches]:
                        ends[row, switches].expert, ends[row, switches].first = expert, since[switches]
            path[0] += loss
            leading[0] = path[0] if path[0] < leading[0] else leading[0]
            for fewer in range(budgets - 1):
                value = (best[fewer] if best[fewer] < path[fewer + 1] else path[fewer + 1]) + loss
                path[fewer + 1] = value
                leading[fewer + 1] = value if value < leading[fewer + 1] else leading[fewer + 1]
        for switches in range(budgets):
            best[switches] = leading[switches]
        previous = row


@inlined
def _either(a: float, b: float, likeliest: bool) -> float:
    low, high = (a, b) if a < b else (b, a)
    return high if likeliest or low == -math.inf else high + math.log1p(math.exp(low - high))


@kernel
def sweep(
    links: Array, chances: Array, emitted: Array, values: Array, through: Array, backwards: bool, likeliest: bool
) -> None:
    """One pass over an HMM in logarithms, summing over paths (forward-backward) or keeping the likeliest (Viterbi).

    Row t of `values` holds the expert states after round t, the silent states, and the expert states before round
    t + 1. Unless empty, `through` gets the edge by which each was best reached.
    """
    rounds, states = emitted.shape
    arrivals, edges = values.shape[1] - states, len(links)
    for step in range(rounds):
        row = rounds - 1 - step if backwards else step
        if backwards:
            for state in range(states):
                values[row, arrivals + state] = values[row + 1, state] + emitted[row, state]
        for number in range(edges):
            edge = edges - 1 - number if backwards else number
            link = links[edge]
            source, target = (link.head, link.tail) if backwards else (link.tail, link.head)
            value = values[row, source] + chances[row if len(chances) > 1 else 0, edge]
            if len(through) and value > values[row, target]:
                through[row, target] = edge
            values[row, target] = _either(values[row, target], value, likeliest)
        if not backwards:
            for state in range(states):
                values[row + 1, state] = values[row, arrivals + state] + emitted[row, state]
