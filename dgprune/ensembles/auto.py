"""The model with no settings. docs/method.md says how its members were chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from dgprune import limits
from dgprune.ensembles.ensemble import BLEND, Ensemble
from dgprune.errors import LimitError, ModelError
from dgprune.experts.methods import method_class
from dgprune.forests.model import FOREST, Forest
from dgprune.graphs.built_in import ctw, generated, markov, vlmm
from dgprune.graphs.graph import Graph
from dgprune.runs.known import checked_known
from dgprune.runs.model import Model

_METHOD = "switch-distribution"
_BLEND_STEPS = (0.001, 0.2)
_FEWEST_FOR_KN = 8  # symbols; with fewer, backing off gains nothing
_FOREST_PRIOR = 9.0  # as much as all the others


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """Stands for an ensemble whose members are chosen once the alphabet is known."""

    on_bytes: bool = False
    forest: Forest | None = field(default_factory=Forest)  # for any columns beside the outcome

    @property
    def infers_alphabet(self) -> bool:
        return not self.on_bytes

    @property
    def columns(self) -> list[str]:
        return self.forest.named if self.forest else []

    @property
    def takes_any_column(self) -> bool:
        return self.forest is not None and not self.on_bytes

    def for_bytes(self) -> Auto:
        """The auto for a file's bits."""
        return replace(self, name="auto:bytes", on_bytes=True)

    def ensemble(self, symbols: int) -> Ensemble:
        """Switching among a few trees and a learned blend of them. Data with columns adds a forest."""
        forest = self.forest if self.takes_any_column and symbols <= limits.AUTO_SYMBOLS else None
        if self.forest and self.forest.known and not forest:
            raise LimitError(
                f"auto reads columns only for an outcome of at most {limits.AUTO_SYMBOLS} symbols, and not for bytes"
            )
        members = self._members(symbols)
        names = (*(member.name for member in members), BLEND)
        # The baseline and the blend get most of the prior, so that a short sequence loses little to either.
        others = len(members) - 1
        prior = [4.0, *[1.0 if self.on_bytes else 2 / others] * others, 3.0]
        ensemble = Ensemble(
            name=self.name,
            outcome=self.outcome,
            alphabet=self.alphabet,
            method=method_class(_METHOD)(name=_METHOD, kind=_METHOD, experts=names, prior=prior),
            members=members,
            blend=_BLEND_STEPS,
            linear=symbols > limits.AUTO_SYMBOLS,
            gated=self.on_bytes,
            auto=True,
            forest=forest,
        )
        return settled(ensemble, has_columns=True) if forest and forest.known else ensemble

    def _members(self, symbols: int) -> tuple[Graph, ...]:
        if self.on_bytes:
            return (
                generated("bytes", 48, decay=0.95, alpha=0.02),
                generated("bytes", 24, decay=0.85, alpha=0.1, discount=0.8, share=0.02),
            )
        if symbols > limits.AUTO_SYMBOLS:
            # The mixture adds its members up, so all but two just remember what is recent.
            return (
                ctw(16),
                generated("kn", 16),
                vlmm(2, alpha=1e-6, discount=0.9, share=0.02),
                markov(0, alpha=1e-6, discount=0.99),
                markov(0, alpha=1e-6, discount=0.999),
            )
        trees = (
            ctw(16),
            vlmm(16, decay=0.7, alpha=min(0.125, round(1 / symbols, 4)), discount=0.98, share=0.01),
            vlmm(2, alpha=min(2, round(16 / symbols, 4)), discount=0.997, share=0.01),
        )
        return (*trees, generated("kn", 16)) if symbols >= _FEWEST_FOR_KN else trees


def settled(auto: Ensemble, has_columns: bool) -> Ensemble:
    """Auto with its forest among the experts or, if its first round has no columns, without one for good."""
    if not has_columns:
        return replace(auto, forest=None)
    *names, blend = auto.method.experts or ()
    *priors, blend_prior = map(float, auto.method.prior or ())
    method = replace(auto.method, experts=(*names, FOREST, blend), prior=[*priors, _FOREST_PRIOR, blend_prior])
    return replace(auto, method=method)


def each_with_known(models: Sequence[Model], known: str | Iterable[str] | None) -> list[Model]:
    """The models, with each auto told which columns are known in advance. Refuses if none is an auto."""
    if not (checked := checked_known(known)):
        return list(models)
    if not any(isinstance(model, Auto) for model in models):
        raise ModelError(f"--known (known= in Python) goes with auto; {models[0].name} reads only what it is told to")
    return [replace(model, forest=Forest(checked)) if isinstance(model, Auto) else model for model in models]


def with_known(model: Model, known: str | Iterable[str] | None) -> Model:
    """The same for one model."""
    return each_with_known([model], known)[0]
