"""The report on a combination of experts."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import DgpruneError, ModelError
from dgprune.experts.comparators import Best, Expert, ExpertSequence, Mixture, Part, PlainMean, Segment
from dgprune.experts.hindsight.mixtures import best_mixture, divergence
from dgprune.experts.hindsight.paths import Paths
from dgprune.experts.hindsight.priors import prior_of
from dgprune.experts.hindsight.scored import ScoredRounds
from dgprune.experts.hindsight.sequences import Run, SequenceSearch, check_switches
from dgprune.experts.history import History, Pages, PastRounds
from dgprune.experts.method import Method
from dgprune.experts.methods.hmm import Hmm
from dgprune.experts.report_text import Findings, expert_report_text
from dgprune.experts.totals import Totals
from dgprune.pictures.page import Figure
from dgprune.runs.model import Model
from dgprune.runs.report import Report, Summary
from dgprune.runs.report_text import verdict
lazy from dgprune.pictures import charts

_SWITCHES_TRIED = 20
_EXPERTS_SHOWN = 9


class ExpertSummary(NamedTuple):
    """What a run of experts hands its report, beside the `Summary`. Later rounds do not change it."""

    method: Method  # with its experts listed
    all_asleep: int
    history: History | None  # None if the run kept none
    parts: list[tuple[str, float, float]]  # as the method gives them
    weights_in: Callable[[PastRounds], Array]  # runs those rounds afresh, for each expert's share in each


def _scored_page(pages: Pages, experts: int, loss_name: str, number: int) -> ScoredRounds:
    return ScoredRounds(pages.at(number), experts, loss_name, number * pages.size)


class ExpertReport(Report):
    """A run of a way to combine experts, against the best expert, mixture or sequence of them in hindsight.

    `evaluate` and `Predictor.report` return one. It has what every report has, and also:

    Attributes:
        names: The experts' names.
        all_asleep: How many rounds had an outcome but no advice.
        experts, best_expert, best_mixture: The comparators, each computed when first asked for.
        mean: The plain mean of the awake, with the lead over it.
        posterior, likeliest_sequence: Who was right when, if the method is a prior over sequences of experts.
        switches: Set this to compare with the best sequence of at most so many switches.
        weights: Each expert's share in each round's forecast.

    >>> import dgprune
    >>> report = dgprune.evaluate("bayes", [1, 1, 0], {"a": [0.9] * 3, "b": [0.1] * 3})
    >>> report.best.name, report.within_bound
    ('a', True)
    >>> report.switches = 1
    >>> [segment.expert for segment in report.best.segments]
    ['a', 'b']
    """

    _switches: int | None = None

    def __init__(self, summary: Summary, run: ExpertSummary) -> None:
        super().__init__(summary)
        self.method, self.names, self.all_asleep = run.method, run.method.experts or (), run.all_asleep
        self._run = run

    def settled_model(self) -> Model:
        return self.method

    def leading_experts(self) -> list[int]:
        followed = {segment.expert for segment in getattr(self.best, "segments", ())}
        ranked = sorted(enumerate(self.experts), key=lambda pair: (pair[1].name not in followed, pair[1].loss))
        return sorted(number for number, _ in ranked[:_EXPERTS_SHOWN])

    def compare_as(self, other: Report) -> None:
        assert isinstance(other, ExpertReport)
        self.switches = other.switches

    def _figures(self) -> Iterator[Figure]:
        yield from super()._figures()
        if segments := getattr(self.best, "segments", None):
            spans = [(segment.expert, segment.first, segment.last) for segment in segments]
            yield Figure("Best segments", "Whom to have followed, in hindsight.", charts.segments_chart(spans))

    @property
    def switches(self) -> int | None:
        """Set this, at any time, to compare with the best sequence of at most so many switches."""
        return self._switches

    @switches.setter
    def switches(self, most: int | None) -> None:
        if most is not None:
            if not isinstance(most, int | np.integer) or most < 0:
                raise ModelError(f"switches must be a whole number from 0, or None, not {most!r}")
            self._history()  # refuses now, if there is no history to search
        self._switches = most
        for dependent in ("best", "curve"):
            vars(self).pop(dependent, None)

    @property
    def _has_rounds(self) -> bool:
        return self._run.history is not None and self._run.history.keeps_rounds

    def _history(self) -> History:
        if self._run.history is None:
            raise DgpruneError(
                f"{self.model.name} keeps no record of its rounds, so it is compared with its best member only;"
                " for more, combine models with over="
            )
        if not self._has_rounds:
            raise DgpruneError(
                f"this run of {self.model.name} kept only its experts' totals; for more, report on the data, or start"
                " the state with --keep-rounds (keep_rounds=True in Python)"
            )
        return self._run.history

    def _pages(self) -> tuple[Callable[[int], ScoredRounds], int]:
        """What gives the scored rounds of each page, and how many pages there are."""
        pages = self._history().pages()
        return partial(_scored_page, pages, len(self.names), self.loss_name), len(pages)

    def _search(self, most: int) -> SequenceSearch:
        """The usual one, if that goes far enough."""
        if most in range(_SWITCHES_TRIED + 1):
            return self._usual_search
        return SequenceSearch(*self._pages(), len(self.names), most)

    @cached_property
    def _usual_search(self) -> SequenceSearch:
        return SequenceSearch(*self._pages(), len(self.names), _SWITCHES_TRIED)

    @cached_property
    def _totals(self) -> Totals:
        return (self._run.history or self._history()).totals()

    @cached_property
    def _log_priors(self) -> Array:
        return np.array(self.method.log_priors(self.names))

    @property
    def has_sleepers(self) -> bool:
        """Whether any expert slept in a scored round."""
        return self._totals.has_sleepers

    @cached_property
    def next(self) -> float | Array | None:
        """The next round's forecast, or None if it needs that round's own row or nobody gave advice for it."""
        forecast = super().next
        return None if isinstance(forecast, float) and math.isnan(forecast) else forecast

    @cached_property
    def weights(self) -> Array:
        """A row for each round, with each expert's share in that forecast: 0 if asleep."""
        if self.options.delay:  # the history does not say when each outcome arrived
            return self._replayed("weights")
        return self._run.weights_in(self._history().whole())

    @cached_property
    def best(self) -> Best:
        """The comparator that the method's bound is about, unless `switches` is set or the rounds were not kept."""
        if not self._has_rounds:
            return self.best_expert
        return self.method.comparator(self) if self.switches is None else self.best_sequence(self.switches)

    @cached_property
    def experts(self) -> list[Expert]:
        """Each expert as a comparator, in the order of `names`."""
        totals = self._totals
        with np.errstate(invalid="ignore"):
            regrets = totals.method_awake - totals.losses
        columns = (column.tolist() for column in (totals.rounds, totals.losses, totals.method_asleep, regrets))
        return [
            Expert(loss + rest, self._expert_bound(i, loss), name, count, loss, None if math.isnan(regret) else regret)
            for i, (name, count, loss, rest, regret) in enumerate(zip(self.names, *columns, strict=True))
        ]

    @cached_property
    def best_expert(self) -> Expert:
        """With sleepers, the expert that beat the method by most while awake."""
        return min(self.experts, key=lambda expert: (not expert.awake_rounds, expert.loss))

    @cached_property
    def mean(self) -> PlainMean | None:
        """The plain mean of the awake, and the method's lead over it. None for the auto of sequences."""
        if self._run.history is None:
            return None
        loss, half = self._totals.mean_loss, self._totals.margin
        if math.isnan(lead := loss - self.loss):
            return PlainMean(loss, None, None)
        lead = 0.0 if math.isclose(loss, self.loss) else lead  # so that rounding tells nothing apart
        return PlainMean(loss, lead, None if half is None else (lead - half, lead + half))

    @cached_property
    def parts(self) -> list[Part]:
        """For auto, the forecasters that it weighs. Under a delay there are none, since nothing is proven of them."""
        return [Part(loss + self._totals.idle_loss, bound, name) for name, loss, bound in self._run.parts]

    def _expert_bound(self, expert: int, loss: float) -> float | None:
        cost, rounds = -float(self._log_priors[expert]), self.rounds - self.all_asleep
        if self._run.parts and self._totals.rounds[expert] < rounds:  # only the whole loss is bounded by a part's
            return None
        return self._proven(self.method.expert_bound(cost, loss, rounds))

    def _proven(self, bound: float | None) -> float | None:
        """No bound covers a delay."""
        return None if self.options.delay else bound

    def _sequence_bound(self, runs: Sequence[Run]) -> float | None:
        cost = -sum(float(self._log_priors[expert]) for expert, _ in runs)
        return self.method.sequence_bound(cost, [first for _, first in runs], self._totals.advised_rounds)

    @cached_property
    def best_mixture(self) -> Mixture:
        """The fixed weights with the least loss. Under absolute loss that is always one expert."""
        page_at, count = self._pages()
        weights, loss, gap, awake_loss = best_mixture(map(page_at, range(count)), self._totals, self.loss_name)
        if self.loss_name == "absolute":
            bound = self.experts[weights.argmax()].bound
        else:
            cost, rounds = divergence(weights, self._log_priors), self._totals.advised_rounds
            bound = self.method.mixture_bound(cost, awake_loss, rounds, self._log_priors)
        return Mixture(loss, self._proven(bound), dict(zip(self.names, weights.tolist(), strict=True)), gap)

    def losses_by_switches(self, most: int = _SWITCHES_TRIED) -> Array:
        """How the best loss falls as more switches are allowed.

        Args:
            most: The most switches to try.

        Returns:
            The least loss of a sequence of awake experts with at most 0, 1, ... `most` switches; inf if none fits.

        >>> import dgprune
        >>> report = dgprune.evaluate("sabs", [1, 1, 0], {"a": [1] * 3, "b": [0] * 3})
        >>> report.losses_by_switches(2).tolist()
        [1.0, 0.0, 0.0]
        """
        return self._search(most).losses[: most + 1].copy()

    def best_sequence(self, switches: int) -> ExpertSequence:
        """The sequence of awake experts with the least loss.

        Args:
            switches: How often it may change expert, at most.

        Returns:
            The sequence, with the method's bound against it if it has one.

        >>> import dgprune
        >>> report = dgprune.evaluate("sabs", [1, 1, 0], {"a": [1] * 3, "b": [0] * 3})
        >>> report.best_sequence(1).segments[-1]
        Segment(expert='b', first=2, last=2)
        """
        check_switches(switches, len(self.names), self._totals.advised_rounds)
        runs = (search := self._search(switches)).runs(switches)
        bound = self._proven(self._sequence_bound(runs))
        return ExpertSequence(float(search.losses[switches]), bound, self._segments(runs, search.rows))

    @cached_property
    def tightest_sequence(self) -> ExpertSequence | None:
        """The best sequence with as many switches as pay for themselves, at the cost that the method puts on one."""
        losses, rounds, typical = (
            self.losses_by_switches(),
            self._totals.advised_rounds,
            int(np.argmax(self._log_priors)),
        )

        def guarantee(switches: int) -> float:
            """The loss plus the bound, for evenly spaced switches between experts of the largest prior."""
            runs = [(typical, rounds * part // (switches + 1)) for part in range(switches + 1)]
            return float(losses[switches]) + (self._sequence_bound(runs) or 0.0)

        switches = min(
            range(min(len(losses), rounds, limits.SWITCH_CELLS // max(rounds, 1))), key=guarantee, default=None
        )
        return None if switches is None or guarantee(switches) == math.inf else self.best_sequence(switches)

    def _segments(self, runs: Sequence[Run], rows: Array) -> list[Segment]:
        ends = [first for _, first in runs[1:]] + [len(rows)]
        return [
            Segment(self.names[e], int(rows[first]), int(rows[end - 1]))
            for (e, first), end in zip(runs, ends, strict=False)
        ]

    @cached_property
    def _paths(self) -> Paths:
        scored = ScoredRounds(self._history().whole(), len(self.names), self.loss_name)
        return Paths(prior_of(self.method, len(scored)), scored, self.names)

    @cached_property
    def posterior(self) -> Array:
        """Each expert's probability in each round, given all the data. NaN where no weight changed."""
        posterior = np.full((self.rounds + self.unscored, len(self.names)), np.nan)
        posterior[self._paths.rows] = self._paths.posterior()
        return posterior

    @cached_property
    def likeliest_sequence(self) -> ExpertSequence:
        """The experts along the most probable path through the states of the method's prior."""
        loss, bound, experts = self._paths.likeliest()
        firsts = np.flatnonzero(np.diff(experts, prepend=-1))
        runs = list(zip(experts[firsts].tolist(), firsts.tolist(), strict=True))
        return ExpertSequence(
            loss, None if self._run.parts else self._proven(bound), self._segments(runs, self._paths.rows)
        )

    @cached_property
    def curve(self) -> Array | None:
        """The loss for each number of switches, if the comparator is such a sequence."""
        if self.switches is None and not (self.method.counts_switches and self._has_rounds):
            return None
        return self.losses_by_switches(_SWITCHES_TRIED if self.switches is None else self.switches)

    @property
    def sleeper_rule(self) -> str | None:
        """How the comparator treats sleepers."""
        if not self.has_sleepers:
            return None
        if isinstance(self.best, Expert):
            return "each expert is compared over the rounds when it was awake"
        if isinstance(self.best, Mixture) and self.loss_name == "square":
            return "each round counts as much as the mixture's awake weight, as in Freund et al. (1997)"
        if isinstance(self.best, Mixture) or (self.switches is None and isinstance(self.method, Hmm)):
            return "a sleeping expert counts as saying what the method said"
        return "the sequence follows awake experts only"

    @property
    def verdict(self) -> str:
        return verdict(self, f"the {self.best.title}")

    def _details(self) -> dict[str, Any]:
        return {
            "specialists": len(self.names),
            "all_asleep_rounds": self.all_asleep,
            "sleepers": self.sleeper_rule,
            "experts": [expert.to_dict() for expert in self.experts],
            "mean": self.mean and self.mean._asdict(),
            **({"parts": [part.to_dict() for part in self.parts]} if self.parts else {}),
            "losses_by_switches": self.curve,
            "next": self.next,
        }

    def __str__(self) -> str:
        found = Findings(
            self.best,
            self.best_expert,
            self.experts,
            self.sleeper_rule,
            self.all_asleep,
            self.curve,
            self.mean,
            self.parts,
        )
        return expert_report_text(self, found)
