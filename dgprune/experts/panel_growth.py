"""The methods whose tables grow with the rounds, and the limits on them."""

import math
from bisect import bisect_left

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.experts.hmm import Hmm
from dgprune.experts.kernels.rounds import ACTIVE, FIRST_CHANCE, ExpertMachine
from dgprune.experts.kernels.switches import FIRST_STATE, PRIOR, STATE_WIDTH
from dgprune.experts.methods import Method
from dgprune.experts.panels import state_offsets
from dgprune.specialists.weights import Awake

_RELATIVES = {"universal-share": "share-grid", "universal-mixture": "soft-bayes"}
_MOST_CHANCES = 2**20
_MOST_MIXED = 200


def with_room(machine: ExpertMachine, method: Method, rows: int) -> tuple[ExpertMachine, int]:
    """The machine, grown if need be, and how many of `rows` rounds it can now run."""
    done, experts = int(machine.clock[ACTIVE]), machine.panel.experts
    if isinstance(method, Hmm) and method.varies:
        rows = min(rows, max(_MOST_CHANCES // len(method.edges), 1))
        machine.clock[FIRST_CHANCE] = done + 1
        chances = method.chances(done + 1, rows)
        if chances.shape != machine.moves.chances.shape:
            return machine._replace(moves=machine.moves._replace(chances=chances)), rows
        machine.moves.chances[:] = chances
        return machine, rows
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
    if experts > _MOST_MIXED:
        return 0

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
        moves=machine.moves._replace(offsets=state_offsets(layers * experts)),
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
