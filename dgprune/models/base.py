"""What every model has."""

from dataclasses import dataclass, field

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
