"""The arrays that each way of combining experts starts from, and how they grow."""

import math
from bisect import bisect_left

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.kernels import switches
from dgprune.kernels.expert_rounds import (
    ACTIVE,
    FIRST_CHANCE,
    FIRST_INFINITE,
    SELF_TUNING,
    SOFT_BAYES,
    ExpertMachine,
    Panel,
)
from dgprune.kernels.specialists import ABSOLUTE, AGGREGATING, BAYES, GRADIENT, MAJORITY, Awake
from dgprune.kernels.switches import FIRST_STATE, PRIOR, STATE_WIDTH, Moves
from dgprune.kernels.wide import stored_from_logs
from dgprune.models.hmm import Hmm
from dgprune.models.methods import GRID_RATES, Method

_RULES = {
    "sabs": ABSOLUTE,
    "seg": GRADIENT,
    "aggregating": AGGREGATING,
    "weighted-majority": MAJORITY,
    "soft-bayes": SOFT_BAYES,
}
_SWITCHING = {
    "mixture": switches.FIXED_RATE,
    "fixed-share": switches.FIXED_RATE,
    "switching": switches.FALLING_RATE,
    "share-grid": switches.RATE_GRID,
    "switch-distribution": switches.SETTLING,
    "universal-share": switches.LEARNED_RATE,
    "universal-mixture": switches.LEARNED_MIXTURE,
    "hmm": switches.BY_EDGES,
}
_RELATIVES = {"universal-share": "share-grid", "universal-mixture": "soft-bayes"}
# The eta and share of each of seg's copies, chosen by benchmarks/tune_seg.py.
SELF_TUNING_RATES = ((1.0, 0.0), (1.0, 0.01), (4.0, 0.0), (4.0, 0.01))
_MOST_CHANCES = 2**20


def _panel(method: Method, experts: int, warmup: int) -> Panel:
    if method.self_tuning:
        return Panel(experts, SELF_TUNING, switches.NEVER, warmup, 0.0, 0.0, 0.0, 1.0)
    eta = -math.log(method.setting("beta")) if method.kind == "weighted-majority" else method.setting("eta")
    rule, switching = _RULES.get(method.kind, BAYES), _SWITCHING.get(method.kind, switches.NEVER)
    low = method.setting("low")
    return Panel(
        experts, rule, switching, warmup, eta, method.setting("rate", 1.0), low, method.setting("high", 1.0) - low
    )


def _offsets(states: int) -> Array:
    return (FIRST_STATE + STATE_WIDTH * np.arange(states)).astype(np.uint32)


def _pool(log_priors: Array, weighted: int) -> Array:
    """The first `weighted` states start at their priors, and the rest at 0."""
    pool = np.zeros(FIRST_STATE + STATE_WIDTH * len(log_priors))
    pool[0] = 1.0
    states = pool[FIRST_STATE:].reshape(-1, STATE_WIDTH)
    states[:, PRIOR:] = stored_from_logs(log_priors)
    states[:weighted, :PRIOR] = states[:weighted, PRIOR:]
    return pool


def first_machine(method: Method, experts: tuple[str, ...], warmup: int) -> ExpertMachine:
    count, panel = len(experts), _panel(method, len(experts), warmup)
    log_priors = np.array(method.log_priors(experts))
    layers = len(GRID_RATES) if panel.switching == switches.RATE_GRID else 1
    # Lazy redraws work on a copy, in a second layer.
    stored = 2 if panel.switching in (switches.FIXED_RATE, switches.FALLING_RATE) else layers
    rates = np.exp(log_priors) * count / 2 if panel.switching == switches.LEARNED_MIXTURE else np.array(GRID_RATES)
    lattice = np.full(count, 0.5) if panel.switching == switches.SETTLING else np.array([1.0, 0.0])
    machine = ExpertMachine(
        panel=panel,
        pool=_pool(np.tile(log_priors, stored) - math.log(layers), layers * count),
        clock=np.zeros(FIRST_CHANCE + 1, np.int64),
        tuning=np.zeros(1),
        layers=np.full(count, layers),
        caught_up=np.zeros(count, np.int64),
        moves=Moves(_offsets(layers * count), rates, np.zeros((0, 2), np.int64), np.zeros((0, 0)), lattice),
        awake=Awake.for_up_to(layers * count),
        followed=np.zeros(layers * count, np.uint32),
        gains=np.zeros(count),
        copies=Awake.for_up_to(0),
    )
    machine.clock[FIRST_INFINITE] = -1
    if method.self_tuning:
        return _with_copies(machine, log_priors)
    return _with_hmm(machine, method, experts) if isinstance(method, Hmm) else machine


def _with_copies(machine: ExpertMachine, log_priors: Array) -> ExpertMachine:
    """A layer for each copy, and then a state for each copy as a whole."""
    copies = len(SELF_TUNING_RATES)
    offsets = _offsets(copies * (len(log_priors) + 1))
    return machine._replace(
        pool=_pool(np.append(np.tile(log_priors, copies), np.zeros(copies)), len(offsets)),
        tuning=np.zeros(copies + 2),
        moves=machine.moves._replace(offsets=offsets, rates=np.ravel(SELF_TUNING_RATES)),
        copies=Awake.for_up_to(copies)._replace(offsets=offsets[-copies:]),
    )


