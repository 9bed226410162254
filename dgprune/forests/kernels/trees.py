"""One round in one tree: SBayes on the edges of its path, whose nodes correct a base forecast."""

from typing import Any

from dgprune.forests.kernels.layout import COUNTS, DEPTH, PRIOR, SAVED, UNIFORM, Scratch, State, symbols_in
from dgprune.forests.model import Settings
from dgprune.jit.compiling import Array, flag, index, inlined, signed
from dgprune.specialists.corrections import correction
from dgprune.specialists.weights import Awake, find_shares, predict_and_update, redraw
from dgprune.specialists.wide import SUNK, wide

SHARE_EVERY = 8  # learned rounds
_TRACE = 1e-100  # keeps a count from decaying into the subnormal doubles, which are slow


@inlined
def edge_of(node: int, symbols: int) -> int:
    """Where the edge into a node starts in the pool."""
    return node * (COUNTS + 2 * symbols)


@inlined
def alpha_on(settings: Settings, base: int) -> float:
    """Nodes that correct a real forecast are slower to depart from it than those on the uniform one."""
    return settings.alpha if base == UNIFORM else settings.correcting_alpha


@inlined
def holds(node: Any, value: float) -> bool:
    """A node's test, on the value of its input. It fails for a missing value."""
    if node.codes:
        return flag(value == value and node.codes >> signed(value) & 1)
    return flag((node.low <= value) & (value <= node.high))


@inlined
def plant(state: State, node: int, symbols: int, wait: int) -> None:
    """Make a node a leaf that has seen nothing."""
    leaf, edge = state.nodes[node], edge_of(node, symbols)
    leaf.input, leaf.child, leaf.low, leaf.high, leaf.codes = -1, 0, 0.0, 0.0, 0
    leaf.rounds, leaf.wait, leaf.latest = wait, wait, -1
    for slot in range(edge, edge_of(node + 1, symbols)):
        state.pool[slot] = 0.0
    state.pool[edge] = state.pool[edge + PRIOR] = state.pool[edge + SAVED] = 1.0


@inlined
def corrected(
    pool: Array, edge: int, bases: Array, base: int, alpha: float, symbols: int, out: Array, row: int
) -> None:
    """Fill in out[row] with what a node makes of the forecast in bases[base]."""
    total = 0.0
    for symbol in range(symbols):
        counts = edge + COUNTS + 2 * symbol
        chance = bases[base, symbol] * correction(pool[index(counts)], pool[index(counts + 1)], alpha)
        out[row, symbol], total = chance, total + chance
    for symbol in range(symbols):
        out[row, symbol] *= 1.0 / total


@inlined
def mix(
    pool: Array, awake: Awake, count: int, said: Array, outcome: int, many: int | None, out: Array, row: int
) -> None:
    """Fill in out[row] with the mixture of the first rows of `said`, and learn the outcome unless it is negative."""
    for place in range(count):
        awake.says[index(place)] = said[index(place), 1]
        awake.factors[index(place)] = said[index(place), index(max(outcome, 0))]
    if many is not None:
        find_shares(pool, awake, count, signed(PRIOR))
        for symbol in range(many):
            out[row, symbol] = 0.0
        for place in range(count):
            for symbol in range(many):
                out[row, symbol] += awake.shares[index(place)] * said[index(place), symbol]
    second, _ = predict_and_update(pool, awake, count, signed(PRIOR), outcome >= 0)
    if many is None:
        out[row, 0], out[row, 1] = 1.0 - second, second


@inlined
def run_tree(
    settings: Settings,
    state: State,
    scratch: Scratch,
    awake: Awake,
    tree: int,
    base: int,
    outcome: int,
    many: int | None,
) -> tuple[int, int]:
    """Fill in the tree's forecast, and learn the outcome unless it is negative. Returns the leaf and its depth."""
    pool, symbols, node, count = state.pool, symbols_in(many), state.trees[tree].root, 0
    while True:
        awake.offsets[index(count)] = edge_of(node, symbols)
        count += 1
        tested = state.nodes[index(node)]
        if tested.input < 0 or count > DEPTH:
            break
        node = tested.child + holds(tested, scratch.values[index(tested.input)])
    alpha = alpha_on(settings, base)
    for place in range(count):
        edge = signed(awake.offsets[index(place)])
        corrected(pool, edge, scratch.said, index(base), alpha, symbols, scratch.node_said, index(place))
    mix(pool, awake, count, scratch.node_said, outcome, many, scratch.tree_said, index(tree))
    if outcome < 0:
        return node, count - 1
    if settings.share > 0.0 and state.status[0].learned % SHARE_EVERY == 0:
        redraw(pool, awake.offsets[:count], awake.offsets[:count], signed(PRIOR), settings.share)
    for place in range(count):
        edge = signed(awake.offsets[index(place)])
        for symbol in range(symbols):
            counts = edge + COUNTS + 2 * symbol
            pool[index(counts)] = pool[index(counts)] * settings.discount + (1.0 if symbol == outcome else _TRACE)
            pool[index(counts + 1)] = pool[index(counts + 1)] * settings.discount + scratch.said[index(base), symbol]
    if tree < settings.trees:  # the report reads the first layer
        for place in range(1, count):
            saved, ratio = signed(awake.offsets[index(place)]) + SAVED, awake.factors[place] / awake.factors[place - 1]
            # Unlike a weight, this may rise past any double, so its exponent may be negative.
            pool[saved], pool[saved + SUNK] = wide(pool[saved] * ratio, pool[saved + SUNK])
    return node, count - 1
