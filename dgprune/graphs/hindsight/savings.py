"""How much loss the tests on each column save in a pruning.

A kept node saves the loss of the edges into it, less the loss of the edges out of it. So the savings add up to the
start node's loss less the pruning's, in a DAG as in a tree. docs/rules.md has the whole definition.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from dgprune.conditions.operands import Named, Operand, RoundNumber
from dgprune.conditions.tests import operands_of
from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.hindsight.prunings import Cut, Hindsight
from dgprune.graphs.hindsight.tallies import baseline_losses
from dgprune.graphs.kernels.layout import AT_START, HIGH_HALF


def savings(hindsight: Hindsight, cut: Cut) -> dict[str, float]:
    """For each column that the graph tests, largest first. NaN if a saving is one infinite loss less another."""
    graph = hindsight.compiled.graph
    saved = dict.fromkeys(_sources(graph.operands), 0.0)
    in_trees = _Trees(hindsight, cut)
    for name, amount in _in_nodes(hindsight, cut, in_trees):
        saved[name] += amount
    for operand, amount in in_trees.savings():
        for name, share in _shares([operand]).items():
            saved[name] += share * amount
    return dict(sorted(saved.items(), key=lambda pair: -pair[1] if pair[1] == pair[1] else np.inf))


def _sources(operands: Iterable[Operand]) -> list[str]:
    """The columns that some operands read, with y and t."""
    parts = (part for operand in operands for part in operand.walk())
    return list(dict.fromkeys(part.name for part in parts if isinstance(part, Named | RoundNumber)))


def _shares(operands: Iterable[Operand]) -> dict[str, float]:
    columns = _sources(operands)
    return dict.fromkeys(columns, 1 / len(columns))


def _stand_in_losses(tallies: Array, compiled: CompiledGraph) -> Array:
    """For each tally of a node that predicts nothing, the loss of the baseline, or else of the best constant."""
    if compiled.graph.baseline:
        return baseline_losses(tallies, len(compiled.alphabet))
    rounds, loss = np.maximum(tallies.sum(axis=1), 1), compiled.graph.loss
    if loss == "log":
        return np.asarray((tallies * np.log(rounds[:, None] / np.maximum(tallies, 1))).sum(axis=1))
    return np.asarray(tallies.min(axis=1) if loss == "absolute" else tallies.prod(axis=1) / rounds)


def _in_nodes(hindsight: Hindsight, cut: Cut, trees: _Trees) -> Iterator[tuple[str, float]]:
    """Each edge's loss counts for the columns that its head tests, and against those that its tail does."""
    compiled, losses = hindsight.compiled, _edge_losses(hindsight, cut, trees)
    # Nodes that are joined by an edge of unknown loss count as one.
    teams = {name: [name] for name in cut.interior}
    for edge, (tail, _, head) in enumerate(compiled.edges):
        if tail is not None and tail.name in teams and edge not in losses:
            smaller, larger = sorted((teams[tail.name], teams[str(head)]), key=len)
            if smaller is not larger:
                larger += smaller
                teams.update(dict.fromkeys(smaller, larger))
    shares: dict[object, dict[str, float]] = {}
    for name, team in teams.items():
        if name not in shares:
            tests = (test for member in team for test in compiled.graph.nodes[member].tests)
            shares.update(dict.fromkeys(team, _shares(operand for test in tests for operand in operands_of(test))))
    for edge, loss in losses.items():
        tail, _, head = compiled.edges[edge]
        gains, pays = shares.get(head, {}), shares[tail.name] if tail else {}
        for column in gains | pays:
            if share := gains.get(column, 0) - pays.get(column, 0):  # so that an infinite loss can cancel out
                yield column, share * loss


def _edge_losses(hindsight: Hindsight, cut: Cut, trees: _Trees) -> dict[int, float]:
    """The loss of each edge of the pruning, if it is known.

    No rounds are counted along an edge into a `none` node. They follow from those out of it, unless it is shared.
    """
    compiled, kept = hindsight.compiled, set(cut.interior)
    rows = compiled.tables.edges["row"]
    edges = [(edge, tail and tail.name, head) for edge, (tail, _, head) in enumerate(compiled.edges)]
    edges = [(edge, tail, head) for edge, tail, head in edges if tail is None or tail in kept]
    losses = {edge: float(hindsight.edge_losses[edge]) for edge, _, _ in edges if rows[edge]} | trees.root_losses()
    if len(losses) == len(edges):
        return losses
    tallies = hindsight.tallies(rows[compiled.specialists], compiled.specialists, len(rows)) + trees.edge_tallies()
    entrances = Counter(head for _, _, head in edges)
    through = defaultdict[object, Array](lambda: np.zeros(hindsight.tally_width))
    for edge, tail, head in reversed(edges):
        if edge not in losses:
            tallies[edge] = through[head] if entrances[head] == 1 else np.nan
        through[tail] += tallies[edge]
    tallies[0] = tallies[cut.edges].sum(axis=0)
    stand_ins = _stand_in_losses(tallies, compiled).tolist()
    return {edge: stand_ins[edge] for edge, _, _ in edges if not np.isnan(stand_ins[edge])} | losses


