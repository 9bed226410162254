"""The graphs of format 1, which stored the kernels' memory as it lay, in five arrays.

- `pool` began with the total loss, in two slots. For a padded model, as every model of format 1 is, the rest is
  still laid out in the same way.
- `clock` held the numbers of `_Numbers`, in that order.
- `rings` had a row of recent outcomes, and then a row for each feature that is read with a lag.
- `tape` is today's history.
- `misses` counted the tests on a missing value of each feature. The outcome was never missing.

They are put in place and read as a running graph's are. The engine then checks the result, as it does any other.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dgprune.conditions.saving import history_arrays
from dgprune.data.tables import Array
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.saving import learned_arrays, require
from dgprune.graphs.state import first_state, with_pool
from dgprune.runs.engine import stored

_LOSS_SLOTS = 2


class _Numbers(NamedTuple):
    used: int
    rows: int
    scored: int
    first_infinite: int
    position: int
    known: int
    context: int
    history_end: int
    history_start: int
    byte_so_far: int


def upgraded_graph(engine: GraphEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Today's arrays for a fresh `engine`, from those of a format 1 file."""
    compiled, words = engine.compiled, stored(arrays, "pool", np.int64, (None,))
    require(len(words) >= compiled.fixed_slots, "weights and counts")
    state = with_pool(compiled, first_state(compiled), len(words))
    state.words[:] = words
    numbers = _Numbers(*stored(arrays, "clock", np.int64, (len(_Numbers._fields),)).tolist())
    for name, number in numbers._asdict().items():
        owner = state.status if name in (state.status.dtype.names or ()) else state.progress.counts
        owner[name] = number
    misses = stored(arrays, "misses", np.int64, (len(compiled.features),))
    for feature, count in zip(compiled.features, misses.tolist(), strict=True):
        state.missing["in_rounds"][compiled.comparisons.counted[feature.column]] += count
    # Which test met a missing value was not kept, nor were the values nearest to a threshold.
    state.seen["met_missing"] = state.missing["in_rounds"][compiled.tables.comparisons["counted_under"]] > 0
    state.seen["below"] = state.seen["above"] = np.nan
    state = state._replace(history=stored(arrays, "tape", np.int64, (None,)))
    learned = learned_arrays(compiled, state) | {"loss": state.pool[:_LOSS_SLOTS].copy()}
    learned = {name: array for name, array in learned.items() if not name.endswith("_units")}  # its lists had none
    return learned | _streams(engine, stored(arrays, "rings", np.float64, (None, None)), numbers)


def _streams(engine: GraphEngine, rings: Array, numbers: _Numbers) -> dict[str, Array]:
    """The first language had only lags, and the round's number."""
    if engine.lookback is None:
        return {}
    arrays = history_arrays(engine.lookback)
    for number, stream in enumerate(engine.compiled.plan.streams):
        of_outcomes = stream["first"] >= len(engine.compiled.features)
        count, ring = (numbers.known, 0) if of_outcomes else (numbers.position, 1 + stream["first"])
        arrays[f"stream{number}_counts"] = np.array([count])
        if stream["extent"]:
            places = np.arange(max(count - stream["extent"], 0), count) % rings.shape[1]
            arrays[f"stream{number}"] = rings[ring, places][:, None]
    return arrays
