"""What a graph has learned, as the named arrays of docs/format.md. loading.py goes the other way."""

from typing import Any, NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.kernels.counters import ENTRY_LINK, MOST_DENSE, UNIT
from dgprune.graphs.kernels.layout import (
    AT_START,
    CHILDREN,
    COUNTER,
    DISCOUNTS,
    FIRST_ROOT,
    HIGH_HALF,
    LEAF_CONTEXT,
    LOW_HALF_MASK,
    State,
)
from dgprune.graphs.kernels.styles import BYTE_TREES
from dgprune.graphs.sightings import Sightings

# The arrays of one number, and the field of the state's progress or status that keeps it.
PROGRESS_ARRAYS = {
    "rounds": "rows",
    "scored_rounds": "scored",
    "first_infinite_round": "first_infinite",
    "sequence_rounds": "position",
}
STATUS_ARRAYS = {"sequence_outcomes": "known", "context": "context", "byte_so_far": "byte_so_far"}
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
        """Whether each has nothing below it."""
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


def mirrored(octets: Array) -> Array:
    """Bytes with their bits in reverse order: a context reads each byte from its high bit."""
    return np.packbits(np.unpackbits(octets), bitorder="little")


def baseline_slots(compiled: CompiledGraph, chains: Chains) -> dict[str, tuple[Array, int]]:
    """For each array that a baseline adds, the offset of each of its rows in the pool, and their width."""
    if not compiled.graph.baseline:
        return {}
    expected_at, tally_at = compiled.expected_at, compiled.tables.tally_at
    slots = {
        "node_expected": (compiled.counters + expected_at, compiled.after_counter),
        "chain_expected": (chains.rows + COUNTER + expected_at, compiled.after_counter),
    }
    if tally_at:
        slots["edge_baselines"] = compiled.specialist_rows + tally_at + expected_at, compiled.after_tally
        slots["chain_baselines"] = chains.rows + tally_at + expected_at, compiled.after_tally
    return slots


def learned_arrays(compiled: CompiledGraph, state: State) -> dict[str, Array]:
    """Copies of everything that a graph needs to go on, and to report."""
    status, counts, chains = state.status[0], state.progress.counts[0], _chains(compiled, state)
    log_loss = compiled.graph.loss == "log"
    return {
        **{name: np.array([counts[field]]) for name, field in PROGRESS_ARRAYS.items()},
        **{name: np.array([status[field]]) for name, field in STATUS_ARRAYS.items()},
        "loss": state.progress.probability.copy() if log_loss else np.array([1.0, counts["summed_loss"]]),
        "missing": state.missing["in_rounds"].copy(),
        **Sightings(compiled, state.seen).arrays(),
        **_counts("node_counts", compiled, state, compiled.counters),
        **_specialists("edge", compiled, state, compiled.specialist_rows),
        "chain_trees": chains.trees.astype(np.int32),
        "chain_bits": np.where(chains.bits == AT_START, START_LEAF_BITS, chains.bits).astype(np.int32),
        "chain_children": chains.children,
        "chain_start_leaves": chains.has_start_leaf,
        **_counts("chain_counts", compiled, state, chains.rows + COUNTER),
        **_specialists("chain", compiled, state, chains.rows),
        **_chain_priors(compiled, state, chains.rows),
        **{name: _slots(state.pool, *place) for name, place in baseline_slots(compiled, chains).items()},
        **({"discounts": state.pool[DISCOUNTS:][: compiled.discounts].copy()} if compiled.discounts else {}),
        **_contexts(compiled, state, chains),
        **_history(compiled, state),
    }


def _slots(pool: Array, offsets: Array, width: int) -> Array:
    """A row of `width` slots from each offset."""
    return pool.take(offsets[:, None] + np.arange(width))


