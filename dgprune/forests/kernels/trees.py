"""One round in the trees: SBayes on the edges of each one's path, whose nodes correct a base forecast."""

from typing import Any

from dgprune.forests.kernels.layout import COUNTS, DEPTH, PATH, PRIOR, UNIFORM, Scratch, State
from dgprune.forests.model import Settings
from dgprune.jit.compiling import Array, flag, helper, index, inlined, prefetch, signed
from dgprune.specialists.blending import symbols_in
from dgprune.specialists.corrections import correction
from dgprune.specialists.weights import Awake, find_shares, predict_and_update, redraw, reweigh
from dgprune.specialists.wide import SUNK, wide

SHARE_EVERY = 8  # learned rounds
_LIGHT = 2.0**-100  # a path with less weight than this needs its weights' exponents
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
def holds(node: Any, value: float, bit: int) -> bool:
    """A node's test, on the value of its input and that value's `bit_of`. It fails for a missing value."""
    return flag((node.low <= value) & (value <= node.high) | (node.codes & bit != 0))


@inlined
def plant(state: State, node: int, symbols: int, wait: int) -> None:
    """Make a node a leaf that has seen nothing."""
    leaf, edge = state.nodes[node], edge_of(node, symbols)
    leaf.input, leaf.child, leaf.low, leaf.high, leaf.codes = -1, 0, 0.0, 0.0, 0
    leaf.rounds, leaf.wait, leaf.latest = wait, wait, -1
    for slot in range(edge, edge_of(node + 1, symbols)):
        state.pool[slot] = 0.0
    state.pool[edge] = state.pool[edge + PRIOR] = 1.0
    if 2 * node < len(state.saved):
        state.saved[2 * node], state.saved[2 * node + SUNK] = 1.0, 0.0


@inlined
def find_paths(state: State, scratch: Scratch, symbols: int) -> None:
    """Go down all the trees in turns, so that they wait for memory together and no branch depends on a test."""
    paths, leaves, trees = scratch.paths, scratch.leaves, len(state.trees)
    for tree in range(trees):
        paths[index(tree * PATH)], leaves[index(tree)] = state.trees[index(tree)].root, tree * PATH
    for depth in range(DEPTH):
        going = 0
        for tree in range(trees):
            here = signed(paths[index(tree * PATH + depth)])
            node = state.nodes[index(here)]
            prefetch(state.pool, edge_of(here, symbols))
            number, goes = index(max(node.input, 0)), signed(node.input >= 0)
            child = node.child + holds(node, scratch.values[number], scratch.bits[number])
            paths[index(tree * PATH + depth + 1)] = here + goes * (child - here)
            leaves[index(tree)] += goes
            going |= goes
        if not going:
            break


@inlined
def corrected(pool: Array, edge: int, base: Array, alpha: float, many: int | None, out: Array, row: int) -> None:
    """Fill in out[row] with what a node makes of a base forecast."""
    counts, total = index(edge + COUNTS), 0.0
    if many is None:  # the same, with one division
        first = base[0] * (pool[counts] + alpha) * (pool[counts + index(3)] + alpha)
        second = base[1] * (pool[counts + index(2)] + alpha) * (pool[counts + index(1)] + alpha)
        scale = 1.0 / (first + second)
        out[row, 0], out[row, 1] = first * scale, second * scale
        return
    for symbol in range(symbols_in(many)):
        at = counts + index(2 * symbol)
        chance = base[symbol] * correction(pool[at], pool[at + index(1)], alpha)
        out[row, symbol], total = chance, total + chance
    for symbol in range(symbols_in(many)):
        out[row, symbol] *= 1.0 / total


@helper
def mix(pool: Array, awake: Awake, count: int, said: Array, outcome: int, out: Array) -> None:
    """Fill in `out` with the mixture of the first rows of `said`, and learn the outcome unless it is negative."""
    find_shares(pool, awake, count, signed(PRIOR))
    for symbol in range(len(out)):
        mean = 0.0
        for place in range(count):
            mean += awake.shares[index(place)] * said[index(place), symbol]
        out[symbol] = mean
    if outcome >= 0:
        for place in range(count):
            awake.says[index(place)] = awake.factors[index(place)] = said[index(place), index(outcome)]
        predict_and_update(pool, awake, count, signed(PRIOR), flag(True))


@inlined
def _note_savings(saved: Array, path: Array, said: Array, outcome: int) -> None:
    """How much better each node did than its parent, for the report."""
    for place in range(1, len(path)):
        at = index(2 * path[index(place)])
        saved[at] *= said[index(place), index(outcome)] / said[index(place - 1), index(outcome)]
        if not _LIGHT < saved[at] < 1.0 / _LIGHT:  # unlike a weight, it may also rise past any double
            saved[at], saved[at + index(SUNK)] = wide(saved[at], saved[at + index(SUNK)])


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
) -> None:
    """Fill in the tree's forecast, and learn the outcome unless it is negative."""
    pool, symbols, alpha, total = state.pool, symbols_in(many), alpha_on(settings, base), 0.0
    path = scratch.paths[tree * PATH : scratch.leaves[index(tree)] + 1]
    said, forecast, given, count = scratch.node_said, scratch.tree_said[index(tree)], scratch.said[base], len(path)
    for symbol in range(symbols):
        forecast[symbol] = 0.0
    for place in range(count):
        awake.offsets[index(place)] = edge = edge_of(signed(path[index(place)]), symbols)
        corrected(pool, edge, given, alpha, many, said, index(place))
        total += pool[index(edge)]
        for symbol in range(symbols):
            forecast[symbol] += pool[index(edge)] * said[index(place), symbol]
    kept = forecast[index(max(outcome, 0))]
    for symbol in range(symbols):
        forecast[symbol] /= total
    if total < _LIGHT:
        mix(pool, awake, count, said, outcome, forecast)
    if outcome < 0:
        return
    for place in range(count):
        edge = signed(awake.offsets[index(place)])
        if total >= _LIGHT:
            reweigh(pool, edge, said[index(place), index(outcome)], total, kept)
        for symbol in range(symbols):
            counts = edge + COUNTS + 2 * symbol
            pool[index(counts)] = pool[index(counts)] * settings.discount + (1.0 if symbol == outcome else _TRACE)
            pool[index(counts + 1)] = pool[index(counts + 1)] * settings.discount + given[symbol]
    if settings.share > 0.0 and state.status[0].learned % SHARE_EVERY == 0:
        redraw(pool, awake.offsets[:count], awake.offsets[:count], signed(PRIOR), settings.share)
    if tree < settings.trees:
        _note_savings(state.saved, path, said, outcome)
