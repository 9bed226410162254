"""Each round's loss under one frozen model, which may meet symbols that it does not know."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dgprune.data.arrays import with_column
from dgprune.data.columns import Array, Coded, Column, occurring
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Table
from dgprune.data.text import is_symbol
from dgprune.errors import DataError
from dgprune.experts.method import Method
from dgprune.runs.engine import Engine, Rounds

# More than auto charges for a symbol that it knows, and the same for every model, so that none wins by knowing less.
_UNSEEN_NATS = 30.0


def unseen_charge(is_log_loss: bool) -> float:
    """The loss of a symbol that is not in a model's alphabet. Any loss but log loss is at its greatest."""
    return _UNSEEN_NATS if is_log_loss else 1.0


class RoundLosses:
    """Runs a frozen engine. A symbol that is not in its alphabet loses the `charge`.

    Attributes:
        unseen: How often each such symbol has been charged.
    """

    def __init__(self, engine: Engine, charge: float) -> None:
        self._engine, self._charge = engine, charge
        self._is_real = isinstance(engine.model, Method) and engine.model.real
        self.unseen = Counter[str]()

    def of(self, table: Table, outcomes: Column, positions: Array) -> tuple[Array, Array]:
        """Each row's loss, with NaN if it is not scored, and whether it is the charge for an unseen symbol."""
        engine = self._engine
        rounds, is_unseen = self._read(self._without_groups(table), outcomes, positions)
        engine.admit(rounds)
        out = engine.forecasts(len(rounds), p=False, losses=True)
        engine.feed(rounds, out)
        out.losses[is_unseen] = self._charge
        return out.losses, is_unseen

    def _without_groups(self, table: Table) -> Table:
        """Groups come as sequences, so a model that learned with a column of them does not need it."""
        group = self._engine.options.group
        if group is None or table.has(group) or group in (self._engine.model.columns or ()):
            return table
        return with_column(table, group, np.zeros(table.rows))

    def _read(self, table: Table, outcomes: Column, positions: Array) -> tuple[Rounds, Array]:
        """To the model, an unseen symbol is a missing outcome."""
        engine = self._engine
        try:
            return engine.read(table), np.zeros(table.rows, np.bool_)
        except DataError:
            if self._is_real:
                raise
        codes, values = occurring(outcomes)
        is_known = np.array([is_symbol(engine.alphabet, value) for value in values])
        known = Coded(codes, [value if keep else None for value, keep in zip(values, is_known, strict=True)])
        rounds = engine.read(replace(table, outcomes=known))  # any other fault is raised again here
        is_unseen = ~is_known[codes] & (positions >= engine.options.warmup)
        for code, count in zip(*np.unique(codes[is_unseen], return_counts=True), strict=True):
            self.unseen[symbol_text(values[code])] += int(count)
        return rounds, is_unseen
