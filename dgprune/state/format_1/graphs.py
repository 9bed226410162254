"""The graphs of format 1."""

from collections.abc import Mapping

from dgprune.data.tables import Array
from dgprune.engines.graph import GraphEngine


def upgraded_graph(engine: GraphEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return dict(arrays)
