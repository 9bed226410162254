"""Models at work. An engine checks its input, owns the arrays that a kernel runs on, and can report."""

from dgprune.data.alphabet import Alphabet
from dgprune.engines.base import Engine, Options
from dgprune.models.base import Model
from dgprune.models.graph import Graph
from dgprune.models.methods import Method


def start(model: Model, options: Options) -> Engine:
    alphabet = Alphabet(model.alphabet) if model.alphabet else Alphabet()
    if isinstance(model, Graph):
        from dgprune.engines.graph import GraphEngine

        return GraphEngine(model, alphabet, options)
    if isinstance(model, Method):
        from dgprune.engines.experts import ExpertEngine

        return ExpertEngine(model, alphabet, options)
    from dgprune.engines.ensemble import EnsembleEngine

    return EnsembleEngine(model, alphabet, options)
