"""Earlier outcomes packed as bits, the latest lowest, as context trees read them."""

from dgprune.conditions.kernels.kinds import HEAD_BYTE, HEAD_WORDS, WHOLE_BYTES
from dgprune.jit.compiling import Array, index, inlined


@inlined
def pushed(context: int, byte: int, symbol_bits: int, outcome: int) -> tuple[int, int]:
    """The latest 64 bits of context after an outcome, and the current byte's bits so far after a leading 1."""
    if symbol_bits != WHOLE_BYTES:
        return context << symbol_bits | outcome, byte
    byte = byte << 1 | outcome
    if byte < 256:
        return context, byte
    for bit in range(8):
        context = context << 1 | byte >> bit & 1
    return context, 1


@inlined
def add_to_context(words: Array, head: int, size: int, symbol_bits: int, outcome: int) -> None:
    """Push an outcome onto a context of `size` words."""
    latest = head + HEAD_WORDS
    context, byte = pushed(words[index(latest)], words[index(head + HEAD_BYTE)], symbol_bits, outcome)
    if byte == 1:
        shift = 8 if symbol_bits == WHOLE_BYTES else symbol_bits
        for at in range(latest + size - 1, latest, -1):
            words[at] = words[at] << shift | words[at - 1] >> 64 - shift & (1 << shift) - 1
    words[index(latest)], words[index(head + HEAD_BYTE)] = context, byte
