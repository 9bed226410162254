"""A graph's state, from the named arrays of docs/format.md.

Every link and offset is computed here and none is read from the file, so checking the shape of the trees and the
range of each number is enough to keep the kernels in bounds.
"""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.kernels.counters import ENTRY_LINK, ENTRY_SLOTS, MOST_DENSE, UNIT, fill_lists
from dgprune.graphs.kernels.kneser_ney import LEAST_DISCOUNT, MOST_DISCOUNT
from dgprune.graphs.kernels.layout import (
    AT_START,
    CHILDREN,
    COUNTER,
    DISCOUNTS,
    FIRST_ROOT,
    HIGH_HALF,
    LEAF_CONTEXT,
    LEAF_FLOOR,
    LOW_HALF_MASK,
    State,
)
from dgprune.graphs.kernels.styles import BYTE_TREES
from dgprune.graphs.saving import (
    PROGRESS_ARRAYS,
    START_LEAF_BITS,
    STATUS_ARRAYS,
    Chains,
    baseline_slots,
    context_slots,
    mirrored,
    require,
)
from dgprune.graphs.sightings import Sightings
from dgprune.graphs.state import first_state, with_pool
from dgprune.runs.engine import stored

_MOST_ROUNDS = 2**62
_MOST_SLOTS = 2**32


def restored_state(compiled: CompiledGraph, arrays: Mapping[str, Array]) -> State:
    """Raises StateError for arrays that do not fit the graph."""
    return _Loader(compiled, arrays).load()


