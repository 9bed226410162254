"""Prefetching. Contexts are known before their rounds, so a large tree's rows can be on their way to the cache."""

from typing import Any

from dgprune.conditions.kernels.packing import pushed
from dgprune.graphs.kernels.contexts import packed
from dgprune.graphs.kernels.layout import FIRST_ROOT, PACKED_BYTE, PACKED_WORDS, Batch, Tables, bits_of, row_of
from dgprune.graphs.kernels.tries import child
from dgprune.jit.compiling import Array, inlined, prefetch, signed, unsigned

PREFETCHED_ROUNDS = 32
# Smaller trees stay in the cache, where prefetching costs more than it saves.
SLOTS_IN_CACHE = 2**19


@inlined
def prefetch_paths(graph: Tables, words: Array, status: Any, batch: Batch, first: int, last: int, walks: Array) -> None:
    """Walk the paths of rows `first` to `last` in step, so that their cache misses overlap. Changes nothing.

    The walks that go on are counted by arithmetic, since a branch would wait for the very rows being fetched.
    """
    context, byte, walking, end = status.context, status.byte_so_far, 0, min(graph.trees[0].bits, 64)
    for row in range(first, last):
        if graph.packed_column >= 0:
            context = packed(graph, batch, row, signed(PACKED_WORDS))
            byte = packed(graph, batch, row, signed(PACKED_BYTE))
        link = words[FIRST_ROOT + byte - 1]
        walks[walking].link, walks[walking].context = link, context
        walking += link != 0 and bits_of(link) < end
        if batch.outcomes[row] >= 0:
            context, byte = pushed(context, byte, graph.symbol_bits, signed(batch.outcomes[row]))
    while walking:
        still = 0
        for i in range(walking):
            context = walks[i].context
            link = child(words, walks[i].link, context)
            prefetch(words, row_of(link))
            prefetch(words, row_of(link) + graph.width - 1)
            walks[unsigned(still)].link, walks[unsigned(still)].context = link, context
            still += bits_of(link) < end
        walking = still
