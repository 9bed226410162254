"""What a combination of experts is compared with in hindsight."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from dgprune.runs.report import Comparator


@dataclass(frozen=True, repr=False)
class Expert(Comparator):
    """One expert, as a comparator.

    Attributes:
        loss: `awake_loss`, plus the method's own loss while the expert slept.
        bound: The most that the method's regret to it can be, or None if nothing is proven.
        name: Its column or model.
        awake_rounds: The scored rounds in which it gave advice.
        awake_loss: Its loss in those rounds.
        regret: The method's loss in those rounds, less the expert's. None if both are infinite.

    >>> import dgprune
    >>> expert = dgprune.evaluate("bayes", [1, 1], {"a": [1, None], "b": [0.5, 0.5]}).best_expert
    >>> expert.name, expert.awake_rounds, expert.awake_loss
    ('a', 1, 0.0)
    """

    name: str
    awake_rounds: int
    awake_loss: float
    regret: float | None
    title = "best expert"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "expert"} | vars(self)


@dataclass(frozen=True, repr=False)
class Mixture(Comparator):
    """The fixed weights with the least loss.

    Attributes:
        loss: Their loss.
        bound: The most that the method's regret to them can be, or None if nothing is proven.
        weights: Each expert's weight, by name. They sum to 1.
        gap: The duality gap: it is proven that no weights lose less than `loss` - `gap`.

    >>> import dgprune
    >>> mixture = dgprune.evaluate("soft-bayes", [1, 1, 1, 0], {"a": [1] * 4, "b": [0] * 4}).best_mixture
    >>> round(mixture.weights["a"], 3)
    0.75
    """

    weights: dict[str, float]
    gap: float
    title = "best fixed mixture"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "mixture"} | vars(self)


class Segment(NamedTuple):
    """The rounds from `first` to `last`, counted from 0 and both included, in which a sequence follows `expert`."""

    expert: str
    first: int
    last: int


@dataclass(frozen=True, repr=False)
class ExpertSequence(Comparator):
    """A choice of expert for each round.

    Attributes:
        loss: The loss of the chosen experts. It is infinite if sleepers leave no sequence with so few switches.
        bound: The most that the method's regret to it can be, or None if nothing is proven.
        segments: Who is followed when.

    >>> import dgprune
    >>> sequence = dgprune.evaluate("switching", [1, 1, 0], {"a": [0.9] * 3, "b": [0.1] * 3}).best_sequence(1)
    >>> sequence.switches, sequence.segments
    (1, [Segment(expert='a', first=0, last=1), Segment(expert='b', first=2, last=2)])
    """

    segments: list[Segment]

    @property
    def title(self) -> str:
        """What a report calls it."""
        return f"best sequence with {self.switches:,} {'switch' if self.switches == 1 else 'switches'}"

    @property
    def switches(self) -> int:
        """How often the expert changes."""
        return max(len(self.segments) - 1, 0)

    def to_dict(self) -> dict[str, Any]:
        segments = [segment._asdict() for segment in self.segments]
        return {"kind": "sequence", "switches": self.switches} | vars(self) | {"segments": segments}


class PlainMean(NamedTuple):
    """The unweighted mean of the awake experts' forecasts.

    Attributes:
        loss: Its loss.
        lead: That less the method's, or None if both are infinite.
        interval: A 95% interval for the lead, or None if a loss is infinite or the rounds are too few.
    """

    loss: float
    lead: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True, repr=False)
class Part(Comparator):
    """One of the forecasters that auto weighs, by `name`."""

    name: str

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


Best = Expert | Mixture | ExpertSequence


class Hindsight(Protocol):
    """The comparators that a method can choose from. Each is computed only if it is asked for."""

    @property
    def best_expert(self) -> Expert:
        """The expert with the least loss."""

    @property
    def best_mixture(self) -> Mixture:
        """The fixed weights with the least loss."""

    @property
    def tightest_sequence(self) -> ExpertSequence | None:
        """The sequence whose loss and bound add up to least, or None if that is infinite for all."""

    @property
    def likeliest_sequence(self) -> ExpertSequence:
        """The experts along an HMM's most probable path."""
