"""The line that opens every report: how the data was understood."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dgprune import text
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import DEFAULT_OUTCOME, outcome_columns, plain_column
from dgprune.data.tables import Table
from dgprune.runs.model import Model


class Reading(NamedTuple):
    """What a run took its data to be. `str` gives it in one line."""

    kind: str  # table, sequences, or rounds for those that a predictor was given
    rounds: int  # scored or not
    sequences: int | None  # None for a predictor
    missing: int  # symbols of a sequence that are missing
    note: str  # on the format, or on the order of the rows
    outcome: str | None  # the column or the test, if the outcome came from one
    alphabet: tuple[str, ...] | None  # None for real numbers
    used: list[str]
    left_out: list[str]

    def __str__(self) -> str:
        parts = [self._extent() + (f" ({text.one_line(self.note)})" if self.note else "")]
        if self.outcome:
            parts.append(f"outcome {text.one_line(self.outcome)}")
        parts.append(f"alphabet {text.some(self.alphabet, 6)}" if self.alphabet else "real outcomes")
        if self.used:
            parts.append(f"used {text.some(self.used)}")
        if self.left_out:
            parts.append(f"left out {text.some(self.left_out, 20)}")
        return f"Read {'; '.join(parts)}."

    def _extent(self) -> str:
        if self.sequences is None:
            return text.counted(self.rounds, "round")
        sequences = text.counted(self.sequences, "sequence")
        if self.kind == "table":
            return f"a table of {text.counted(self.rounds, 'row')}" + (f" in {sequences}" if self.sequences > 1 else "")
        extent = f"{sequences} of {text.counted(self.rounds, 'symbol')}" + (" in all" if self.sequences > 1 else "")
        return f"{extent}, {self.missing:,} missing" if self.missing else extent


@dataclass
class Census:
    """Counts the blocks of a run as they go by."""

    rounds: int = 0
    sequences: int = 0
    missing: int = 0
    _last: Table | None = None

    def counting(self, tables: Iterable[Table]) -> Iterator[Table]:
        """Pass the tables on, and count them."""
        for table in tables:
            opens_unmarked = table.rows and not self.rounds and 0 not in table.starts[:1]
            self.sequences += len(table.starts) + bool(opens_unmarked)
            self.rounds += table.rows
            self._last = table
            yield table

    def reading(self, model: Model, alphabet: tuple[str, ...] | None, columns: Sequence[str]) -> Reading:
        """`columns` are those that the model read, beside the outcome's."""
        assert self._last is not None
        table, test = self._last, model.outcome or DEFAULT_OUTCOME
        outcome, behind = table.outcome_name, [table.outcome_name]
        if table.outcomes is None:
            behind = list(outcome_columns(test))
            outcome = plain_column(test) or condition_text(test)
        used = {*columns, *table.roles}
        names = [name for name in table.names if name not in behind]
        is_table = bool(table.names) and not table.unrolled
        return Reading(
            kind="table" if is_table else "sequences",
            rounds=self.rounds,
            sequences=self.sequences,
            missing=self.missing,
            note=table.note,
            outcome=outcome,
            alphabet=alphabet,
            used=[name for name in table.names if name in used],
            left_out=[name for name in names if name not in used],
        )
