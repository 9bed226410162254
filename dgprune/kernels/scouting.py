"""Fetching ahead. Contexts are known before their rounds, so a large tree's rows can be on their way to the cache."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from dgprune.kernels.compiling import Array, helper, signed, unsigned
from dgprune.kernels.contexts import child, pushed
from dgprune.kernels.layout import BYTE, FIRST_ROOT, OFFSET_MASK, RECENT, Shape

SCOUTS = 32
# Smaller trees stay in the cache, where scouting costs more than it saves.
SCOUTED_SLOTS = 2**19


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        small = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, small, small, small])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, small(0), small(3), small(1)])

    return types.void(array, index), generate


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
            _prefetch(words, link & OFFSET_MASK)
            _prefetch(words, (link & OFFSET_MASK) + shape.width - 1)
            room[unsigned(2 * still)], room[unsigned(2 * still + 1)] = link, key
            still += link >> 32 < end
        walking = still
