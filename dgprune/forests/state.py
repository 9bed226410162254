"""A forest's arrays: making them, and making room for more columns."""

import math
from typing import Any

import numpy as np

from dgprune.data.alphabet import SYMBOL
from dgprune.data.tables import Array
from dgprune.forests.kernels.layout import (
    CODES,
    COUNTS,
    DEPTH,
    INPUT,
    LAYERS,
    NODE,
    OUTPUTS,
    PATH,
    PER_SYMBOL,
    PRIOR,
    RECENT,
    SAMPLE,
    SLOTS,
    STATUS,
    TOGETHER,
    TREE,
    WINNERS,
    Scratch,
    State,
)
from dgprune.forests.kernels.splitting import FIRST_WAIT
from dgprune.forests.model import Settings
from dgprune.forests.sources import Sources
from dgprune.specialists.weights import Awake

# The blend's prior in the last mixture. The trees share the rest.
BLEND_PRIOR = 0.75
_VALUES = 2**17  # divided by the symbols, and rounded up to a power of two
_INTERCEPT_VARIANCE = 1.0
_SORTED = 64
_LINE = 64  # bytes


def _on_lines(*shape: int) -> Array:
    """Zeros that start where a line of the cache does."""
    zeros = np.zeros(math.prod(shape) + _LINE // 8)
    return zeros[-zeros.ctypes.data % _LINE // 8 :][: math.prod(shape)].reshape(shape)


def _room_for_recent(sources: int) -> Array:
    return _on_lines(-(-sources // TOGETHER) * SLOTS * TOGETHER)


def recent_inputs(state: State, numbers: Any, slots: Array) -> Array:
    """One input's values in some recent rounds, or a row of them for each of an array of inputs."""
    lines, places = np.divmod(np.asarray(numbers)[..., None], TOGETHER)
    values: Array = state.recent.reshape(-1, SLOTS, TOGETHER)[lines, slots, places]
    return values


def first_state(settings: Settings, sources: Sources, symbols: int) -> State:
    """The state before any round."""
    table, trees = sources.table(), np.zeros(LAYERS * settings.trees, TREE)
    trees["room"] = 1 + 2 * settings.tests * (1 + np.arange(len(trees)) % settings.trees)
    trees["root"], trees["nodes"] = np.cumsum(trees["room"]) - trees["room"], 1
    nodes = np.zeros(trees["room"].sum(), NODE)
    nodes[trees["root"]] = -1, 0, 0.0, 0.0, 0, FIRST_WAIT, FIRST_WAIT, -1
    edges = _on_lines(len(nodes) + len(trees) + 1, COUNTS + 2 * symbols)
    edges[trees["root"][:, None], [0, PRIOR]] = 1.0
    edges[len(nodes) :, 0] = edges[len(nodes) :, PRIOR] = [*[(1 - BLEND_PRIOR) / len(trees)] * len(trees), BLEND_PRIOR]
    weights = np.zeros((len(table) + 1, symbols, 2))
    weights[0, :, 1] = _INTERCEPT_VARIANCE
    values = 1 << (_VALUES // symbols - 1).bit_length()
    return State(
        status=np.zeros(1, STATUS),
        sources=table,
        waking_order=sources.waking_order(),
        evidence=np.zeros((len(table), symbols + 3)),
        inputs=np.zeros(len(table), INPUT),
        weights=weights,
        rates=np.full(symbols, 1 / symbols),
        keys=np.zeros(values, np.int64),
        entries=np.zeros((values, PER_SYMBOL + 3 * symbols)),
        coded=np.zeros((len(table), CODES), np.int64),
        recent=_room_for_recent(len(table)),
        outcomes=np.zeros(RECENT, SYMBOL),
        bases=np.zeros((LAYERS, RECENT, symbols)),
        gaps=np.zeros((len(trees), SLOTS + _LINE // 2), np.int16),
        trees=trees,
        nodes=nodes,
        pool=edges.ravel(),
        saved=np.tile([1.0, 0.0], trees["root"][settings.trees]),
        tested=np.zeros(len(table), np.int64),
        winners=np.zeros(WINNERS, np.int64),
        exponents=np.full(OUTPUTS, 1 / OUTPUTS),
        covariance=settings.blend_variance * np.eye(OUTPUTS),
    )


def with_sources(state: State, sources: Sources) -> State:
    """The state with room for more sources, which are asleep."""
    table, awake = sources.table(), int(state.status["inputs"][0])
    table["input"][: len(state.sources)] = state.sources["input"]
    in_use = {"evidence": len(state.sources), "weights": awake + 1}
    longer, lines = {"recent": _room_for_recent(len(table))}, slice(-(-awake // TOGETHER) * SLOTS * TOGETHER)
    longer["recent"][lines] = state.recent[lines]
    for name in ("evidence", "inputs", "weights", "coded", "tested"):
        old, rows = getattr(state, name), slice(in_use.get(name, awake))
        longer[name] = np.zeros((len(old) + len(table) - len(state.sources), *old.shape[1:]), old.dtype)
        longer[name][rows] = old[rows]
    return state._replace(sources=table, waking_order=sources.waking_order(), **longer)


def new_scratch(state: State) -> tuple[Scratch, Awake]:
    """Room for one round of a forest in this state."""
    inputs, symbols, trees = len(state.inputs), len(state.rates), len(state.trees)
    scratch = Scratch(
        values=np.zeros(inputs),
        bits=np.zeros(inputs, np.int64),
        scaled=np.zeros(inputs),
        keys=np.zeros(inputs, np.int64),
        entries=np.zeros(inputs, np.int64),
        said=np.full((OUTPUTS + 1, symbols), 1 / symbols),
        tree_said=np.zeros((trees + 1, symbols)),
        node_said=np.zeros((DEPTH + 1, symbols)),
        paths=np.zeros(trees * PATH, np.int32),
        leaves=np.zeros(trees, np.int64),
        logs=np.zeros((OUTPUTS, symbols)),
        vectors=np.zeros((3, OUTPUTS)),
        sample=np.zeros(SAMPLE, np.int64),
        sampled=np.zeros(SAMPLE),
        errors=np.zeros((symbols, SAMPLE), np.int64),
        sums=np.zeros((CODES + 4, symbols), np.int64),
        sorted=np.zeros(_SORTED),
    )
    return scratch, Awake.for_up_to(max(DEPTH, trees) + 1)
