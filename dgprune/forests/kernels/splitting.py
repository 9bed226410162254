"""Giving a leaf a test: the best of a few random ones, on the leaf's recent rounds, if that is worth its price."""

import math
from typing import Any

from dgprune.forests.kernels.layout import (
    CODES,
    COUNTS,
    RECENT,
    SAMPLE,
    VALUE,
    WINNERS,
    Scratch,
    State,
    base_of,
    first_free,
    symbols_in,
)
from dgprune.forests.kernels.trees import alpha_on, corrected, edge_of, holds, plant
from dgprune.forests.model import Settings
from dgprune.jit.compiling import Array, helper, index, inlined, scrambled, signed

FIRST_WAIT = 8  # rounds
_LONGEST_WAIT = 1024
_DRAWS = 2**31 - 1
_RIDGE = 1.0  # so that a side with few rounds promises little
_WINNING = 2.0  # prices: a test that saves this much makes its input a winner

Test = tuple[float, float, float, int]  # what it saves, and then a node's low, high and codes


@inlined
def _gather(state: State, scratch: Scratch, tree: int, leaf: Any) -> int:
    """List the slots of a leaf's recent rounds, latest first. Returns how many there are."""
    count, learned, oldest = 0, leaf.latest, state.status[0].learned - RECENT
    while count < SAMPLE and learned > oldest:
        scratch.sample[count] = slot = learned % RECENT
        count += 1
        if not state.gaps[tree, slot]:
            break
        learned -= state.gaps[tree, slot]
    return count


@inlined
def _saved(sums: Array, side: int, whole: int, many: int | None) -> float:
    """The loss that parting some rounds from the rest would save, to second order."""
    saved = 0.0
    for symbol in range(first_free(many), symbols_in(many)):
        residual, variance = sums[side, symbol, 0], sums[side, symbol, 1]
        all_residual, all_variance = sums[whole, symbol, 0], sums[whole, symbol, 1]
        saved += residual**2 / (variance + _RIDGE) - all_residual**2 / (all_variance + _RIDGE)
        saved += (all_residual - residual) ** 2 / (all_variance - variance + _RIDGE)
    return saved / 2 if many is None else saved / 2 * (1.0 - 1.0 / symbols_in(many))


@inlined
def _threshold_test(scratch: Scratch, values: Array, count: int, draw: int, many: int | None) -> Test:
    """Against the value in a random one of the rounds. If that is missing, it asks whether a value is there."""
    low, high, threshold = -math.inf, math.inf, values[scratch.sample[(draw >> 1) % count]]
    if threshold == threshold:
        low, high = (threshold, high) if draw & 1 else (low, threshold)
    for place in range(count):
        value = values[index(scratch.sample[index(place)])]
        scratch.holding[index(place)] = (low <= value) & (value <= high)
    for symbol in range(first_free(many), symbols_in(many)):
        residual, variance = 0.0, 0.0
        for place in range(count):
            residual += scratch.holding[index(place)] * scratch.residuals[symbol, 0, index(place)]
            variance += scratch.holding[index(place)] * scratch.residuals[symbol, 1, index(place)]
        scratch.sums[0, symbol, 0], scratch.sums[0, symbol, 1] = residual, variance
    return _saved(scratch.sums, 0, CODES + 1, many), low, high, 0


@inlined
def _set_test(scratch: Scratch, values: Array, count: int, leading: int, many: int | None) -> Test:
    """For the codes that had more of the `leading` symbol than the leaf as a whole."""
    sums, first, symbols, seen = scratch.sums, first_free(many), symbols_in(many), 0
    for code in range(CODES + 1):
        for symbol in range(first, symbols):
            sums[code, symbol, 0] = sums[code, symbol, 1] = 0.0
    for place in range(count):
        value = values[index(scratch.sample[index(place)])]
        if 0.0 <= value < CODES:
            for symbol in range(first, symbols):
                sums[signed(value), symbol, 0] += scratch.residuals[symbol, 0, index(place)]
                sums[signed(value), symbol, 1] += scratch.residuals[symbol, 1, index(place)]
    codes, usual = 0, sums[CODES + 1, leading, 0] / sums[CODES + 1, leading, 1]
    for code in range(CODES):
        seen += sums[code, leading, 1] > 0.0
        if sums[code, leading, 0] > usual * sums[code, leading, 1]:
            codes |= 1 << code
            for symbol in range(first, symbols):
                sums[CODES, symbol, 0] += sums[code, symbol, 0]
                sums[CODES, symbol, 1] += sums[code, symbol, 1]
    # Choosing the set would save about this much on noise.
    return _saved(sums, CODES, CODES + 1, many) - max(seen - 2, 0) / 2, 0.0, 0.0, codes


