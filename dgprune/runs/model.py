"""What every model has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dgprune.conditions.tests import DEFAULT_OUTCOME, Condition, outcome_columns
from dgprune.data.needs import Needs
from dgprune.data.symbols import BINARY, checked_alphabet
from dgprune.errors import ModelError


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

    @property
    def takes_any_column(self) -> bool:
        """Whether it also reads whatever other columns the data has."""
        return False

    @property
    def needs(self) -> Needs:
        """What the model asks of its data."""
        return Needs(
            outcome_columns=outcome_columns(self.outcome),
            names_outcome=self.outcome is not None,
            outcome_is_y=self.outcome in (None, DEFAULT_OUTCOME),
            columns=self.columns,
            takes_any_column=self.takes_any_column,
            declared_alphabet=self.alphabet,
            known_alphabet=self.alphabet or (None if self.infers_alphabet else BINARY),
        )

    def with_settings(self, /, **changes: Any) -> Model:
        """A copy with other settings."""
        if changes:
            raise ModelError(f"{self.name} has no settings")
        return self


def with_alphabet(model: Model, alphabet: Iterable[object] | None) -> Model:
    """The model with these symbols, unless they are None. One that declares others is refused."""
    if alphabet is None or (symbols := checked_alphabet(alphabet)) == model.alphabet:
        return model
    if model.alphabet is not None:
        raise ModelError(f"{model.name} declares another alphabet")
    return replace(model, alphabet=symbols)
