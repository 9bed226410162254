"""The model with no settings. docs/method.md says how its members were chosen."""

from dataclasses import dataclass, replace

from dgprune.ensembles.ensemble import BLEND, Ensemble
from dgprune.experts.methods import method_class
from dgprune.graphs.built_in import ctw, generated, vlmm
from dgprune.graphs.graph import Graph
from dgprune.runs.model import Model

_METHOD = "switch-distribution"
_BLEND_STEPS = (0.001, 0.2)


@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """Stands for an ensemble whose members are chosen once the alphabet is known."""

    on_bytes: bool = False

    @property
    def infers_alphabet(self) -> bool:
        return not self.on_bytes

    def for_bytes(self) -> "Auto":
        """The auto for a file's bits."""
        return replace(self, name="auto:bytes", on_bytes=True)

    def ensemble(self, symbols: int) -> Ensemble:
        """Switching among a few trees and a learned product of them."""
        members = self._members(symbols)
        names = (*(member.name for member in members), BLEND)
        # The baseline and the product get most of the prior, so that a short sequence loses little to either.
        prior = [4.0, *[1.0] * (len(members) - 1), 3.0]
        return Ensemble(
            name=self.name,
            outcome=self.outcome,
            alphabet=self.alphabet,
            method=method_class(_METHOD)(name=_METHOD, kind=_METHOD, experts=names, prior=prior),
            members=members,
            blend=_BLEND_STEPS,
            auto=True,
        )

    def _members(self, symbols: int) -> tuple[Graph, ...]:
        if self.on_bytes:
            return (
                generated("bytes", 64, decay=0.95, alpha=0.0625, discount=0.98, share=0.003),
                generated("bytes", 32, decay=0.85, alpha=0.4, discount=0.9, share=0.02),
                generated("bytes", 48, alpha=0.02, discount=0.8),
                generated("bytes", 64, decay=0.85, alpha=0.02),
                generated("bytes", 8, alpha=0.4, discount=0.995, share=0.02),
            )
        return (
            ctw(16),
            vlmm(16, decay=0.7, alpha=min(0.125, round(1 / symbols, 4)), discount=0.98, share=0.01),
            vlmm(2, alpha=min(2, round(16 / symbols, 4)), discount=0.997, share=0.01),
        )