class _Loader:
    """Fills a fresh state from the arrays, checking each as it goes."""

    def __init__(self, compiled: CompiledGraph, arrays: Mapping[str, Array]) -> None:
        self._compiled, self._arrays = compiled, arrays
        self._state = first_state(compiled)
        self._used = compiled.fixed_slots

    def load(self) -> State:
        """The whole state."""
        compiled, chains = self._compiled, self._chains()
        # Room for the chains, for the entries of every list of counts, and for long contexts of columns.
        listed = sum(array.size for name, array in self._arrays.items() if name.endswith("_symbols"))
        spelled = int(compiled.context_words[chains.trees[chains.is_leaf]].sum())
        self._used += len(chains.rows) * compiled.tables.width
        size = self._used + (ENTRY_SLOTS + 1) * listed + spelled
        require(size < _MOST_SLOTS, "trees")
        self._state = with_pool(compiled, self._state, size)
        self._state.pool[compiled.fixed_slots :] = 0
        self._read_rounds()
        self._read_counts("node_counts", compiled.counters)
        self._read_specialists("edge", compiled.specialist_rows)
        self._link(chains)
        self._read_counts("chain_counts", chains.rows + COUNTER)
        self._read_specialists("chain", chains.rows)
        if compiled.tables.prior_at:
            self._read_slots("chain_priors", chains.rows + compiled.tables.prior_at, 2)
        for name, place in baseline_slots(compiled, chains).items():
            self._read_slots(name, *place)
        if compiled.discounts:
            discounts = self._numbers("discounts", (compiled.discounts,))
            require((discounts >= LEAST_DISCOUNT) & (discounts <= MOST_DISCOUNT), "discounts")
            self._state.pool[DISCOUNTS:][: compiled.discounts] = discounts
        spans = self._read_contexts(chains)
        self._state.status["used"] = self._used
        return self._state._replace(history=self._history(spans))

    def _numbers(self, name: str, shape: tuple[int, ...]) -> Array:
        """Weights, counts or losses: finite, and not negative."""
        numbers = stored(self._arrays, name, np.float64, shape)
        require(numbers.min(initial=0) >= 0 and numbers.max(initial=0) < np.inf, name)
        return numbers

    def _read_slots(self, name: str, offsets: Array, width: int) -> None:
        self._state.pool[offsets[:, None] + np.arange(width)] = self._numbers(name, (len(offsets), width))

    def _allocate(self, slots: int) -> int:
        self._used += slots
        return self._used - slots

    def _read_rounds(self) -> None:
        """The counts of rounds, the loss, and the latest context."""
        compiled, arrays, state = self._compiled, self._arrays, self._state
        counts, status = state.progress.counts[0], state.status[0]
        for owner, fields in ((counts, PROGRESS_ARRAYS), (status, STATUS_ARRAYS)):
            for name, field in fields.items():
                owner[field] = stored(arrays, name, np.int64, (1,))[0]
        rounds, position, known = int(counts["rows"]), int(counts["position"]), int(status["known"])
        require(0 <= known <= position <= rounds < _MOST_ROUNDS, "counts of rounds")
        require(0 <= counts["scored"] <= rounds and -1 <= counts["first_infinite"] < rounds, "counts of rounds")
        require(1 <= status["byte_so_far"] <= (255 if compiled.style == BYTE_TREES else 1), "latest bits")
        loss = self._numbers("loss", (2,))
        if compiled.graph.loss == "log":
            state.progress.probability[:] = loss
        else:
            _, counts["summed_loss"] = loss
        state.missing["in_rounds"] = stored(arrays, "missing", np.int64, state.missing.shape)
        Sightings(compiled, state.seen).restore(arrays)

    def _read_specialists(self, kind: str, rows: Array) -> None:
        self._read_slots(f"{kind}_weights", rows, 2)
        if loss_at := self._compiled.tables.loss_at:
            self._read_slots(f"{kind}_losses", rows + loss_at, 2)
            self._read_counts(f"{kind}_tallies", rows + self._compiled.tables.tally_at)

    def _read_counts(self, name: str, counters: Array) -> None:
        pool, words, symbols = self._state.pool, self._state.words, self._compiled.tables.symbols
        if symbols <= MOST_DENSE:
            self._read_slots(name, counters, symbols)
            return
        sizes = stored(self._arrays, f"{name}_sizes", np.int32, counters.shape).astype(np.int64)
        require(sizes >= 0, name)
        listed = stored(self._arrays, f"{name}_symbols", np.int32, (int(sizes.sum()),)).astype(np.int64)
        require((listed >= 0) & (listed < symbols), name)
        owners = np.repeat(np.arange(len(counters)), sizes)
        require(np.diff(np.sort(owners * symbols + listed)) > 0, name)  # no list has a symbol twice
        pool[counters], status = self._numbers(f"{name}_totals", sizes.shape), self._state.status
        status["used"] = self._used
        fill_lists(pool, words, status, counters, sizes, listed, self._numbers(name, listed.shape))
        self._used = int(status["used"][0])
        if f"{name}_units" in self._arrays:
            firsts = words[counters[sizes > 0] + ENTRY_LINK] & LOW_HALF_MASK
            pool[firsts + UNIT] = units = self._numbers(f"{name}_units", firsts.shape)
            require((units > 0) & (units <= 1), name)

    def _chains(self) -> Chains:
        compiled, arrays = self._compiled, self._arrays
        trees = stored(arrays, "chain_trees", np.int32, (None,))
        bits = stored(arrays, "chain_bits", np.int32, trees.shape).astype(np.int64)
        require((trees >= 0) & (trees < len(compiled.trees)), "trees")
        tree_bits = compiled.tables.trees["bits"][trees]
        require((bits >= START_LEAF_BITS) & (bits <= tree_bits), "trees")
        chains = Chains(
            rows=compiled.fixed_slots + compiled.tables.width * np.arange(len(trees)),
            trees=trees,
            bits=np.where(bits == START_LEAF_BITS, AT_START, bits),
            children=stored(arrays, "chain_children", np.uint8, trees.shape),
            has_start_leaf=stored(arrays, "chain_start_leaves", np.bool_, trees.shape) != 0,
        )
        require((chains.children <= 2) & (chains.is_leaf == (chains.bits >= tree_bits)), "trees")
        # Only a whole number of symbols can reach back to the start.
        symbol_bits = 1 << compiled.tables.trees["shift"][trees[chains.has_start_leaf]]
        require(bits[chains.has_start_leaf] % symbol_bits == 0, "start leaves")
        require(not (compiled.tables.padded and chains.has_start_leaf.any()), "start leaves")
        return chains

    def _link(self, chains: Chains) -> None:
        """Breadth first, the roots come first, and then each chain's children in turn."""
        words, trees, bits = self._state.words, chains.trees, chains.bits
        sizes = chains.children.astype(np.int64) + chains.has_start_leaf
        roots = len(sizes) - int(sizes.sum())
        require(roots >= 0 and (np.diff(trees[:roots]) > 0).all(), "trees")
        # A child fixes more bits than its parent, so no chain is its own ancestor and no path is too long.
        require((trees[roots:] == np.repeat(trees, sizes)) & (bits[roots:] > np.repeat(bits, sizes)), "trees")
        ends = roots + np.cumsum(sizes)
        start_leaves = ends[chains.has_start_leaf] - 1
        require(np.array_equal(start_leaves, np.flatnonzero(bits == AT_START)), "start leaves")
        links, inner = bits << HIGH_HALF | chains.rows, sizes > 0
        words[FIRST_ROOT + trees[:roots]] = links[:roots]
        parents, first_child = chains.rows[inner], (ends - sizes)[inner]
        words[parents + CHILDREN] = links[first_child]
        words[parents + CHILDREN + 1] = links[first_child + (chains.children[inner] == 2)]
        places = chains.rows[chains.has_start_leaf] // self._compiled.tables.width
        self._state.start_leaves[places] = chains.rows[start_leaves]

    def _read_contexts(self, chains: Chains) -> Array:
        """Give each leaf its context. Returns the spans of the history that they read."""
        compiled, arrays, words, is_leaf = self._compiled, self._arrays, self._state.words, chains.is_leaf
        leaves, trees = chains.rows[is_leaf], chains.trees[is_leaf]
        in_history, spelled = compiled.in_history[trees], compiled.context_words[trees] > 0
        short = leaves[~in_history & ~spelled] + LEAF_CONTEXT
        words[short] = stored(arrays, "short_contexts", np.int64, short.shape)
        sizes = compiled.context_words[trees[spelled]]
        positions = self._allocate(int(sizes.sum())) + np.cumsum(sizes) - 1
        words[context_slots(positions, sizes)] = stored(arrays, "column_contexts", np.int64, (sizes.sum(),))
        words[leaves[spelled] + LEAF_CONTEXT], words[leaves[spelled] + LEAF_FLOOR] = positions, positions - sizes
        spans = stored(arrays, "history_contexts", np.int64, (int(in_history.sum()), 2))
        words[leaves[in_history] + LEAF_FLOOR], words[leaves[in_history] + LEAF_CONTEXT] = spans.T
        return spans

    def _history(self, spans: Array) -> Array:
        """After each entry of the history, the latest 64 bits of its sequence."""
        compiled, status, entry_bits = self._compiled, self._state.status, self._compiled.history_entry_bits
        entries = stored(self._arrays, "history", compiled.history_type, (None if compiled.history_reach else 0,))
        floor = int(stored(self._arrays, "history_start", np.int64, (1,))[0])
        require(0 <= floor <= len(entries), "contexts")
        require((spans[:, 0] >= 0) & (spans[:, 0] <= spans[:, 1]) & (spans[:, 1] <= len(entries)), "contexts")
        require(entries.max(initial=0) < (256 if compiled.style == BYTE_TREES else compiled.tables.symbols), "contexts")
        if not compiled.history_reach:
            return self._state.history
        status["history_end"], status["history_start"] = len(entries), floor
        status["history_needed"] = spans[:, 1].max(initial=0)
        history = np.zeros(len(entries) + 1, np.int64)
        history[1:] = mirrored(entries) if compiled.style == BYTE_TREES else entries
        # A sequence that no context reads may run on into the next, so these starts are all that matter.
        starts = np.zeros(len(history), np.int64)
        starts[spans[:, 0]], starts[floor] = spans[:, 0], floor
        in_sequence = np.arange(1, len(history)) - np.maximum.accumulate(starts)[:-1]
        held = 1  # the entries that each word holds so far
        while held * entry_bits < 64:
            later = 1 + np.flatnonzero(in_sequence > held)
            history[later] |= history[later - held] << held * entry_bits
            held *= 2
        return history
