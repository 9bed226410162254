"""The values of operands in every row, by the same steps that work them out when a graph runs."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from dgprune.conditions.comparisons import Comparisons
from dgprune.conditions.features import Feature, Label
from dgprune.conditions.lookback import NO_STARTS, Lookback
from dgprune.conditions.operands import Operand, Reading, RoundNumber
from dgprune.conditions.programs import Plan
from dgprune.data.alphabet import Alphabet
from dgprune.data.arranging import Roles
from dgprune.data.tables import Array, Table
from dgprune.runs.outcomes import refuse_test
from dgprune.runs.waiting import Arrivals, arrived_before
from dgprune.runs.waiting_rows import WaitingRows
from dgprune.specialists.rounds import LEARN, at_once


class History:
    """A table with the numbers of its `outcomes`. `hidden` names the columns behind those, which arrive with them."""

    def __init__(self, table: Table, outcomes: Array, alphabet: Alphabet, hidden: Sequence[str], roles: Roles) -> None:
        self.table, self.outcomes, self.alphabet, self.hidden, self.roles = table, outcomes, alphabet, hidden, roles
        self.read = cache(lambda feature: feature.read(table))
        self._starts = table.start_flags() if len(table.starts) else NO_STARTS

    @property
    def sequences(self) -> int:
        """How many histories begin, each group's apart."""
        return int(np.count_nonzero(self.values([(RoundNumber(), Feature)], slice(None)) == 0))

    def values(self, operands: Sequence[tuple[Operand, Reading]], rows: slice) -> Array:
        """A row for each operand, as if the data were only these `rows`. Symbols are their numbers."""
        wanted = [operand for operand, _ in operands]
        comparisons = Comparisons(
            [], self.alphabet, refuse_test, operands=wanted, hidden=self.hidden, group=self.roles.group
        )
        numbers = [comparisons.column_of(operand, reading) for operand, reading in operands]
        plan, outcomes, starts = Plan(comparisons), self.outcomes[rows], self._starts[rows]
        features = [self.read(feature)[rows] for feature in comparisons.columns.features]
        lookback, values = Lookback(plan), np.empty((len(operands), len(outcomes)))
        arrived, waiting = self._arrived(rows), WaitingRows(plan.width)
        for first in range(0, len(outcomes), plan.block_rows):
            new = slice(first, min(first + plan.block_rows, len(outcomes)))
            count, learned = new.stop - first, first - len(waiting)
            cells = np.array([feature[new] for feature in features], np.float64).reshape(len(features), count)
            if arrived is None:
                lookback.make_room(count)
                columns = lookback.block(cells)
                lookback.fill(columns, outcomes[new], starts[new], at_once(count, LEARN))
            else:
                arrivals = Arrivals.of(arrived[first : new.stop + 1] - learned, len(waiting))
                lookback.make_room(count + arrivals.learned)
                columns, _ = waiting.passing(lookback, cells, outcomes[new], starts[new], arrivals)
            for row, place in zip(values, plan.places[numbers].tolist(), strict=True):
                row[new] = columns[place, -count:]
        return values

    def _arrived(self, rows: slice) -> Array | None:
        """Under a delay, how many of the rows have their outcomes before each of them, and then at the end."""
        delay, count = self.roles.delay, len(self.outcomes[rows])
        if isinstance(delay, str):
            return arrived_before(count, 0, 0, self.read(Label(delay, "day"))[rows], np.nan)
        return arrived_before(count, 0, delay, None, np.nan) if delay else None
