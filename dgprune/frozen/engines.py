"""From an engine to its frozen twin."""

from dataclasses import replace

from dgprune.ensembles.engine import EnsembleEngine
from dgprune.ensembles.ensemble import Ensemble
from dgprune.experts.engine import ExpertEngine
from dgprune.experts.method import Method
from dgprune.frozen.ensembles import FrozenEnsemble
from dgprune.frozen.experts import FrozenExperts
from dgprune.frozen.graphs import FrozenGraph
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.graph import Graph
from dgprune.runs.delay import DelayedEngine
from dgprune.runs.engine import Engine
from dgprune.runs.model import Model

# Sampling takes single rounds, which go straight to the kernels. In a warmup they join the history and teach nothing.
_ENDLESS_WARMUP = 2**62 - 1


def loss_name(model: Model) -> str:
    """That of an engine's model: log, absolute or square."""
    ruling = model.method if isinstance(model, Ensemble) else model
    assert isinstance(ruling, Graph | Method)
    return ruling.loss


class _FrozenDelay(DelayedEngine):
    def catch_up(self) -> None:
        """Nothing is waiting to be learned, and the next block brings the history up to date."""


def frozen(learned: Engine, seat: int, samples: bool) -> Engine:
    """An engine that scores the blocks that it is fed, or else `samples`, from the start of a sequence.

    It is valid until `learned` learns again. Those that are in use at the same time must have different seats.
    """
    if isinstance(learned, DelayedEngine):
        prompt = frozen(learned.prompt, seat, samples)
        return _FrozenDelay(prompt) if prompt.options.delay else prompt
    if isinstance(learned, ExpertEngine):
        return FrozenExperts(learned)
    options = replace(learned.options, warmup=_ENDLESS_WARMUP) if samples else learned.options
    if isinstance(learned, GraphEngine):
        return FrozenGraph(learned, seat, options)
    assert isinstance(learned, EnsembleEngine)
    return FrozenEnsemble(learned, seat, options)
