"""What every way to combine experts has. The methods themselves are in `methods/`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from dgprune import limits
from dgprune.errors import LimitError, ModelError, quoted, suggestion
from dgprune.runs.model import Model
from dgprune.runs.settings import checked, name_with
lazy from dgprune.data.tables import Array
lazy from dgprune.experts.comparators import Best, Hindsight
lazy from dgprune.experts.kernels.state import SavedArray, State, Update

Prior = Mapping[str, float] | Sequence[float]

_LARGEST = 1e150  # squares must not overflow


class Setting(NamedTuple):
    """A setting's default, and the range that a user may choose from."""

    default: float
    least: float
    most: float


class Allowed(NamedTuple):
    """The range of outcomes and forecasts, and what to say of a value outside it."""

    low: float
    high: float
    reason: str


# The settings of a method that needs to know the range of real outcomes. Its update sees them scaled to [0, 1].
RANGE = {"low": Setting(0.0, -_LARGEST, _LARGEST), "high": Setting(1.0, -_LARGEST, _LARGEST)}
ANY_SCALE = Allowed(-_LARGEST, _LARGEST, f"is beyond {_LARGEST:g}")
PROBABILITIES = Allowed(
    0.0, 1.0, "is not a probability in [0, 1] (odds are not probabilities: give 1 / odds; write 90 percent as 90%)"
)


def learning_rate(default: float) -> Setting:
    """The setting eta."""
    return Setting(default, 1e-6, 100.0)


@dataclass(frozen=True, kw_only=True)
class Method(Model, ABC):
    """A way to combine the forecasts of experts.

    A subclass must give its `loss`, `update`, `comparator` and `expert_bound`, and lists its settings in `takes`.
    It starts with one weight for each expert; if it needs more, it overrides `prepare` and `saved`, and if that grows
    with the rounds, `make_room` and `resume`. `examples/new_method.py` is a whole method.
    """

    kind: str  # its name in the registry, by which a state file finds it again
    settings: Mapping[str, float] = field(default_factory=dict, hash=False)  # those that the user gave
    prior: Prior | None = field(default=None, hash=False)
    experts: tuple[str, ...] | None = None  # None means every column but the outcome

    takes: ClassVar[Mapping[str, Setting]] = {}
    takes_distributions: ClassVar[bool] = (
        True  # under log loss: whether its forecast is the advice's mean by its shares
    )
    counts_switches: ClassVar[bool] = False  # whether its report gives the best loss for each number of switches

    def __post_init__(self) -> None:
        if self.experts is not None and (not self.experts or len(set(self.experts)) < len(self.experts)):
            raise ModelError("experts must list one or more different names")
        weights = list(self.prior.values() if isinstance(self.prior, Mapping) else self.prior or ())
        if not all(isinstance(weight, int | float) and 0 < weight < math.inf for weight in weights):
            raise ModelError("a prior gives each expert a positive number; to leave one out, list the other experts")
        if weights and max(weights) > limits.PRIOR_RATIO * min(weights):
            raise LimitError(f"one prior weight may be at most {limits.PRIOR_RATIO:g} times another")
        if ("low" in self.settings) != ("high" in self.settings) or self.span <= 0:
            raise ModelError("give both low and high, with low below high")

    @property
    @abstractmethod
    def loss(self) -> str:
        """The loss that the method is for: log, absolute or square."""

    @abstractmethod
    def update(self) -> Update:
        """The compiled steps of a round."""

    @abstractmethod
    def comparator(self, hindsight: Hindsight) -> Best:
        """What the method's bound is about: the best expert, mixture or sequence."""

    @abstractmethod
    def expert_bound(self, cost: float, loss: float, rounds: int) -> float | None:
        """The most that the regret to one expert can be, or None if nothing is proven.

        Args:
            cost: Minus the log of the expert's prior.
            loss: The expert's loss while it was awake.
            rounds: The scored rounds in which anyone was awake.
        """

    def mixture_bound(self, cost: float, loss: float, rounds: int, log_priors: Array) -> float | None:
        """The same for a fixed mixture, whose cost is its relative entropy from the prior."""
        return None

    def sequence_bound(self, cost: float, firsts: Sequence[int], rounds: int) -> float | None:
        """The same for a sequence whose segments begin at the rounds `firsts`, and whose experts cost `cost` in all."""
        return None

    def prepare(self, state: State, log_priors: Array) -> State:
        """The state before the first round, from one that has each expert's weight at its prior."""
        return state

    def saved(self, state: State) -> dict[str, SavedArray]:
        """What a state file must hold beyond one weight for each expert, by name. It may replace `weights`."""
        return {}

    def make_room(self, state: State, rows: int) -> tuple[State, int]:
        """The state, grown if need be, and how many of the next `rows` rounds it can run."""
        return state, rows

    def resume(self, state: State, updates: int) -> State:
        """A fresh state, grown to take over what was saved after so many updates."""
        return state

    def parts(self, state: State) -> list[tuple[str, float, float]]:
        """For each forecaster that it has within it: the name, the loss and the bound on the regret to it."""
        return []

    @property
    def grows(self) -> bool:
        """Whether `make_room` has anything to do. Single rounds save the call if not."""
        return type(self).make_room is not Method.make_room

    @property
    def columns(self) -> tuple[str, ...] | None:
        if self.experts is None or len(self.alphabet or ()) <= 2:
            return self.experts
        return tuple(f"{expert}_{symbol}" for expert in self.experts for symbol in self.alphabet or ())

    @property
    def real(self) -> bool:
        """Whether the outcomes are real numbers, and not two symbols."""
        return self.loss == "square" and self.alphabet is None

    @cached_property
    def values(self) -> dict[str, float]:
        """Every setting's value, with `low` and `high` even if the method does not take them."""
        return {key: setting.default for key, setting in {**RANGE, **self.takes}.items()} | dict(self.settings)

    @property
    def span(self) -> float:
        """The width of the range of outcomes."""
        return self.values["high"] - self.values["low"]

    def real_range(self) -> Allowed:
        """Where real outcomes and forecasts may lie."""
        if "low" not in self.takes:
            return ANY_SCALE
        low, high = self.values["low"], self.values["high"]
        advice = (
            f"give the range of outcomes and forecasts, as in {self.kind}:low=0,high=1000, or use seg with no settings"
        )
        return Allowed(low, high, f"is outside [{low:g}, {high:g}]; {advice}")

    @classmethod
    def checked_settings(cls, given: Mapping[str, Any]) -> dict[str, float]:
        """Settings from numbers or text. Refuses any that the method does not take, or that is out of range."""
        ranges = {key: (setting.least, setting.most) for key, setting in cls.takes.items()}
        return {key: checked(key, value, ranges, ranges) for key, value in given.items()}

    def with_settings(self, /, **changes: Any) -> Method:
        values = self.checked_settings(changes)
        # A method's first setting follows a colon, as in seg:low=0,high=9.
        name = name_with(self.name.replace(":", ",", 1), changes).replace(",", ":", 1) if changes else self.name
        return replace(self, name=name, settings={**self.settings, **values})

    def log_priors(self, experts: Sequence[str]) -> list[float]:
        """The log of each expert's share of the prior. Refuses a prior that does not fit these experts."""
        prior = [1.0] * len(experts) if self.prior is None else self.prior
        if isinstance(prior, Mapping):
            for name in prior.keys() - set(experts):
                raise ModelError(f"the prior names an unknown expert {quoted(name)}; {suggestion(name, experts)}")
            for name in set(experts) - prior.keys():
                raise ModelError(f"the prior gives no weight to expert {quoted(name)}")
            prior = [prior[name] for name in experts]
        if len(prior) != len(experts):
            raise ModelError(f"the prior has {len(prior)} weights for {len(experts)} experts")
        largest = max(prior)
        total = math.log(largest) + math.log(math.fsum(weight / largest for weight in prior))
        return [math.log(weight) - total for weight in prior]


