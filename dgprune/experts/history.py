"""The rounds that a combination of experts has seen, which most comparators in hindsight need in full."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.experts.advice import Advice, from_rounds, joined
from dgprune.experts.distributions import chances_of
from dgprune.experts.totals import Totals
from dgprune.runs.engine import stored


class PastRounds(NamedTuple):
    """Some rounds, with the method's own loss in each. With more than two symbols, they are bets on the outcome."""

    outcomes: Array  # NaN where the round was not scored
    advice: Advice
    losses: Array


_PAGE = 2**16
_MOST_STEPS = 1024


def _joined(blocks: Sequence[PastRounds]) -> PastRounds:
    outcomes, losses = (
        np.concatenate([np.zeros(0), *(getattr(block, part) for block in blocks)]) for part in ("outcomes", "losses")
    )
    return PastRounds(outcomes, joined([block.advice for block in blocks]), losses)


class Pages:
    """Rounds in pages of one `size`, so that sums over them ignore how they arrived. Each is joined when asked for."""

    def __init__(self, blocks: list[PastRounds], size: int) -> None:
        self._blocks, self.size = blocks, size
        self._firsts = list(accumulate((len(block.outcomes) for block in blocks), initial=0))

    def __len__(self) -> int:
        return max(-(-self._firsts[-1] // self.size), 1)

    def at(self, number: int) -> PastRounds:
        """One page, with sparse advice."""
        begin, end, firsts, parts = number * self.size, (number + 1) * self.size, self._firsts, []
        for place in range(bisect_right(firsts, begin) - 1, min(bisect_left(firsts, end), len(self._blocks))):
            outcomes, advice, losses = self._blocks[place]
            first, last = max(begin - firsts[place], 0), min(end - firsts[place], len(outcomes))
            parts.append(PastRounds(outcomes[first:last], advice.rows(first, last), losses[first:last]))
        return _joined(parts)


class History:
    """The totals of the rounds so far and, if it `keeps_rounds`, all of them, in the blocks that they came in.

    Nothing is summed or joined until it is asked for, unless the rounds are not kept.
    """

    def __init__(self, experts: int, symbols: int, loss_name: str, keeps_rounds: bool) -> None:
        self.keeps_rounds, self._symbols, self._totals = keeps_rounds, symbols, Totals(experts, loss_name)
        self._page_size = max(_PAGE, 64 * experts)  # since a search keeps something of every expert for each page
        self._blocks: list[PastRounds] = []
        self._unsummed: list[PastRounds] = []
        self._steps: list[tuple[float, float, Sequence[int], Sequence[float]]] = []  # rounds not yet in a block

    def add(self, outcomes: Array, advice: Advice, losses: Array) -> None:
        """Take a block of rounds. Those with no loss were not scored."""
        self._gather_steps()
        if self._symbols > 2:
            outcomes, advice = np.ones(len(losses)), chances_of(outcomes, advice, self._symbols)
        self._unsummed.append(block := PastRounds(np.where(np.isnan(losses), np.nan, outcomes), advice, losses.copy()))
        if self.keeps_rounds:
            self._blocks.append(block)
        else:
            self._sum_up()

    def add_step(self, outcome: float, loss: float, who: Sequence[int], values: Sequence[float]) -> None:
        """Take one round."""
        self._steps.append((outcome, loss, who, values))
        if len(self._steps) == _MOST_STEPS:
            self._gather_steps()

    def _gather_steps(self) -> None:
        if self._steps:
            outcomes, losses, who, values = zip(*self._steps, strict=True)
            self._steps.clear()
            self.add(np.array(outcomes), from_rounds(who, values), np.array(losses))

    def _sum_up(self) -> None:
        for block in self._unsummed:
            self._totals.add(*block)
        self._unsummed = []

    def totals(self) -> Totals:
        """Those of all the rounds."""
        self._gather_steps()
        self._sum_up()
        return self._totals

    def copy(self) -> History:
        """A history that later rounds do not change. It shares the blocks, which are never written to."""
        self._gather_steps()
        twin = copy(self)
        twin._blocks, twin._unsummed, twin._steps = list(self._blocks), list(self._unsummed), []
        twin._totals = self._totals.copy()
        return twin

    def pages(self) -> Pages:
        """All the rounds."""
        self._gather_steps()
        return Pages(list(self._blocks), self._page_size)

    def whole(self) -> PastRounds:
        """Every round, with sparse advice."""
        self._gather_steps()
        if len(self._blocks) != 1 or not len(self._blocks[0].advice.starts):
            self._sum_up()  # so that the blocks can be let go
            self._blocks = [_joined(self._blocks)]
        return self._blocks[0]

    def arrays(self) -> dict[str, Array]:
        """The history as the arrays of a state file."""
        if not self.keeps_rounds:
            return self.totals().arrays()
        outcomes, advice, losses = self.whole()
        return {"outcomes": outcomes, "losses": losses, **advice_arrays(advice)}

    def restore(self, arrays: Mapping[str, Array], rows: int, scored: int, experts: int, trusted: bool) -> None:
        """Take over a saved history of so many rows and experts. Unless it is trusted, check every cell."""
        if not self.keeps_rounds:
            self._totals.restore(arrays, scored)
            return
        outcomes = stored(arrays, "outcomes", np.float64, (rows,))
        losses = stored(arrays, "losses", np.float64, (rows,))
        unscored = np.isnan(outcomes)
        if not trusted and (np.isinf(outcomes).any() or (np.isnan(losses) != unscored).any()):
            raise StateError("its record of advice holds impossible numbers")
        self._blocks = [PastRounds(outcomes, stored_advice(arrays, rows, experts, trusted), losses)]
        self._unsummed = list(self._blocks)


def advice_arrays(advice: Advice, prefix: str = "") -> dict[str, Array]:
    """Sparse advice as the arrays of a state file."""
    return {
        f"{prefix}awake_counts": np.diff(advice.starts).astype(np.int32),
        f"{prefix}awake_experts": advice.who,
        f"{prefix}advice": advice.values,
    }


def stored_advice(arrays: Mapping[str, Array], rows: int, experts: int, trusted: bool, prefix: str = "") -> Advice:
    """The reverse of `advice_arrays`. Unless the arrays are trusted, check every cell."""
    starts = np.append(0, stored(arrays, f"{prefix}awake_counts", np.int32, (rows,)).cumsum(dtype=np.int64))
    who = stored(arrays, f"{prefix}awake_experts", np.int32, (starts[-1],))
    advice = Advice(stored(arrays, f"{prefix}advice", np.float64, who.shape), who, starts)
    if not trusted:
        _check(advice, experts)
    return advice


def _check(advice: Advice, experts: int) -> None:
    values, who, starts = advice
    if (np.diff(starts) < 0).any() or ((who < 0) | (who >= experts)).any():
        raise StateError("its record of advice does not fit its experts")
    opens_round = np.zeros(len(who) + 1, np.bool_)
    opens_round[starts] = True
    if not (opens_round[1:-1] | (who[1:] > who[:-1])).all():
        raise StateError("its record of advice does not list each round's experts in order")
    if not np.isfinite(values).all():
        raise StateError("its record of advice holds impossible numbers")
