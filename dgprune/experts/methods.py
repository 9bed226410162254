"""Ways to combine the forecasts in a table of experts."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dgprune import limits
from dgprune.errors import LimitError, ModelError, quoted, suggestion
from dgprune.runs.model import Model
from dgprune.runs.settings import checked, name_with

Prior = Mapping[str, float] | Sequence[float]


class Kind(NamedTuple):
    loss: str
    rival: str  # what it is compared with: the best expert, mixture or sequence
    defaults: Mapping[str, float] = {}


_RANGE = {"low": 0.0, "high": 1.0}
KINDS = {
    "sbayes": Kind("log", "expert"),
    "sabs": Kind("absolute", "expert", {"eta": 0.5}),
    "seg": Kind("square", "mixture", {"eta": 0.5} | _RANGE),
    "switching": Kind("log", "sequence"),
    "bayes": Kind("log", "expert"),
    "mixture": Kind("log", "expert"),
    "fixed-share": Kind("log", "sequence", {"rate": 0.01}),
    "universal-share": Kind("log", "sequence"),
    "share-grid": Kind("log", "sequence"),
    "switch-distribution": Kind("log", "sequence"),
    "universal-mixture": Kind("log", "mixture"),
    "soft-bayes": Kind("log", "mixture", {"eta": 0.01}),
    "weighted-majority": Kind("absolute", "expert", {"beta": 0.5}),
    "aggregating": Kind("square", "expert", {"eta": 2.0} | _RANGE),
}
GRID_RATES = (0.0, *(2.0**-power for power in range(1, 20)))
_LARGEST_ETA = {"seg": math.nextafter(2, 0), "aggregating": 2.0, "soft-bayes": 0.5}


@dataclass(frozen=True, kw_only=True)
class Method(Model):
    kind: str
    settings: Mapping[str, float] = field(default_factory=dict, hash=False)
    prior: Prior | None = field(default=None, hash=False)
    experts: tuple[str, ...] | None = None  # None means every column but the outcome

    def __post_init__(self) -> None:
        if self.experts is not None and (not self.experts or len(set(self.experts)) < len(self.experts)):
            raise ModelError("experts must list one or more different names")
        weights = list(self.prior.values() if isinstance(self.prior, Mapping) else self.prior or ())
        if not all(isinstance(weight, int | float) and 0 < weight < math.inf for weight in weights):
            raise ModelError("a prior gives each expert a positive number; to leave one out, list the other experts")
        if weights and max(weights) > limits.PRIOR_RATIO * min(weights):
            raise LimitError(f"one prior weight may be at most {limits.PRIOR_RATIO:g} times another")
        if self.setting("eta") > _LARGEST_ETA.get(self.kind, math.inf):
            most = "below 2" if self.kind == "seg" else f"at most {_LARGEST_ETA[self.kind]:g}"
            raise ModelError(f"eta must be {most} for {self.kind}, or its bound fails")
        if ("low" in self.settings) != ("high" in self.settings) or self.setting("low") >= self.setting("high", 1):
            raise ModelError("give both low and high, with low below high")

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def columns(self) -> tuple[str, ...] | None:
        return self.experts

    @property
    def self_tuning(self) -> bool:
        return self.kind == "seg" and not self.settings

    def setting(self, key: str, otherwise: float = 0.0) -> float:
        return self.settings.get(key, self.traits.defaults.get(key, otherwise))

    def with_settings(self, /, **changes: Any) -> "Method":
        values = {key: checked(key, value, self.traits.defaults) for key, value in changes.items()}
        # A method's first setting follows a colon, as in seg:low=0,high=9.
        name = name_with(self.name.replace(":", ",", 1), changes).replace(",", ":", 1) if changes else self.name
        return replace(self, name=name, settings={**self.settings, **values})

    def log_priors(self, experts: Sequence[str]) -> list[float]:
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


@dataclass(frozen=True, kw_only=True)
class PlugIn(Method):
    predict: Callable[[Any, Any], float]
    update: Callable[[Any, Any, float], Any]
    loss: str

    @property
    def traits(self) -> Kind:
        return Kind(self.loss, "expert")


def plain_prior(prior: Any) -> Prior | None:
    try:
        if prior is None:
            return None
        return (
            {str(name): float(w) for name, w in prior.items()} if hasattr(prior, "items") else list(map(float, prior))
        )
    except (TypeError, ValueError):
        raise ModelError("a prior is a dict or a list of positive numbers") from None


def expert_names(experts: Sequence[object] | None) -> tuple[str, ...] | None:
    if isinstance(experts, str):
        raise ModelError(f"experts must be a list of names, such as [{experts!r}]")
    return None if experts is None else tuple(map(str, experts))


def specialist_version(
    predict: Callable[[Any, Any], float],
    update: Callable[[Any, Any, float], Any],
    *,
    loss: str = "log",
    prior: Prior | None = None,
    experts: Sequence[str] | None = None,
) -> Method:
    """Let an always-awake algorithm take sleepers: it sees the awake alone, and they keep their total weight.

    `predict(weights, advice)` returns a forecast and `update(weights, advice, outcome)` the new weights, at any scale.

    >>> import dgprune
    >>> bayes = dgprune.specialist_version(lambda w, x: w @ x, lambda w, x, y: w * (x if y else 1 - x))
    >>> dgprune.evaluate(bayes, [1, 1], {"a": [0.75, 1.0], "b": [0.25, 0.0], "c": [None, None]}).p.round(2).tolist()
    [0.5, 0.75]
    """
    return PlugIn(
        name="plug-in",
        kind="plug-in",
        predict=predict,
        update=update,
        loss=checked("loss", loss, ("loss",)),
        prior=plain_prior(prior),
        experts=expert_names(experts),
    )
