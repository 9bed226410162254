"""Online prediction that does nearly as well as the best pruning of a decision graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dgprune.errors import DataError, DgpruneError, LimitError, MemoryLimitError, ModelError, StateError

if TYPE_CHECKING:
    from dgprune.catalogue import combine, model
    from dgprune.comparison import compare
    from dgprune.evaluation import evaluate
    from dgprune.experts.methods.hmm import hmm
    from dgprune.experts.methods.plug_in import specialist_version
    from dgprune.graphs.built_in import ctw, each, markov, vlmm
    from dgprune.graphs.language.parser import load, parse
    from dgprune.growing.growth import grow
    from dgprune.integrations.networkx import from_networkx, to_networkx
    from dgprune.integrations.sklearn_trees import from_sklearn
    from dgprune.jobs.daily import predict
    from dgprune.predictor import Predictor
    from dgprune.scoring.scores import score
    from dgprune.simulation import simulate
    from dgprune.training import train

# Imported on first use, so that `import dgprune` and `dgprune --help` do not wait for numba.
_HOMES = {
    "Predictor": "predictor",
    "combine": "catalogue",
    "compare": "comparison",
    "ctw": "graphs.built_in",
    "each": "graphs.built_in",
    "evaluate": "evaluation",
    "from_networkx": "integrations.networkx",
    "from_sklearn": "integrations.sklearn_trees",
    "grow": "growing.growth",
    "hmm": "experts.methods.hmm",
    "load": "graphs.language.parser",
    "markov": "graphs.built_in",
    "model": "catalogue",
    "parse": "graphs.language.parser",
    "predict": "jobs.daily",
    "score": "scoring.scores",
    "simulate": "simulation",
    "specialist_version": "experts.methods.plug_in",
    "to_networkx": "integrations.networkx",
    "train": "training",
    "vlmm": "graphs.built_in",
}

__all__ = [
    "DataError", "DgpruneError", "LimitError", "MemoryLimitError", "ModelError", "Predictor", "StateError", "combine",
    "compare", "ctw", "each", "evaluate", "from_networkx", "from_sklearn", "grow", "hmm", "load", "markov", "model",
    "parse", "predict", "score", "simulate", "specialist_version", "to_networkx", "train", "vlmm",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dgprune' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dgprune.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
