"""What a combination of experts has learned, as the named arrays of a state file. docs/format.md describes each."""

import json
import math
from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.experts.combination import Combination
from dgprune.experts.kernels.state import Numbers, SavedArray, State, WideNumbers
from dgprune.runs.engine import stored
from dgprune.runs.scorer_arrays import restore_scorer, scorer_arrays
from dgprune.specialists.wide import SAFE, STEP, SUNK

_STEP_BITS = math.log2(STEP)


def expert_arrays(combination: Combination) -> dict[str, Array]:
    """Everything that was learned. What follows from the model, such as the priors, is left out."""
    arrays: dict[str, Array] = {"experts": np.frombuffer(json.dumps(combination.experts).encode(), np.uint8)}
    if not combination.experts:
        return arrays
    arrays |= {name: np.array(view[0]) for name, view in _counters(combination.state).items()}
    for name, saved in _learned(combination).items():
        if isinstance(saved, WideNumbers):
            memory, offsets = saved
            arrays[name] = np.stack([memory[offsets], 0.0 - _STEP_BITS * memory[offsets + SUNK]], axis=-1)
        else:
            arrays[name] = saved.view
    if combination.history is not None:
        arrays |= combination.history.arrays()
    return arrays | scorer_arrays(combination.scorer)


def restore_experts(combination: Combination, arrays: Mapping[str, Array], trusted: bool) -> None:
    """Put saved arrays into a fresh combination. Unless they are trusted, refuse values that no run could have left."""
    names = tuple(map(str, json.loads(stored(arrays, "experts", np.uint8, (None,)).tobytes())))
    if names != (combination.method.experts or names) or len(set(names)) < len(names):
        raise StateError("its experts do not fit its model")
    if not names:
        return
    combination.settle(names)
    counts = {name: int(stored(arrays, name, np.int64, ())) for name in _counters(combination.state)}
    _check_counts(counts)
    combination.state = combination.method.resume(combination.state, counts["updates"])
    for name, view in _counters(combination.state).items():
        view[0] = counts[name]
    for name, saved in _learned(combination).items():
        _restore_array(arrays, name, saved, trusted)
    if combination.history is not None:
        combination.history.restore(arrays, counts["rounds"], counts["scored_rounds"], len(names), trusted)
    restore_scorer(combination.scorer, arrays, combination.state.progress)


def _counters(state: State) -> dict[str, Array]:
    """A view of each counter, by its name in the file."""
    return {
        "rounds": state.progress.counts["rows"],
        "scored_rounds": state.progress.counts["scored"],
        "updates": state.counts["updates"],
        "all_asleep_rounds": state.counts["all_asleep"],
        "first_infinite_round": state.progress.counts["first_infinite"],
        "rounds_in_sequence": state.progress.counts["position"],
    }


def _check_counts(counts: Mapping[str, int]) -> None:
    rounds, updates = counts["rounds"], counts["updates"]
    if not (
        0 <= updates <= counts["scored_rounds"] <= rounds < 2**62
        and 0 <= counts["all_asleep_rounds"] <= rounds - updates
        and 0 <= counts["rounds_in_sequence"] <= rounds
        and -1 <= counts["first_infinite_round"] < rounds
    ):
        raise StateError("its count of rounds is impossible")


def _learned(combination: Combination) -> dict[str, SavedArray]:
    """Where the weights, the total loss and the method's own arrays are, by their names in the file."""
    state, method = combination.state, combination.method
    learned: dict[str, SavedArray] = {"weights": state.weights(1)}
    if method.loss == "log":
        learned["likelihood"] = WideNumbers(state.progress.probability, np.array(0))
    else:
        learned["loss"] = Numbers(state.progress.counts["summed_loss"][0, ...], 0.0, math.inf)
    return learned | method.saved(state)


def _restore_array(arrays: Mapping[str, Array], name: str, saved: SavedArray, trusted: bool) -> None:
    if isinstance(saved, WideNumbers):
        pairs = stored(arrays, name, np.float64, (*saved.offsets.shape, 2))
        values, sunk = pairs[..., 0], 0.0 - pairs[..., 1] / _STEP_BITS
        saved.memory[saved.offsets], saved.memory[saved.offsets + SUNK] = values, sunk
        possible = trusted or _are_wide_numbers(values, sunk)
    else:
        saved.view[...] = stored(arrays, name, saved.view.dtype, saved.view.shape)
        possible = trusted or bool(((saved.view >= saved.least) & (saved.view <= saved.most)).all())
    if not possible:
        raise StateError(f"its {name} holds an impossible number")


def _are_wide_numbers(values: Array, sunk: Array) -> bool:
    """Whether the kernels would read these rightly: they take a value from SAFE upwards to have no exponent."""
    ceilings = np.where(sunk > 0, SAFE, math.inf)
    return bool(((values >= 0) & (values < ceilings) & (sunk >= 0) & (sunk < math.inf) & (sunk == sunk.round())).all())
