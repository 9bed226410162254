"""Giving a leaf a test: the best of a few random ones, on the leaf's recent rounds, if that is worth its price."""

import math
from typing import Any

from dgprune.forests.kernels.inputs import bit_of
from dgprune.forests.kernels.layout import (
    CODES,
    COUNTS,
    PATH,
    RECENT,
    SAMPLE,
    VALUE,
    WINNERS,
    Scratch,
    State,
    Work,
    base_of,
    recent_at,
)
from dgprune.forests.kernels.trees import alpha_on, corrected, edge_of, holds, plant
from dgprune.forests.model import Settings
from dgprune.jit.compiling import Array, flag, helper, index, inlined, scrambled, signed, trailing_zeros
from dgprune.specialists.blending import first_free, symbols_in
from dgprune.specialists.weights import Awake

FIRST_WAIT = 8  # rounds
_LONGEST_WAIT = 1024
_LEAST_SHARE = 0.05
_RIDGE = 1.0  # so that a side with few rounds promises little
_WINNING = 2.0  # prices: a test that saves this much makes its input a winner
# An error is a residual and its variance, in the two halves of an integer. Sums of those are the same in any order, so
# the processor may add many at once.
_UNIT, _HALF = 2.0**22, 32
_WHOLE, _CHOSEN = CODES, CODES + 1  # the rows of `Scratch.sums` after those of the codes

Test = tuple[float, float, float, int]  # what it saves, and then a node's low, high and codes


@inlined
def _has_weight(state: State, scratch: Scratch, awake: Awake, tree: int) -> bool:
    """Whether the leaf that the tree has just run has some say. If not, the tests above it have parted only noise."""
    total, depth = 0.0, scratch.leaves[tree] % PATH
    for place in range(depth + 1):
        total += state.pool[awake.offsets[index(place)]]
    return flag(state.pool[awake.offsets[depth]] >= _LEAST_SHARE * total)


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
def _pick(draw: int, count: int) -> int:
    """A number below `count`, from the low bits of a random word."""
    return (draw & 0xFFFFFFFF) * count >> 32


@inlined
def _parts(error: int) -> tuple[float, float]:
    """The residual and the variance."""
    return (error >> _HALF) / _UNIT, (error & (1 << _HALF) - 1) / _UNIT


@inlined
def _explained(error: int) -> float:
    residual, variance = _parts(error)
    return residual**2 / (variance + _RIDGE)


@inlined
def _saved(sums: Array, side: int, many: int | None) -> float:
    """The loss that parting some rounds from the rest would save, to second order."""
    saved = 0.0
    for symbol in range(first_free(many), symbols_in(many)):
        part, whole = sums[side, symbol], sums[_WHOLE, symbol]
        saved += _explained(part) + _explained(whole - part) - _explained(whole)
    return saved / 2 if many is None else saved / 2 * (1.0 - 1.0 / symbols_in(many))


@inlined
def _threshold(sampled: Array, count: int, sign: float, draw: int) -> float:
    """The value in a random one of the rounds. If that is missing, the test asks whether a value is there."""
    value: float = sign * sampled[index(_pick(draw, count))]
    return value if value == value else -math.inf


@inlined
def _threshold_test(scratch: Scratch, count: int, draw: int, many: int | None) -> Test:
    """The best of three. All are for values from some threshold up, or all for those from one down."""
    sampled, sums, sign = scratch.sampled, scratch.sums, 1.0 - 2.0 * (draw & 1)
    cuts = (
        _threshold(sampled, count, sign, draw),
        _threshold(sampled, count, sign, draw >> 10),
        _threshold(sampled, count, sign, draw >> 20),
    )
    for symbol in range(first_free(many), symbols_in(many)):
        first, second, third = 0, 0, 0
        for place in range(count):
            value, error = sign * sampled[index(place)], scratch.errors[symbol, index(place)]
            first += error * (value >= cuts[0])
            second += error * (value >= cuts[1])
            third += error * (value >= cuts[2])
        sums[_CHOSEN, symbol], sums[_CHOSEN + 1, symbol], sums[_CHOSEN + 2, symbol] = first, second, third
    most, cut = -math.inf, 0.0
    for number in range(len(cuts)):
        saved = _saved(sums, _CHOSEN + number, many)
        most, cut = max(saved, most), cuts[number] if saved > most else cut
    return (most, cut, math.inf, 0) if sign > 0.0 else (most, -math.inf, -cut, 0)


