"""The columns that a graph reads, from a table."""

from collections.abc import Callable, Container, Iterable
from typing import Any, NoReturn

import numpy as np

from dgprune.conditions.features import Feature
from dgprune.conditions.operands import Cell, Outcome, RoundNumber
from dgprune.conditions.spelling import name_text
from dgprune.conditions.tests import Relation, atoms, outcome_columns, plain_column
from dgprune.data.cells import ordered_as
from dgprune.data.columns import Coded, occurring
from dgprune.data.identities import identities, identity
from dgprune.data.tables import Array, Table
from dgprune.errors import DataError, quoted
from dgprune.graphs.baselines import Probability, check_rows
from dgprune.graphs.checked import CheckedGraph
from dgprune.graphs.labels import Labels
from dgprune.runs.groups import groups_in


class GraphInputs:
    """Reads a graph's features, and refuses a table whose names do not suit it."""

    def __init__(self, checked: CheckedGraph, delayed: bool) -> None:
        self._checked, self._graph, self.group = checked, checked.graph, checked.comparisons.columns.group
        self.outcome_column, self._delayed = plain_column(checked.graph.outcome), delayed
        self.same_row_columns = dict.fromkeys(name for named in checked.graph.own_row for name in named.columns)
        self.labels, self.ordered = Labels(checked), checked.comparisons.ordered
        if self.outcome_column in self.labels.columns:  # its cells may come as the outcomes alone
            self.labels.note(self.outcome_column, checked.alphabet.symbols, map(identity, checked.alphabet.symbols))
        # The columns of any baseline, and their places among the features.
        self.baseline = {f.column: place for place, f in enumerate(checked.features) if isinstance(f, Probability)}
        self._parts = [part for operand in checked.graph.operands for part in operand.walk()]
        bare = {part.name: part for part in self._parts if isinstance(part, Outcome | RoundNumber) and part.position}
        # The built-in names that the graph uses and that a column must not have.
        self.shadowed = {name: operand for name, operand in bare.items() if name == "t" or self.outcome_column != "y"}

    def features(self, table: Table, outcomes: Array, peek: bool) -> Array:
        """A row for each feature. They depend on the table alone, and not on any round that has been run."""
        if table.is_sparse:
            raise DataError("a graph needs dense columns; pass X.toarray()")
        self.check_names(table.names)
        self._check_no_leak(table)
        self.check_kinds(lambda name: table.head(name) if table.has(name) else ())
        features = np.empty((len(self._checked.features), table.rows))
        for row, feature in zip(features, self._checked.features, strict=True):
            if feature is self.group:
                row[:] = groups_in(table, feature)
            elif peek and feature.column not in self.same_row_columns:
                row[:] = np.nan
            elif table.has(feature.column):
                row[:] = feature.read(table)
            elif feature.column == self.outcome_column:
                row[:] = self.from_outcomes(feature)[outcomes]
            else:
                self.refuse_column(feature.column, table)
        if len(self.baseline) > 1:
            check_rows(list(self.baseline), features[list(self.baseline.values())], table)
        for name in () if peek else self.labels.columns:
            cells = occurring(table.column(name, "text")).values if table.has(name) else []
            self.labels.note(name, cells, identities(Coded(np.arange(len(cells)), cells)).tolist())
        return features

    def groups(self, features: Array) -> Array:
        """The identity of each row's group, if there are groups."""
        return features[-1] if self.group else np.zeros(0)

    def without_groups(self, features: Array) -> Array:
        """The features that the graph itself reads."""
        return features[:-1] if self.group else features

    def _check_no_leak(self, table: Table) -> None:
        """As in evaluate(graph, frame.rain, frame), where the graph tests rain."""
        if (name := table.outcome_name) is None:
            return
        if name in self.baseline:
            leak = "it cannot be the baseline"
        elif name in self.same_row_columns:
            leak = "testing it would leak; look back with [-1]"
        elif self._delayed and name in self._graph.columns and name not in outcome_columns(self._graph.outcome):
            leak = f"its lags would see what has not arrived; add  outcome {name_text(name)}  to the graph"
        else:
            return
        if table.holds_outcomes(name):
            raise DataError(f"column {quoted(name)} is the outcome, so {leak}")

    def from_outcomes(self, feature: Feature) -> Array:
        """The outcome's own column as a feature, by symbol number, for when only y was given."""
        try:
            return np.array([*map(feature.reader, self._checked.alphabet.symbols), np.nan])
        except ValueError as error:
            raise DataError(f"a symbol of column {quoted(feature.column)} {error}") from None

    def check_names(self, names: Container[str]) -> None:
        """Refuse columns called t or y, where the graph uses those names for something else."""
        for name, operand in self.shadowed.items():
            if name in names:
                meaning = "the round number" if name == "t" else "the outcome"
                self._refuse(
                    operand.position,
                    f"{name} means {meaning}, but the table has its own column {name};"
                    f" quote it as `{name}` to read that column, or else rename the column",
                )

    def check_kinds(self, cells_of: Callable[[str], Iterable[Any]]) -> None:
        """Refuse to order a date against a time of day, or either against a number: one would always come first."""
        for names, atom in self.ordered.items():
            kinds = [next(filter(None, map(ordered_as, cells_of(name))), None) for name in names]
            if all(kinds) and kinds[0] != kinds[1]:
                holds = " and ".join(f"{quoted(name)} holds {kind}" for name, kind in zip(names, kinds, strict=True))
                self._refuse(atom.operand.position, f"{holds}, so neither comes first; write both in the same way")

    def refuse_column(self, name: str, table: Table) -> NoReturn:
        """Point at the test or the baseline that reads a column which the table lacks."""
        if (baseline := self._graph.baseline) and name in self.baseline:
            advice = "" if name == baseline.name else "; with more than two symbols, a baseline has a column for each"
            self._refuse(baseline.position, table.unknown(name) + advice)
        cell = next(part for part in self._parts if isinstance(part, Cell) and part.name == name)
        tested = (atom for node in self._graph.nodes.values() for test in node.tests for atom in atoms(test))
        may_be_text = any(isinstance(atom, Relation) and atom.other == Cell(name) for atom in tested)
        self._refuse(cell.position, table.unknown(name) + (f'; if it is text, write "{name}"' if may_be_text else ""))

    def _refuse(self, position: int | None, message: str) -> NoReturn:
        raise DataError(self._graph.source.point(position, message) if self._graph.source else message)
