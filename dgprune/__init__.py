"""Online prediction that does nearly as well as the best pruning of a decision graph."""

# The imports are lazy so that `import dgprune` and `dgprune --help` do not wait for numba.
from dgprune.errors import DataError, DgpruneError, LimitError, MemoryLimitError, ModelError, StateError
lazy from dgprune.catalogue import combine, hmm, model
lazy from dgprune.comparison import compare
lazy from dgprune.evaluation import evaluate
lazy from dgprune.experts.methods.plug_in import specialist_version
lazy from dgprune.graphs.built_in import ctw, each, markov, vlmm
lazy from dgprune.graphs.language.parser import load, parse
lazy from dgprune.growing.growth import grow
lazy from dgprune.integrations.networkx import from_networkx, to_networkx
lazy from dgprune.integrations.sklearn_trees import from_sklearn
lazy from dgprune.jobs.daily import predict
lazy from dgprune.predictor import Predictor
lazy from dgprune.scoring.scores import score
lazy from dgprune.simulation import simulate
lazy from dgprune.training import train

__all__ = [
    "DataError", "DgpruneError", "LimitError", "MemoryLimitError", "ModelError", "Predictor", "StateError", "combine",
    "compare", "ctw", "each", "evaluate", "from_networkx", "from_sklearn", "grow", "hmm", "load", "markov", "model",
    "parse", "predict", "score", "simulate", "specialist_version", "to_networkx", "train", "vlmm",
]  # fmt: skip
