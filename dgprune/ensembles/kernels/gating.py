"""The gates of the blend for a file's bits. Each picks a row of offsets, which are added to the blend's exponents.

A tree cannot know that the text has lately been easy or hard to predict. The gates can, and so know which to trust.
"""

from typing import Any, NamedTuple

import numpy as np

from dgprune.jit.compiling import Array, inlined, record

GATES = 4
OFFSET_STEP = 0.003
_SURPRISING = 0.65  # an outcome that the blend gave less
_BYTES_NOTED = 6
_LONGEST_CALM = 255  # rounds
# Where each gate's rows begin.
_BY_BYTE_SO_FAR, _BY_LAST_BYTE, _BY_CALM, _BY_SURPRISES = 0, 256, 512, 576
_ROWS = _BY_SURPRISES + (8 << _BYTES_NOTED)

RECENT = record(
    byte_so_far="i8",  # a 1, and then the bits of the current byte
    place="i8",  # how many those are
    last_byte="i8",
    calm="i8",  # rounds since the last surprise
    surprises="i8",  # a bit for each of the latest bytes, the current one lowest: whether it had any
)
RECENT_AT_START = (1, 0, 0, 0, 0)
RECENT_AT_MOST = (255, 7, 255, _LONGEST_CALM, (1 << _BYTES_NOTED) - 1)


class Gates(NamedTuple):
    """What they have learned, and what they remember of the sequence. A blend without gates has no offsets."""

    offsets: Array  # a column for each member, and one for a constant
    recent: Array  # one record
    rows: Array  # room for those that a round picks

    @classmethod
    def at_start(cls, members: int, gated: bool) -> Gates:
        """With every offset 0."""
        return cls(
            np.zeros((_ROWS * gated, members + 1)), np.array([RECENT_AT_START], RECENT), np.zeros(GATES, np.int64)
        )

    def restart(self) -> None:
        """Begin a new sequence."""
        self.recent[0] = RECENT_AT_START


@inlined
def pick_rows(gates: Gates, is_start: bool) -> None:
    """Fill in `gates.rows` for the next round."""
    recent, rows = gates.recent[0], gates.rows
    if is_start:
        recent.byte_so_far, recent.place, recent.last_byte, recent.calm, recent.surprises = RECENT_AT_START
    rows[0], rows[1] = _BY_BYTE_SO_FAR + recent.byte_so_far, _BY_LAST_BYTE + recent.last_byte
    rows[2], rows[3] = _BY_CALM + (recent.calm >> 2), _BY_SURPRISES + 8 * recent.surprises + recent.place


@inlined
def remember(recent: Any, outcome: int, chance: float) -> None:
    """Move on by an outcome, which the blend gave this chance."""
    is_surprise = chance < _SURPRISING
    recent.calm = min(recent.calm + 1, _LONGEST_CALM) * (not is_surprise)
    recent.surprises |= is_surprise
    recent.byte_so_far, recent.place = (recent.byte_so_far << 1 | outcome) & 255, recent.place + 1
    if recent.place == 8:
        recent.last_byte, recent.byte_so_far, recent.place = recent.byte_so_far, 1, 0
        recent.surprises = recent.surprises << 1 & (1 << _BYTES_NOTED) - 1
