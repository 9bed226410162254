"""The context that leads a round down a generated tree: earlier outcomes or cells, packed as bits, latest first."""

from typing import Any, NamedTuple

from dgprune.conditions.kernels.packing import pushed
from dgprune.graphs.kernels.layout import PACKED_KNOWN, PACKED_WORDS, Batch, State, Tables
from dgprune.graphs.kernels.styles import FROM_BITS, FROM_PACKED
from dgprune.jit.compiling import Array, index, inlined, kernel, signed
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
def remember_outcome(history: Array, status: Any, symbol_bits: int, outcome: int) -> None:
    """Add a known outcome to the context, and to the history if one is kept."""
    status.context, status.byte_so_far = pushed(status.context, status.byte_so_far, symbol_bits, outcome)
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
def position_of(graph: Tables, state: State, batch: Batch, row: int) -> int:
    """How many rounds of a row's sequence came before it."""
    if graph.position_column < 0:
        return signed(state.progress.counts[0].position)
    return signed(batch.columns[index(graph.position_column), index(row)])


@inlined
def packed(graph: Tables, batch: Batch, row: int, part: int) -> int:
    """One part of the context that comes with a row."""
    word: int = batch.words[index(graph.packed_column + part), index(row)]
    return word


@inlined
def _bits_known(tree: Any, known: int, padded: int) -> int:
    bits: int = known << tree.shift if not padded and known < tree.bits >> tree.shift else tree.bits
    return bits


@inlined
def outcome_context(status: Any, tree: Any, padded: int) -> Context:
    """The context of a tree on the outcomes that the kernel has seen. Its source is the history."""
    bits = _bits_known(tree, status.known, padded)
    return Context(status.context, status.history_end, status.history_start, tree.stride, bits)


@inlined
def _spell_bits(graph: Tables, state: State, tree: Any, batch: Batch, row: int, position: int, peek: bool) -> int:
    for bit in range(tree.bits):
        level = graph.levels[index(tree.first_column + bit)]
        if not graph.padded and level.lag > batch.columns[index(level.reach), index(row)]:
            return bit
        value = batch.columns[index(level.column), index(row)]
        if value == value:
            state.words[position - (bit >> 6)] |= signed(value != 0.0) << (bit & 63)
        elif level.counted and not peek:
            state.missing[level.counted_under].in_rounds += 1
    return signed(tree.bits)


@inlined
def _spell_values(graph: Tables, state: State, tree: Any, batch: Batch, row: int, position: int, peek: bool) -> int:
    for number in range(tree.bits >> 6):
        level = graph.levels[tree.first_column + number]
        value = batch.columns[level.column, row]
        if value != value:
            state.missing[level.counted_under].in_peeks += peek and level.in_own_row != 0
            state.missing[level.counted_under].in_rounds += not peek and level.counted != 0
            return number << 6
        state.pool[position - number] = value + 0.0  # -0 is 0
    return signed(tree.bits)


@inlined
def column_context(graph: Tables, state: State, tree: Any, batch: Batch, row: int, peek: bool) -> Context:
    """Spell out a context from a row's columns at the free end of the pool, where a new leaf can keep it."""
    words, status = state.words, state.status[0]
    floor = status.used - 1
    position = floor + tree.bits // 64 + 1
    if tree.bits > 64:  # a leaf holds a shorter one itself
        status.used = position + 1
    for at in range(floor + 1, position + 1):
        words[at] = 0
    if tree.source == FROM_PACKED:
        for number in range((tree.bits + 63) // 64):
            words[position - number] = packed(graph, batch, row, PACKED_WORDS + number)
        bits = _bits_known(tree, packed(graph, batch, row, signed(PACKED_KNOWN)), graph.padded)
    elif tree.source == FROM_BITS:
        bits = _spell_bits(graph, state, tree, batch, row, position, peek)
    else:
        bits = _spell_values(graph, state, tree, batch, row, position, peek)
    return Context(words[position], position, floor, signed(1), bits)
