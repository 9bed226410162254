"""The settings that models take, with their ranges."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from dgprune.errors import ModelError, quoted, suggestion

LOSSES = ("log", "absolute", "square")

_RANGES = {
    "decay": (1e-300, 1e300),
    "alpha": (1e-12, 1e6),
    "discount": (0.0, 1.0),
    "share": (0.0, 1.0),
    "eta": (1e-6, 100.0),
}


def checked(key: str, value: Any, allowed: Collection[str], ranges: Mapping[str, tuple[float, float]] = _RANGES) -> Any:
    """A setting's value, from a number or from text."""
    if key not in allowed:
        raise ModelError(f"unknown setting {quoted(key)}; {suggestion(key, allowed)}")
    if key == "loss":
        if value not in LOSSES:
            raise ModelError(f"unknown loss {quoted(value)}; {suggestion(str(value), LOSSES)}")
        return value
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    low, high = ranges[key]
    if not low <= number <= high:
        raise ModelError(f"{key} must be a number from {low:g} to {high:g}, not {quoted(value)}")
    return number


def name_with(name: str, changes: Mapping[str, Any]) -> str:
    """A model's name with these settings at its end, in place of any earlier values of theirs."""
    path = found[0] if (found := re.match(r"(?is).*\.dg", name)) else ""  # its commas and = are no settings
    parts = name.removeprefix(path).split(",")
    kept = [part for part in parts if "=" not in part or part.partition("=")[0] not in changes]
    return path + ",".join([*kept, *(f"{key}={value}" for key, value in changes.items())])


@dataclass(frozen=True)
class Settings:
    """The settings of a graph."""

    decay: float = 1.0
    alpha: float = 0.5
    discount: float = 1.0
    share: float = 0.0
    loss: str = "log"
    eta: float | None = None

    def updated(self, changes: Mapping[str, Any], allowed: Collection[str] | None = None) -> Settings:
        """A copy with these changes, checked. `allowed` names the settings that may change, if not all."""
        keys = [field.name for field in fields(self)] if allowed is None else allowed
        return replace(self, **{key: checked(key, value, keys) for key, value in changes.items()})

    def changed(self, defaults: Settings | None = None) -> dict[str, Any]:
        """The settings that are not at the usual defaults, or at these."""
        usual = vars(defaults or Settings())
        return {key: value for key, value in vars(self).items() if value != usual[key]}

    @property
    def learning_rate(self) -> float:
        """`eta`, or the loss's default for it."""
        return self.eta or (2.0 if self.loss == "square" else 0.5)
