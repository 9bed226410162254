"""A forest as the named arrays of docs/format.md. Loading checks every number that a kernel would use as a place."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.forests.kernels.layout import CODES, NODE, RECENT, RECORD, SLOTS, STATUS, TOGETHER, VALUE, State
from dgprune.forests.reading import Columns
from dgprune.runs.engine import stored


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise StateError("its forest does not fit its model")


def column_arrays(columns: Columns) -> dict[str, Array]:
    """The columns' names, which are known, and the texts of their labels."""
    listed = [[name, is_known, list(columns.texts[name].items())] for name, is_known in columns.known.items()]
    return {"columns": np.frombuffer(json.dumps(listed).encode(), np.uint8)}


def restore_columns(columns: Columns, arrays: Mapping[str, Array]) -> dict[str, bool]:
    """Take over the texts. Returns the columns, with whether each is known."""
    try:
        listed = json.loads(stored(arrays, "columns", np.uint8, (None,)).tobytes())
        columns.texts = {str(name): {int(word): str(text) for word, text in texts} for name, _, texts in listed}
    except ValueError, TypeError:
        raise StateError("its columns do not fit its model") from None
    _require(len(columns.texts) == len(listed) <= 2 * limits.AUTO_COLUMNS)
    return {str(name): bool(is_known) for name, is_known, _ in listed}


def _parts_in_use(state: State, places: Array) -> dict[str, tuple[Array, Any]]:
    """For each saved array, one of the state's and which of its cells are in use. `places` are those of the values."""
    status, trees = state.status[0], state.trees
    inputs, rounds = slice(status["inputs"]), slice(min(status["learned"], RECENT))
    lines, within = np.divmod(np.arange(status["inputs"]), TOGETHER)
    nodes = np.concatenate([np.arange(root, root + count) for root, count in trees[["root", "nodes"]].tolist()])
    edges = state.pool.reshape(len(state.nodes) + len(trees) + 1, -1)
    return {
        "evidence": (state.evidence, ...),
        "inputs": (state.inputs, inputs),
        "regression": (state.weights, slice(status["inputs"] + 1)),
        "rates": (state.rates, ...),
        "value_keys": (state.keys, places),
        "value_entries": (state.entries, places),
        "codes": (state.coded, inputs),
        "recent_inputs": (state.recent.reshape(-1, SLOTS, TOGETHER), (lines, rounds, within)),
        "recent_outcomes": (state.outcomes, rounds),
        "recent_bases": (state.bases, (slice(None), rounds)),
        "recent_gaps": (state.gaps, (slice(None), rounds)),
        "nodes": (state.nodes, nodes),
        "edges": (edges, nodes),
        "saved": (state.saved.reshape(-1, 2), nodes[nodes < len(state.saved) // 2]),
        "mixture": (edges, (slice(len(state.nodes), None), slice(2))),
        "winners": (state.winners, ...),
        "exponents": (state.exponents, ...),
        "covariance": (state.covariance, ...),
    }


def learned_arrays(state: State) -> dict[str, Array]:
    """Copies of all that is in use."""
    places = np.flatnonzero(state.keys)
    sizes = {"status": state.status.copy(), "tree_sizes": state.trees["nodes"].copy(), "value_places": places}
    return sizes | {name: array[cells].copy() for name, (array, cells) in _parts_in_use(state, places).items()}


def restore_learned(state: State, arrays: Mapping[str, Array]) -> None:
    """The reverse of `learned_arrays`, into a state that has learned nothing."""
    state.status[:] = stored(arrays, "status", STATUS, (1,))
    status, trees = state.status[0], state.trees
    trees["nodes"] = stored(arrays, "tree_sizes", np.int64, trees.shape)
    places = stored(arrays, "value_places", np.int64, (None,))
    _require([min(status.tolist()) >= 0, max(status.tolist()) < 2**62, status["inputs"] <= len(state.sources)])
    _require((trees["nodes"] > 0) & (trees["nodes"] <= trees["room"]))
    _require((places >= 0) & (places < len(state.keys)))
    for name, (array, cells) in _parts_in_use(state, places).items():
        array[cells] = saved = stored(arrays, name, array.dtype, array[cells].shape)
        _require(saved.dtype.kind != "f" or name == "recent_inputs" or np.isfinite(saved))
    _link_inputs(state)
    _check_nodes(state, stored(arrays, "nodes", NODE, (None,)))
    _require((state.outcomes >= 0) & (state.outcomes < len(state.rates)))
    _require([array.min() >= 0 for array in (state.gaps, arrays["edges"], arrays["mixture"], arrays["saved"][:, 0])])
    _require((state.winners >= 0) & (state.winners < max(status["inputs"], 1)))


def _link_inputs(state: State) -> None:
    status, sources = state.status[0], state.sources
    awake = state.inputs["source"][: status["inputs"]]
    _require((awake >= 0) & (awake < len(sources)))
    _require(len(np.unique(awake)) == len(awake))
    sources["input"][awake] = np.arange(len(awake))
    records = sources[awake][sources["kind"][awake] == RECORD]
    _require((sources["input"][records["second"]] >= 0) & (sources["input"][records["second"]] < records["input"]))
    tested = np.flatnonzero(sources["kind"][awake] != VALUE)
    _require([len(tested) == status["tested"], len(tested) or not status["wins"]])
    state.tested[: len(tested)] = tested


def _check_nodes(state: State, nodes: Array) -> None:
    """A node's children come after it in its own tree, so every path ends."""
    status, trees = state.status[0], state.trees
    ends = np.repeat(trees["root"] + trees["nodes"], trees["nodes"])
    numbers = ends - np.repeat(np.cumsum(trees["nodes"]), trees["nodes"]) + np.arange(len(nodes))
    has_children = (nodes["child"] > numbers) & (nodes["child"] < ends - 1)
    _require((nodes["input"] < 0) | (has_children & (nodes["input"] < status["inputs"])))
    _require((nodes["latest"] < status["learned"]) & (nodes["codes"] >> CODES == 0))
