"""What a graph has learned, as the named arrays of docs/format.md. graph_loading.py goes the other way."""

from typing import Any, NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.graphs.kernels import layout
from dgprune.graphs.kernels.counters import MOST_DENSE
from dgprune.graphs.kernels.layout import AT_START, CHILDREN, COUNTER, FIRST_ROOT, OFFSET_MASK, TALLY, Memory
from dgprune.graphs.kernels.styles import BYTE_TREES
from dgprune.graphs.program import Plan

# The arrays of one number, and where the clock keeps it.
CLOCK_ARRAYS = {
    "rounds": layout.ROWS,
    "scored_rounds": layout.SCORED,
    "first_infinite_round": layout.FIRST_INFINITE,
    "sequence_rounds": layout.POSITION,
    "sequence_outcomes": layout.KNOWN,
    "context": layout.RECENT,
    "byte_so_far": layout.BYTE,
}
START_LEAF_BITS = -1


class Chains(NamedTuple):
    """The rows of all the generated trees, breadth first."""

    rows: Array
    trees: Array
    bits: Array  # of the context that each fixes, or AT_START
    children: Array  # how many, without a start leaf
    has_start_leaf: Array

    @property
    def is_leaf(self) -> Array:
        is_leaf: Array = (self.children == 0) & ~self.has_start_leaf
        return is_leaf


def require(condition: Any, what: str) -> None:
    """Refuse a state in which `what` does not meet the condition everywhere."""
    if not np.all(condition):
        raise StateError(f"its {what} do not fit its model")


def context_slots(positions: Array, sizes: Array) -> Array:
    """Where the words of each long context of columns are: they lie backwards in the pool, from its position."""
    word_numbers = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    slots: Array = np.repeat(positions, sizes) - word_numbers
    return slots


def recent_places(count: int, plan: Plan) -> Array:
    """Where a ring holds those of a sequence's `count` values that a lag can still reach, oldest first."""
    return np.arange(max(count - plan.longest_lag, 0), count) & (plan.ring_size - 1)


def mirrored(octets: Array) -> Array:
    """Bytes with their bits in reverse order: a context reads each byte from its high bit."""
    return np.packbits(np.unpackbits(octets), bitorder="little")


def learned_arrays(plan: Plan, memory: Memory) -> dict[str, Array]:
    """Copies of everything that a graph needs to go on, and to report."""
    clock, chains = memory.clock, _chains(plan, memory)
    return {
        **{name: clock[[entry]] for name, entry in CLOCK_ARRAYS.items()},
        "loss": memory.pool[layout.TOTAL_LOSS : FIRST_ROOT].copy(),
        "missing": memory.misses[0].copy(),
        "recent_outcomes": memory.rings[0, recent_places(clock[layout.KNOWN], plan)].astype(np.uint8),
        "recent_cells": np.ascontiguousarray(memory.rings[1:, recent_places(clock[layout.POSITION], plan)]),
        **_counts("node_counts", plan, memory, plan.counters),
        **_specialists("edge", plan, memory, plan.specialist_rows),
        "chain_trees": chains.trees.astype(np.int32),
        "chain_bits": np.where(chains.bits == AT_START, START_LEAF_BITS, chains.bits).astype(np.int32),
        "chain_children": chains.children,
        "chain_start_leaves": chains.has_start_leaf,
        **_counts("chain_counts", plan, memory, chains.rows + COUNTER),
        **_specialists("chain", plan, memory, chains.rows),
        **({"chain_priors": _slots(memory.pool, chains.rows + plan.shape.prior, 2)} if plan.shape.prior else {}),
        **_contexts(plan, memory, chains),
        **_history(plan, memory),
    }


def _slots(pool: Array, offsets: Array, width: int) -> Array:
    """A row of `width` slots from each offset."""
    return pool.take(offsets[:, None] + np.arange(width))