def _chains(compiled: CompiledGraph, state: State) -> Chains:
    words, width, tree_bits = state.words, compiled.tables.width, compiled.tables.trees["bits"]
    roots = words[FIRST_ROOT : FIRST_ROOT + len(compiled.trees)]
    links, trees = roots[roots != 0], np.flatnonzero(roots)
    generations, room = list[Chains](), len(words) // width
    while len(links) or not generations:
        room -= len(links)
        require(room >= 0, "trees")  # the links of a format 1 file could run in a circle
        rows, bits = links & LOW_HALF_MASK, links >> HIGH_HALF
        inner = bits < tree_bits[trees]
        pairs, start_leaves = _slots(words, rows + CHILDREN, 2), state.start_leaves[rows // width]
        below = np.column_stack([pairs, AT_START << HIGH_HALF | start_leaves.astype(np.int64)])
        first, second = inner & (pairs[:, 0] >> HIGH_HALF != AT_START), inner & (pairs[:, 1] != pairs[:, 0])
        exists = np.column_stack([first, second, start_leaves != 0])
        children = first.astype(np.uint8) + second
        generations.append(Chains(rows, trees, bits, children, start_leaves != 0))
        links, trees = below[exists], np.repeat(trees, children + (start_leaves != 0))
    return Chains(*map(np.concatenate, zip(*generations, strict=True)))


def _specialists(kind: str, compiled: CompiledGraph, state: State, rows: Array) -> dict[str, Array]:
    arrays = {f"{kind}_weights": _slots(state.pool, rows, 2)}
    if loss_at := compiled.tables.loss_at:
        arrays[f"{kind}_losses"] = _slots(state.pool, rows + loss_at, 2)
        arrays |= _counts(f"{kind}_tallies", compiled, state, rows + compiled.tables.tally_at)
    return arrays


def _chain_priors(compiled: CompiledGraph, state: State, rows: Array) -> dict[str, Array]:
    prior_at = compiled.tables.prior_at
    return {"chain_priors": _slots(state.pool, rows + prior_at, 2)} if prior_at else {}


def _counts(name: str, compiled: CompiledGraph, state: State, counters: Array) -> dict[str, Array]:
    pool, words, symbols = state.pool, state.words, compiled.tables.symbols
    if symbols <= MOST_DENSE:
        return {name: _slots(pool, counters, symbols)}
    # Follow all the lists in step: each step has the counters that have one more entry, and those entries.
    owners, entries = np.arange(len(counters)), counters
    steps, sizes = list[tuple[Array, Array]](), np.zeros(len(counters), np.int32)
    while len(entries):
        require(len(steps) <= symbols, "counts")
        entries = words[entries + ENTRY_LINK] & LOW_HALF_MASK
        owners, entries = owners[entries != 0], entries[entries != 0]
        sizes[owners] += 1
        steps.append((owners, entries))
    listed, firsts = np.empty(sizes.sum(), np.int64), np.cumsum(sizes) - sizes
    for place, (owners, entries) in enumerate(steps):
        listed[firsts[owners] + place] = entries
    units = {f"{name}_units": pool[listed[firsts[sizes > 0]] + UNIT]} if compiled.tables.discount != 1 else {}
    return units | {
        f"{name}_totals": pool[counters],
        f"{name}_sizes": sizes,
        f"{name}_symbols": (words[listed + ENTRY_LINK] >> HIGH_HALF).astype(np.int32),
        name: pool[listed],
    }


def _contexts(compiled: CompiledGraph, state: State, chains: Chains) -> dict[str, Array]:
    is_leaf = chains.is_leaf
    trees, keys = chains.trees[is_leaf], _slots(state.words, chains.rows[is_leaf] + LEAF_CONTEXT, 2)
    in_history, spelled = compiled.in_history[trees], compiled.context_words[trees] > 0
    sizes = compiled.context_words[trees[spelled]]
    return {
        "short_contexts": keys[~in_history & ~spelled, 0],
        "column_contexts": state.words[context_slots(keys[spelled, 0], sizes)],
        "history_contexts": np.ascontiguousarray(keys[in_history, ::-1]),
    }


def _history(compiled: CompiledGraph, state: State) -> dict[str, Array]:
    words = state.history[1 : state.status["history_end"][0] + 1]
    entries = (words & (2**compiled.history_entry_bits - 1)).astype(compiled.history_type)
    return {
        "history": mirrored(entries) if compiled.style == BYTE_TREES else entries,
        "history_start": state.status["history_start"].copy(),
    }
