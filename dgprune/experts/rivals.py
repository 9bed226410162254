"""The comparators of a panel of experts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dgprune.runs.report import Comparator


@dataclass(frozen=True, repr=False)
class Expert(Comparator):
    """`loss` is `awake_loss` plus the method's own loss while the expert slept."""

    name: str
    awake_rounds: int
    awake_loss: float
    regret: float | None  # the method's, over the rounds when the expert was awake
    title = "best expert"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "expert"} | vars(self)


@dataclass(frozen=True, repr=False)
class Mixture(Comparator):
    """`gap` is the duality gap: it is proven that no weights lose less than `loss` - `gap`."""

    weights: dict[str, float]
    gap: float
    title = "best fixed mixture"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "mixture"} | vars(self)


class Segment(NamedTuple):
    expert: str
    first: int
    last: int


@dataclass(frozen=True, repr=False)
class ExpertSequence(Comparator):
    segments: list[Segment]

    @property
    def title(self) -> str:
        return f"best sequence with {self.switches:,} switch{'es' * (self.switches != 1)}"

    @property
    def switches(self) -> int:
        return max(len(self.segments) - 1, 0)

    def to_dict(self) -> dict[str, Any]:
        segments = [segment._asdict() for segment in self.segments]
        return {"kind": "sequence", "switches": self.switches} | vars(self) | {"segments": segments}
