"""The experts of format 1."""

from collections.abc import Mapping

from dgprune.data.tables import Array
from dgprune.engines.experts import ExpertEngine


def upgraded_experts(engine: ExpertEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return dict(arrays)
