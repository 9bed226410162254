"""The best sequence of experts with a given number of switches."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.experts.hindsight.scored import ScoredRounds
from dgprune.experts.kernels.segmenting import Sequences, extend_sequences
from dgprune.files.threads import ahead

Run = tuple[int, int]  # an expert, and the first scored round that follows it

_ROUNDING = 1e-11  # of a page's losses, added one by one to a total
_VECTOR = 8  # doubles; a whole number of these is quicker than a few less


class _Mark(NamedTuple):
    """Where the search stood before a page."""

    first: int  # the scored rounds so far
    sequences: Sequences
    losses: Array  # each expert's in the page before, or inf if it slept in any of that


def check_switches(most: int, experts: int, traced_rounds: int = 0) -> None:
    """Refuse a search that would take too long."""
    if not 0 <= most <= limits.SWITCHES or (most + 1) * max(experts, traced_rounds) > limits.SWITCH_CELLS:
        raise LimitError(
            f"switches may be from 0 to {limits.SWITCHES:,}, and switches times rounds at most {limits.SWITCH_CELLS:,}"
        )


class SequenceSearch:
    """One pass over the pages finds the least losses. Only those in which the best sequence switches are run again.

    Attributes:
        losses: The least with at most 0, 1, ... `most` switches. Infinite where sleepers leave no such sequence.
        rows: The round that each scored one is.
    """

    def __init__(self, page_at: Callable[[int], ScoredRounds], pages: int, experts: int, most: int) -> None:
        check_switches(most, experts)
        self._page_at, sequences = page_at, Sequences.at_start(experts, -(-(most + 1) // _VECTOR) * _VECTOR)
        self._marks, rows, idle_loss = [_Mark(0, sequences.narrowed(most + 1), np.zeros(experts))], [], 0.0
        for page, own in ahead(self._with_losses, range(pages)):
            first = self._marks[-1].first
            extend_sequences(page.cell_losses, *page.advice[1:], first, sequences, np.zeros((0, 0), np.int64))
            self._marks.append(_Mark(first + len(page), sequences.narrowed(most + 1), own))
            rows.append(page.rows)
            idle_loss += page.idle_loss
        self.rows: Array = np.concatenate(rows)
        self.losses: Array = sequences.best[1 : most + 2] + idle_loss

    def _with_losses(self, number: int) -> tuple[ScoredRounds, Array]:
        page = self._page_at(number)
        who, experts = page.advice.who, page.experts
        if len(who) == len(page) * experts:  # nobody slept, which is several times quicker to sum
            return page, np.einsum("re->e", page.cell_losses.reshape(-1, experts))
        is_awake = np.bincount(who, minlength=experts) == len(page)
        return page, np.where(is_awake, np.bincount(who, page.cell_losses, experts), np.inf)

    def runs(self, switches: int) -> list[Run]:
        """Those of a sequence that has the least loss with at most so many switches, which is no more than `most`."""
        if self.losses[switches] == math.inf:
            return []
        left = int(np.argmax(self.losses == self.losses[switches]))  # the fewest switches that do as well
        runs, expert = list[Run](), None
        for number in reversed(range(len(self._marks) - 1)):
            mark, after = self._marks[number : number + 2]
            if expert is not None and number and self._stays(mark, after, expert, left):
                continue
            page, sequences = self._page_at(number), mark.sequences.narrowed(left + 1)
            ends, end = np.zeros((len(page), left + 1), np.int64), after.first
            sequences.began[:] = mark.first - 1 if mark.first else 0
            extend_sequences(page.cell_losses, *page.advice[1:], mark.first, sequences, ends)
            while end > mark.first:
                if expert is None:
                    end, expert = divmod(int(ends[end - mark.first - 1, left]), len(sequences.seen))
                else:
                    end = int(sequences.began[expert, left])
                if end >= mark.first:
                    runs.append((expert, end))
                    expert, left = None, left - 1
        return runs[::-1]

    @staticmethod
    def _stays(mark: _Mark, after: _Mark, expert: int, switches: int) -> bool:
        """Whether the best sequence that ends a page with this expert may as well have followed it throughout."""
        before, total = (each.sequences.paths[expert, switches] for each in (mark, after))
        was_awake = mark.sequences.seen[expert] == mark.first - 1
        return bool(mark.first and was_awake and before + after.losses[expert] <= total * (1 + _ROUNDING))
