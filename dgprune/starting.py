"""From a model to the engine that runs it."""

from dgprune.data.alphabet import Alphabet
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import Ensemble
from dgprune.experts.method import Method
from dgprune.graphs.graph import Graph
from dgprune.runs.engine import Engine
from dgprune.runs.model import Model
from dgprune.runs.options import Options


def start(model: Model, options: Options) -> Engine:
    """The model's engine, before its first round. Engines are imported here, when needed, since they need numba."""
    alphabet = Alphabet(model.alphabet) if model.alphabet else Alphabet()
    if isinstance(model, Auto):
        model = model.ensemble(len(alphabet))
    if isinstance(model, Graph):
        from dgprune.graphs.engine import GraphEngine

        return GraphEngine(model, alphabet, options)
    if isinstance(model, Method):
        from dgprune.experts.engine import ExpertEngine

        return ExpertEngine(model, alphabet, options)
    from dgprune.ensembles.engine import EnsembleEngine

    assert isinstance(model, Ensemble)
    return EnsembleEngine(model, alphabet, options)