@inlined
def _set_test(scratch: Scratch, count: int, leading: int, many: int | None) -> Test:
    """For the codes that had more of the `leading` symbol than the leaf as a whole. It leaves their sums at 0."""
    sums, first, symbols, present = scratch.sums, first_free(many), symbols_in(many), 0
    for place in range(count):
        value = scratch.sampled[index(place)]
        if 0.0 <= value < CODES:
            present |= bit_of(value)
            for symbol in range(first, symbols):
                sums[index(signed(value)), symbol] += scratch.errors[symbol, index(place)]
    for symbol in range(first, symbols):
        sums[_CHOSEN, symbol] = 0
    (all_residual, all_variance), codes, seen = _parts(sums[_WHOLE, leading]), 0, 0
    while present:
        code, present, seen = trailing_zeros(present), present & present - 1, seen + 1
        residual, variance = _parts(sums[code, leading])
        is_chosen = residual * all_variance > all_residual * variance
        codes |= is_chosen << code
        for symbol in range(first, symbols):
            sums[_CHOSEN, symbol] += is_chosen * sums[code, symbol]
            sums[code, symbol] = 0
    # Choosing the set would save about this much on noise.
    return _saved(sums, _CHOSEN, many) - max(seen - 2, 0) / 2, 1.0, 0.0, codes


@inlined
def _find_errors(
    settings: Settings, state: State, scratch: Scratch, layer: int, node: int, count: int, many: int | None
) -> None:
    """What the leaf, as it is now, would get wrong in each of its rounds."""
    symbols, sums = symbols_in(many), scratch.sums
    edge, alpha = edge_of(node, symbols), alpha_on(settings, base_of(layer))
    for symbol in range(symbols):
        sums[_WHOLE, symbol] = 0
    for place in range(count):
        slot = index(scratch.sample[index(place)])
        corrected(state.pool, edge, state.bases[layer, slot], alpha, many, scratch.node_said, index(0))
        for symbol in range(first_free(many), symbols):
            p = scratch.node_said[0, symbol]
            residual, variance = (symbol == state.outcomes[slot]) - p, p * (1.0 - p)
            error = (signed(residual * _UNIT) << _HALF) + signed(variance * _UNIT)
            scratch.errors[symbol, index(place)] = error
            sums[_WHOLE, symbol] += error


@inlined
def _hand_down(state: State, scratch: Scratch, tree: int, layer: int, node: int, count: int, symbols: int) -> None:
    """Give a node two leaves, which take over its recent rounds."""
    parent, own, learned = state.nodes[node], state.trees[tree], state.status[0].learned
    parent.child, own.nodes = own.root + own.nodes, own.nodes + 2
    for child in range(parent.child, parent.child + 2):
        plant(state, child, symbols, signed(0))
    for place in range(count - 1, -1, -1):
        slot = scratch.sample[place]
        value = state.recent[recent_at(signed(parent.input), slot)]
        child = parent.child + holds(parent, value, bit_of(value))
        leaf, counts, then = state.nodes[child], edge_of(child, symbols) + COUNTS, learned - (learned - slot) % RECENT
        state.gaps[tree, slot] = then - leaf.latest if leaf.latest >= 0 else 0
        leaf.latest, leaf.wait = then, leaf.wait + 1
        state.pool[counts + 2 * state.outcomes[slot]] += 1.0
        for symbol in range(symbols):
            state.pool[counts + 2 * symbol + 1] += state.bases[layer, slot, symbol]
    for child in range(parent.child, parent.child + 2):
        state.nodes[child].rounds = state.nodes[child].wait = max(state.nodes[child].wait // 2, FIRST_WAIT)


@inlined
def _best_test(state: State, scratch: Scratch, number: int, count: int, draw: int, many: int | None) -> Test:
    """On the input with this number."""
    for place in range(count):
        scratch.sampled[index(place)] = state.recent[recent_at(number, scratch.sample[index(place)])]
    if state.sources[index(state.inputs[index(number)].source)].kind < VALUE:
        return _threshold_test(scratch, count, draw, many)
    leading = max(state.outcomes[scratch.sample[_pick(draw, count)]], first_free(many))
    return _set_test(scratch, count, leading, many)


@helper
def try_to_split(work: Work, tree: int, node: int) -> None:
    """A tree that has no room for the test is planted afresh."""
    settings, state, scratch, awake, many = work.settings, work.state, work.scratch, work.awake, work.many
    status, leaf, layer, symbols = state.status[0], state.nodes[node], tree // settings.trees, symbols_in(many)
    leaf.rounds = leaf.wait = min(2 * leaf.wait, _LONGEST_WAIT)
    if not _has_weight(state, scratch, awake, tree):
        return
    count = _gather(state, scratch, tree, leaf)
    _find_errors(settings, state, scratch, layer, node, count, many)
    # The draws depend on the round and the tree alone, so there is no generator to save.
    best, chosen, random = (settings.price, 0.0, 0.0, 0), -1, status.learned * len(state.trees) + tree
    for attempt in range(settings.tries if status.tested else 0):
        random = scrambled(random + 0x632BE59BD9B4E019)
        number = state.tested[_pick(random >> 32, status.tested)]
        # Among many columns, chance alone would seldom come back to the few that matter.
        if attempt % 2 == 0 and status.wins:
            number = state.winners[_pick(random >> 32, min(status.wins, WINNERS))]
        test = _best_test(state, scratch, number, count, scrambled(random), many)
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
