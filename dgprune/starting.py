"""From a model to the engine that runs it."""

from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import Alphabet
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import Ensemble
from dgprune.experts.method import Method
from dgprune.graphs.graph import Graph
from dgprune.runs.delay import DelayedEngine
from dgprune.runs.engine import Engine
from dgprune.runs.model import Model
from dgprune.runs.options import Options
lazy from dgprune.ensembles.auto_engine import AutoEngine
lazy from dgprune.ensembles.engine import EnsembleEngine
lazy from dgprune.experts.engine import ExpertEngine
lazy from dgprune.graphs.engine import GraphEngine


def start(model: Model, options: Options) -> Engine:
    """The model's engine, before its first round."""
    options.refuse_outcome_as_label(lambda name: name in outcome_columns(model.outcome))
    engine = _prompt_engine(model, options)
    return DelayedEngine(engine) if options.delay else engine


def _prompt_engine(model: Model, options: Options) -> Engine:
    """Each kind of engine is imported only when it is needed."""
    alphabet = Alphabet(model.alphabet) if model.alphabet else Alphabet()
    if isinstance(model, Auto):
        model = model.ensemble(len(alphabet))
    if isinstance(model, Graph):
        return GraphEngine(model, alphabet, options)
    if isinstance(model, Method):
        return ExpertEngine(model, alphabet, options)
    assert isinstance(model, Ensemble)
    return (AutoEngine if model.auto else EnsembleEngine)(model, alphabet, options)
