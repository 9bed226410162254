"""What a combination of experts has learned, as the named arrays of a state file. docs/state.md describes each."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.experts.kernels import switches
from dgprune.experts.kernels.rounds import (
    ACTIVE,
    ALL_ASLEEP,
    FIRST_INFINITE,
    POSITION,
    ROWS,
    SCORED,
    SELF_TUNING,
    TOTAL_LOSS,
    ExpertMachine,
)
from dgprune.experts.panels import state_offsets
from dgprune.runs.engine import stored
from dgprune.specialists.wide import SAFE, STEP

if TYPE_CHECKING:
    from dgprune.experts.engine import ExpertEngine

_COUNTERS = {
    "rounds": ROWS,
    "scored_rounds": SCORED,
    "updates": ACTIVE,
    "all_asleep_rounds": ALL_ASLEEP,
    "first_infinite_round": FIRST_INFINITE,
    "rounds_in_sequence": POSITION,
}
_STEP_BITS = math.log2(STEP)


def expert_arrays(engine: "ExpertEngine") -> dict[str, Array]:
    """Everything that the engine has learned. What follows from its model, such as the priors, is left out."""
    arrays: dict[str, Array] = {"experts": np.frombuffer(json.dumps(engine.experts).encode(), np.uint8)}
    if not engine.experts:
        return arrays
    machine, log_loss = engine.machine, engine.method.traits.loss == "log"
    arrays |= {name: np.array(machine.clock[slot]) for name, slot in _COUNTERS.items()}
    for name, (memory, offsets) in _wide_numbers(machine, log_loss).items():
        arrays[name] = np.stack([memory[offsets], 0.0 - _STEP_BITS * memory[offsets + 1]], axis=-1)
    arrays |= {name: view for name, (view, _) in _plain_numbers(machine, log_loss).items()}
    if engine.options.hindsight:
        arrays |= engine.history.arrays()
    return arrays


def restore_experts(engine: "ExpertEngine", arrays: Mapping[str, Array], trusted: bool) -> None:
    """Put saved arrays into a fresh engine. Unless they are trusted, refuse values that no run could have left."""
    names = tuple(map(str, json.loads(stored(arrays, "experts", np.uint8, (None,)).tobytes())))
    if names != (engine.method.experts or names) or len(set(names)) < len(names):
        raise StateError("its experts do not fit its model")
    if not names:
        return
    engine.seat(names)
    _restore_counters(engine, arrays)
    machine, log_loss = engine.machine, engine.method.traits.loss == "log"
    for name, (memory, offsets) in _wide_numbers(machine, log_loss).items():
        pairs = stored(arrays, name, np.float64, (*offsets.shape, 2))
        values, sunk = pairs[..., 0], 0.0 - pairs[..., 1] / _STEP_BITS
        if not trusted and not _are_wide_numbers(values, sunk):
            raise StateError(f"its {name} holds an impossible number")
        memory[offsets], memory[offsets + 1] = values, sunk
    for name, (view, most) in _plain_numbers(machine, log_loss).items():
        view[...] = stored(arrays, name, view.dtype, view.shape)
        if not trusted and not ((view >= 0) & (view <= most)).all():
            raise StateError(f"its {name} holds an impossible number")
    if engine.options.hindsight:
        engine.history.restore(arrays, engine.rows, len(names), trusted)


def _restore_counters(engine: "ExpertEngine", arrays: Mapping[str, Array]) -> None:
    """Set the counters, and grow the tables whose size follows from them."""
    counts = {slot: int(stored(arrays, name, np.int64, ())) for name, slot in _COUNTERS.items()}
    rounds, updates = counts[ROWS], counts[ACTIVE]
    if not (
        0 <= updates <= counts[SCORED] <= rounds < 2**62
        and 0 <= counts[ALL_ASLEEP] <= rounds - updates
        and 0 <= counts[POSITION] <= rounds
        and -1 <= counts[FIRST_INFINITE] < rounds
    ):
        raise StateError("its count of rounds is impossible")
    switching = engine.machine.panel.switching
    if switching in (switches.LEARNED_RATE, switches.LEARNED_MIXTURE):
        engine.make_room(updates)
    if switching == switches.LEARNED_RATE:
        engine.machine.layers[:] = updates + 1
    engine.machine.clock[list(counts)] = list(counts.values())


def _wide_numbers(machine: ExpertMachine, log_loss: bool) -> dict[str, tuple[Array, Array]]:
    """For each saved array of wide numbers, the memory that holds them and their offsets in it."""
    panel, pool, updates = machine.panel, machine.pool, int(machine.clock[ACTIVE])
    if panel.switching == switches.BY_EDGES:
        weights = machine.moves.offsets
    else:
        layers = len(machine.copies.offsets) if panel.rule == SELF_TUNING else int(machine.layers[0])
        weights = state_offsets(layers * panel.experts).reshape(layers, panel.experts)
    places = {"weights": (pool, weights)}
    if log_loss:
        places["likelihood"] = pool, np.array(TOTAL_LOSS)
    if panel.rule == SELF_TUNING:
        places["copy_weights"] = pool, machine.copies.offsets
    if panel.switching == switches.LEARNED_MIXTURE:
        vectors = math.comb(updates + panel.experts - 1, updates)
        places["count_weights"] = machine.moves.lattice, 2 * np.arange(vectors)
    return places


def _plain_numbers(machine: ExpertMachine, log_loss: bool) -> dict[str, tuple[Array, float]]:
    """For each other saved array, a view of it and the most that a cell may be. None may be negative."""
    panel = machine.panel
    views: dict[str, tuple[Array, float]] = {}
    if not log_loss:
        views["loss"] = machine.pool[TOTAL_LOSS + 1, ...], math.inf
    if panel.rule == SELF_TUNING:
        views["gradient_norms"] = machine.tuning, math.inf
    if panel.switching in (switches.FIXED_RATE, switches.FALLING_RATE):
        views["last_awake"] = machine.caught_up, int(machine.clock[ACTIVE])
    if panel.switching == switches.SETTLING:
        views["unstable_fractions"] = machine.moves.lattice, 1.0
    return views


def _are_wide_numbers(values: Array, sunk: Array) -> bool:
    """Whether the kernels would read these rightly: they take a value from SAFE upwards to have no exponent."""
    ceilings = np.where(sunk > 0, SAFE, math.inf)
    return bool(((values >= 0) & (values < ceilings) & (sunk >= 0) & (sunk < math.inf) & (sunk == sunk.round())).all())
