"""The rounds that a panel of experts has seen, which comparators in hindsight need in full."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgprune.data.advice import Advice, joined
from dgprune.data.tables import Array
from dgprune.engines.base import stored
from dgprune.errors import StateError


class Record(NamedTuple):
    outcomes: Array  # NaN where the round was not scored
    advice: Advice
    losses: Array


_PAGE = 2**16


def _joined(blocks: Sequence[Record]) -> Record:
    outcomes, losses = (
        np.concatenate([np.zeros(0), *(getattr(block, part) for block in blocks)]) for part in ("outcomes", "losses")
    )
    return Record(outcomes, joined([block.advice for block in blocks]), losses)


class History:
    def __init__(self) -> None:
        self._blocks: list[Record] = []
        self.steps: list[tuple[float, float, Sequence[int], Sequence[float]]] = []  # rounds not yet in a block

    def add(self, record: Record) -> None:
        self._gather_steps()
        self._blocks.append(record)

    def _gather_steps(self) -> None:
        if self.steps:
            outcomes, losses, who, values = zip(*self.steps, strict=True)
            advice = Advice(
                np.fromiter(chain.from_iterable(values), np.float64),
                np.fromiter(chain.from_iterable(who), np.int32),
                np.cumsum([0, *map(len, who)]),
            )
            scored = np.where(np.isnan(losses), np.nan, outcomes)
            self._blocks.append(Record(scored, advice, np.array(losses)))
            self.steps.clear()

    def pages(self) -> Iterator[Record]:
        """Every round, in blocks of a fixed size, so that sums over them ignore how the rounds arrived."""
        self._gather_steps()
        page, room = list[Record](), _PAGE
        for outcomes, advice, losses in self._blocks:
            first = 0
            while first < len(outcomes):
                last = min(len(outcomes), first + room)
                page.append(Record(outcomes[first:last], advice.rows(first, last), losses[first:last]))
                room, first = room - (last - first), last
                if not room:
                    yield _joined(page)
                    page, room = [], _PAGE
        yield _joined(page)

    def whole(self) -> Record:
        """Every round, with sparse advice."""
        self._gather_steps()
        if len(self._blocks) != 1 or not len(self._blocks[0].advice.starts):
            self._blocks = [_joined(self._blocks)]
        return self._blocks[0]

    def arrays(self) -> dict[str, Array]:
        record = self.whole()
        return {"outcomes": record.outcomes, "losses": record.losses} | record.advice._asdict()

    def restore(self, arrays: Mapping[str, Array], rows: int, experts: int) -> None:
        outcomes, losses = (stored(arrays, name, np.float64, (rows,)) for name in ("outcomes", "losses"))
        starts = stored(arrays, "starts", np.int64, (rows + 1,))
        values, who = (
            stored(arrays, "values", np.float64, (starts[-1],)),
            stored(arrays, "who", np.int32, (starts[-1],)),
        )
        counts = np.diff(starts)
        if (
            starts[0]
            or (starts < 0).any()
            or ((counts < 0) | (counts > experts)).any()
            or ((who < 0) | (who >= experts)).any()
        ):
            raise StateError("its record of advice does not fit its experts")
        self._blocks = [Record(outcomes, Advice(values, who, starts), losses)]
