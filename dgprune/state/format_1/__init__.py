"""The migration from state format 1, which stored the kernels' memory as it lay."""

from collections.abc import Mapping

from dgprune.data.tables import Array
from dgprune.engines.base import Engine
from dgprune.engines.ensemble import EnsembleEngine
from dgprune.engines.experts import ExpertEngine
from dgprune.engines.graph import GraphEngine
from dgprune.state.format_1.experts import upgraded_experts
from dgprune.state.format_1.graphs import upgraded_graph


def upgraded(engine: Engine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Today's arrays for a fresh `engine`, from those of a format 1 file."""
    if isinstance(engine, GraphEngine):
        return upgraded_graph(engine, arrays)
    if isinstance(engine, ExpertEngine):
        return upgraded_experts(engine, arrays)
    assert isinstance(engine, EnsembleEngine)
    result = {name: array for name, array in arrays.items() if "." not in name}
    for name, part in engine.parts().items():
        own = {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}
        result |= {f"{name}.{key}": array for key, array in upgraded(part, own).items()}
    return result
