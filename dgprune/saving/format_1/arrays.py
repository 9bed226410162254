"""Today's arrays for any engine, from those of format 1."""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.ensembles.engine import EnsembleEngine, arrays_of_part
from dgprune.experts.engine import ExpertEngine
from dgprune.graphs.engine import GraphEngine
from dgprune.runs.engine import Engine, stored
from dgprune.runs.scorer_arrays import tally_arrays
from dgprune.runs.tallies import Tally
from dgprune.saving.format_1.experts import upgraded_experts
from dgprune.saving.format_1.graphs import upgraded_graph


def upgraded(engine: Engine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Today's arrays for a fresh `engine`, from those of a format 1 file."""
    no_metrics = tally_arrays(Tally(0))  # format 1 kept no forecasts
    if isinstance(engine, GraphEngine):
        return upgraded_graph(engine, arrays) | no_metrics
    if isinstance(engine, ExpertEngine):
        return upgraded_experts(engine, arrays) | no_metrics
    assert isinstance(engine, EnsembleEngine)
    result = _upgraded_ensemble(engine, arrays)
    for name, part in engine.parts().items():
        assert isinstance(part, Engine)  # format 1 had no forests
        result |= {f"{name}.{key}": array for key, array in upgraded(part, arrays_of_part(arrays, name)).items()}
    return result


def _upgraded_ensemble(engine: EnsembleEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    # The blend's count of rounds came after its exponents.
    blend = stored(arrays, "exponents", np.float64, (len(engine.members) + 1,))
    return {
        "likelihoods": stored(arrays, "likelihoods", np.float64, engine.likelihoods.shape).reshape(-1, 2),
        "blend_exponents": blend[:-1],
        "blend_rounds": np.array([int(blend[-1])], np.int64),
        "growth_stop": np.zeros(0, np.int64),
    }
