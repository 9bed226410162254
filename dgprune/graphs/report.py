"""The report on a decision graph."""

import math
from collections.abc import Iterator
from functools import cached_property
from numbers import Real
from typing import Any

from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.pruning import Pruning
from dgprune.graphs.report_pictures import pruning_sketch
from dgprune.graphs.report_text import Findings, graph_report_text
from dgprune.pictures.page import Figure, inline
from dgprune.runs.report import Report, Summary
from dgprune.runs.report_text import verdict

DEFAULT_PENALTY = 2 * math.log(2)
_CHARTED_PENALTIES = (0.25, 0.5, 3.0, 8.0, 30.0, 100.0, 1000.0, 1e9)


def _checked(penalty: float) -> float:
    if not isinstance(penalty, Real) or not 0 <= penalty <= 1e12:
        raise ModelError(f"the penalty must be a number from 0 to 1e12, not {penalty}")
    return penalty


class GraphReport(Report):
    """A run of a graph, against its prunings in hindsight. `evaluate` and `Predictor.report` make one.

    Attributes:
        known_in_advance: The columns that the graph reads in the row being predicted.
        missing: For each column, and for y, how many tests met a missing value or a row before the first.

    >>> import dgprune
    >>> report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
    >>> report.rounds, report.compact.contexts, report.within_bound
    (40, ['0', '1', '^'], True)
    """

    model: Graph
    alphabet: tuple[str, ...]
    _penalty = DEFAULT_PENALTY

    def __init__(
        self, summary: Summary, hindsight: Hindsight, known_in_advance: list[str], missing: dict[str, int]
    ) -> None:
        super().__init__(summary)
        self.hindsight, self.known_in_advance, self.missing = hindsight, known_in_advance, missing

    @property
    def penalty(self) -> float:
        """What the compact pruning pays for each terminal edge. It may be set at any time."""
        return self._penalty

    @penalty.setter
    def penalty(self, penalty: float) -> None:
        self._penalty = _checked(penalty)
        vars(self).pop("compact", None)

    @cached_property
    def specialists(self) -> int:
        """How many edges predict. The edge to a start leaf counts only once it has been visited."""
        return self.hindsight.compiled.specialist_count + self.hindsight.visited_specialists()

    @cached_property
    def best(self) -> Pruning:
        """The pruning with the least loss."""
        return self.pruning(0.0)

    @cached_property
    def compact(self) -> Pruning:
        """The pruning to read: each terminal edge has to earn its penalty. For ctw, the most probable tree."""
        if self.hindsight.tree_prior is not None and self.penalty == DEFAULT_PENALTY:
            return Pruning.of(self.hindsight.most_probable(), self.hindsight)
        return self.pruning(self.penalty)

    def pruning(self, penalty: float) -> Pruning:
        """The pruning with the least loss + penalty x terminal edges.

        Args:
            penalty: What each terminal edge costs, in the units of the loss, from 0 to 1e12.

        Returns:
            The pruning. Among ties it is the smallest.

        >>> import dgprune
        >>> report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
        >>> report.pruning(1).terminal_edges, report.pruning(1000).terminal_edges
        (3, 1)
        """
        return Pruning.of(self.hindsight.cheapest(_checked(penalty)), self.hindsight)

    @cached_property
    def start_loss(self) -> float | None:
        """The loss of the start node alone, if it predicts."""
        return self.hindsight.start_loss()

    @cached_property
    def full_loss(self) -> float:
        """The loss of the graph's terminal nodes."""
        return self.hindsight.full_loss()

    @property
    def verdict(self) -> str:
        return verdict(self, f"the {(self.model.generator or Generator).best_title}")

    def _details(self) -> dict[str, Any]:
        return {
            "specialists": self.specialists,
            "compact": self.compact.to_dict(),
            "start_loss": self.start_loss,
            "full_loss": self.full_loss,
            "next": self.next,
            "known_in_advance": self.known_in_advance,
            "missing": self.missing,
        }

    def _figures(self) -> Iterator[Figure]:
        from dgprune.pictures import charts  # needs the plot extra

        sketch, caption = pruning_sketch(self.hindsight, self.compact, self.rounds)
        yield Figure("The pruning", caption, inline(sketch.render("svg")), wide=True)
        yield from super()._figures()
        penalties = _CHARTED_PENALTIES if len(self.model.nodes) < 5000 else _CHARTED_PENALTIES[3::2]
        sizes = [(p.terminal_edges, p.loss) for p in (self.compact, self.best, *map(self.pruning, penalties))]
        picture = charts.size_chart(sizes, sizes[0], self.loss)
        yield Figure("Loss against size", "What more rules buy, in hindsight.", picture)

    def __str__(self) -> str:
        findings = Findings(
            graph=self.model,
            alphabet=self.alphabet,
            specialists=self.specialists,
            start_loss=self.start_loss,
            full_loss=self.full_loss,
            best=self.best,
            compact=self.compact,
            known_in_advance=self.known_in_advance,
            missing=self.missing,
        )
        return graph_report_text(self, findings)
