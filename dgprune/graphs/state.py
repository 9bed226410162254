"""Making, growing and copying the state of a running graph."""

import numpy as np

from dgprune import limits
from dgprune.conditions.kernels.routing import MISSING, SEEN
from dgprune.data.tables import Array
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.kernels.counters import MOST_DENSE
from dgprune.graphs.kernels.layout import DISCOUNTS, STATUS, State
from dgprune.specialists.rounds import Progress
from dgprune.specialists.wide import SUNK

ROUNDS_AHEAD = limits.CONTINUATIONS.bit_length()  # more than any look ahead has


def first_state(compiled: CompiledGraph) -> State:
    """The state before the first round."""
    tables, rows = compiled.tables, compiled.specialist_rows
    pool, priors = np.zeros(compiled.fixed_slots), compiled.specialist_priors()
    for slot in (0, tables.prior_at):
        pool[rows + slot], pool[rows + slot + SUNK] = priors.T
    if tables.loss_at:
        pool[rows + tables.loss_at] = 1.0
    pool[DISCOUNTS:][: compiled.discounts] = np.minimum(0.6 + 0.1 * np.arange(compiled.discounts), 0.9)
    status = np.zeros(1, STATUS)
    status["used"], status["byte_so_far"] = len(pool), 1
    return State(
        pool=pool,
        words=pool.view(np.int64),
        start_leaves=np.zeros(len(pool) // tables.width + 1, np.uint32),
        status=status,
        progress=Progress.at_start(),
        history=np.zeros(1 if compiled.history_reach else 0, np.int64),
        missing=np.zeros(compiled.plan.counted, MISSING),
        seen=np.full(len(tables.comparisons), np.array((-np.inf, np.inf, False), SEEN)),
    )


def used_slots(state: State) -> int:
    """How much of the pool is in use."""
    return int(state.status["used"][0])


def with_pool(compiled: CompiledGraph, state: State, size: int) -> State:
    """The same state with a new pool of `size` slots. The unused ones are not initialised."""
    used, width = used_slots(state), compiled.tables.width
    pool, start_leaves = np.empty(size), np.zeros(size // width + 1, np.uint32)
    pool[:used], start_leaves[: used // width + 1] = state.pool[:used], state.start_leaves[: used // width + 1]
    return state._replace(pool=pool, words=pool.view(np.int64), start_leaves=start_leaves)


def with_history_for(state: State, rounds: int) -> State:
    """The same state, with room in its history, if it keeps one, for so many more rounds."""
    if not len(state.history):
        return state
    end = int(state.status["history_end"][0])
    if len(state.history) > end + rounds + 8:
        return state
    history = np.empty(2 * end + rounds + 9, np.int64)
    history[: end + 1] = state.history[: end + 1]
    return state._replace(history=history)


def trim_history(compiled: CompiledGraph, state: State) -> None:
    """Drop what lies between the last entry that a leaf reads and the first that the next context does."""
    history, status, reach = state.history, state.status[0], compiled.history_reach
    needed, end = int(status["history_needed"]), int(status["history_end"])
    if (dropped := end - reach - needed) > 0:
        history[needed + 1 : needed + reach + 1] = history[end - reach + 1 : end + 1]
        status["history_end"], status["history_start"] = needed + reach, max(status["history_start"] - dropped, needed)


def copied(compiled: CompiledGraph, state: State) -> State:
    """A state that shares nothing with this one, and has room for a look ahead."""
    return with_pool(compiled, state, used_slots(state) + ROUNDS_AHEAD * compiled.tables.reserve)._replace(
        status=state.status.copy(),
        progress=state.progress.copy(),
        history=state.history[: state.status["history_end"][0] + 1].copy(),
        missing=state.missing.copy(),
        seen=state.seen.copy(),
    )


def rewound(compiled: CompiledGraph, state: State, origin: State, journal: Array) -> State:
    """A copy of `origin`, made from one that has since run the rounds in the journal, which is emptied."""
    if compiled.tables.symbols > MOST_DENSE or origin.status["full"][0]:  # lists and a trimmed history are not in it
        state = copied(compiled, origin)
    elif len(journal):
        width, rows = compiled.tables.width, journal[1 : 1 + journal[0]]
        is_old = rows < used_slots(origin)
        slots = rows[is_old, None] + np.arange(width)
        state.words[: compiled.fixed_slots], state.words[slots] = (
            origin.words[: compiled.fixed_slots],
            origin.words[slots],
        )
        state.start_leaves[rows // width] = 0
        state.start_leaves[rows[is_old] // width] = origin.start_leaves[rows[is_old] // width]
        state.status[:], state.progress.counts[:] = origin.status, origin.progress.copy().counts
    journal[:1] = 0
    return state
