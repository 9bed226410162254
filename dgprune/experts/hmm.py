"""A prior over sequences of experts, written as a hidden Markov model."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from dgprune.errors import ModelError, listed, quoted
from dgprune.experts.methods import Kind, Method

Chance = float | Callable[[int], float]
_SUM_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Hmm(Method):
    start: str
    emits: Mapping[str, str] = field(hash=False)  # each expert state's expert; other states are silent
    edges: tuple[tuple[str, str, Chance], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None or set(self.experts or ()) != set(self.emits.values()):
            raise ModelError("an HMM's experts and prior are those of its states and edges")
        if stuck := {self.start, *self.emits, *(head for _, head, _ in self.edges)} - {e[0] for e in self.edges}:
            raise ModelError(f"every state needs an edge out, and there is none from {listed(sorted(stuck))}")
        self.chances(0, 1)

    @property
    def traits(self) -> Kind:
        return Kind("log", "path")

    @cached_property
    def states(self) -> dict[str, int]:
        """Numbered so that the expert states come first, and then each silent state before those it leads to."""
        silent = TopologicalSorter[str]({tail: () for tail, _, _ in self.edges if tail not in self.emits})
        for tail, head, _ in self.edges:
            if tail not in self.emits and head not in self.emits:
                silent.add(head, tail)
        try:
            return {state: number for number, state in enumerate([*self.emits, *silent.static_order()])}
        except CycleError as error:
            raise ModelError(f"silent states form a cycle: {' -> '.join(error.args[1])}") from None

    @cached_property
    def ordered_edges(self) -> list[tuple[int, int, Chance]]:
        numbered = ((self.states[tail], self.states[head], chance) for tail, head, chance in self.edges)
        return sorted(numbered, key=lambda edge: edge[0])

    @cached_property
    def varies(self) -> bool:
        return any(callable(chance) for _, _, chance in self.edges)

    def chances(self, first: int, count: int) -> NDArray[np.float64]:
        """The edges' probabilities after each of `count` rounds from `first`; just one row if they never vary."""
        times = range(first, first + (count if self.varies else 1))
        table, sums = np.empty((len(times), len(self.edges))), np.zeros((len(times), len(self.states)))
        for number, (tail, _, chance) in enumerate(self.ordered_edges):
            # Only the start's silent descendants move before round 1, so a rate such as 1/t is not asked for t = 0.
            table[:, number] = (
                [chance(t if t or tail in self._opening else 1) for t in times] if callable(chance) else chance
            )
            sums[:, tail] += np.where(table[:, number] >= 0, table[:, number], np.nan)
        for row, state in np.argwhere(~(abs(sums - 1) <= _SUM_TOLERANCE))[:1]:
            when = f" after round {times[row]}" * self.varies
            raise ModelError(
                f"the edges from state {quoted(list(self.states)[state])} are not probabilities that sum to 1{when}"
            )
        return table

    @cached_property
    def _opening(self) -> set[int]:
        reached = {self.states[self.start]}
        for tail, head, _ in self.ordered_edges:
            if tail in reached and tail >= len(self.emits):
                reached.add(head)
        return {state for state in reached if state >= len(self.emits)}


def hmm(start: Hashable, emits: Mapping[Hashable, str], edges: Iterable[tuple[Hashable, Hashable, Chance]]) -> Hmm:
    """Experts who take turns by a chain of your own.

    `emits` maps each expert state to its expert, and other states are silent. An edge is (from, to, probability),
    where the probability may be a function of t, the number of rounds so far.

    >>> import dgprune
    >>> edges = [("draw", "A", 0.5), ("draw", "B", 0.5), ("A", "A", 0.9), ("A", "B", 0.1), ("B", "B", 1)]
    >>> handover = dgprune.hmm("draw", {"A": "a", "B": "b"}, edges)
    >>> dgprune.evaluate(handover, [1, 1, 0, 0], {"a": [0.9] * 4, "b": [0.1] * 4}).best.segments
    [Segment(expert='a', first=0, last=1), Segment(expert='b', first=2, last=3)]
    """
    try:
        checked = tuple((str(tail), str(head), p if callable(p) else float(p)) for tail, head, p in edges)
    except (TypeError, ValueError):
        raise ModelError("each edge is (from, to, probability)") from None
    states = {str(state): str(expert) for state, expert in emits.items()}
    experts = tuple(dict.fromkeys(states.values()))
    return Hmm(name="hmm", kind="hmm", start=str(start), emits=states, edges=checked, experts=experts)