def _chains(plan: Plan, memory: Memory) -> Chains:
    words, width, tree_bits = memory.words, plan.shape.width, plan.program.trees["bits"]
    roots = words[FIRST_ROOT : FIRST_ROOT + len(plan.trees)]
    links, trees = roots[roots != 0], np.flatnonzero(roots)
    generations, room = list[Chains](), len(words) // width
    while len(links) or not generations:
        room -= len(links)
        require(room >= 0, "trees")  # the links of a format 1 file could run in a circle
        rows, bits = links & OFFSET_MASK, links >> 32
        inner = bits < tree_bits[trees]
        pairs, start_leaves = _slots(words, rows + CHILDREN, 2), memory.start_leaves[rows // width]
        below = np.column_stack([pairs, AT_START << 32 | start_leaves.astype(np.int64)])
        first, second = inner & (pairs[:, 0] >> 32 != AT_START), inner & (pairs[:, 1] != pairs[:, 0])
        exists = np.column_stack([first, second, start_leaves != 0])
        children = first.astype(np.uint8) + second
        generations.append(Chains(rows, trees, bits, children, start_leaves != 0))
        links, trees = below[exists], np.repeat(trees, children + (start_leaves != 0))
    return Chains(*map(np.concatenate, zip(*generations, strict=True)))


def _specialists(kind: str, plan: Plan, memory: Memory, rows: Array) -> dict[str, Array]:
    arrays = {f"{kind}_weights": _slots(memory.pool, rows, 2)}
    if ledger := plan.shape.ledger:
        arrays[f"{kind}_losses"] = _slots(memory.pool, rows + ledger, 2)
        arrays |= _counts(f"{kind}_tallies", plan, memory, rows + ledger + TALLY)
    return arrays


def _counts(name: str, plan: Plan, memory: Memory, counters: Array) -> dict[str, Array]:
    pool, words, symbols = memory.pool, memory.words, plan.shape.symbols
    if symbols <= MOST_DENSE:
        return {name: _slots(pool, counters, symbols)}
    # Follow all the lists in step: each step has the counters that have one more entry, and those entries.
    owners, entries = np.arange(len(counters)), counters
    steps, sizes = list[tuple[Array, Array]](), np.zeros(len(counters), np.int32)
    while len(entries):
        require(len(steps) <= symbols, "counts")
        entries = words[entries + 1] & OFFSET_MASK
        owners, entries = owners[entries != 0], entries[entries != 0]
        sizes[owners] += 1
        steps.append((owners, entries))
    listed, firsts = np.empty(sizes.sum(), np.int64), np.cumsum(sizes) - sizes
    for place, (owners, entries) in enumerate(steps):
        listed[firsts[owners] + place] = entries
    return {
        f"{name}_totals": pool[counters],
        f"{name}_sizes": sizes,
        f"{name}_symbols": (words[listed + 1] >> 32).astype(np.int32),
        name: pool[listed],
    }


def _contexts(plan: Plan, memory: Memory, chains: Chains) -> dict[str, Array]:
    is_leaf = chains.is_leaf
    trees, keys = chains.trees[is_leaf], _slots(memory.words, chains.rows[is_leaf] + CHILDREN, 2)
    on_tape, spelled = plan.on_tape[trees], plan.context_words[trees] > 0
    sizes = plan.context_words[trees[spelled]]
    return {
        "short_contexts": keys[~on_tape & ~spelled, 0],
        "column_contexts": memory.words[context_slots(keys[spelled, 0], sizes)],
        "history_contexts": np.ascontiguousarray(keys[on_tape, ::-1]),
    }


def _history(plan: Plan, memory: Memory) -> dict[str, Array]:
    entries = memory.tape[1 : memory.clock[layout.TAPE_HEAD] + 1].astype(np.uint8) & (2**plan.tape_entry_bits - 1)
    return {
        "history": mirrored(entries) if plan.style == BYTE_TREES else entries,
        "history_start": memory.clock[[layout.TAPE_FLOOR]],
    }
