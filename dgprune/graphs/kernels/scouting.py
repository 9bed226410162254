"""Fetching ahead. Contexts are known before their rounds, so a large tree's rows can be on their way to the cache."""

from dgprune.graphs.kernels.contexts import child, pushed
from dgprune.graphs.kernels.layout import BYTE, FIRST_ROOT, OFFSET_MASK, RECENT, Shape
from dgprune.jit.compiling import Array, helper, prefetch, signed, unsigned

SCOUTS = 32
# Smaller trees stay in the cache, where scouting costs more than it saves.
SCOUTED_SLOTS = 2**19


@helper
def scout(
    shape: Shape, words: Array, clock: Array, bits: int, outcomes: Array, first: int, last: int, room: Array
) -> None:
    """Walk the paths of rows `first` to `last` in step, so that their cache misses overlap. Changes nothing."""
    recent, byte, walking, end = clock[RECENT], clock[BYTE], 0, bits if bits < 64 else 64
    for row in range(first, last):
        link = words[FIRST_ROOT + byte - 1]
        room[2 * walking], room[2 * walking + 1] = link, recent
        walking += link != 0 and link >> 32 < end
        if outcomes[row] >= 0:
            recent, byte = pushed(recent, byte, shape.style, shape.symbol_bits, signed(outcomes[row]))
    while walking:
        still = 0
        for i in range(walking):
            key = room[2 * i + 1]
            link = child(words, room[2 * i], key)
            prefetch(words, link & OFFSET_MASK)
            prefetch(words, (link & OFFSET_MASK) + shape.width - 1)
            room[unsigned(2 * still)], room[unsigned(2 * still + 1)] = link, key
            still += link >> 32 < end
        walking = still
