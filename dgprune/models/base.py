"""What every model has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dgprune.errors import ModelError
from dgprune.models.conditions import Condition


@dataclass(frozen=True, kw_only=True)
class Model:
    """A graph, a way to combine experts, or a combination of other models."""

    name: str = field(default="graph", compare=False)
    outcome: Condition | None = None  # in a table; None means the column y
    alphabet: tuple[str, ...] | None = None

    @property
    def infers_alphabet(self) -> bool:
        """Whether, given no alphabet, the model takes the symbols of the data."""
        return False

    @property
    def columns(self) -> Sequence[str] | None:
        """The columns that the model reads beside the outcome's, or None for all of them."""
        return ()

    def with_settings(self, /, **changes: Any) -> "Model":
        if changes:
            raise ModelError(f"{self.name} has no settings")
        return self
