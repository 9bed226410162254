"""Models at work. An engine checks its input, owns the arrays that a kernel runs on, and can report."""

from dgprune.data.alphabet import Alphabet
from dgprune.engines.base import Engine, Options
from dgprune.models.auto import Auto
from dgprune.models.base import Model
from dgprune.models.ensembles import Ensemble
from dgprune.models.graph import Graph
from dgprune.models.methods import Method, PlugIn


def start(model: Model, options: Options) -> Engine:
    alphabet = Alphabet(model.alphabet) if model.alphabet else Alphabet()
    if isinstance(model, Auto):
        model = model.ensemble(len(alphabet))
    if isinstance(model, Graph):
        from dgprune.engines.graph import GraphEngine

        return GraphEngine(model, alphabet, options)
    if isinstance(model, PlugIn):
        from dgprune.engines.plug_in import PlugInEngine

        return PlugInEngine(model, alphabet, options)
    if isinstance(model, Method):
        from dgprune.engines.experts import ExpertEngine

        return ExpertEngine(model, alphabet, options)
    from dgprune.engines.ensemble import EnsembleEngine

    assert isinstance(model, Ensemble)
    return EnsembleEngine(model, alphabet, options)
