"""The experts of format 1. The layout below is that format's own, whatever the kernels use today.

`pool` held the total loss in two cells, and then four cells for each state: its weight and its prior. Each of those
was a pair (x, s) that meant x * 2^(-200 s). State `layer * experts + expert` followed that expert.
"""

import json
from collections import Counter
from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.engine import ExpertEngine
from dgprune.experts.methods.hmm import Hmm
from dgprune.experts.methods.self_tuning import SelfTuningSeg
from dgprune.runs.engine import stored

# The entries of the array `clock`. It had one more, which was scratch space.
_COUNTERS = ("rounds", "scored_rounds", "updates", "all_asleep_rounds", "first_infinite_round", "rounds_in_sequence")
_SEG_COPIES = 4


def upgraded_experts(engine: ExpertEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Today's arrays for a fresh `engine`, which checks their values when it takes them over."""
    result = {"experts": stored(arrays, "experts", np.uint8, (None,))}
    experts = json.loads(result["experts"].tobytes())
    if not experts:
        return result
    counters = stored(arrays, "clock", np.int64, (len(_COUNTERS) + 1,))
    result |= {name: np.array(counters[slot]) for slot, name in enumerate(_COUNTERS)}
    result |= _learned(engine, experts, arrays)
    if engine.options.hindsight:
        result |= _record(arrays)
    return result


def _learned(engine: ExpertEngine, experts: list[str], arrays: Mapping[str, Array]) -> dict[str, Array]:
    method, pool = engine.method, stored(arrays, "pool", np.float64, (None,))
    learned = {"likelihood": _with_exponents(pool[:2])} if method.loss == "log" else {"loss": np.array(pool[1])}
    weights = _with_exponents(pool[2:].reshape(-1, 4)[:, :2])
    if isinstance(method, Hmm):
        return learned | {"weights": weights[_hmm_states(method, experts)]}
    if isinstance(method, SelfTuningSeg):
        weights, learned["copy_weights"] = weights[:-_SEG_COPIES], weights[-_SEG_COPIES:]
        # The last cell was the sum of the outcomes, whose mean was the forecast when all were asleep.
        learned["gradient_norms"] = arrays["tuning"][:-1]
    # Format 1 is closed, so these are all the names that its files can hold.
    elif method.kind in ("mixture", "fixed-share", "switching"):
        learned["last_awake"] = arrays["caught_up"]
    elif method.kind == "switch-distribution":
        learned["unstable_fractions"] = arrays["lattice"]
    elif method.kind == "universal-mixture":
        learned["count_weights"] = _with_exponents(arrays["lattice"].reshape(-1, 2))
    return learned | {"weights": weights.reshape(-1, len(experts), 2)}


def _with_exponents(pairs: Array) -> Array:
    return pairs * [1.0, -200.0]


def _hmm_states(hmm: Hmm, experts: list[str]) -> list[int]:
    """Each expert state's place in the pool: an expert's first state was in layer 0, its second in layer 1."""
    numbers, layers, places = {name: number for number, name in enumerate(experts)}, Counter[str](), []
    for expert in hmm.emits.values():
        places.append(layers[expert] * len(experts) + numbers[expert])
        layers[expert] += 1
    return places


def _record(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {
        "outcomes": arrays["outcomes"],
        "losses": arrays["losses"],
        "awake_counts": np.diff(stored(arrays, "starts", np.int64, (None,))).astype(np.int32),
        "awake_experts": arrays["who"],
        "advice": arrays["values"],
    }
