"""The best sequence of experts with a given number of switches, and each method's bound against one."""

import math
from collections.abc import Sequence

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.experts.hindsight.panel import Played
from dgprune.experts.kernels.segmenting import best_sequences
from dgprune.experts.methods import GRID_RATES, Method

Run = tuple[int, int]  # an expert, and the first played round that follows it


def _search(played: Played, most: int, trace: bool) -> tuple[Array, Array]:
    if not 0 <= most <= limits.SWITCHES or (most + 1) * max(played.experts, len(played) * trace) > limits.SWITCH_CELLS:
        raise LimitError(
            f"switches may be from 0 to {limits.SWITCHES:,}, and switches times rounds at most {limits.SWITCH_CELLS:,}"
        )
    shape = (played.experts, most + 1)
    best, ends = np.zeros(most + 1), np.zeros((len(played) * trace, most + 1, 2), np.int32)
    paths, began, seen = np.zeros(shape), np.zeros(shape, np.int64), np.full(played.experts, -1)
    best_sequences(
        played.cell_losses, played.advice.who, played.advice.starts, paths, began, seen, best, best.copy(), ends
    )
    return best + played.idle_loss, ends


def losses_by_switches(played: Played, most: int) -> Array:
    """Infinite where sleepers leave no such sequence."""
    return _search(played, most, trace=False)[0]


def best_runs(played: Played, switches: int) -> tuple[float, list[Run]]:
    losses, ends = _search(played, switches, trace=True)
    runs, end = list[Run](), len(played)
    left = int(np.argmax(losses == losses[-1]))  # the fewest switches that do as well
    while end and losses[-1] < math.inf:
        expert, end = ends[end - 1, left].tolist()
        runs.append((expert, end))
        left -= 1
    return float(losses[-1]), runs[::-1]


def sequence_bound(method: Method, log_priors: Sequence[float], runs: Sequence[Run], rounds: int) -> float | None:
    """Minus the log of the prior probability of redrawing at these switches alone, and of drawing these experts."""
    if method.traits.rival != "sequence":
        return None
    if not runs:
        return 0.0 if not rounds else math.inf
    times = [first for _, first in runs[1:]]
    switches, stays = len(times), rounds - 1 - len(times)

    def at_rate(rate: float) -> float:
        costs = ((switches, rate), (stays, 1 - rate))
        return sum(count * (-math.log(chance) if chance else math.inf) for count, chance in costs if count)

    if method.kind == "fixed-share":
        timing = at_rate(method.setting("rate"))
    elif method.kind == "share-grid":
        timing = min(map(at_rate, GRID_RATES)) + math.log(len(GRID_RATES))
    elif method.kind == "universal-share":
        timing = math.lgamma(rounds) + math.log(math.pi) - math.lgamma(switches + 0.5) - math.lgamma(stays + 0.5)
    elif method.kind == "switching":
        timing = sum(map(math.log, [*times, rounds]))
    else:
        # The last segment is either stable, or unstable and lucky to the end.
        ending = 1 / (times[-1] + 1 if times else 1) + 1 / rounds
        timing = (switches + 1) * math.log(2) + sum(map(math.log, times)) - math.log(ending)
    return timing - sum(log_priors[expert] for expert, _ in runs)
