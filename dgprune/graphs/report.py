"""The report on a decision graph."""

import math
from collections.abc import Iterator
from functools import cached_property
from numbers import Integral, Real
from typing import Any

from dgprune.errors import ModelError
from dgprune.graphs.generators.base import Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.hull import MOST_PENALTY, best_within
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.hindsight.tallies import BaselineTally
from dgprune.graphs.pruning import Pruning
from dgprune.graphs.report_pictures import pruning_sketch
from dgprune.graphs.report_text import Findings, graph_report_text
from dgprune.graphs.transitions import transitions
from dgprune.pictures.page import Figure, inline
from dgprune.runs.report import Report, Summary
from dgprune.runs.report_text import verdict
from dgprune.text import count_text, counted
lazy from dgprune.pictures import charts

DEFAULT_PENALTY = 2 * math.log(2)
_CHARTED_PENALTIES = (0.25, 0.5, 3.0, 8.0, 30.0, 100.0, 1000.0, 1e9)


def _checked(penalty: float) -> float:
    if not isinstance(penalty, Real) or not 0 <= penalty <= MOST_PENALTY:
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
    _max_rules: int | None = None

    def __init__(
        self, summary: Summary, hindsight: Hindsight, known_in_advance: list[str], missing: dict[str, int]
    ) -> None:
        super().__init__(summary)
        self.hindsight, self.known_in_advance, self.missing = hindsight, known_in_advance, missing

    @property
    def penalty(self) -> float:
        """What the compact pruning pays for each terminal edge. It may be set at any time, and ends `max_rules`."""
        return self._penalty

    @penalty.setter
    def penalty(self, penalty: float) -> None:
        self._penalty, self.max_rules = _checked(penalty), None

    @property
    def max_rules(self) -> int | None:
        """Set this, at any time, to make the compact pruning `pruning(rules=max_rules)` whatever the penalty."""
        return self._max_rules

    @max_rules.setter
    def max_rules(self, rules: int | None) -> None:
        if rules is None:
            vars(self).pop("compact", None)
        else:
            vars(self)["compact"] = self.pruning(rules=rules)  # refuses now, if none is so small
        self._max_rules = rules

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
        if self._is_most_probable:
            return Pruning.of(self.hindsight.most_probable(), self.hindsight)
        return self.pruning(self.penalty)

    @property
    def _is_most_probable(self) -> bool:
        return self.hindsight.tree_prior is not None and self.penalty == DEFAULT_PENALTY and self.max_rules is None

    def pruning(self, penalty: float | None = None, *, rules: int | None = None) -> Pruning:
        """The pruning with the least loss + penalty x terminal edges. Give the penalty, or else the size to fit.

        Args:
            penalty: What each terminal edge costs, in the units of the loss, from 0 to 1e12.
            rules: The most terminal edges to allow. Of the prunings that any penalty gives, this takes the best that
                is so small, and raises ModelError if none is.

        Returns:
            The pruning. Among ties it is the smallest.

        >>> import dgprune
        >>> report = dgprune.evaluate("vlmm:3", [0, 1] * 20)
        >>> report.pruning(1).terminal_edges, report.pruning(1000).terminal_edges
        (3, 1)
        >>> report.pruning(rules=3).terminal_edges, report.pruning(rules=2).terminal_edges
        (3, 1)
        """
        if penalty is not None and rules is None:
            return Pruning.of(self.hindsight.cheapest(_checked(penalty)), self.hindsight)
        if penalty is not None or rules is None:
            raise ModelError("a pruning takes either a penalty or a number of rules")
        if not isinstance(rules, Integral) or rules < 1:
            raise ModelError(f"the number of rules must be a whole number from 1, not {rules!r}")
        cut = best_within(self.hindsight, int(rules))
        if cut.terminal_edges > rules:
            raise ModelError(
                f"no penalty prunes {self.model.name} to {counted(rules, 'rule')}: the fewest is"
                f" {count_text(cut.terminal_edges)}, since a rule cannot end at a node that predicts nothing"
                " or has infinite loss"
            )
        return Pruning.of(cut, self.hindsight)

    def transitions(self) -> dict[str, Any]:
        """For markov:K, how often each symbol followed each context in the scored rounds.

        Returns:
            The columns of a frame: one for each lag, with None before the start of a sequence, and then y, count and
            rate. What never happened has no row.

        >>> import dgprune
        >>> table = dgprune.evaluate("markov:1", "ABAA").transitions()
        >>> table["y[-1]"], table["y"], table["rate"].tolist()
        ([None, 'A', 'A', 'B'], ['A', 'A', 'B', 'A'], [1.0, 0.5, 0.5, 1.0])
        """
        return transitions(self.hindsight)

    @cached_property
    def start_loss(self) -> float | None:
        """The loss of the start node alone, if it predicts."""
        return self.hindsight.start_loss()

    @cached_property
    def full_loss(self) -> float:
        """The loss of the graph's terminal nodes."""
        return self.hindsight.full_loss()

    @cached_property
    def _baseline(self) -> BaselineTally | None:
        return self.hindsight.of_baseline()

    @property
    def baseline_loss(self) -> float | None:
        """The loss of the baseline with no correction, if the graph has one."""
        return self._baseline.loss if self._baseline else None

    @property
    def baseline_missing(self) -> int | None:
        """How many scored rounds had no value for it."""
        return self._baseline.missing if self._baseline else None

    @property
    def verdict(self) -> str:
        return verdict(self, f"the {(self.model.generator or Generator).best_title}")

    def _details(self) -> dict[str, Any]:
        baseline = {"baseline_loss": self.baseline_loss, "baseline_missing": self.baseline_missing}
        return {
            "specialists": self.specialists,
            "compact": self.compact.to_dict(self.max_rules),
            "start_loss": self.start_loss,
            "full_loss": self.full_loss,
            **(baseline if self.model.baseline else {}),
            "next": self.next,
            "known_in_advance": self.known_in_advance,
            "missing": self.missing,
        }

    def _figures(self) -> Iterator[Figure]:
        sketch, caption = pruning_sketch(self.hindsight, self.compact, self.rounds)
        yield Figure("The pruning", caption, inline(sketch.render("svg")), wide=True)
        yield from super()._figures()
        penalties = _CHARTED_PENALTIES if len(self.model.nodes) < 5000 else _CHARTED_PENALTIES[3::2]
        sizes = [(p.terminal_edges, p.loss) for p in (self.compact, self.best, *map(self.pruning, penalties))]
        picture = charts.size_chart(sizes, sizes[0], self.loss)
        yield Figure("Loss against size", "What more rules buy, in hindsight.", picture)

    def __str__(self) -> str:
        overruled = self.hindsight.tree_prior is not None and not self._is_most_probable
        findings = Findings(
            graph=self.model,
            alphabet=self.alphabet,
            specialists=self.specialists,
            start_loss=self.start_loss,
            full_loss=self.full_loss,
            baseline=self._baseline,
            best=self.best,
            compact=self.compact,
            compact_title=(Generator if overruled else self.model.generator or Generator).compact_title,
            max_rules=self.max_rules,
            known_in_advance=self.known_in_advance,
            missing=self.missing,
        )
        return graph_report_text(self, findings)
