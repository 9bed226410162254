"""What every model has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dgprune.conditions.tests import Condition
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

    def with_settings(self, /, **changes: Any) -> "Model":
        if changes:
            raise ModelError(f"{self.name} has no settings")
        return self


def known_alphabet(model: Model) -> tuple[str, ...] | None:
    """None if only the data can tell."""
    return model.alphabet or (None if model.infers_alphabet else BINARY)


def with_alphabet(model: Model, alphabet: Iterable[object] | None) -> Model:
    if alphabet is None or (symbols := checked_alphabet(alphabet)) == model.alphabet:
        return model
    if model.alphabet is not None:
        raise ModelError(f"{model.name} declares another alphabet")
    return replace(model, alphabet=symbols)