def _with_hmm(machine: ExpertMachine, hmm: Hmm, experts: tuple[str, ...]) -> ExpertMachine:
    numbers, layers, places = {name: i for i, name in enumerate(experts)}, np.zeros(len(experts), np.int64), []
    for expert in map(numbers.__getitem__, hmm.emits.values()):
        places.append(layers[expert] * len(experts) + expert)
        layers[expert] += 1
    emitting, states = len(places), len(hmm.states)
    links = [(2 * tail, 2 * (head + states * (head < emitting))) for tail, head, _ in hmm.ordered_edges]
    pool = _pool(np.zeros(layers.max() * len(experts)), 0)
    moves = Moves(
        _offsets(max(places) + 1)[places],
        machine.moves.rates,
        np.array(links),
        hmm.chances(0, 1),
        np.zeros(2 * (states + emitting)),
    )
    if (start := hmm.states[hmm.start]) < emitting:
        pool[moves.offsets[start]] = 1.0
    else:
        moves.lattice[2 * start] = 1.0
        switches.follow_edges(pool, moves, 0)
    followed = np.zeros(emitting, np.uint32)
    return machine._replace(pool=pool, layers=layers, moves=moves, awake=Awake.for_up_to(emitting), followed=followed)


def with_room(machine: ExpertMachine, method: Method, rows: int) -> tuple[ExpertMachine, int]:
    """The machine, grown if need be, and how many of `rows` rounds it can now run."""
    done, experts = int(machine.clock[ACTIVE]), machine.panel.experts
    if isinstance(method, Hmm) and method.varies:
        rows = min(rows, max(_MOST_CHANCES // len(method.edges), 1))
        machine.clock[FIRST_CHANCE] = done + 1
        return machine._replace(moves=machine.moves._replace(chances=method.chances(done + 1, rows))), rows
    if method.kind not in _RELATIVES:
        return machine, rows
    most = most_rounds(method.kind, experts)
    if done + rows > most:
        raise LimitError(
            f"{method.kind} is exact, and with {experts:,} experts it takes at most {most:,} rounds;"
            f" {_RELATIVES[method.kind]} is its linear-time relative"
        )
    ahead = min(most, max(done + rows, done + done // 4))
    if method.kind == "universal-share" and len(machine.followed) < (done + rows + 1) * experts:
        machine = _with_layers(machine, ahead + 1)
    if method.kind == "universal-mixture" and len(machine.moves.links) < math.comb(
        done + rows + experts - 1, experts - 1
    ):
        links = count_vectors(experts, ahead)
        lattice = np.append(machine.moves.lattice, np.zeros(2 * len(links) - len(machine.moves.lattice)))
        machine = machine._replace(moves=machine.moves._replace(links=links, lattice=lattice))
    return machine, rows


def most_rounds(kind: str, experts: int) -> int:
    if kind == "universal-share":
        return min(math.isqrt(2 * limits.EXACT_WORK // experts), limits.EXACT_STATES // experts - 1)

    def too_large(rounds: int) -> bool:
        cells = experts * math.comb(rounds + experts - 1, rounds)
        return cells > limits.EXACT_STATES or cells * (rounds + experts) // experts > limits.EXACT_WORK

    rounds = 1
    while not too_large(rounds):
        rounds *= 2
    return bisect_left(range(rounds), True, key=too_large) - 1


def _with_layers(machine: ExpertMachine, layers: int) -> ExpertMachine:
    experts = machine.panel.experts
    empty = machine.pool[FIRST_STATE : FIRST_STATE + STATE_WIDTH * experts].reshape(-1, STATE_WIDTH).copy()
    empty[:, :PRIOR] = 0.0
    return machine._replace(
        pool=np.append(machine.pool, np.tile(empty.ravel(), layers - len(machine.followed) // experts)),
        moves=machine.moves._replace(offsets=_offsets(layers * experts)),
        awake=Awake.for_up_to(layers * experts),
        followed=np.zeros(layers * experts, np.uint32),
    )


def count_vectors(experts: int, rounds: int) -> Array:
    """Each way to give up to `rounds` draws to all experts but the last, beside the rank of each one-draw successor.

    Vectors are ranked by the combinatorial number system on their partial sums, so ranks never change as rounds grow.
    """
    sums, sizes = np.zeros((1, 0), np.int64), [np.ones(rounds + 1, np.int64)]
    for _ in range(experts - 1):
        size = sizes[-1]  # of the shorter vectors whose sum is at most each number
        earlier = np.arange(size.sum()) - np.repeat(size.cumsum() - size, size)
        sums = np.column_stack([sums[earlier], np.repeat(np.arange(rounds + 1), size)])
        sizes.append(size.cumsum())
    steps = np.array(sizes)[np.arange(experts - 1), sums]
    successors = np.arange(len(sums))[:, None] + steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.ascontiguousarray(np.column_stack([np.diff(sums, prepend=0), successors]))
