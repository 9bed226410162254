"""The report on a combination of experts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import DgpruneError, ModelError
from dgprune.experts.hindsight.mixtures import best_mixture, mixture_bound
from dgprune.experts.hindsight.panel import Played, Standings
from dgprune.experts.hindsight.paths import Paths
from dgprune.experts.hindsight.sequences import Run, best_runs, losses_by_switches, sequence_bound
from dgprune.experts.history import History
from dgprune.experts.hmm import Hmm
from dgprune.experts.kernels.rounds import ALL_ASLEEP, FIRST_INFINITE, SCORED
from dgprune.experts.rivals import Expert, ExpertSequence, Mixture, Segment
from dgprune.pictures.page import Figure
from dgprune.runs.model import Model
from dgprune.runs.report import Report
from dgprune.runs.report_text import verdict
from dgprune.specialists.bounds import absolute_loss_bound
from dgprune.specialists.wide import total_loss

if TYPE_CHECKING:
    from dgprune.experts.engine import ExpertEngine

_SWITCHES_TRIED = 20
_EXPERTS_SHOWN = 9


class ExpertReport(Report):
    """A run of a way to combine experts, against the best expert, mixture or sequence of them in hindsight."""

    _switches: int | None = None

    def __init__(self, engine: "ExpertEngine") -> None:
        self._engine = engine
        self.columns, self._next_forecast = (
            engine.experts if engine.model.columns is None else list(engine.model.columns),
            engine.next_forecast(),
        )
        self.method, clock = engine.method, engine.machine.clock
        self.model, self.options, self.names = engine.method, engine.options, engine.experts
        self.alphabet = None if engine.real else engine.alphabet.symbols
        self.loss_name = engine.method.traits.loss
        self.loss = total_loss(engine.machine.pool, self.loss_name == "log")
        self.rounds, self.unscored = int(clock[SCORED]), engine.rows - int(clock[SCORED])
        self.all_asleep = int(clock[ALL_ASLEEP])
        self.first_infinite_round = int(clock[FIRST_INFINITE]) if clock[FIRST_INFINITE] >= 0 else None

    def settled_model(self) -> Model:
        return replace(self.method, experts=self.names)

    def leading_experts(self) -> list[int]:
        followed = {segment.expert for segment in getattr(self.best, "segments", ())}
        ranked = sorted(enumerate(self.experts), key=lambda pair: (pair[1].name not in followed, pair[1].loss))
        return sorted(number for number, _ in ranked[:_EXPERTS_SHOWN])

    def compare_as(self, other: Report) -> None:
        assert isinstance(other, ExpertReport)
        self.switches = other.switches

    def _figures(self) -> Iterator[Figure]:
        from dgprune.pictures import charts  # needs the plot extra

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
            self._history()  # refuses now, if there is no record to search
        self._switches = most
        for dependent in ("best", "curve"):
            vars(self).pop(dependent, None)

    def _history(self) -> History:
        if not self._engine.options.hindsight:
            raise DgpruneError(
                f"{self.model.name} keeps no record of its rounds, so it is compared with its best member only;"
                " for more, combine models with over="
            )
        return self._engine.history

    @cached_property
    def _played(self) -> Played:
        return Played(self._history().whole(), len(self.names), self.loss_name)

    def _pages(self) -> Iterator[Played]:
        return (Played(page, len(self.names), self.loss_name) for page in self._history().pages())

    @cached_property
    def _standings(self) -> Standings:
        return Standings(self._pages(), len(self.names))

    @cached_property
    def _log_priors(self) -> Array:
        return np.array(self.method.log_priors(self.names))

    @property
    def has_sleepers(self) -> bool:
        return self._standings.has_sleepers

    @cached_property
    def next(self) -> float | Array | None:
        """The next round's forecast, or None if it needs that round's own row or nobody gave advice for it."""
        forecast = super().next
        return None if isinstance(forecast, float) and math.isnan(forecast) else forecast

    @cached_property
    def weights(self) -> Array:
        """A row for each round, with each expert's share in that forecast: 0 if asleep."""
        return self._engine.weights(self._history().whole())

    @cached_property
    def best(self) -> Expert | Mixture | ExpertSequence:
        """The comparator that the method's bound is about."""
        rival = self.method.traits.rival
        if self.switches is not None:
            return self.best_sequence(self.switches)
        if rival == "sequence":
            return self._tightest_sequence() or self.best_expert
        if rival == "mixture":
            return self.best_mixture
        return self.likeliest_sequence if rival == "path" else self.best_expert

    @cached_property
    def experts(self) -> list[Expert]:
        standings = self._standings
        own, rounds, asleep = standings.losses, standings.rounds.astype(int), standings.own_asleep
        with np.errstate(invalid="ignore"):
            regrets = standings.own_awake - own
        columns = zip(self.names, rounds.tolist(), own.tolist(), asleep.tolist(), regrets.tolist(), strict=True)
        return [
            Expert(loss + rest, self._expert_bound(i, loss), name, count, loss, None if math.isnan(regret) else regret)
            for i, (name, count, loss, rest, regret) in enumerate(columns)
        ]

    @cached_property
    def best_expert(self) -> Expert:
        """With sleepers, the expert that beat the method by most while awake."""
        return min(self.experts, key=lambda expert: (not expert.awake_rounds, expert.loss))

    def _expert_bound(self, expert: int, loss: float) -> float | None:
        method, cost, rounds = self.method, -float(self._log_priors[expert]), self.rounds - self.all_asleep
        eta, span = method.setting("eta"), method.setting("high") - method.setting("low")
        if method.traits.rival == "sequence":
            return sequence_bound(method, self._log_priors, [(expert, 0)] * bool(rounds), rounds)  # type: ignore[arg-type]
        if method.kind in ("bayes", "sbayes"):
            return cost
        if method.kind == "sabs":
            return absolute_loss_bound(eta, loss, cost)
        if method.kind == "weighted-majority":
            return absolute_loss_bound(-math.log(method.setting("beta")), loss, cost, randomised=False)
        if method.kind == "seg" and not method.self_tuning:
            return eta / (2 - eta) * loss + span**2 * cost / eta
        if method.kind == "aggregating":
            return span**2 * cost / eta
        return cost / eta if method.kind == "soft-bayes" else None

    @cached_property
    def best_mixture(self) -> Mixture:
        """The fixed weights with the least loss. Under absolute loss that is always one expert."""
        weights, loss, gap, awake_loss = best_mixture(self._pages(), self._standings, self.loss_name)
        if self.loss_name == "absolute":
            bound = self.experts[weights.argmax()].bound
        else:
            bound = mixture_bound(self.method, self._log_priors, weights, awake_loss, self._standings.played_rounds)
        return Mixture(loss, bound, dict(zip(self.names, weights.tolist(), strict=True)), gap)

    def losses_by_switches(self, most: int = _SWITCHES_TRIED) -> Array:
        """The least loss of a sequence of awake experts with at most 0, 1, ... `most` switches; inf if none fits."""
        return losses_by_switches(self._played, most)

    @cached_property
    def _default_curve(self) -> Array:
        return self.losses_by_switches()

    def best_sequence(self, switches: int) -> ExpertSequence:
        loss, runs = best_runs(self._played, switches)
        bound = sequence_bound(self.method, self._log_priors.tolist(), runs, len(self._played))
        return ExpertSequence(loss, bound, self._segments(runs))

    def _tightest_sequence(self) -> ExpertSequence | None:
        """The best sequence with as many switches as pay for themselves, at the cost that the method puts on one."""
        losses, rounds, priors = self._default_curve, len(self._played), self._log_priors.tolist()
        typical = int(np.argmax(priors))

        def guarantee(switches: int) -> float:
            runs = [(typical, rounds * part // (switches + 1)) for part in range(switches + 1)]
            return float(losses[switches]) + (sequence_bound(self.method, priors, runs, rounds) or 0.0)

        switches = min(
            range(min(len(losses), rounds, limits.SWITCH_CELLS // max(rounds, 1))), key=guarantee, default=None
        )
        return None if switches is None or guarantee(switches) == math.inf else self.best_sequence(switches)

    def _segments(self, runs: Sequence[Run]) -> list[Segment]:
        rows = self._played.rows
        ends = [first for _, first in runs[1:]] + [len(rows)]
        return [
            Segment(self.names[e], int(rows[first]), int(rows[end - 1]))
            for (e, first), end in zip(runs, ends, strict=False)
        ]

    @cached_property
    def _paths(self) -> Paths:
        if not isinstance(self.method, Hmm):
            raise ModelError(f"{self.model.name} has no states to smooth; write it with dgprune.hmm")
        return Paths(self.method, self._played)

    @cached_property
    def posterior(self) -> Array:
        """For an HMM: each expert's probability in each round, given all the data. NaN where no weight changed."""
        posterior = np.full((self.rounds + self.unscored, len(self.names)), np.nan)
        posterior[self._played.rows] = self._paths.posterior()
        return posterior

    @cached_property
    def likeliest_sequence(self) -> ExpertSequence:
        """For an HMM: the experts along its most probable path of states."""
        loss, bound, experts = self._paths.likeliest()
        firsts = np.flatnonzero(np.diff(experts, prepend=-1))
        return ExpertSequence(
            loss, bound, self._segments(list(zip(experts[firsts].tolist(), firsts.tolist(), strict=True)))
        )

    @cached_property
    def curve(self) -> Array | None:
        """The loss for each number of switches, if the comparator is such a sequence."""
        if self.switches is None and self.method.traits.rival != "sequence":
            return None
        return self._default_curve if self.switches is None else self.losses_by_switches(self.switches)

    @property
    def sleeper_rule(self) -> str | None:
        """How the comparator treats sleepers."""
        if not self.has_sleepers:
            return None
        if isinstance(self.best, Expert):
            return "each expert is compared over the rounds when it was awake"
        if isinstance(self.best, Mixture) and self.loss_name == "square":
            return "each round counts as much as the mixture's awake weight, as in Freund et al. (1997)"
        if isinstance(self.best, Mixture) or (self.switches is None and self.method.traits.rival == "path"):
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
            "losses_by_switches": self.curve,
            "next": self.next,
        }

    def __str__(self) -> str:
        from dgprune.experts.report_text import expert_report_text

        return expert_report_text(self)
