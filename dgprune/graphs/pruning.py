"""A pruning, as numbers, as rules and as a graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dgprune.graphs.dag import Correction
from dgprune.graphs.generators.base import START, Context
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Cut, Hindsight, Terminal
from dgprune.graphs.hindsight.savings import savings
from dgprune.graphs.hindsight.tallies import baseline_tally
from dgprune.graphs.pruned_graphs import pruned_graph
from dgprune.graphs.routes import Routes
from dgprune.runs.report import Comparator

_MOST_CONTEXTS = 10_000
_RULES_IN_JSON, _RATES_IN_JSON = 100, 2**17


class Rule(NamedTuple):
    """A terminal edge that some round took.

    Attributes:
        when: Tests that all hold in just the rounds that took it. Join them with " and ".
        node: The node that it ends at. None in a generated tree, and for a start leaf.
        rounds: How many scored rounds took it.
        rates: Each symbol's share of those rounds.
        loss: Its loss in them.
        frozen: The forecast that the frozen pruning makes here. With a baseline, the one that it makes from `expected`.
        expected: With a baseline, its mean forecast in those rounds. Otherwise this and the next two are None.
        correction: The factor that the frozen pruning puts on the baseline's odds here: on those of the second of two
            symbols, or else one for each symbol. None at a node with a fixed probability.
        baseline_loss: The baseline's own loss in those rounds.

    >>> import dgprune
    >>> rule = dgprune.evaluate("markov:1", [0, 1] * 20).best.rules()[0]
    >>> rule.when, rule.rounds, rule.rates
    (('y[-1] == 0',), 20, (0.0, 1.0))
    """

    when: tuple[str, ...]
    node: str | None
    rounds: int
    rates: tuple[float, ...]
    loss: float
    frozen: tuple[float, ...]
    expected: tuple[float, ...] | None = None
    correction: float | tuple[float, ...] | None = None
    baseline_loss: float | None = None


def _rule(when: tuple[str, ...], node: str | None, rounds: int, end: Terminal, symbols: int) -> Rule:
    rates, frozen, correction = tuple((end.tally[:symbols] / rounds).tolist()), end.frozen, None
    baseline = baseline_tally(end.tally, symbols)
    if isinstance(frozen, Correction):
        assert baseline is not None
        factors = frozen.by_symbol(symbols)
        correction, odds = factors[1] / factors[0] if symbols == 2 else factors, baseline.expected * factors
        frozen = tuple((odds / odds.sum()).tolist())
    rule = Rule(when, node, rounds, rates, end.loss, frozen, correction=correction)
    if baseline is None:
        return rule
    return rule._replace(expected=tuple((baseline.expected / rounds).tolist()), baseline_loss=baseline.loss)


@dataclass(frozen=True, repr=False)
class Pruning(Comparator):
    """A graph cut short, so that some of its nodes are terminal. A graph's report finds them.

    Attributes:
        loss: What its terminal nodes lost.
        bound: The most by which the run's loss can exceed that, or None under a delay.
        terminal_edges: How many edges lead to its terminal nodes.
        interior: The written nodes whose tests it keeps.

    >>> import dgprune
    >>> graph = dgprune.parse("node n = 0.5 if y[-1] then a else b\\nnode a = 0.1\\nnode b = 0.9")
    >>> best = dgprune.evaluate(graph, [0, 1] * 20).best
    >>> best.interior, best.terminal_edges
    (['n'], 2)
    """

    terminal_edges: int
    interior: list[str]
    _cut: Cut
    _hindsight: Hindsight

    @classmethod
    def of(cls, cut: Cut, hindsight: Hindsight) -> Pruning:
        """The pruning that a search found."""
        return cls(cut.loss, cut.bound, cut.terminal_edges, cut.interior, cut, hindsight)

    def to_dict(self, most_rules: int | None = None) -> dict[str, Any]:
        """The same fields as JSON values, with the busiest rules: up to 100, unless told how many."""
        usual = min(_RULES_IN_JSON, _RATES_IN_JSON // len(self._hindsight.compiled.alphabet))
        rules = [rule._asdict() for rule in self.rules(most_rules or usual)]
        if not self._hindsight.compiled.graph.baseline:
            rules = [{key: rule[key] for key in rule if key not in Rule._field_defaults} for rule in rules]
        shape = {"terminal_edges": self.terminal_edges, "interior": self.interior, "contexts": self.contexts}
        return super().to_dict() | shape | {"rules": rules, "savings": self.savings}

    def rules(self, most: int | None = None, stepwise: bool = False) -> list[Rule]:
        """The terminal edges that were taken, busiest first.

        Args:
            most: How many to give, if not all.
            stepwise: Whether to spell a long context out, a test a level.

        Returns:
            A `Rule` for each.

        >>> import dgprune
        >>> [(rule.when, rule.rounds) for rule in dgprune.evaluate("vlmm:3", [0, 1] * 20).compact.rules(2)]
        [(('y[-1] == 0',), 20), (('y[-1] == 1',), 19)]
        """
        hindsight, cut = self._hindsight, self._cut
        written = np.intersect1d(cut.edges, hindsight.compiled.specialists, assume_unique=True)
        visits = hindsight.terminal_visits(written, cut.chains)
        busiest = np.flatnonzero(visits >= (np.partition(visits, -most)[-most] if most and most < len(visits) else 1))
        rules = []
        for index in busiest[np.argsort(-visits[busiest], kind="stable")][:most].tolist():
            if not visits[index]:
                break
            if index < len(written):
                edge = int(written[index])
                _, _, head = hindsight.compiled.edges[edge]
                node = head if isinstance(head, str) else None
                when, end = self.routes.along(edge), hindsight.at_edge(edge)
            else:
                chain = int(cut.chains[index - len(written)])
                tree, context = hindsight.forest.tree_of(chain), hindsight.forest.context(chain)
                when, node, end = self.routes.to_context(tree, context, stepwise), None, hindsight.at_chain(chain)
            rules.append(_rule(when, node, int(visits[index]), end, len(hindsight.compiled.alphabet)))
        return rules

    @cached_property
    def savings(self) -> dict[str, float]:
        """How much loss the kept tests on each column save, largest first. Earlier outcomes count as y.

        A node saves the loss of the edges into it, less that of the edges out of it, and the columns that it tests
        share that equally. So the savings add up to the start node's loss less the pruning's.

        >>> import dgprune
        >>> report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
        >>> round(report.compact.savings["y"], 2), round(report.start_loss - report.compact.loss, 2)
        (24.98, 24.98)
        """
        return savings(self._hindsight, self._cut)

    @cached_property
    def routes(self) -> Routes:
        """The ways through the pruning, in words."""
        return Routes(self._hindsight, self.interior)

    @cached_property
    def contexts(self) -> list[str] | None:
        """A built-in tree's terminal contexts, latest symbol first. A start leaf's ends with ^.

        None past 10,000, or for any other graph.
        """
        compiled = self._hindsight.compiled
        generator = compiled.graph.generator
        if generator is None or generator.on_values or len(compiled.trees) > 1 or self.terminal_edges > _MOST_CONTEXTS:
            return None
        tree, (ends, interior) = compiled.trees[0], self._hindsight.forest.pruned_trees(self._cut.chains)[0]
        queue, leaves = list[Context]([()]), []
        for context in queue:
            if context in ends:
                leaves.append(self.routes.spelled(context))
            elif context in interior or (tree.generator.only_leaves_predict and len(context) < tree.generator.levels):
                queue += [(*context, symbol) for symbol in range(tree.arity)]
                if (*context, START) in ends:
                    queue.append((*context, START))
            else:
                leaves.append(self.routes.spelled(context))
        return leaves

    def graph(self, freeze: bool = False) -> Graph:
        """The pruning as a graph of its own.

        Args:
            freeze: If true it learns nothing: the kept nodes only route, and each rule ends at a fixed forecast,
                or at a fixed correction of the baseline.

        Returns:
            The graph. `str` gives its .dg text.

        >>> import dgprune
        >>> print(dgprune.evaluate(dgprune.parse("node coin = learn"), [1, 1, 1]).best.graph(freeze=True))
        node coin = 0.875
        """
        return pruned_graph(self._hindsight, self._cut, freeze)
