"""The context that leads a round down a generated tree: earlier outcomes or cells, packed as bits, latest first."""

from typing import Any, NamedTuple

from dgprune.conditions.kernels.recent import earlier_cell, earlier_outcome
from dgprune.graphs.kernels.layout import OUTCOME_COLUMN, State
from dgprune.graphs.kernels.styles import BYTE_TREES
from dgprune.jit.compiling import Array, inlined, kernel, signed
from dgprune.specialists.rounds import Progress


class Context(NamedTuple):
    """Word n of a context is source[position - n * stride], or 0 at and below `floor`."""

    latest: int  # word 0
    position: int
    floor: int
    stride: int
    bits: int  # fewer than the tree's if it reaches back to the start of the sequence


@inlined
def context_word(source: Array, position: int, floor: int, stride: int, number: int) -> int:
    """One word of a context that is longer than a word."""
    at = position - number * stride
    return source[at] if at > floor else 0


@inlined
def pushed(context: int, byte: int, style: int, symbol_bits: int, outcome: int) -> tuple[int, int]:
    """The latest 64 bits of context after an outcome, and the current byte's bits so far after a leading 1."""
    if style != BYTE_TREES:
        return context << symbol_bits | outcome, byte
    byte = byte << 1 | outcome
    if byte < 256:
        return context, byte
    for bit in range(8):
        context = context << 1 | byte >> bit & 1
    return context, 1


@inlined
def remember_outcome(history: Array, status: Any, style: int, symbol_bits: int, outcome: int) -> None:
    """Add a known outcome to the context, and to the history if one is kept."""
    status.context, status.byte_so_far = pushed(status.context, status.byte_so_far, style, symbol_bits, outcome)
    status.known += 1
    if len(history) and status.byte_so_far == 1:
        status.history_end += 1
        history[status.history_end] = status.context


@kernel
def restart(statuses: Array, progress: Progress) -> None:
    """Begin a sequence, with no history."""
    status = statuses[0]
    progress.counts[0].position = 0
    status.known, status.context, status.byte_so_far = 0, 0, 1
    status.history_start = status.history_end


@inlined
def enter_sequence(statuses: Array, progress: Progress, starts: Array, row: int, last: int) -> int:
    """Restart if `row` begins a sequence. Returns the row that begins the next one, or else `last`."""
    if len(starts):
        if starts[row]:
            restart(statuses, progress)
        for later in range(row + 1, last):
            if starts[later]:
                return later
    return last


@inlined
def outcome_context(status: Any, tree: Any, padded: int) -> Context:
    """The context of a tree on the outcomes alone. Its source is the history."""
    short = not padded and status.known < tree.bits >> tree.shift
    bits = status.known << tree.shift if short else tree.bits
    return Context(status.context, status.history_end, status.history_start, tree.stride, bits)


@inlined
def column_context(state: State, columns: Array, tree: Any, padded: int, peek: bool) -> Context:
    """Spell out a context of several columns at the free end of the pool, where a new leaf can keep it."""
    words, status = state.words, state.status[0]
    rounds, known = state.progress.counts[0].position, status.known
    floor = status.used - 1
    position = floor + tree.bits // 64 + 1
    if tree.bits > 64:  # a leaf holds a shorter one itself
        status.used = position + 1
    for at in range(floor + 1, position + 1):
        words[at] = 0
    bit, lag, column = signed(0), signed(1), signed(0)
    while bit < tree.bits:
        feature = columns[tree.first_column + column]
        is_outcome = feature == OUTCOME_COLUMN
        if not padded and lag > (known if is_outcome else rounds):
            break
        if is_outcome:
            value = earlier_outcome(state.recent, known, lag)
        else:
            value = earlier_cell(state.recent, rounds, feature, lag)
        if value == value:
            words[position - (bit >> 6)] |= signed(value != 0.0) << (bit & 63)
        elif not is_outcome and not peek:
            state.missing[feature].in_rounds += 1
        bit, column = bit + 1, column + 1
        if column == tree.columns:
            lag, column = lag + 1, signed(0)
    return Context(words[position], position, floor, signed(1), bit)
