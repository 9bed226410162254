"""How good a run's forecasts were, by measures beside its own loss."""

from typing import NamedTuple, Protocol


class Metrics(NamedTuple):
    """The scores of some rounds. docs/scores.md defines them, and says when each is None."""

    rounds: int  # scored
    loss: float
    brier: float | None = None
    accuracy: float | None = None
    auc: float | None = None


class Tallied(Protocol):
    """Some rounds, whose metrics are worked out when asked for."""

    def metrics(self) -> Metrics | None:
        """Their metrics, unless too little of them was kept."""


class Tallies(NamedTuple):
    """What a report's metrics come from. Later rounds do not change it."""

    whole: Tallied
    end: Tallied | None  # None unless `last` was given
