"""What a panel of experts has learned, as the arrays of a state file."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from dgprune.data.tables import Array
from dgprune.engines.base import stored
from dgprune.engines.panel_growth import learned_arrays
from dgprune.errors import StateError
from dgprune.kernels.expert_rounds import ACTIVE, ROWS
from dgprune.kernels.switches import FIRST_STATE

if TYPE_CHECKING:
    from dgprune.engines.experts import ExpertEngine


def expert_arrays(engine: "ExpertEngine") -> dict[str, Array]:
    names = {"experts": np.frombuffer(json.dumps(engine.experts).encode(), np.uint8)}
    if not engine.experts:
        return names
    history = engine.history.arrays() if engine.options.hindsight else {}
    return names | {"clock": engine.machine.clock} | learned_arrays(engine.machine, engine.method.kind) | history


def restore_experts(engine: "ExpertEngine", arrays: Mapping[str, Array], trusted: bool) -> None:
    names = tuple(map(str, json.loads(stored(arrays, "experts", np.uint8, (None,)).tobytes())))
    if names != (engine.method.experts or names) or len(set(names)) < len(names):
        raise StateError("its experts do not fit its model")
    if not names:
        return
    engine.seat(names)
    clock = stored(arrays, "clock", np.int64, engine.machine.clock.shape)
    if not 0 <= clock[ACTIVE] <= clock[ROWS] < 2**62:
        raise StateError("its count of rounds is impossible")
    if engine.method.kind.startswith("universal"):
        engine.make_room(int(clock[ACTIVE]))
    machine = engine.machine
    machine.clock[:] = clock
    machine.layers[:] += clock[ACTIVE] * (engine.method.kind == "universal-share")
    for name, array in learned_arrays(machine, engine.method.kind).items():
        array[:] = stored(arrays, name, array.dtype, array.shape)
        weights = array[FIRST_STATE:] if name == "pool" else array
        if not trusted and name != "tuning" and not ((weights >= 0) & (weights < np.inf)).all():
            raise StateError("its weights are not weights")
    if engine.options.hindsight:
        engine.history.restore(arrays, engine.rows, len(names))
