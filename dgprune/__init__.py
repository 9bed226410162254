"""Online prediction that does nearly as well as the best pruning of a decision graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dgprune.errors import DataError, DgpruneError, LimitError, MemoryLimitError, ModelError, StateError

if TYPE_CHECKING:
    from dgprune.comparison import compare
    from dgprune.evaluation import evaluate
    from dgprune.futures import simulate
    from dgprune.integrations.networkx import from_networkx, to_networkx
    from dgprune.integrations.sklearn_trees import from_sklearn
    from dgprune.language.names import model
    from dgprune.language.parser import load, parse
    from dgprune.models.ensembles import combine
    from dgprune.models.generators import ctw, markov, vlmm
    from dgprune.models.hmm import hmm
    from dgprune.models.methods import specialist_version
    from dgprune.predictor import Predictor

# Imported on first use, so that `import dgprune` and `dgprune --help` do not wait for numba.
_HOMES = {
    "Predictor": "predictor",
    "combine": "models.ensembles",
    "compare": "comparison",
    "ctw": "models.generators",
    "evaluate": "evaluation",
    "from_networkx": "integrations.networkx",
    "from_sklearn": "integrations.sklearn_trees",
    "hmm": "models.hmm",
    "load": "language.parser",
    "markov": "models.generators",
    "model": "language.names",
    "parse": "language.parser",
    "simulate": "futures",
    "specialist_version": "models.methods",
    "to_networkx": "integrations.networkx",
    "vlmm": "models.generators",
}

__all__ = [
    "DataError", "DgpruneError", "LimitError", "MemoryLimitError", "ModelError", "Predictor", "StateError", "combine",
    "compare", "ctw", "evaluate", "from_networkx", "from_sklearn", "hmm", "load", "markov", "model", "parse",
    "simulate", "specialist_version", "to_networkx", "vlmm",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dgprune' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dgprune.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
