"""One pass of some trained predictors over some data."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from dgprune import text
from dgprune.conditions.features import Label
from dgprune.conditions.tests import DEFAULT_OUTCOME, Condition, outcome_columns
from dgprune.data import columns
from dgprune.data.arranging import Roles
from dgprune.data.columns import Array, Column, factorised, rows_of
from dgprune.data.groups import GIVEN_GROUPS
from dgprune.data.needs import Needs
from dgprune.data.places import Placer, groups_as_sequences
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Table, joined
from dgprune.errors import DataError, ModelError, quoted
from dgprune.frozen.engines import loss_name
from dgprune.predictor import Predictor
from dgprune.runs.model import Model
from dgprune.runs.options import Options
from dgprune.runs.outcomes import outcome_column
from dgprune.scoring.losses import RoundLosses, unseen_charge
from dgprune.scoring.totals import Totals

_NAMED_SYMBOLS = 10


def _shared[Value](what: str, values: Iterable[Value], advice: str = "so their losses cannot be compared") -> Value:
    first, *rest = values
    if any(value != first for value in rest):
        raise ModelError(f"the models differ in their {what}, {advice}")
    return first


class Scoring:
    """Scores data with each of the predictors, by name. An `outcome` takes the place of theirs.

    Attributes:
        reader: A model that asks of the data what they all do, but for their columns.
        charge: The loss of a symbol that a model never saw.
    """

    def __init__(
        self, predictors: Mapping[str, Predictor], window: int | None, outcome: Condition | None = None
    ) -> None:
        if not predictors:
            raise ModelError("there is no model to score with")
        if window is not None and not (isinstance(window, Integral) and 1 <= window < 2**62):
            raise ModelError(f"window must be a whole number of rounds from 1, not {quoted(window)}")
        self._predictors, self._window, self._has_own_outcome = predictors, window, outcome is not None
        each = predictors.values()
        self._is_log_loss = _shared("loss", (loss_name(predictor.model) for predictor in each)) == "log"
        _shared("warmup", (predictor.engine.options.warmup for predictor in each))
        self._delay = _shared("delay", (predictor.engine.options.delay for predictor in each))
        self.charge = unseen_charge(self._is_log_loss)
        if outcome is None:
            _shared("outcome", (predictor.model.outcome or DEFAULT_OUTCOME for predictor in each), "so name one")
            outcome = next(iter(each)).model.outcome
        symbols = tuple(dict.fromkeys(symbol for predictor in each for symbol in predictor.alphabet))
        self.reader = Model(outcome=outcome, alphabet=None if symbols == BINARY else symbols)
        self._losses: dict[str, RoundLosses] = {}

    @property
    def needs(self) -> Needs:
        """What they ask of the data between them."""
        each = [predictor.model.needs for predictor in self._predictors.values()]
        names = list(dict.fromkeys(name for needs in each for name in needs.columns or ()))
        return self.reader.needs._replace(
            columns=None if any(needs.columns is None for needs in each) else names,
            takes_any_column=any(needs.takes_any_column for needs in each),
        )

    def roles(self, given: Roles, is_table: bool) -> Roles:
        """The roles with the delay of the training and, in a table for which none are given, with its groups."""
        if given.group is not None or not is_table:
            return replace(given, delay=self._delay)
        groups = (predictor.engine.options.group for predictor in self._predictors.values())
        group = _shared("column of groups", groups, "so name one")
        return replace(given, delay=self._delay, group=None if group == GIVEN_GROUPS else group)

    def blocks(
        self, tables: Iterable[Table], group: str | None, first_id: int, where: str = ""
    ) -> Iterator[dict[str, Any]]:
        """The columns of the result, a block at a time. A stretch is given out once the next has begun."""
        placer = Placer(first_id=first_id)
        ids: Column = np.zeros(0, np.int64)
        starts, totals = np.zeros(0, np.int64), [Totals.empty(1) for _ in self._predictors]
        with ExitStack() as stack:
            self._losses = {
                name: RoundLosses(stack.enter_context(predictor.frozen()), self.charge)
                for name, predictor in self._predictors.items()
            }
            for table in self._sequences(tables, group):
                outcomes, name = outcome_column(self.reader, table)
                if self._has_own_outcome and table.outcomes is None:
                    table = replace(table, outcomes=outcomes, outcome_name=name)
                positions, identify = placer.places(table)
                begins = np.flatnonzero((positions % self._window if self._window else positions) == 0)
                totals = [
                    before.followed_by(*losses.of(table, outcomes, positions), outcomes, positions, begins)
                    for before, losses in zip(totals, self._losses.values(), strict=True)
                ]
                ids = columns.joined([rows_of(ids, slice(-1, None)), identify(begins)])
                starts = np.append(starts[-1:], positions[begins])
                if len(starts) > 1:
                    yield self._columns(ids, starts, totals, slice(-len(starts), -1))
        if not len(starts):
            raise DataError(f"{where}the data is empty: there are no rounds")
        yield self._columns(ids, starts, totals, slice(-1, None))

    def _sequences(self, tables: Iterable[Table], group: str | None) -> Iterable[Table]:
        """Nothing is learned, so groups lose nothing by coming one after another."""
        tables = (table for table in tables if table.rows)
        if group is None or not (tables := list(tables)):
            return tables
        whole, hidden = joined(tables), outcome_columns(self.reader.outcome)
        Options(group=group).refuse_outcome_as_label(lambda name: name in hidden or whole.holds_outcomes(name))
        return [groups_as_sequences(whole, Label(group, "group").read(whole), group)]

    def _columns(self, ids: Column, starts: Array, totals: list[Totals], rows: slice) -> dict[str, Any]:
        """With several models, a row's figures are those of the best."""
        sums, symbols = (np.stack([part[rows] for part in parts]) for parts in zip(*totals, strict=True))
        chosen = sums["loss"].argmin(axis=0), np.arange(sums.shape[1])
        best = sums[chosen]
        has_bits = (best["rounds"] > 0) & self._is_log_loss
        result = {
            "id": rows_of(ids, rows),
            **({"start": starts[rows]} if self._window else {}),
            "rounds": best["rounds"],
            "loss": best["loss"],
            "bits_per_symbol": best["loss"] / math.log(2) / np.where(has_bits, best["rounds"], np.nan),
            "unseen": best["unseen"],
            "worst_position": best["worst_position"],
            "worst_symbol": factorised(symbols[chosen].tolist()),
            "worst_loss": best["worst_loss"],
        }
        if len(totals) > 1:
            result["best"] = columns.Coded(np.where(best["rounds"], chosen[0], len(totals)), [*self._predictors, None])
            result |= {f"loss_{name}": each["loss"] for name, each in zip(self._predictors, sums, strict=True)}
        return result

    @property
    def unseen(self) -> dict[str, dict[str, int]]:
        """For each model, how often it has met each symbol that it does not know, commonest first."""
        return {name: dict(losses.unseen.most_common()) for name, losses in self._losses.items()}

    @property
    def notes(self) -> list[str]:
        """What to tell the user of those."""
        return [
            f"{name} never saw {text.some([f'{quoted(symbol)} ({n:,})' for symbol, n in met.items()], _NAMED_SYMBOLS)};"
            f" each such round, {sum(met.values()):,} in all, is charged a loss of {self.charge:.2f}"
            for name, met in self.unseen.items()
            if met
        ]
