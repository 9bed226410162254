"""Reports on combinations of models."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from dgprune import text
from dgprune.data.tables import Array
from dgprune.experts.comparators import Expert
from dgprune.experts.report import ExpertReport, ExpertSummary
from dgprune.runs.model import Model
from dgprune.runs.report import Summary
lazy from dgprune.forests.findings import Findings
lazy from dgprune.forests.report_text import findings_text


class EnsembleReport(ExpertReport):
    """The report on a method whose experts are models, which never sleep."""

    @property
    def has_sleepers(self) -> bool:
        return False

    def settled_model(self) -> Model:
        return self.model


class AutoReport(EnsembleReport):
    """Auto keeps no history, so that its memory is its trees' alone. It is compared with its best member.

    Attributes:
        stopped_growing: After how many rounds the trees reached the memory limit, or None if they still grow.
        found: What it found in a table's columns, or None if it read none.
    """

    def __init__(
        self,
        summary: Summary,
        run: ExpertSummary,
        member_losses: list[float],
        stopped_growing: int | None = None,
        stop_note: str = "",
        find: Callable[[], Findings] | None = None,
    ) -> None:
        super().__init__(summary, run)
        self._member_losses, self.stopped_growing, self._stop_note = member_losses, stopped_growing, stop_note
        self._find = find

    @cached_property
    def found(self) -> Findings | None:
        """Worked out when first asked for."""
        return self._find() if self._find else None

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

    def _details(self) -> dict[str, Any]:
        return super()._details() | {
            "stopped_growing": self.stopped_growing,
            "found": self.found and self.found.to_dict(),
        }

    def __str__(self) -> str:
        parts = [super().__str__()]
        if self.found and self.alphabet:
            parts.append(findings_text(self.found, self.alphabet))
        if self.stopped_growing is not None:
            parts.append("\n".join(text.paragraph(f"{self._stop_note}.")))
        return "\n\n".join(parts)
