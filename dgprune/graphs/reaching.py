"""When a round takes each written edge of a pruning, as a formula."""

from collections import defaultdict
from collections.abc import Iterable

from dgprune.conditions.spelling import name_text
from dgprune.graphs.dag import Node
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.wording.claims import Claims, stated
from dgprune.graphs.wording.formulas import (
    ALWAYS,
    Claim,
    Formula,
    Group,
    claims_in,
    factored,
    joined,
    opposite,
    parts_of,
)

# Past these, the routes to a shared node are named and not spelled out. There may be exponentially many.
_MOST_PARENTS = 32
_MOST_ALTERNATIVE_TESTS = 24


class Reaching:
    """The conditions in a pruning that keeps the `interior` nodes. Each is worked out when first asked for."""

    def __init__(self, hindsight: Hindsight, interior: Iterable[str]) -> None:
        self._hindsight, self._edges, kept = hindsight, hindsight.compiled.edges, set(interior)
        self.claims = Claims(hindsight.compiled)
        # If no round began at a start leaf, no rule need say that it is past the start.
        self.has_starts = hindsight.visited_specialists() > 0
        self._entrances = defaultdict[str, list[int]](list)
        for edge, (_, _, head) in enumerate(self._edges):
            if isinstance(head, str) and head in kept:
                self._entrances[head].append(edge)
        self._tests: dict[str, tuple[list[Formula], bool]] = {}
        self._branches: dict[int, Formula] = {}
        self._shared: dict[str, Formula] = {}
        self._unspelled: set[str] = set()  # the shared nodes with too many routes

    def along(self, edge: int) -> Formula:
        """When a round takes an edge."""
        shared, edges = self._way_back(edge)
        return joined("and", [ALWAYS if shared is None else self._at_shared(shared), *map(self._branch, edges)])

    def at(self, node: Node) -> Formula:
        """When a round reaches an interior node."""
        first, *others = self._entrances[node.name]
        return self._at_shared(node.name) if others else self.along(first)

    def _way_back(self, edge: int) -> tuple[str | None, list[int]]:
        """The nearest shared node above an edge, or else None, and the edges from there on."""
        edges = []
        while (tail := self._edges[edge][0]) is not None:
            edges.append(edge)
            if len(self._entrances[tail.name]) > 1:
                return tail.name, edges[::-1]
            edge = self._entrances[tail.name][0]
        return None, edges[::-1]

    def _at_shared(self, name: str) -> Formula:
        """Depth first without recursion, and no further than the first parent that has too many routes."""
        pending = [name]
        while pending and name not in self._shared:
            node, entrances = pending[-1], self._entrances[pending[-1]]
            parents = {tail.name: edge for edge in entrances if (tail := self._edges[edge][0])}
            above = [self._way_back(edge)[0] for edge in parents.values()] if len(parents) <= _MOST_PARENTS else None
            formula = None
            if above is not None and self._unspelled.isdisjoint(above):
                if waiting := [other for other in above if other is not None and other not in self._shared]:
                    pending.append(waiting[0])
                    continue
                formula = self._by_any(entrances)
            if formula is None:
                self._unspelled.add(node)
            self._shared[pending.pop()] = stated(f"any route to {name_text(node)}") if formula is None else formula
        return self._shared[name]

    def _by_any(self, entrances: list[int]) -> Formula | None:
        """When a round takes one of these edges, unless that is too long to read."""
        branches = defaultdict[str, list[Formula]](list)
        for edge in entrances:
            tail = self._edges[edge][0]
            assert tail is not None
            branches[tail.name].append(self._branch(edge))
        nodes = self._hindsight.compiled.graph.nodes
        formula = factored([joined("and", [self.at(nodes[name]), joined("or", own)]) for name, own in branches.items()])
        alternatives = (part for part in parts_of("and", formula) if isinstance(part, Group))
        return formula if sum(1 for part in alternatives for _ in claims_in(part)) <= _MOST_ALTERNATIVE_TESTS else None

    def _branch(self, edge: int) -> Formula:
        """When a round at an edge's tail takes it: the first test that holds wins, after any start leaf."""
        if edge not in self._branches:
            node, branch, _ = self._edges[edge]
            assert node is not None
            lags = node.furthest_back if node.start_leaf and self.has_starts else []
            if branch == len(node.targets):
                formula = joined("or", map(self.claims.before_start, lags))
            else:
                tests, are_cases = self._tests_of(node)
                earlier = [] if are_cases and branch < len(tests) else map(opposite, tests[:branch])
                formula = joined("and", [*earlier, *tests[branch : branch + 1]])
                for lag in lags:
                    formula = self.claims.past_start(lag, formula)
            self._branches[edge] = formula
        return self._branches[edge]

    def _tests_of(self, node: Node) -> tuple[list[Formula], bool]:
        """A node's tests, and whether they are cases of which no two can hold."""
        if node.name not in self._tests:
            sightings = self._hindsight.sightings
            met_missing = sightings.met_missing(node.name)
            tests = [self.claims.of(test, met_missing) for test in sightings.short_tests(node.name)]
            cases = {test.values for test in tests if isinstance(test, Claim) and test.values.is_single}
            self._tests[node.name] = tests, len(cases) == len(tests)
        return self._tests[node.name]
