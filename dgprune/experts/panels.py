"""The arrays that each way of combining experts starts from."""

import math

import numpy as np

from dgprune.data.tables import Array
from dgprune.experts.hmm import Hmm
from dgprune.experts.kernels import switches
from dgprune.experts.kernels.rounds import (
    FIRST_CHANCE,
    FIRST_INFINITE,
    SELF_TUNING,
    SOFT_BAYES,
    ExpertMachine,
    Panel,
)
from dgprune.experts.kernels.switches import FIRST_STATE, PRIOR, STATE_WIDTH, Moves
from dgprune.experts.methods import GRID_RATES, Method
from dgprune.specialists.weights import ABSOLUTE, AGGREGATING, BAYES, GRADIENT, MAJORITY, Awake
from dgprune.specialists.wide import stored_from_logs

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
# The eta and share of each of seg's copies, chosen by benchmarks/tune_seg.py.
SELF_TUNING_RATES = ((1.0, 0.0), (1.0, 0.01), (4.0, 0.0), (4.0, 0.01))


def _panel(method: Method, experts: int, warmup: int) -> Panel:
    real = int(method.traits.loss == "square" and method.alphabet is None)
    if method.self_tuning:
        return Panel(experts, SELF_TUNING, switches.NEVER, warmup, 0.0, 0.0, 0.0, 1.0, real)
    eta = -math.log(method.setting("beta")) if method.kind == "weighted-majority" else method.setting("eta")
    rule, switching = _RULES.get(method.kind, BAYES), _SWITCHING.get(method.kind, switches.NEVER)
    low, high = method.setting("low"), method.setting("high", 1.0)
    return Panel(experts, rule, switching, warmup, eta, method.setting("rate", 1.0), low, high - low, real)


def state_offsets(states: int) -> Array:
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
        tuning=np.zeros(0),
        layers=np.full(count, layers),
        caught_up=np.zeros(count, np.int64),
        moves=Moves(state_offsets(layers * count), rates, np.zeros((0, 2), np.int64), np.zeros((0, 0)), lattice),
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
    offsets = state_offsets(copies * (len(log_priors) + 1))
    return machine._replace(
        pool=_pool(np.append(np.tile(log_priors, copies), np.zeros(copies)), len(offsets)),
        tuning=np.zeros(copies + 1),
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
        state_offsets(max(places) + 1)[places],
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