class SwitchingMethod(Method):
    """Bayes's rule over sequences of experts, in which the expert is now and then redrawn from the prior.

    These methods differ in when they redraw (Koolen and de Rooij, 2008). The regret to a sequence is at most minus
    the log of the prior probability of redrawing at its switches alone, and of drawing its experts.
    """

    loss = "log"
    counts_switches = True

    @abstractmethod
    def timing_cost(self, switches: Sequence[int], rounds: int) -> float:
        """Minus the log of the prior probability of redrawing after just these numbers of rounds."""

    def comparator(self, hindsight: Hindsight) -> Best:
        return hindsight.tightest_sequence or hindsight.best_expert

    def expert_bound(self, cost: float, loss: float, rounds: int) -> float:
        return self.sequence_bound(cost, [0], rounds)

    def sequence_bound(self, cost: float, firsts: Sequence[int], rounds: int) -> float:
        if not rounds:
            return 0.0
        return self.timing_cost(firsts[1:], rounds) + cost if firsts else math.inf


def plain_prior(prior: Any) -> Prior | None:
    """A user's prior as a dict or a list of floats."""
    try:
        if prior is None:
            return None
        return (
            {str(name): float(w) for name, w in prior.items()} if hasattr(prior, "items") else list(map(float, prior))
        )
    except TypeError, ValueError:
        raise ModelError("a prior is a dict or a list of positive numbers") from None


def expert_names(experts: Sequence[object] | None) -> tuple[str, ...] | None:
    """A user's list of experts as a tuple of names."""
    if isinstance(experts, str):
        if experts == "all":
            return None
        raise ModelError(f"experts must be a list of names, such as [{experts!r}]")
    return None if experts is None else tuple(map(str, experts))
