"""The gates of the blend for a file's bits. Each picks a row of offsets, which are added to the blend's exponents.

A tree cannot know that the text has lately been easy or hard to predict. The gates can, and so know which to trust.
"""

from typing import Any, NamedTuple

from dgprune.ensembles.kernels.blending import LEAST, Blend, multiply_chances, step_size
from dgprune.jit.compiling import Array, exp, index, inlined, kernel, log, record, signed, stepping_kernel
from dgprune.specialists.rounds import LEARN, PEEK, teaches

GATES = 4
_OFFSET_STEP = 0.003
_SURPRISING = 0.65  # an outcome that the blend gave less
_BYTES_NOTED = 6
_LONGEST_CALM = 255  # rounds
# Where each gate's rows begin.
_BY_BYTE_SO_FAR, _BY_LAST_BYTE, _BY_CALM, _BY_SURPRISES = 0, 256, 512, 576
ROWS = _BY_SURPRISES + (8 << _BYTES_NOTED)

RECENT = record(
    byte_so_far="i8",  # a 1, and then the bits of the current byte
    place="i8",  # how many those are
    last_byte="i8",
    calm="i8",  # rounds since the last surprise
    surprises="i8",  # a bit for each of the latest bytes, the current one lowest: whether it had any
)
RECENT_AT_START = (1, 0, 0, 0, 0)
RECENT_AT_MOST = (255, 7, 255, _LONGEST_CALM, (1 << _BYTES_NOTED) - 1)


class GateArrays(NamedTuple):
    """What the gates have learned, and what they remember."""

    offsets: Array  # a column for each member, and one for a constant
    recent: Array  # a record for each group
    rows: Array  # room for those that a round picks


@inlined
def _restart(histories: Array) -> None:
    for recent in histories:
        recent.byte_so_far, recent.place, recent.last_byte, recent.calm, recent.surprises = RECENT_AT_START


@inlined
def _pick_rows(recent: Any, rows: Array) -> None:
    rows[0], rows[1] = _BY_BYTE_SO_FAR + recent.byte_so_far, _BY_LAST_BYTE + recent.last_byte
    rows[2], rows[3] = _BY_CALM + (recent.calm >> 2), _BY_SURPRISES + 8 * recent.surprises + recent.place


@inlined
def _remember(recent: Any, outcome: int, chance: float) -> None:
    """Move on by an outcome, which the blend gave this chance."""
    is_surprise = chance < _SURPRISING
    recent.calm = min(recent.calm + 1, _LONGEST_CALM) * (not is_surprise)
    recent.surprises |= is_surprise
    recent.byte_so_far, recent.place = (recent.byte_so_far << 1 | outcome) & 255, recent.place + 1
    if recent.place == 8:
        recent.last_byte, recent.byte_so_far, recent.place = recent.byte_so_far, 1, 0
        recent.surprises = recent.surprises << 1 & (1 << _BYTES_NOTED) - 1


@kernel
def blend_with_gates(
    own: Blend, gates: GateArrays, p: Array, outcomes: Array, scored: Array, starts: Array, places: Array, mode: int
) -> None:
    """`blend` for two symbols, with the gates' offsets. They see all `outcomes`, and learn the `scored` ones.

    `starts` and `places`, which may be empty, say which rounds begin a sequence, and which history each has.
    """
    exponents, odds, offsets, rows, members = own.exponents, own.odds, gates.offsets, gates.rows, len(own.odds)
    for row in range(len(outcomes)):
        if len(starts) and starts[row]:
            _restart(gates.recent)
        recent = gates.recent[places[row] if len(places) else 0]
        _pick_rows(recent, rows)
        score = 0.0
        for gate in range(GATES):
            score += offsets[index(rows[gate]), members]
        for member in range(members):
            odds[member, 1] = log((p[member, row, 0] + LEAST) / (1.0 - p[member, row, 0] + LEAST))
            exponent = exponents[member]
            for gate in range(GATES):
                exponent += offsets[index(rows[gate]), member]
            score += exponent * odds[member, 1]
        forecast = p[members, row, 0] = min(max(1.0 / (1.0 + exp(-score)), LEAST), 1.0 - LEAST)
        if outcomes[row] < 0 or mode == PEEK:
            continue
        error = outcomes[row] - forecast
        _remember(recent, signed(outcomes[row]), 1.0 - abs(error))
        if teaches(mode) and scored[row] >= 0:
            step = step_size(own)
            for member in range(members):
                exponents[member] += step * error * odds[member, 1]
                for gate in range(GATES):
                    offsets[index(rows[gate]), member] += _OFFSET_STEP * error * odds[member, 1]
            for gate in range(GATES):
                offsets[index(rows[gate]), members] += _OFFSET_STEP * error


@stepping_kernel
def gated_step(box: Any, outcome: int, mode: int) -> Any:
    """`blend_step` with gates, and with no groups."""
    own, likelihoods, gates, (p, _, scored, outcomes, starts, _), places = box[0]
    outcomes[0], scored[0] = outcome, outcome if mode == LEARN else -1
    blend_with_gates(own, gates, p, outcomes, scored, starts, places, mode)
    multiply_chances(p, scored, likelihoods)
    return 0.0
