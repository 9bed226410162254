"""What each written test has met: a missing value, and the nearest values on each side of a long threshold.

The router notes these for each of its comparisons. Rules and saved states need them for each simple test.
"""

from collections.abc import Mapping
from dataclasses import replace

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
        self._rows: dict[str, range] = {}
        first = 0
        for name, last in checked.jumps.items():  # a node's comparisons end with the one that is asked first
            if last >= 0:
                self._rows[name], first = range(first, last + 1), last + 1

    def _comparisons(self, name: str) -> dict[Atom, list[int]]:
        """The comparisons of each of a node's simple tests, in the order in which those are written."""
        found: dict[Atom, list[int]] = {a: [] for test in self._checked.graph.nodes[name].tests for a in atoms(test)}
        for row in self._rows.get(name, ()):
            found.get(self._checked.comparisons.atoms[row], []).append(row)  # a start leaf's are not written
        return found

    def _gap(self, rows: list[int]) -> tuple[float, float]:
        return max(self._seen["below"][rows].tolist()), min(self._seen["above"][rows].tolist())

    def met_missing(self, name: str) -> list[Atom]:
        """The simple tests of a node that were false for want of a value."""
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

    def _tests(self) -> list[tuple[Atom, list[int]]]:
        return [pair for name in self._rows for pair in self._comparisons(name).items()]

    def arrays(self) -> dict[str, Array]:
        """The arrays of docs/format.md."""
        tests, met = self._tests(), self._seen["met_missing"].tolist()
        gaps = [self._gap(rows) for atom, rows in tests if has_long_threshold(atom)]
        return {
            "tests_missing": np.array([any(met[row] for row in rows) for _, rows in tests], np.bool_),
            "threshold_gaps": np.array(gaps, np.float64).reshape(-1, 2),
        }

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take up what `arrays` gave."""
        tests = self._tests()
        long = [rows for atom, rows in tests if has_long_threshold(atom)]
        met = stored(arrays, "tests_missing", np.bool_, (len(tests),))
        gaps = stored(arrays, "threshold_gaps", np.float64, (len(long), 2))
        if (gaps[:, 0] > gaps[:, 1]).any():
            raise StateError("its threshold_gaps do not fit its model")
        for field, owners, values in (
            ("met_missing", [rows for _, rows in tests], met),
            ("below", long, gaps[:, 0]),
            ("above", long, gaps[:, 1]),
        ):
            self._seen[field][[row for rows in owners for row in rows]] = np.repeat(values, list(map(len, owners)))
