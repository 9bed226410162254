"""What every report holds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import DgpruneError, MissingExtraError
from dgprune.pictures import page
from dgprune.pictures.page import Figure
from dgprune.pictures.traces import Trace
from dgprune.runs.metrics import Metrics, Tallies
from dgprune.runs.model import Model
from dgprune.runs.options import Options
from dgprune.runs.reading import Reading
lazy from dgprune.pictures import charts

_MOST_DIGITS = 300
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False)
class Comparator:
    """Something chosen in hindsight. The method's loss is at most `loss` + `bound`, if there is a bound."""

    loss: float
    bound: float | None

    def to_dict(self) -> dict[str, Any]:
        """The same fields, as JSON values."""
        return {"loss": self.loss, "bound": self.bound}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: loss {self.loss:.6g}, bound {self.bound and f'{self.bound:.6g}'}>"


class Summary(NamedTuple):
    """What every run hands its report: plain values, which later rounds do not change."""

    model: Model
    options: Options
    alphabet: tuple[str, ...] | None  # None if the outcomes are real numbers
    columns: Sequence[str]  # those that the model read, beside the outcome's
    loss_name: str
    loss: float
    rounds: int  # scored
    unscored: int
    first_infinite_round: int | None
    next_forecast: Array | None  # None if it needs that round's own row
    tallies: Tallies


class Replay(Protocol):
    """Runs a report's data again, for the figures that the first run did not keep."""

    def results(self, report: Report, what: str) -> Array:
        """Each round's p, losses or weights."""

    def trace(self, report: Report) -> Trace:
        """The run over time."""

    def end(self, report: Report, rounds: int) -> Metrics:
        """The metrics of so many scored rounds at the end."""


