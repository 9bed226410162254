"""What a forest is made of. docs/auto.md describes each part, and says what it was tuned on."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dgprune.errors import StateError
from dgprune.runs.known import Known, checked_known

FOREST = "forest"
_LARGEST_SETTING = 4096


class Settings(NamedTuple):
    """A state keeps its own, whatever a later auto has."""

    trees: int = 4  # in each layer
    tests: int = 128  # that a layer's first tree has room for; the second has room for twice as many, and so on
    alpha: float = 1.0  # of the nodes in the first layer
    correcting_alpha: float = 4.0  # and in the others
    discount: float = 0.999
    share: float = 0.005
    tries: int = 12  # of random inputs, each time that a leaf looks for a test
    price: float = 1.4  # in nats: what a test must save
    number_variance: float = 3.0  # the prior of the regression's score from 20 numbers of the round's own row
    earlier_variance: float = 0.6  # and from 20 of earlier rows
    value_variance: float = 0.04  # the prior of the weight of one value of a column
    drift: float = 1e-5  # what each round adds to a weight's variance
    blend_variance: float = 0.2
    blend_drift: float = 1e-6


@dataclass(frozen=True)
class Forest:
    """It reads whatever columns it is given: the `known` ones in their own row, and the rest in earlier rows."""

    known: Known = ()
    settings: Settings = field(default_factory=Settings)

    @property
    def named(self) -> list[str]:
        """The columns that the data must have."""
        return [] if self.known == "all" else list(self.known)

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        return {"known": self.known if self.known == "all" else list(self.known), "settings": self.settings._asdict()}

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Forest:
        """The reverse of `to_dict`."""
        settings = Settings(*(type(usual)(saved["settings"][name]) for name, usual in Settings()._asdict().items()))
        if not all(0 <= value <= _LARGEST_SETTING for value in settings) or not settings.trees:
            raise StateError("its forest's settings are impossible")
        return cls(checked_known(saved["known"]), settings)
