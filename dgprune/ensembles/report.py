"""Reports on combinations of models."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from dgprune import text
from dgprune.data.tables import Array
from dgprune.experts.report import ExpertReport
from dgprune.experts.rivals import Expert
from dgprune.runs.model import Model
from dgprune.specialists.wide import stored_nats

if TYPE_CHECKING:
    from dgprune.ensembles.engine import EnsembleEngine


class EnsembleReport(ExpertReport):
    def __init__(self, engine: "EnsembleEngine") -> None:
        super().__init__(engine.panel)
        self.model, self.alphabet = engine.model, engine.alphabet.symbols
        self.columns, self._next_forecast = list(dict.fromkeys(engine.model.columns or ())), engine.next_forecast()
        self.options, self._stop = engine.options, engine.growth.stop
        self._member_losses = stored_nats(*engine.likelihoods.reshape(-1, 2).T).tolist()

    @property
    def has_sleepers(self) -> bool:
        return False

    def settled_model(self) -> Model:
        return self.model


class AutoReport(EnsembleReport):
    """Auto keeps no record of its rounds, so that its memory is its trees' alone."""

    @cached_property
    def experts(self) -> list[Expert]:
        return [
            Expert(loss, self._expert_bound(number, loss), name, self.rounds, loss, self.loss - loss)
            for number, (name, loss) in enumerate(zip(self.names, self._member_losses, strict=True))
        ]

    @property
    def best(self) -> Expert:
        return self.best_expert

    @property
    def curve(self) -> None:
        return None

    @cached_property
    def weights(self) -> Array:
        return self._replayed("weights")

    @property
    def stopped_growing(self) -> int | None:
        """After how many rounds the trees reached the memory limit, or None if they still grow."""
        return None if self._stop is None else self._stop.rounds

    def _details(self) -> dict[str, Any]:
        return super()._details() | {"stopped_growing": self.stopped_growing}

    def __str__(self) -> str:
        if self._stop is None:
            return super().__str__()
        return "\n".join([super().__str__(), "", *text.paragraph(f"{self._stop.text(self.model.name)}.")])