class Report(ABC):
    """The result of a run. Comparators are computed when first asked for, and `str` gives it all on one screen.

    Attributes:
        model: The model that ran.
        loss: Its total loss, in nats under log loss.
        loss_name: log, absolute or square.
        rounds: How many rounds were scored.
        unscored: How many were not, for want of an outcome or in a warmup.
        alphabet: The symbols, or None for real outcomes.
        first_infinite_round: The first round whose outcome was given probability 0, or None.

    >>> import dgprune
    >>> report = dgprune.evaluate("vlmm:2", "01" * 50)
    >>> report.rounds, round(report.regret, 2), report.within_bound
    (100, 0.7, True)
    """

    # Whoever still has the data sets these two.
    replay: Replay | None = None
    last_row: Array | None = None  # the forecast of a last row that has no outcome

    def __init__(self, summary: Summary) -> None:
        self.model, self.options, self.alphabet = summary.model, summary.options, summary.alphabet
        self.columns, self.loss_name, self.loss = summary.columns, summary.loss_name, summary.loss
        self.rounds, self.unscored = summary.rounds, summary.unscored
        self.first_infinite_round, self._next_forecast = summary.first_infinite_round, summary.next_forecast
        self._tallies = summary.tallies

    @property
    @abstractmethod
    def best(self) -> Comparator:
        """The comparator that the bound is about."""

    @property
    @abstractmethod
    def verdict(self) -> str:
        """The result in a sentence."""

    @abstractmethod
    def _details(self) -> dict[str, Any]: ...

    @abstractmethod
    def __str__(self) -> str: ...

    @cached_property
    def read(self) -> Reading:
        """How the data was understood. Whoever still has the data sets this; a predictor knows only its rounds."""
        rounds = self.rounds + self.unscored
        return Reading("rounds", rounds, None, 0, "", None, self.alphabet, list(self.columns), [])

    @property
    def regret(self) -> float | None:
        """The loss beyond the best comparator's, or None if both are infinite."""
        return None if math.isnan(regret := self.loss - self.best.loss) else regret

    @property
    def within_bound(self) -> bool | None:
        """Whether the regret is at most the bound, or None if there is none."""
        if self.best.bound is None:
            return None
        return self.loss <= (self.best.loss + self.best.bound) * (1 + _ROUNDING) + _ROUNDING

    @property
    def bits_per_symbol(self) -> float | None:
        """The mean log loss in bits, or None under another loss."""
        return bits_per_symbol(self.loss_name, self.loss, self.rounds)

    @cached_property
    def metrics(self) -> Metrics:
        """`rounds`, `loss`, `brier`, `accuracy` and `auc`, together."""
        tallied = self._tallies.whole.metrics()
        if tallied and tallied.rounds == self.rounds:
            return tallied._replace(loss=self.loss)
        # A state from format 1 has no tally of its earlier rounds.
        if self.replay is None or self.alphabet is None or len(self.alphabet) > limits.FEW_SYMBOLS:
            return Metrics(self.rounds, self.loss)
        return self.replay.end(self, self.rounds)._replace(loss=self.loss)

    @property
    def brier(self) -> float | None:
        """The mean squared error of the probabilities, summed over the symbols if there are more than two."""
        return self.metrics.brier

    @property
    def accuracy(self) -> float | None:
        """The share of rounds whose outcome was the likeliest symbol, or the first of the likeliest."""
        return self.metrics.accuracy

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve, or None unless there are two symbols and both came up."""
        return self.metrics.auc

    @cached_property
    def last(self) -> Metrics | None:
        """The metrics of the end of the run alone, if `last` was given."""
        if self.options.last is None or self._tallies.end is None:
            return None
        if (rounds := self.options.last.of(self.rounds)) == self.rounds:
            return self.metrics
        kept = self._tallies.end.metrics()
        return self.replay.end(self, rounds) if kept is None and self.replay else kept

    @cached_property
    def next(self) -> float | Array | None:
        """The next round's forecast, or None if it needs that round's own row."""
        forecast = self._next_forecast if self.last_row is None else self.last_row
        return float(forecast[0]) if forecast is not None and len(forecast) == 1 else forecast

    @cached_property
    def p(self) -> Array:
        """Each round's forecast: the probability of the second symbol, or a row for a larger alphabet."""
        return squeezed(self._replayed("p"))

    @cached_property
    def losses(self) -> Array:
        """Each round's loss, NaN where it was not scored."""
        return self._replayed("losses")

    def settled_model(self) -> Model:
        """The model, with whatever the data fixed."""
        return self.model

    def leading_experts(self) -> list[int]:
        """The experts whose weights the page shows."""
        return []

    def compare_as(self, other: Report) -> None:
        """Use the comparator that was chosen for `other`, a later report on the same run."""
        return

    def _replayed(self, what: str) -> Array:
        if self.replay is None:
            raise DgpruneError(f"a predictor does not keep each round's {what}; use what run() returns, or evaluate()")
        return self.replay.results(self, what)

    def to_dict(self) -> dict[str, Any]:
        """The results as strict JSON values, with the fields that docs/commands.md lists.

        >>> import dgprune
        >>> dgprune.evaluate("markov:0", "0110").to_dict()["rounds"]
        4
        """
        summary = {
            "model": self.model.name,
            "alphabet": self.alphabet,
            "loss_function": self.loss_name,
            "rounds": self.rounds,
            "unscored_rounds": self.unscored,
            "delay": self.options.delay,
            "loss": self.loss,
            "bits_per_symbol": self.bits_per_symbol,
            "brier": self.brier,
            "accuracy": self.accuracy,
            "auc": self.auc,
            "first_infinite_round": self.first_infinite_round,
            "regret": self.regret,
            "within_bound": self.within_bound,
            "best": self.best.to_dict(),
        }
        if self.last:
            summary["last"] = self.last._asdict()
        result: dict[str, Any] = strict_json(summary | self._details())
        return result

    def html(self) -> str:
        """A self-contained page, with pictures. Needs the plot extra.

        >>> import dgprune
        >>> dgprune.evaluate("markov:0", "0110").html()[:15]
        '<!DOCTYPE html>'
        """
        return page.whole(self.model.name, self._fragment())

    def _repr_html_(self) -> str:
        try:
            return self._fragment()
        except MissingExtraError as error:
            return page.without_pictures(str(self), error)

    def _fragment(self) -> str:
        return page.fragment(self.model.name, self.verdict, list(self._figures()), str(self))

    def _figures(self) -> Iterator[Figure]:
        """The page's pictures. Each kind of report adds its own."""
        if self.replay is None or not self.rounds:
            return
        run = self.replay.trace(self)
        yield Figure("Regret over time", "Against the best in hindsight at each point.", charts.regret_chart(run))
        if self.alphabet is not None:
            yield Figure("Calibration", "Good forecasts lie on the diagonal.", charts.calibration_chart(run))
        if run.experts:
            picture = charts.weights_chart(run, self.rounds + self.unscored)
            yield Figure("Weights over time", "The leading experts' shares of each forecast.", picture)

    def __repr__(self) -> str:
        return f"<dgprune report on {self.model.name!r}: {self.rounds:,} rounds, loss {self.loss:.6g}>"


def bits_per_symbol(loss_name: str, loss: float, rounds: int) -> float | None:
    """A total log loss as a mean in bits, or None under another loss."""
    return loss / math.log(2) / rounds if rounds and loss_name == "log" else None


def squeezed(p: Array) -> Array:
    """Forecasts as users get them: a number for each round, or a row if there are more than two symbols."""
    return p[:, 0] if p.shape[1] == 1 else p


def strict_json(value: Any) -> Any:
    """Plain values that any JSON reader takes: NaN is null, and an infinity is a string."""
    if isinstance(value, np.ndarray | np.generic):
        return strict_json(value.tolist())
    if isinstance(value, dict):
        return {key: strict_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(part) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return None if isinstance(value, int) and value >= 10**_MOST_DIGITS else value
