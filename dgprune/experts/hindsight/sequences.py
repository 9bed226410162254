"""The best sequence of experts with a given number of switches."""

import math

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.experts.hindsight.scored import ScoredRounds
from dgprune.experts.kernels.segmenting import LAST_SEGMENT, best_sequences

Run = tuple[int, int]  # an expert, and the first scored round that follows it


def _search(scored: ScoredRounds, most: int, trace: bool) -> tuple[Array, Array]:
    traced_rounds = len(scored) if trace else 0
    if not 0 <= most <= limits.SWITCHES or (most + 1) * max(scored.experts, traced_rounds) > limits.SWITCH_CELLS:
        raise LimitError(
            f"switches may be from 0 to {limits.SWITCHES:,}, and switches times rounds at most {limits.SWITCH_CELLS:,}"
        )
    shape = (scored.experts, most + 1)
    best, ends = np.zeros(most + 1), np.zeros((traced_rounds, most + 1), LAST_SEGMENT)
    paths, began, seen = np.zeros(shape), np.zeros(shape, np.int64), np.full(scored.experts, -1)
    best_sequences(
        scored.cell_losses, scored.advice.who, scored.advice.starts, paths, began, seen, best, best.copy(), ends
    )
    return best + scored.idle_loss, ends


def losses_by_switches(scored: ScoredRounds, most: int) -> Array:
    """The least loss with at most 0, 1, ... `most` switches. Infinite where sleepers leave no such sequence."""
    return _search(scored, most, trace=False)[0]


def best_runs(scored: ScoredRounds, switches: int) -> tuple[float, list[Run]]:
    """The least loss with at most so many switches, and the runs of a sequence that has it."""
    losses, ends = _search(scored, switches, trace=True)
    runs, end = list[Run](), len(scored)
    left = int(np.argmax(losses == losses[-1]))  # the fewest switches that do as well
    while end and losses[-1] < math.inf:
        expert, end = ends[end - 1, left].tolist()
        runs.append((expert, end))
        left -= 1
    return float(losses[-1]), runs[::-1]
