"""A forest's arrays: making them, and making room for more columns."""

import numpy as np

from dgprune.data.alphabet import SYMBOL
from dgprune.forests.kernels.layout import (
    CODES,
    COUNTS,
    DEPTH,
    INPUT,
    LAYERS,
    NODE,
    OUTPUTS,
    PER_SYMBOL,
    PRIOR,
    RECENT,
    SAMPLE,
    SAVED,
    STATUS,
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
# Rows of the recent inputs that lay a power of two apart would compete for the same lines of the cache.
_PADDING = 8


def first_state(settings: Settings, sources: Sources, symbols: int) -> State:
    """The state before any round."""
    table, trees = sources.table(), np.zeros(LAYERS * settings.trees, TREE)
    trees["room"] = 1 + 2 * settings.tests * (1 + np.arange(len(trees)) % settings.trees)
    trees["root"], trees["nodes"] = np.cumsum(trees["room"]) - trees["room"], 1
    nodes = np.zeros(trees["room"].sum(), NODE)
    nodes[trees["root"]] = -1, 0, 0.0, 0.0, 0, FIRST_WAIT, FIRST_WAIT, -1
    edges = np.zeros((len(nodes) + len(trees) + 1, COUNTS + 2 * symbols))
    edges[trees["root"][:, None], [0, PRIOR, SAVED]] = 1.0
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
        recent=np.zeros((len(table), RECENT + _PADDING)),
        outcomes=np.zeros(RECENT, SYMBOL),
        bases=np.zeros((LAYERS, RECENT, symbols)),
        gaps=np.zeros((len(trees), RECENT + 4 * _PADDING), np.int16),
        trees=trees,
        nodes=nodes,
        pool=edges.ravel(),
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
    longer = {}
    for name in ("evidence", "inputs", "weights", "coded", "recent", "tested"):
        old, rows = getattr(state, name), slice(in_use.get(name, awake))
        longer[name] = np.zeros((len(old) + len(table) - len(state.sources), *old.shape[1:]), old.dtype)
        longer[name][rows] = old[rows]
    return state._replace(sources=table, waking_order=sources.waking_order(), **longer)


def new_scratch(state: State) -> tuple[Scratch, Awake]:
    """Room for one round of a forest in this state."""
    inputs, symbols, trees = len(state.inputs), len(state.rates), len(state.trees)
    scratch = Scratch(
        values=np.zeros(inputs),
        scaled=np.zeros(inputs),
        keys=np.zeros(inputs, np.int64),
        entries=np.zeros(inputs, np.int64),
        said=np.full((OUTPUTS + 1, symbols), 1 / symbols),
        tree_said=np.zeros((trees + 1, symbols)),
        node_said=np.zeros((DEPTH + 1, symbols)),
        logs=np.zeros((OUTPUTS, symbols)),
        vectors=np.zeros((3, OUTPUTS)),
        sample=np.zeros(SAMPLE, np.int64),
        holding=np.zeros(SAMPLE),
        residuals=np.zeros((symbols, 2, SAMPLE)),
        sums=np.zeros((CODES + 2, symbols, 2)),
        sorted=np.zeros(_SORTED),
    )
    return scratch, Awake.for_up_to(max(DEPTH, trees) + 1)
