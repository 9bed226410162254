"""The best pruning of a whole graph: its generated trees are pruned first, and stand in as edges."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.dag import Correction
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.hindsight.bounds import prior_cost, sharing_cost
from dgprune.graphs.hindsight.minimum_cut import SINK, SOURCE, TIE, interior_of_cheapest
from dgprune.graphs.hindsight.tallies import BaselineTally, baseline_tally, learned_correction
from dgprune.graphs.hindsight.trees import Forest
from dgprune.graphs.kernels.counters import ENTRY_LINK, MOST_DENSE, UNIT
from dgprune.graphs.kernels.layout import COUNTER, HIGH_HALF, LOW_HALF_MASK, SUMMED_LOSS, State
from dgprune.graphs.kernels.tree_search import Costs
from dgprune.graphs.labels import Labels
from dgprune.graphs.sightings import Sightings
from dgprune.specialists.bounds import absolute_loss_bound
from dgprune.specialists.wide import SUNK, stored_nats

# Stands for the penalty of a tree with more leaves than a double can count.
_HUGE = 2**900


class Cut(NamedTuple):
    """A pruning, as the search finds it."""

    loss: float
    terminal_edges: int
    bound: float | None
    interior: list[str]
    edges: Array  # the terminal edges, among them those into generated trees
    chains: Array  # where the pruning ends in those trees
    tree_nodes: list[tuple[Generator, int]]  # how many each of them takes to write out


class Terminal(NamedTuple):
    """What was seen at an edge or a chain where a pruning may end."""

    tally: Array  # its scored outcomes by symbol, and then what the baseline adds: see tallies.py
    loss: float
    frozen: tuple[float, ...] | Correction  # what a frozen pruning predicts there


class Hindsight:
    """Searches the prunings of a graph. It reads the state when asked, so the graph must not run again."""

    def __init__(self, compiled: CompiledGraph, state: State, labels: Labels) -> None:
        self.compiled, self._state, self.labels = compiled, state, labels
        generator = compiled.graph.generator
        self.tree_prior = generator.tree_prior(len(compiled.alphabet)) if generator else None

    @cached_property
    def forest(self) -> Forest:
        """The generated trees."""
        return Forest(self.compiled, self._state)

    @cached_property
    def sightings(self) -> Sightings:
        """What the written tests have met."""
        return Sightings(self.compiled, self._state.seen)

    @cached_property
    def edge_losses(self) -> Array:
        """0 for an edge that carries no specialist."""
        compiled, losses = self.compiled, np.zeros(len(self.compiled.edges))
        pool, at = self._state.pool, compiled.specialist_rows + compiled.tables.loss_at
        log_loss = compiled.graph.loss == "log"
        losses[compiled.specialists] = stored_nats(pool[at], pool[at + SUNK]) if log_loss else pool[at + SUMMED_LOSS]
        return losses

    @cached_property
    def _counted(self) -> Array:
        """For each written edge, whether it is a specialist. The edge to a start leaf is one once it is visited."""
        rows, starts = self.compiled.tables.edges["row"], self.compiled.start_edges
        counted: Array = rows != 0
        counted[starts] = self._visits(rows[starts]) > 0
        return counted

    @cached_property
    def _visited_tree_depths(self) -> Array:
        return self.forest.visited_depths()

    def visited_specialists(self) -> int:
        """How many start leaves, and nodes for a value, some round has reached."""
        return int(self._counted[self.compiled.start_edges].sum()) + len(self._visited_tree_depths)

    @cached_property
    def _arcs(self) -> tuple[list[str], Array, Array]:
        names = [name for name in self.compiled.graph.distances if self.compiled.graph.nodes[name].targets]
        vertices = {name: vertex for vertex, name in enumerate(names, 2)}
        tails = [SOURCE if tail is None else vertices[tail.name] for tail, _, _ in self.compiled.edges]
        heads = [vertices.get(head, SINK) if isinstance(head, str) else SINK for _, _, head in self.compiled.edges]
        return names, np.array(tails), np.array(heads)

    def start_loss(self) -> float | None:
        """Of the start node alone, if it predicts."""
        compiled = self.compiled
        if (generator := compiled.graph.generator) is None:
            return float(self.edge_losses[0]) if compiled.tables.edges["row"][0] else None
        return None if generator.roots > 1 or compiled.tables.trees["first_level"][0] else self.forest.root_loss()

    def full_loss(self) -> float:
        """Of the graph's terminal nodes."""
        return float(self.edge_losses[self._arcs[2] == SINK].sum() + self.forest.full_losses().sum())

    def of_baseline(self) -> BaselineTally | None:
        """How the baseline did, if there is one. Each scored round ended at one terminal node."""
        compiled = self.compiled
        if not compiled.graph.baseline:
            return None
        written = compiled.tables.edges["row"][self._arcs[2] == SINK]
        leaves = self.forest.rows(np.flatnonzero(self.forest.chains["children"] == 0))
        rows = np.concatenate([written[written != 0], leaves])
        return baseline_tally(self.tallies(rows, np.zeros(len(rows), np.int64), 1)[0], len(compiled.alphabet))

    def cheapest(self, penalty: float) -> Cut:
        """The pruning with the least loss + penalty x terminal edges."""
        return self._cut(Costs(TIE, float(penalty), float(penalty)))

    def most_probable(self) -> Cut:
        """Under the generator's own prior on trees."""
        assert self.tree_prior is not None
        return self._cut(Costs(self.tree_prior.interior + TIE, self.tree_prior.leaf, 0.0))

    def _cut(self, costs: Costs) -> Cut:
        compiled, (names, tails, heads) = self.compiled, self._arcs
        trees, chains = self.forest.prune(costs)
        tree_edges = np.array([tree.edge for tree in compiled.trees], np.int64)
        losses = self.edge_losses + np.bincount(tree_edges, [tree.loss for tree in trees], len(tails))
        tree_sizes = np.bincount(tree_edges, [float(min(tree.terminals, _HUGE)) for tree in trees], len(tails))
        sizes, silent = self._counted + tree_sizes, (compiled.tables.edges["row"] == 0) & (tree_sizes == 0)
        side = np.array([True, False])
        if names:
            side = interior_of_cheapest(2 + len(names), tails, heads, losses + costs.leaf * sizes, silent)
        ends = side[tails] & ~side[heads]
        written = ends & self._counted
        reached = [(tree, pruned) for tree, pruned in zip(compiled.trees, trees, strict=True) if ends[tree.edge]]
        terminals = int(written.sum()) + sum(pruned.terminals for _, pruned in reached)
        depths = int(compiled.depths[written].sum())
        depths += sum(tree.depth * pruned.terminals + pruned.terminal_levels for tree, pruned in reached)
        loss = math.fsum(losses[ends].tolist())
        if self.tree_prior is None:
            bound = self._bound(loss, terminals, depths)
        else:
            bound = self.tree_prior.cost(compiled.trees[0].arity, terminals - trees[0].start_leaves, trees[0].deepest)
        interior = [names[vertex] for vertex in np.flatnonzero(side[2:]).tolist()]
        kept = chains[ends[tree_edges][self.forest.chains["tree"][chains]]]
        nodes = [(tree.generator, pruned.nodes) for tree, pruned in reached]
        return Cut(loss, terminals, None if compiled.delayed else bound, interior, np.flatnonzero(ends), kept, nodes)

    def _bound(self, loss: float, terminals: int, depths: int) -> float:
        graph = self.compiled.graph
        specialist_depths = np.concatenate([self.compiled.depths[self._counted], self._visited_tree_depths])
        cost = prior_cost(self.compiled, specialist_depths, terminals, depths)
        cost += sharing_cost(graph.settings.share, int(self._state.progress.counts["scored"][0]))
        if graph.loss == "absolute":
            return absolute_loss_bound(graph.settings.learning_rate, loss, cost)
        return cost / graph.settings.learning_rate if graph.loss == "square" else cost

    def _visits(self, rows: Array) -> Array:
        """How many scored rounds passed through each of these rows."""
        symbols = self.compiled.tables.symbols
        slots = range(symbols if symbols <= MOST_DENSE else 1)
        visits: Array = np.sum([self._state.pool[rows + (self._tally + slot)] for slot in slots], axis=0)
        return visits

    def traffic(self) -> dict[int, float]:
        """The scored rounds along each edge that leads to a node that predicts."""
        compiled, visited = self.compiled, self.forest.visited
        roots = np.flatnonzero(compiled.tables.trees["first_level"][visited] == 0)
        edges = [*compiled.specialists.tolist(), *(compiled.trees[tree].edge for tree in visited[roots].tolist())]
        rows = np.concatenate([compiled.specialist_rows, self.forest.rows(roots)])
        return dict(zip(edges, self._visits(rows).tolist(), strict=True))

    def terminal_visits(self, edges: Array, chains: Array) -> Array:
        """The scored rounds along each of these written specialists, and then through each of these chains."""
        return self._visits(np.concatenate([self.compiled.tables.edges["row"][edges], self.forest.rows(chains)]))

    def tallies(self, rows: Array, owners: Array, count: int) -> Array:
        """The tallies of some rows, summed for each of `count` owners."""
        symbols, pool, words = self.compiled.tables.symbols, self._state.pool, self._state.words
        sums, counters = np.zeros((count, self.tally_width)), rows.astype(np.int64) + self._tally
        for slot in range(self.compiled.after_tally):
            sums[:, symbols + slot] = np.bincount(owners, pool[counters + self.compiled.expected_at + slot], count)
        if symbols <= MOST_DENSE:
            for symbol in range(symbols):
                sums[:, symbol] = np.bincount(owners, pool[counters + symbol], count)
            return sums
        while len(counters):  # follow all the lists of counts in step
            counters = words[counters + ENTRY_LINK] & LOW_HALF_MASK
            owners, counters = owners[counters != 0], counters[counters != 0]
            np.add.at(sums, (owners, words[counters + ENTRY_LINK] >> HIGH_HALF), pool[counters])
        return sums

    def at_edge(self, edge: int) -> Terminal:
        """A learning head is frozen at the rates of the edge's own rounds.

        Only nodes discount their counts, so under a discount, or if the edge has no rounds, the head's own stand in.
        """
        compiled, tables = self.compiled, self.compiled.tables
        entry = tables.edges[edge]
        tally = self._counts(int(entry["row"]) + self._tally, compiled.after_tally)
        if not entry["counter"]:
            given = compiled.fixed_predictions[entry["fixed"]]
            frozen = given if isinstance(given, Correction) else compiled.distributions[given]
        elif tables.discount != 1 or not tally.any():
            frozen = self.smoothed(self._counts(int(entry["counter"]), compiled.after_counter))
        else:
            frozen = self.smoothed(tally)
        return Terminal(tally, float(self.edge_losses[edge]), frozen)

    def at_chain(self, chain: int) -> Terminal:
        """A chain is frozen at its forecast now."""
        found = self.forest.chains[chain]
        row = int(found["link"]) & LOW_HALF_MASK
        frozen = self.smoothed(self._counts(row + COUNTER, self.compiled.after_counter))
        return Terminal(self._counts(row + self._tally, self.compiled.after_tally), float(found["loss"]), frozen)

    def smoothed(self, counts: Array) -> tuple[float, ...] | Correction:
        """What a learning node with these counts predicts."""
        if self.compiled.graph.baseline:
            return learned_correction(counts, len(self.compiled.alphabet), self.compiled.tables.alpha)
        smoothed = counts + self.compiled.tables.alpha
        return tuple((smoothed / smoothed.sum()).tolist())

    @property
    def tally_width(self) -> int:
        """How many numbers a tally has."""
        return len(self.compiled.alphabet) + self.compiled.after_tally

    @property
    def _tally(self) -> int:
        """Where in a row its plain counts are. Without a tally, the counter is never discounted."""
        return self.compiled.tables.tally_at or COUNTER

    def _counts(self, counter: int, after: int) -> Array:
        """A count for each symbol, and then so many of the slots that follow the counter."""
        symbols, pool, words = self.compiled.tables.symbols, self._state.pool, self._state.words
        if symbols <= MOST_DENSE:
            return pool[counter : counter + symbols + after].copy()
        counts = np.append(np.zeros(symbols), pool[counter + self.compiled.expected_at :][:after])
        unit = pool[(int(words[counter + ENTRY_LINK]) & LOW_HALF_MASK) + UNIT]
        while counter := int(words[counter + ENTRY_LINK]) & LOW_HALF_MASK:
            counts[words[counter + ENTRY_LINK] >> HIGH_HALF] = pool[counter] * unit
        return counts
