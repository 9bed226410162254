"""The best pruning of a whole graph: its generated trees are pruned first, and stand in as edges."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.hindsight.bounds import prior_cost, sharing_cost
from dgprune.graphs.hindsight.minimum_cut import SINK, SOURCE, TIE, interior_of_cheapest
from dgprune.graphs.hindsight.trees import Forest
from dgprune.graphs.kernels.counters import MOST_DENSE
from dgprune.graphs.kernels.layout import COUNTER, OFFSET_MASK, SCORED, TALLY, Memory
from dgprune.graphs.kernels.tree_search import Costs
from dgprune.graphs.program import Plan
from dgprune.specialists.bounds import absolute_loss_bound
from dgprune.specialists.wide import stored_nats

# Stands for the penalty of a tree with more leaves than a double can count.
_HUGE = 2**900


class Cut(NamedTuple):
    loss: float
    terminal_edges: int
    bound: float
    interior: list[str]
    edges: Array  # the terminal edges, among them those into generated trees
    chains: Array  # where the pruning ends in those trees


class Hindsight:
    def __init__(self, plan: Plan, memory: Memory) -> None:
        self.plan, self.memory = plan, memory
        generator = plan.graph.generator
        self.tree_prior = generator.tree_prior(len(plan.alphabet)) if generator else None

    @cached_property
    def forest(self) -> Forest:
        return Forest(self.plan, self.memory)

    @cached_property
    def edge_losses(self) -> Array:
        """0 for an edge that carries no specialist."""
        plan, losses = self.plan, np.zeros(len(self.plan.edges))
        ledgers = plan.specialist_rows + plan.shape.ledger
        values, extras = self.memory.pool[ledgers], self.memory.pool[ledgers + 1]
        losses[plan.specialists] = stored_nats(values, extras) if plan.graph.loss == "log" else extras
        return losses

    @cached_property
    def _counted(self) -> Array:
        """For each written edge, whether it is a specialist. The edge to a start leaf is one once it is visited."""
        rows, starts = self.plan.program.edges["row"], self.plan.start_edges
        counted: Array = rows != 0
        counted[starts] = self.visits(rows[starts]) > 0
        return counted

    @cached_property
    def _tree_start_depths(self) -> Array:
        return self.forest.start_depths()

    def visited_start_leaves(self) -> int:
        return int(self._counted[self.plan.start_edges].sum()) + len(self._tree_start_depths)

    @cached_property
    def _arcs(self) -> tuple[list[str], Array, Array]:
        names = [name for name in self.plan.graph.distances if self.plan.graph.nodes[name].targets]
        vertices = {name: vertex for vertex, name in enumerate(names, 2)}
        tails = [SOURCE if tail is None else vertices[tail.name] for tail, _, _ in self.plan.edges]
        heads = [vertices.get(head, SINK) if isinstance(head, str) else SINK for _, _, head in self.plan.edges]
        return names, np.array(tails), np.array(heads)

    def start_loss(self) -> float | None:
        """Of the start node alone, if it predicts."""
        plan = self.plan
        if (generator := plan.graph.generator) is None:
            return float(self.edge_losses[0]) if plan.program.edges["row"][0] else None
        return None if generator.roots > 1 or plan.program.trees["first_level"][0] else self.forest.root_loss()

    def full_loss(self) -> float:
        return float(self.edge_losses[self._arcs[2] == SINK].sum() + self.forest.full_losses().sum())

    def cheapest(self, penalty: float) -> Cut:
        return self._cut(Costs(TIE, float(penalty), float(penalty)))

    def most_probable(self) -> Cut:
        """Under the generator's own prior on trees."""
        assert self.tree_prior is not None
        return self._cut(Costs(self.tree_prior.interior + TIE, self.tree_prior.leaf, 0.0))

    def _cut(self, costs: Costs) -> Cut:
        plan, (names, tails, heads) = self.plan, self._arcs
        trees, chains = self.forest.prune(costs)
        tree_edges = np.array([tree.edge for tree in plan.trees], np.int64)
        losses = self.edge_losses + np.bincount(tree_edges, [tree.loss for tree in trees], len(tails))
        tree_sizes = np.bincount(tree_edges, [float(min(tree.terminals, _HUGE)) for tree in trees], len(tails))
        sizes, silent = self._counted + tree_sizes, (plan.program.edges["row"] == 0) & (tree_sizes == 0)
        side = np.array([True, False])
        if names:
            side = interior_of_cheapest(2 + len(names), tails, heads, losses + costs.leaf * sizes, silent)
        ends = side[tails] & ~side[heads]
        written = ends & self._counted
        reached = [(tree, pruned) for tree, pruned in zip(plan.trees, trees, strict=True) if ends[tree.edge]]
        terminals = int(written.sum()) + sum(pruned.terminals for _, pruned in reached)
        depths = int(plan.depths[written].sum()) + sum(t.depth * p.terminals + p.terminal_levels for t, p in reached)
        loss = math.fsum(losses[ends].tolist())
        if self.tree_prior is None:
            bound = self._bound(loss, terminals, depths)
        else:
            bound = self.tree_prior.cost(plan.trees[0].arity, terminals - trees[0].start_leaves, trees[0].deepest)
        interior = [names[vertex] for vertex in np.flatnonzero(side[2:]).tolist()]
        kept = chains[ends[tree_edges][self.forest.chains["tree"][chains]]]
        return Cut(loss, terminals, bound, interior, np.flatnonzero(ends), kept)

    def _bound(self, loss: float, terminals: int, depths: int) -> float:
        graph = self.plan.graph
        specialist_depths = np.concatenate([self.plan.depths[self._counted], self._tree_start_depths])
        cost = prior_cost(self.plan, specialist_depths, terminals, depths)
        cost += sharing_cost(graph.settings.share, int(self.memory.clock[SCORED]))
        if graph.loss == "absolute":
            return absolute_loss_bound(graph.settings.learning_rate, loss, cost)
        return cost / graph.settings.learning_rate if graph.loss == "square" else cost

    def visits(self, rows: Array) -> Array:
        """How many scored rounds passed through each of these rows."""
        symbols = self.plan.shape.symbols
        slots = range(symbols if symbols <= MOST_DENSE else 1)
        visits: Array = np.sum([self.memory.pool[rows + (self._tally + slot)] for slot in slots], axis=0)
        return visits

    def traffic(self) -> dict[int, float]:
        """The scored rounds along each edge that leads to a node that predicts."""
        plan, visited = self.plan, self.forest.visited
        roots = np.flatnonzero(plan.program.trees["first_level"][visited] == 0)
        edges = [*plan.specialists.tolist(), *(plan.trees[tree].edge for tree in visited[roots].tolist())]
        rows = np.concatenate([plan.specialist_rows, self.forest.rows(roots)])
        return dict(zip(edges, self.visits(rows).tolist(), strict=True))

    def tally(self, row: int) -> Array:
        """The scored outcomes through a row, by symbol."""
        return self.counts(row + self._tally)

    @property
    def _tally(self) -> int:
        return self.plan.shape.ledger + TALLY if self.plan.shape.ledger else COUNTER

    def counts(self, counter: int) -> Array:
        symbols, pool, words = self.plan.shape.symbols, self.memory.pool, self.memory.words
        if symbols <= MOST_DENSE:
            return pool[counter : counter + symbols]
        counts = np.zeros(symbols)
        while counter := int(words[counter + 1]) & OFFSET_MASK:
            counts[words[counter + 1] >> 32] = pool[counter]
        return counts
