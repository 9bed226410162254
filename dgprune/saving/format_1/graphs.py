"""The graphs of format 1, which stored the pool, the clock, the tape and the rings as they lay.

For a padded model, as every model of format 1 is, the kernels still lay these out in that way. So the arrays are
put back in place and read as a running graph's are. The engine then checks the result, as it does any other.
"""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.kernels.layout import (
    BYTE,
    FIRST_INFINITE,
    KNOWN,
    POSITION,
    RECENT,
    ROWS,
    SCORED,
    TAPE_FLOOR,
    TAPE_HEAD,
    USED,
)
from dgprune.graphs.saving import learned_arrays, require
from dgprune.runs.engine import stored

_CLOCK = [USED, ROWS, SCORED, FIRST_INFINITE, POSITION, KNOWN, RECENT, TAPE_HEAD, TAPE_FLOOR, BYTE]


def upgraded_graph(engine: GraphEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Today's arrays for a fresh `engine`, from those of a format 1 file."""
    plan, words = engine.plan, stored(arrays, "pool", np.int64, (None,))
    require(len(words) >= plan.fixed_slots, "weights and counts")
    memory = plan.with_pool(plan.first_memory(), len(words))
    memory.words[:] = words
    memory.clock[_CLOCK] = stored(arrays, "clock", np.int64, (len(_CLOCK),))
    memory.rings[:] = stored(arrays, "rings", np.float64, memory.rings.shape)
    memory.misses[0, :-1] = stored(arrays, "misses", np.int64, (len(plan.features),))  # y was never missing
    return learned_arrays(plan, memory._replace(tape=stored(arrays, "tape", np.int64, (None,))))
