"""A graph's memory, from the named arrays of docs/format.md.

Every link and offset is computed here and none is read from the file, so checking the shape of the trees and the
range of each number is enough to keep the kernels in bounds.
"""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.kernels import layout
from dgprune.graphs.kernels.counters import MOST_DENSE
from dgprune.graphs.kernels.layout import AT_START, CHILDREN, COUNTER, FIRST_ROOT, TALLY, Memory
from dgprune.graphs.kernels.styles import BYTE_TREES
from dgprune.graphs.program import Plan
from dgprune.graphs.saving import (
    CLOCK_ARRAYS,
    START_LEAF_BITS,
    Chains,
    context_slots,
    mirrored,
    recent_places,
    require,
)
from dgprune.runs.engine import stored

_MOST_ROUNDS = 2**62
_MOST_SLOTS = 2**32


def restored_memory(plan: Plan, arrays: Mapping[str, Array]) -> Memory:
    """Raises StateError for arrays that do not fit the graph."""
    return _Loader(plan, arrays).memory()


class _Loader:
    def __init__(self, plan: Plan, arrays: Mapping[str, Array]) -> None:
        self._plan, self._arrays = plan, arrays
        self._memory = plan.first_memory()
        self._used = plan.fixed_slots

    def memory(self) -> Memory:
        plan, chains = self._plan, self._chains()
        # Room for the chains, for the entries of every list of counts, and for long contexts of columns.
        listed = sum(array.size for name, array in self._arrays.items() if name.endswith("_symbols"))
        spelled = int(plan.context_words[chains.trees[chains.is_leaf]].sum())
        self._used += len(chains.rows) * plan.shape.width
        size = self._used + 2 * listed + spelled
        require(size < _MOST_SLOTS, "trees")
        self._memory = plan.with_pool(self._memory, size)
        self._memory.pool[plan.fixed_slots :] = 0
        self._read_rounds()
        self._read_counts("node_counts", plan.counters)
        self._read_specialists("edge", plan.specialist_rows)
        self._link(chains)
        self._read_counts("chain_counts", chains.rows + COUNTER)
        self._read_specialists("chain", chains.rows)
        if plan.shape.prior:
            self._read_slots("chain_priors", chains.rows + plan.shape.prior, 2)
        spans = self._read_contexts(chains)
        self._memory.clock[layout.USED] = self._used
        return self._memory._replace(tape=self._tape(spans))

    def _numbers(self, name: str, shape: tuple[int, ...]) -> Array:
        """Weights, counts or losses: finite, and not negative."""
        numbers = stored(self._arrays, name, np.float64, shape)
        require(numbers.min(initial=0) >= 0 and numbers.max(initial=0) < np.inf, name)
        return numbers

    def _read_slots(self, name: str, offsets: Array, width: int) -> None:
        self._memory.pool[offsets[:, None] + np.arange(width)] = self._numbers(name, (len(offsets), width))

    def _allocate(self, slots: int) -> int:
        self._used += slots
        return self._used - slots

    def _read_rounds(self) -> None:
        """The counts of rounds, the loss, and the latest history."""
        plan, arrays, memory, clock = self._plan, self._arrays, self._memory, self._memory.clock
        for name, entry in CLOCK_ARRAYS.items():
            clock[entry] = stored(arrays, name, np.int64, (1,))[0]
        rounds, position, known = clock[[layout.ROWS, layout.POSITION, layout.KNOWN]].tolist()
        require(0 <= known <= position <= rounds < _MOST_ROUNDS, "counts of rounds")
        require(0 <= clock[layout.SCORED] <= rounds and -1 <= clock[layout.FIRST_INFINITE] < rounds, "counts of rounds")
        require(1 <= clock[layout.BYTE] <= (255 if plan.style == BYTE_TREES else 1), "latest bits")
        memory.pool[layout.TOTAL_LOSS : FIRST_ROOT] = self._numbers("loss", (2,))
        memory.misses[0] = stored(arrays, "missing", np.int64, memory.misses[0].shape)
        places = recent_places(known, plan)
        memory.rings[0, places] = stored(arrays, "recent_outcomes", np.uint8, places.shape)
        require(memory.rings[0] < plan.shape.symbols, "recent_outcomes")
        places = recent_places(position, plan)
        memory.rings[1:, places] = stored(arrays, "recent_cells", np.float64, (plan.shape.lagged, len(places)))

    def _read_specialists(self, kind: str, rows: Array) -> None:
        self._read_slots(f"{kind}_weights", rows, 2)
        if ledger := self._plan.shape.ledger:
            self._read_slots(f"{kind}_losses", rows + ledger, 2)
            self._read_counts(f"{kind}_tallies", rows + ledger + TALLY)

    def _read_counts(self, name: str, counters: Array) -> None:
        pool, words, symbols = self._memory.pool, self._memory.words, self._plan.shape.symbols
        if symbols <= MOST_DENSE:
            self._read_slots(name, counters, symbols)
            return
        sizes = stored(self._arrays, f"{name}_sizes", np.int32, counters.shape).astype(np.int64)
        require(sizes >= 0, name)
        listed = stored(self._arrays, f"{name}_symbols", np.int32, (sizes.sum(),)).astype(np.int64)
        require((listed >= 0) & (listed < symbols), name)
        owners = np.repeat(np.arange(len(counters)), sizes)
        require(np.diff(np.sort(owners * symbols + listed)) > 0, name)  # no list has a symbol twice
        entries = self._allocate(2 * len(listed)) + 2 * np.arange(len(listed))
        pool[counters], pool[entries] = self._numbers(f"{name}_totals", sizes.shape), self._numbers(name, listed.shape)
        is_first, is_last = np.diff(owners, prepend=-1) > 0, np.diff(owners, append=len(counters)) > 0
        words[counters[owners[is_first]] + 1] = entries[is_first]
        words[entries + 1] = listed << 32 | np.where(is_last, 0, entries + 2)

    def _chains(self) -> Chains:
        plan, arrays = self._plan, self._arrays
        trees = stored(arrays, "chain_trees", np.int32, (None,))
        bits = stored(arrays, "chain_bits", np.int32, trees.shape).astype(np.int64)
        require((trees >= 0) & (trees < len(plan.trees)), "trees")
        tree_bits = plan.program.trees["bits"][trees]
        require((bits >= START_LEAF_BITS) & (bits <= tree_bits), "trees")
        chains = Chains(
            rows=plan.fixed_slots + plan.shape.width * np.arange(len(trees)),
            trees=trees,
            bits=np.where(bits == START_LEAF_BITS, AT_START, bits),
            children=stored(arrays, "chain_children", np.uint8, trees.shape),
            has_start_leaf=stored(arrays, "chain_start_leaves", np.bool_, trees.shape) != 0,
        )
        require((chains.children <= 2) & (chains.is_leaf == (chains.bits >= tree_bits)), "trees")
        # Only a whole number of symbols can reach back to the start.
        symbol_bits = 1 << plan.program.trees["shift"][trees[chains.has_start_leaf]]
        require(bits[chains.has_start_leaf] % symbol_bits == 0, "start leaves")
        require(not (plan.shape.padded and chains.has_start_leaf.any()), "start leaves")
        return chains

    def _link(self, chains: Chains) -> None:
        """Breadth first, the roots come first, and then each chain's children in turn."""
        words, trees, bits = self._memory.words, chains.trees, chains.bits
        sizes = chains.children.astype(np.int64) + chains.has_start_leaf
        roots = len(sizes) - int(sizes.sum())
        require(roots >= 0 and (np.diff(trees[:roots]) > 0).all(), "trees")
        # A child fixes more bits than its parent, so no chain is its own ancestor and no path is too long.
        require((trees[roots:] == np.repeat(trees, sizes)) & (bits[roots:] > np.repeat(bits, sizes)), "trees")
        ends = roots + np.cumsum(sizes)
        start_leaves = ends[chains.has_start_leaf] - 1
        require(np.array_equal(start_leaves, np.flatnonzero(bits == AT_START)), "start leaves")
        links, inner = bits << 32 | chains.rows, sizes > 0
        words[FIRST_ROOT + trees[:roots]] = links[:roots]
        parents, first_child = chains.rows[inner], (ends - sizes)[inner]
        words[parents + CHILDREN] = links[first_child]
        words[parents + CHILDREN + 1] = links[first_child + (chains.children[inner] == 2)]
        places = chains.rows[chains.has_start_leaf] // self._plan.shape.width
        self._memory.start_leaves[places] = chains.rows[start_leaves]

    def _read_contexts(self, chains: Chains) -> Array:
        """Give each leaf its context. Returns the spans of the history that they read."""
        plan, arrays, words, is_leaf = self._plan, self._arrays, self._memory.words, chains.is_leaf
        keys, trees = chains.rows[is_leaf] + CHILDREN, chains.trees[is_leaf]
        on_tape, spelled = plan.on_tape[trees], plan.context_words[trees] > 0
        short = keys[~on_tape & ~spelled]
        words[short] = stored(arrays, "short_contexts", np.int64, short.shape)
        sizes = plan.context_words[trees[spelled]]
        positions = self._allocate(int(sizes.sum())) + np.cumsum(sizes) - 1
        words[context_slots(positions, sizes)] = stored(arrays, "column_contexts", np.int64, (sizes.sum(),))
        words[keys[spelled]], words[keys[spelled] + 1] = positions, positions - sizes
        spans = stored(arrays, "history_contexts", np.int64, (int(on_tape.sum()), 2))
        words[keys[on_tape] + 1], words[keys[on_tape]] = spans.T
        return spans

    def _tape(self, spans: Array) -> Array:
        """After each entry of the history, the latest 64 bits of its sequence."""
        plan, clock, entry_bits = self._plan, self._memory.clock, self._plan.tape_entry_bits
        entries = stored(self._arrays, "history", np.uint8, (None if plan.tape_reach else 0,))
        floor = int(stored(self._arrays, "history_start", np.int64, (1,))[0])
        require(0 <= floor <= len(entries), "contexts")
        require((spans[:, 0] >= 0) & (spans[:, 0] <= spans[:, 1]) & (spans[:, 1] <= len(entries)), "contexts")
        require(entries.max(initial=0) < (256 if plan.style == BYTE_TREES else plan.shape.symbols), "contexts")
        if not plan.tape_reach:
            return self._memory.tape
        clock[layout.TAPE_HEAD], clock[layout.TAPE_FLOOR] = len(entries), floor
        clock[layout.TAPE_KEPT] = spans[:, 1].max(initial=0)
        tape = np.zeros(len(entries) + 1, np.int64)
        tape[1:] = mirrored(entries) if plan.style == BYTE_TREES else entries
        # A sequence that no context reads may run on into the next, so these starts are all that matter.
        starts = np.zeros(len(tape), np.int64)
        starts[spans[:, 0]], starts[floor] = spans[:, 0], floor
        in_sequence = np.arange(1, len(tape)) - np.maximum.accumulate(starts)[:-1]
        held = 1  # the entries that each word holds so far
        while held * entry_bits < 64:
            later = 1 + np.flatnonzero(in_sequence > held)
            tape[later] |= tape[later - held] << held * entry_bits
            held *= 2
        return tape
