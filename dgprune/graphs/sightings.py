"""What each written test has met: a missing value, and the nearest values on each side of a long threshold.

The router notes these for each of its comparisons. Rules and saved states need them for each simple test.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from dgprune.conditions.tests import Atom, Comparison, Condition, Junction, Not, atoms
from dgprune.conditions.thresholds import has_long_threshold, shortest_threshold
from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.graphs.checked import CheckedGraph
from dgprune.runs.engine import stored


class Sightings:
    """A view of a state's `seen`, which has a record for each of the graph's comparisons."""

    def __init__(self, checked: CheckedGraph, seen: Array) -> None:
        self._checked, self._seen = checked, seen

    @cached_property
    def _rows(self) -> dict[str, range]:
        """Each node's comparisons. They end with the one that is asked first."""
        lasts = {name: last for name, last in self._checked.jumps.items() if last >= 0}
        spans = pairwise([-1, *lasts.values()])
        return {name: range(before + 1, last + 1) for name, (before, last) in zip(lasts, spans, strict=True)}

    def _comparisons(self, name: str) -> dict[Atom, list[int]]:
        """The comparisons of each of a node's simple tests, in the order in which those are written."""
        found: dict[Atom, list[int]] = {a: [] for test in self._checked.graph.nodes[name].tests for a in atoms(test)}
        for row in self._rows.get(name, ()):
            if (atom := self._checked.comparisons.atoms.get(row)) in found:  # not a start leaf's, or an operand's own
                found[atom].append(row)
        return found

    def _gap(self, rows: list[int]) -> tuple[float, float]:
        return max(self._seen["below"][rows].tolist()), min(self._seen["above"][rows].tolist())

    def met_missing(self, name: str) -> list[Atom]:
        """The simple tests of a node that were false for want of a value in some scored round."""
        return [atom for atom, rows in self._comparisons(name).items() if self._seen["met_missing"][rows].any()]

    def short_tests(self, name: str) -> tuple[Condition, ...]:
        """A node's tests with the shortest thresholds that would have routed every round in the same way."""
        comparisons = self._comparisons(name)

        def shortened(test: Condition) -> Condition:
            if isinstance(test, Junction):
                return replace(test, parts=tuple(map(shortened, test.parts)))
            if isinstance(test, Not):
                return Not(shortened(test.part))
            if isinstance(test, Comparison) and has_long_threshold(test):
                return replace(test, value=shortest_threshold(test, *self._gap(comparisons[test])))
            return test

        return tuple(map(shortened, self._checked.graph.nodes[name].tests))

    def _numbered(self) -> tuple[Array, Array, Array]:
        """The comparisons of all the simple tests, the number of each one's test, and which tests are long."""

        def numbered() -> tuple[Array, Array, Array]:
            tests = [pair for name in self._rows for pair in self._comparisons(name).items()]
            rows = np.array([row for _, own in tests for row in own], np.int64)
            owners = np.repeat(np.arange(len(tests)), [len(own) for _, own in tests])
            return rows, owners, np.array([has_long_threshold(atom) for atom, _ in tests], np.bool_)

        return self._checked.graph.compiled((Sightings, self._checked), numbered)

    def arrays(self) -> dict[str, Array]:
        """The arrays of docs/format.md."""
        rows, owners, is_long = self._numbered()
        seen, firsts = self._seen[rows], np.flatnonzero(np.diff(owners, prepend=-1))
        gaps = np.column_stack([np.maximum.reduceat(seen["below"], firsts), np.minimum.reduceat(seen["above"], firsts)])
        return {"tests_missing": np.logical_or.reduceat(seen["met_missing"], firsts), "threshold_gaps": gaps[is_long]}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take up what `arrays` gave."""
        rows, owners, is_long = self._numbered()
        gaps = np.full((len(is_long), 2), (-np.inf, np.inf))
        gaps[is_long] = stored(arrays, "threshold_gaps", np.float64, (is_long.sum(), 2))
        if (gaps[:, 0] > gaps[:, 1]).any():
            raise StateError("its threshold_gaps do not fit its model")
        self._seen["below"][rows], self._seen["above"][rows] = gaps[owners].T
        self._seen["met_missing"][rows] = stored(arrays, "tests_missing", np.bool_, is_long.shape)[owners]
