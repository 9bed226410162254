"""Dynamic programs over sequences of experts."""

import math
from typing import NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, index, inlined, kernel, signed, unsigned


class Sequences(NamedTuple):
    """The best sequences of awake experts so far, with at most s switches."""

    best: Array  # [s + 1]: the least loss. The first is infinite, as if for -1 switches
    paths: Array  # [expert, s]: the least of those that now follow that expert
    began: Array  # [expert, s]: since when they do, if that is being traced
    seen: Array  # each expert's latest round
    leading: Array  # [s]: room for the next `best`

    @classmethod
    def at_start(cls, experts: int, budgets: int) -> Sequences:
        """Before the first round, for s below `budgets`."""
        paths, best = np.zeros((experts, budgets)), np.append(np.inf, np.zeros(budgets))
        return cls(best, paths, np.zeros(paths.shape, np.int64), np.full(experts, -1), np.full(budgets, np.inf))

    def narrowed(self, budgets: int) -> Sequences:
        """A copy, for s below `budgets`."""
        parts = self.best[: budgets + 1], self.paths[:, :budgets], self.began[:, :budgets], self.seen
        return Sequences(*(part.copy() for part in (*parts, self.leading[:budgets])))


@kernel
def extend_sequences(losses: Array, who: Array, starts: Array, first: int, sequences: Sequences, ends: Array) -> None:
    """Take the rounds from `first` on, in each of which someone is awake.

    Unless empty, ends[row, s] gets the best sequence's last segment, as its first round x the experts + its expert.
    """
    best, paths, began = sequences.best, sequences.paths, sequences.began
    seen, leading = sequences.seen, sequences.leading
    budgets, trace = index(len(leading)), len(ends) > 0
    for row in range(len(starts) - 1):
        now = first + row
        for cell in range(index(starts[row]), index(starts[row + 1])):
            expert, loss, is_first = unsigned(who[cell]), losses[cell], cell == index(starts[row])
            if seen[expert] != now - 1:
                for s in range(budgets):
                    paths[expert, s], began[expert, s] = math.inf, now
            seen[expert] = now
            for s in range(budgets if trace else index(0)):
                since = began[expert, s] = now if best[s] < paths[expert, s] else began[expert, s]
                value = (best[s] if best[s] < paths[expert, s] else paths[expert, s]) + loss
                ends[row, s] = since * len(seen) + signed(expert) if is_first | (value < leading[s]) else ends[row, s]
            for s in range(budgets):
                value = (best[s] if best[s] < paths[expert, s] else paths[expert, s]) + loss
                paths[expert, s], leading[s] = value, value if value < leading[s] else leading[s]
        for s in range(budgets):
            best[s + index(1)], leading[s] = leading[s], math.inf


@inlined
def _joined(a: float, b: float, likeliest: bool) -> float:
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
            values[row, target] = _joined(values[row, target], value, likeliest)
        if not backwards:
            for state in range(states):
                values[row + 1, state] = values[row, arrivals + state] + emitted[row, state]