@inlined
def _find_residuals(
    settings: Settings, state: State, scratch: Scratch, layer: int, node: int, count: int, many: int | None
) -> None:
    """What the leaf, as it is now, would get wrong in each of its rounds."""
    symbols, sums = symbols_in(many), scratch.sums
    edge, alpha = edge_of(node, symbols), alpha_on(settings, base_of(layer))
    for symbol in range(symbols):
        sums[CODES + 1, symbol, 0] = sums[CODES + 1, symbol, 1] = 0.0
    for place in range(count):
        slot = index(scratch.sample[index(place)])
        corrected(state.pool, edge, state.bases[layer], slot, alpha, symbols, scratch.node_said, index(0))
        for symbol in range(first_free(many), symbols):
            p = scratch.node_said[0, symbol]
            scratch.residuals[symbol, 0, index(place)] = residual = (symbol == state.outcomes[slot]) - p
            scratch.residuals[symbol, 1, index(place)] = variance = p * (1.0 - p)
            sums[CODES + 1, symbol, 0] += residual
            sums[CODES + 1, symbol, 1] += variance


@inlined
def _hand_down(state: State, scratch: Scratch, tree: int, layer: int, node: int, count: int, symbols: int) -> None:
    """Give a node two leaves, which take over its recent rounds."""
    parent, own, learned = state.nodes[node], state.trees[tree], state.status[0].learned
    parent.child, own.nodes = own.root + own.nodes, own.nodes + 2
    for child in range(parent.child, parent.child + 2):
        plant(state, child, symbols, signed(0))
    for place in range(count - 1, -1, -1):
        slot = scratch.sample[place]
        child = parent.child + holds(parent, state.recent[parent.input, slot])
        leaf, counts, then = state.nodes[child], edge_of(child, symbols) + COUNTS, learned - (learned - slot) % RECENT
        state.gaps[tree, slot] = then - leaf.latest if leaf.latest >= 0 else 0
        leaf.latest, leaf.wait = then, leaf.wait + 1
        state.pool[counts + 2 * state.outcomes[slot]] += 1.0
        for symbol in range(symbols):
            state.pool[counts + 2 * symbol + 1] += state.bases[layer, slot, symbol]
    for child in range(parent.child, parent.child + 2):
        state.nodes[child].rounds = state.nodes[child].wait = max(state.nodes[child].wait // 2, FIRST_WAIT)


@inlined
def _best_test(
    settings: Settings, state: State, scratch: Scratch, number: int, count: int, draw: int, many: int | None
) -> Test:
    """On the input with this number."""
    values = state.recent[number]
    if state.sources[state.inputs[number].source].kind >= VALUE:
        leading = max(state.outcomes[scratch.sample[draw % count]], first_free(many))
        return _set_test(scratch, values, count, leading, many)
    best = (-math.inf, 0.0, 0.0, 0)
    for cut in range(settings.cuts):
        test = _threshold_test(scratch, values, count, scrambled(draw + cut) & _DRAWS, many)
        best = test if test[0] > best[0] else best
    return best


@helper
def try_to_split(box: Any, tree: int, node: int) -> None:
    """A tree that has no room for the test is planted afresh."""
    settings, state, scratch, _, _, many = box[0]
    status, leaf, layer, symbols = state.status[0], state.nodes[node], tree // settings.trees, symbols_in(many)
    leaf.rounds = leaf.wait = min(leaf.wait + leaf.wait // 2, _LONGEST_WAIT)
    count = _gather(state, scratch, tree, leaf)
    _find_residuals(settings, state, scratch, layer, node, count, many)
    # The draws depend on the round and the tree alone, so there is no generator to save.
    best, chosen, random = (settings.price, 0.0, 0.0, 0), -1, status.learned * len(state.trees) + tree
    for attempt in range(settings.tries if status.tested else 0):
        random = scrambled(random + 0x632BE59BD9B4E019)
        number = state.tested[(random >> 32 & _DRAWS) % status.tested]
        # Among many columns, chance alone would seldom come back to the few that matter.
        if attempt % 2 == 0 and status.wins:
            number = state.winners[(random >> 32 & _DRAWS) % min(status.wins, WINNERS)]
        test = _best_test(settings, state, scratch, number, count, random & _DRAWS, many)
        if test[0] > best[0]:
            best, chosen = test, number
    if chosen < 0:
        return
    if best[0] > _WINNING * settings.price:
        state.winners[status.wins % WINNERS], status.wins = chosen, status.wins + 1
    own = state.trees[tree]
    if own.nodes + 2 > own.room:
        own.nodes = 1
        plant(state, own.root, symbols, signed(SAMPLE))
        return
    leaf.input, leaf.low, leaf.high, leaf.codes = chosen, best[1], best[2], best[3]
    _hand_down(state, scratch, tree, layer, node, count, symbols)
