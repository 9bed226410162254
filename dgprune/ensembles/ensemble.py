"""Models whose experts are other models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from dgprune import limits
from dgprune.errors import LimitError, ModelError
from dgprune.experts.method import Method
from dgprune.forests.model import FOREST, Forest
from dgprune.graphs.graph import Graph
from dgprune.runs.model import Model

BLEND = "blend"


@dataclass(frozen=True, kw_only=True)
class Ensemble(Model):
    """Graphs that run side by side, and a method that takes their forecasts as its experts' advice."""

    method: Method  # its experts are the members' names, then FOREST and BLEND if it has them
    members: tuple[Graph, ...]
    blend: tuple[float, float] | None = None  # the late and early step sizes of a learned product of the members
    linear: bool = False  # whether the blend is a mixture instead, which needs no member's whole forecast
    gated: bool = False  # whether the product's exponents depend on how the latest bytes went
    auto: bool = False
    forest: Forest | None = None  # auto's; until FOREST is an expert, the first round has yet to call for it

    def __post_init__(self) -> None:
        if len(self.members) > limits.MEMBERS:
            raise LimitError(f"at most {limits.MEMBERS} models can be combined")
        experts = len(self.members) + self.has_forest + bool(self.blend)
        if len(self.method.experts or ()) != experts or "low" in self.method.settings:
            raise ModelError("the experts of a combination of models are those models, and they give probabilities")
        if self.gated and (self.linear or not self.blend or len(self.alphabet or "01") != 2):
            raise ModelError("only a product of forecasts of two symbols has gates")
        for member in self.members:
            if member.outcome not in (None, self.outcome) or member.alphabet not in (None, self.alphabet):
                raise ModelError(f"{member.name} has another outcome or alphabet than the models beside it")

    @property
    def has_forest(self) -> bool:
        """Whether a forest is among its experts."""
        return self.forest is not None and FOREST in (self.method.experts or ())

    @property
    def infers_alphabet(self) -> bool:
        return self.method.loss == "log" and all(member.infers_alphabet for member in self.members)

    @property
    def members_with_alphabet(self) -> list[Graph]:
        """The members. One with a baseline is given the alphabet, which says what columns it reads."""
        return [replace(member, alphabet=self.alphabet) if member.baseline else member for member in self.members]

    @property
    def columns(self) -> list[str]:
        read = [column for member in self.members_with_alphabet for column in member.columns]
        return read + self.forest.named if self.forest else read

    @property
    def takes_any_column(self) -> bool:
        return self.forest is not None

    def with_settings(self, /, **changes: Any) -> Ensemble:
        method = self.method.with_settings(**changes)
        return replace(self, name=self.name.replace(self.method.name, method.name, 1), method=method)


def over_models(method: Method, members: Sequence[Model]) -> Ensemble:
    """The ensemble of these members. Those of one name are numbered."""
    graphs = tuple(member for member in members if isinstance(member, Graph))
    if not graphs or len(graphs) < len(members):
        raise ModelError("the models to combine must be graphs or generators, such as markov:3")
    seen: Counter[str] = Counter()
    names = []
    for graph in graphs:
        seen[graph.name] += 1
        names.append(f"{graph.name} ({seen[graph.name]})" if seen[graph.name] > 1 else graph.name)
    return Ensemble(
        name=f"{method.name} over {len(graphs)} models",
        method=replace(method, experts=tuple(names)),
        members=graphs,
        outcome=next((graph.outcome for graph in graphs if graph.outcome), None),
        alphabet=next((graph.alphabet for graph in graphs if graph.alphabet), None),
    )
