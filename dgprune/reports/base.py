"""What every report holds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import DgpruneError
from dgprune.models.base import Model
from dgprune.reports.reading import Reading

if TYPE_CHECKING:
    from dgprune.engines.base import Engine, Options, Rounds
    from dgprune.predictor import Predictor

_MOST_DIGITS = 300
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False)
class Comparator:
    """Something chosen in hindsight. The method's loss is at most `loss` + `bound`, if there is a bound."""

    loss: float
    bound: float | None

    def to_dict(self) -> dict[str, Any]:
        return {"loss": self.loss, "bound": self.bound}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: loss {self.loss:.6g}, bound {self.bound and f'{self.bound:.6g}'}>"


class Report(ABC):
    """The result of a run. Comparators are computed when first asked for."""

    engine: "Engine"
    model: Model
    options: "Options"
    alphabet: tuple[str, ...] | None  # None if the outcomes are real numbers
    loss_name: str
    loss: float
    rounds: int  # scored
    unscored: int
    first_infinite_round: int | None

    # Set by whoever still has the data: it reads the data again for a fresh predictor.
    replay: "Callable[[Predictor], Iterator[Rounds]] | None" = None
    last_row: Array | None = None  # the forecast of a last row that has no outcome

    @property
    @abstractmethod
    def best(self) -> Comparator: ...

    @property
    @abstractmethod
    def verdict(self) -> str:
        """The result in a sentence."""

    @abstractmethod
    def _details(self) -> dict[str, Any]: ...

    @abstractmethod
    def __str__(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]:
        """The columns that the model read, beside the outcome's."""
        return self.engine.experts if self.model.columns is None else list(dict.fromkeys(self.model.columns))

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
        if self.best.bound is None:
            return None
        return self.loss <= (self.best.loss + self.best.bound) * (1 + _ROUNDING) + _ROUNDING

    @property
    def bits_per_symbol(self) -> float | None:
        return self.loss / math.log(2) / self.rounds if self.rounds and self.loss_name == "log" else None

    @cached_property
    def next(self) -> float | Array | None:
        """The next round's forecast, or None if it needs that round's own row."""
        forecast = self.engine.next_forecast() if self.last_row is None else self.last_row
        return float(forecast[0]) if forecast is not None and len(forecast) == 1 else forecast

    @cached_property
    def p(self) -> Array:
        """Each round's forecast: the probability of the second symbol, or a row for a larger alphabet."""
        p = self._replayed("p")
        return p[:, 0] if p.shape[1] == 1 else p

    @cached_property
    def losses(self) -> Array:
        """Each round's loss, NaN where it was not scored."""
        return self._replayed("losses")

    def settled_model(self) -> Model:
        """The model, with whatever the data fixed."""
        return self.model

    def fresh_predictor(self) -> "Predictor":
        from dgprune.predictor import Predictor

        return Predictor(self.settled_model(), warmup=self.options.warmup, memory=self.options.memory)

    def _replayed(self, what: str) -> Array:
        if self.replay is None:
            raise DgpruneError(f"a predictor does not keep each round's {what}; use what run() returns, or evaluate()")
        predictor = self.fresh_predictor()
        wanted = {"p": False, what: True}
        return np.concatenate([getattr(predictor.feed(rounds, **wanted), what) for rounds in self.replay(predictor)])

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON values."""
        summary = {
            "model": self.model.name,
            "alphabet": self.alphabet,
            "loss_function": self.loss_name,
            "rounds": self.rounds,
            "unscored_rounds": self.unscored,
            "loss": self.loss,
            "bits_per_symbol": self.bits_per_symbol,
            "first_infinite_round": self.first_infinite_round,
            "regret": self.regret,
            "within_bound": self.within_bound,
            "best": self.best.to_dict(),
        }
        result: dict[str, Any] = strict_json(summary | self._details())
        return result

    def html(self) -> str:
        """A self-contained page. Needs the plot extra."""
        from dgprune.pictures.page import page

        return page(self)

    def _repr_html_(self) -> str:
        from dgprune.pictures.notebook import report_html

        return report_html(self)

    def __repr__(self) -> str:
        return f"<dgprune report on {self.model.name!r}: {self.rounds:,} rounds, loss {self.loss:.6g}>"


def strict_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return strict_json(value.tolist())
    if isinstance(value, dict):
        return {key: strict_json(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(part) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return None if isinstance(value, int) and value >= 10**_MOST_DIGITS else value
