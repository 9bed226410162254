"""A prior over sequences of experts, written as a hidden Markov model."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from dgprune.errors import ModelError, listed, quoted
from dgprune.experts.comparators import Best, Hindsight
from dgprune.experts.kernels.state import WIDTH, SavedArray, State, Update, WideNumbers, new_pool
from dgprune.experts.method import Method
from dgprune.experts.methods.bayes import bayes_rule
from dgprune.jit.compiling import Array, inlined, kernel, record
from dgprune.specialists.wide import SUNK, Wide, deposit

Chance = float | Callable[[int], float]
_SUM_TOLERANCE = 1e-9
_MOST_CHANCES = 2**20  # in the table for the coming rounds

# An edge between two places. Each state has one, and after those each expert state has another, for the next round.
_LINK = record(tail="i8", head="i8")


class Chain(NamedTuple):
    """An HMM as tables."""

    offsets: Array  # of each expert state in the pool
    links: Array
    chances: Array  # of each link: a row for each coming update, or one for all
    first_update: Array  # one number: the update that the first row of chances follows
    flow: Array  # room for a wide number at each place


@kernel
def _follow_edges(pool: Array, chain: Chain, row: int) -> None:
    """Move the weight from the expert states, through the silent ones, to the next round's expert states."""
    offsets, links, flow = chain.offsets, chain.links, chain.flow
    arrivals = len(flow) - 2 * len(offsets)
    for state in range(len(offsets)):
        flow[2 * state], flow[2 * state + SUNK] = pool[offsets[state]], pool[offsets[state] + SUNK]
    for edge in range(len(links)):
        deposit(flow, 2 * links[edge].head, 2 * links[edge].tail, (chain.chances[row, edge], 0.0))
    for state in range(len(offsets)):
        pool[offsets[state]], pool[offsets[state] + SUNK] = (
            flow[arrivals + 2 * state],
            flow[arrivals + 2 * state + SUNK],
        )
    for slot in range(len(flow)):
        flow[slot] = 0.0


@inlined
def _move(state: State, count: int, chance: Wide) -> None:
    """The forward algorithm's step from one round to the next."""
    chain = state.own
    row = state.counts[0].updates - chain.first_update[0] if len(chain.chances) > 1 else 0
    _follow_edges(state.pool, chain, row)


@dataclass(frozen=True, kw_only=True)
class Hmm(Method):
    """What `hmm` makes: Bayes's rule over the paths of a hidden Markov model (Koolen and de Rooij, 2008)."""

    start: str
    emits: Mapping[str, str] = field(hash=False)  # each expert state's expert; other states are silent
    edges: tuple[tuple[str, str, Chance], ...]

    loss = "log"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None or set(self.experts or ()) != set(self.emits.values()):
            raise ModelError("an HMM's experts and prior are those of its states and edges")
        if stuck := {self.start, *self.emits, *(head for _, head, _ in self.edges)} - {e[0] for e in self.edges}:
            raise ModelError(f"every state needs an edge out, and there is none from {listed(sorted(stuck))}")
        self.chances(0, 1)

    def prepare(self, state: State, log_priors: Array) -> State:
        # An expert's first state is in the first layer, its second in the second, and so on.
        layers, specialists = np.zeros(state.experts, np.int64), []
        for expert in self.followed:
            specialists.append(layers[expert] * state.experts + expert)
            layers[expert] += 1
        pool, offsets = new_pool(np.zeros(layers.max() * state.experts), empty=True), WIDTH * np.array(specialists)
        flow = np.zeros(2 * (len(self.states) + len(self.emits)))
        chain = Chain(offsets.astype(np.uint32), self.links, self.chances(0, 1), np.zeros(1, np.int64), flow)
        if self.start in self.emits:
            pool[offsets[self.states[self.start]]] = 1.0
        else:
            flow[2 * self.states[self.start]] = 1.0
            _follow_edges(pool, chain, 0)
        return state.with_layers(pool, layers)._replace(own=chain)

    def make_room(self, state: State, rows: int) -> tuple[State, int]:
        if not self.varies:
            return state, rows
        rows = min(rows, max(_MOST_CHANCES // len(self.edges), 1))
        chain, chances = state.own, self.chances(state.updates + 1, rows)
        chain.first_update[0] = state.updates + 1
        if chances.shape != chain.chances.shape:
            return state._replace(own=chain._replace(chances=chances)), rows
        chain.chances[:] = chances  # in place, so that single rounds stay bound to the state
        return state, rows

    def saved(self, state: State) -> dict[str, SavedArray]:
        return {"weights": WideNumbers(state.pool, state.own.offsets)}

    def update(self) -> Update:
        return Update(bayes_rule, after=_move)

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.likeliest_sequence

    def expert_bound(self, cost: float, loss: float, rounds: int) -> None:
        return None

    @cached_property
    def followed(self) -> list[int]:
        """The number of each expert state's expert."""
        numbers = {name: number for number, name in enumerate(self.experts or ())}
        return [numbers[name] for name in self.emits.values()]

    def arrival(self, state: int) -> int:
        """The place at which weight reaches a state: an expert state's is its place for the next round."""
        return state + len(self.states) if state < len(self.emits) else state

    @property
    def links(self) -> Array:
        """The ordered edges, between places."""
        return np.array([(tail, self.arrival(head)) for tail, head, _ in self.ordered_edges], _LINK)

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
        """The edges between numbered states, in an order in which weight can flow along them."""
        numbered = ((self.states[tail], self.states[head], chance) for tail, head, chance in self.edges)
        return sorted(numbered, key=lambda edge: edge[0])

    @cached_property
    def varies(self) -> bool:
        """Whether any edge's probability is a function of time."""
        return any(callable(chance) for _, _, chance in self.edges)

    def chances(self, first: int, count: int) -> Array:
        """The edges' probabilities after each of `count` rounds from `first`; just one row if they never vary."""
        times = range(first, first + count) if self.varies else [first]
        table, sums = np.empty((len(times), len(self.edges))), np.zeros((len(times), len(self.states)))
        known: dict[Any, Any] = {}  # many edges may share a function
        for number, (tail, _, chance) in enumerate(self.ordered_edges):
            # Only the start's silent descendants move before round 1, so a rate such as 1/t is not asked for t = 0.
            if callable(chance) and (key := (id(chance), tail in self._opening)) not in known:
                known[key] = np.array([chance(t if t or key[1] else 1) for t in times], np.float64)
            table[:, number] = known[key] if callable(chance) else chance
            sums[:, tail] += np.where(table[:, number] >= 0, table[:, number], np.nan)
        for row, state in np.argwhere(~(abs(sums - 1) <= _SUM_TOLERANCE))[:1]:
            when = f" after round {times[row]}" if self.varies else ""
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


def hmm_of(start: Hashable, emits: Mapping[Any, str], edges: Iterable[tuple[Hashable, Hashable, Chance]]) -> Hmm:
    """The method for the arguments of `hmm`."""
    try:
        checked = tuple((str(tail), str(head), p if callable(p) else float(p)) for tail, head, p in edges)
    except TypeError, ValueError:
        raise ModelError("each edge is (from, to, probability)") from None
    states = {str(state): str(expert) for state, expert in emits.items()}
    experts = tuple(dict.fromkeys(states.values()))
    return Hmm(name="hmm", kind="hmm", start=str(start), emits=states, edges=checked, experts=experts)