class _Trees:
    """The generated trees that a pruning reaches. A generator's trees count as one."""

    def __init__(self, hindsight: Hindsight, cut: Cut) -> None:
        self._hindsight, self._ends, compiled = hindsight, cut.chains, hindsight.compiled
        self._chains, self._roots = hindsight.forest.chains, len(hindsight.forest.visited)
        self._edge_of_tree = np.array([tree.edge for tree in compiled.trees], np.int64)
        heads = ((edge, compiled.edges[edge][2]) for edge in cut.edges.tolist())
        self._generators = {edge: head for edge, head in heads if isinstance(head, Generator)}

    def _edges(self, chains: Array | slice) -> Array:
        edges: Array = self._edge_of_tree[self._chains["tree"][chains]]
        return edges

    def _by_edge(self, chains: Array | slice) -> Array:
        """The loss of some chains, summed for each edge into a generator."""
        return np.bincount(self._edges(chains), self._chains["loss"][chains], len(self._hindsight.compiled.edges))

    def edge_tallies(self) -> Array:
        """The outcomes along each edge into a generator, and 0 for the other edges."""
        hindsight = self._hindsight
        rows = hindsight.forest.rows(self._ends)
        return hindsight.tallies(rows, self._edges(self._ends), len(hindsight.compiled.edges))

    def root_losses(self) -> dict[int, float]:
        """The loss of each edge into a generator."""
        losses = self._by_edge(slice(self._roots))
        silent = [edge for edge, g in self._generators.items() if g.roots > 1 or (g.only_leaves_predict and g.levels)]
        if silent:
            losses = losses.astype(np.float64)
            losses[silent] = _stand_in_losses(self.edge_tallies()[silent], self._hindsight.compiled)
        return {edge: float(losses[edge]) for edge in self._generators}

    def savings(self) -> Iterator[tuple[Operand, float]]:
        """An operand and an amount, for each part of what the trees save."""
        before, after = self.root_losses(), self._by_edge(self._ends)
        several = {edge: g for edge, g in self._generators.items() if len(g.columns) > 1}
        for edge, generator in self._generators.items():
            if edge not in several:
                yield generator.columns[0], before[edge] - float(after[edge])
        if several:
            yield from self._by_level(several)

    def _by_level(self, generators: dict[int, Generator]) -> Iterator[tuple[Operand, float]]:
        """The nodes of a chain have seen the same rounds, so only the last that asks a question can save anything."""
        hindsight, chains, roots = self._hindsight, self._chains, self._roots
        parents = np.concatenate([np.zeros(roots, np.int64), np.repeat(np.arange(len(chains)), chains["children"])])
        table = hindsight.compiled.tables.trees[chains["tree"]]
        is_silent = (chains["top"] < table["first_level"]) & (chains["link"] >> HIGH_HALF != AT_START)
        tallies = hindsight.tallies(hindsight.forest.rows(self._ends), self._ends, len(chains))
        for generation in reversed(self._generations()):
            np.add.at(tallies, parents[generation], tallies[generation])
        entering = np.where(is_silent, _stand_in_losses(tallies, hindsight.compiled), chains["loss"])
        leaving = np.bincount(parents[roots:], entering[roots:], len(chains)).astype(np.float64)
        leaving[self._ends] = chains["loss"][self._ends]
        saved = np.where(tallies.any(axis=1), entering - leaving, 0.0)  # the rest are cut away
        levels = np.minimum(chains["top"] + chains["nodes"], table["bits"] >> table["shift"]) - 1
        edges = self._edges(slice(None))
        for edge, generator in generators.items():
            own, count = edges == edge, len(generator.columns)
            amounts = np.bincount(levels[own] % count, saved[own], count).tolist()
            yield from zip(generator.columns, amounts, strict=True)

    def _generations(self) -> list[slice]:
        """The chains below the roots, by how many chains lie above them."""
        generations = [slice(0, self._roots)]
        while count := int(self._chains["children"][generations[-1]].sum()):
            generations.append(slice(generations[-1].stop, generations[-1].stop + count))
        return generations[1:]
