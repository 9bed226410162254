"""The one check of a loaded tree that needs a walk for each leaf."""

from dgprune.kernels.compiling import Array, kernel, signed
from dgprune.kernels.contexts import Context, context_word, descend
from dgprune.kernels.layout import CHILDREN


@kernel
def leaves_are_found(
    words: Array, root: int, bits: int, stride: int, source: Array, leaves: Array, rows: Array, depths: Array
) -> bool:
    """Whether each leaf's own context leads to it."""
    for leaf in leaves:
        position, floor = words[leaf + CHILDREN], words[leaf + CHILDREN + 1]
        recent = context_word(source, position, floor, stride, signed(0)) if bits > 64 else position
        count = descend(words, root, bits, source, Context(recent, position, floor, stride), rows, depths, signed(0))
        if rows[count - 1] != leaf:
            return False
    return True
