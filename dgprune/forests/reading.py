"""Which of the columns that a forest is given it reads, and whether in their own row."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.conditions.features import Label
from dgprune.conditions.tests import Condition, outcome_columns
from dgprune.data.columns import rows_of, values_of
from dgprune.data.identities import identity
from dgprune.data.keys import label
from dgprune.data.mixing import mixed
from dgprune.data.tables import Array, Table, respelled_names
from dgprune.errors import DataError, DgpruneWarning, LimitError, quoted
from dgprune.forests.cells import is_label, read_column, word_of
from dgprune.forests.kernels.layout import CODES
from dgprune.forests.offered import offered_columns
from dgprune.runs.groups import groups_in
from dgprune.runs.known import Known
from dgprune.runs.known_columns import known_columns

Texts = dict[int, str]  # a column's first few labels, by their bits


class Cells(NamedTuple):
    """A block as a forest reads it. It does not depend on which columns the forest has met before."""

    known: dict[str, bool]  # for each column, whether it is known in advance
    values: Array  # [column, row]
    groups: Array  # their identities, if there are groups
    texts: Mapping[str, Texts]  # of labels that are new

    def between(self, first: int, last: int) -> Cells:
        """Some of the rows."""
        return self._replace(values=self.values[:, first:last], groups=self.groups[first:last])

    def fingerprint(self) -> Array:
        """A number for each row, whatever the order of the columns. An empty cell is as good as no column."""
        marks = np.zeros(self.values.shape[1], np.uint64)
        for name, words in zip(self.known, self.values.view(np.uint64), strict=True):
            salted = words ^ np.uint64(word_of(identity(f"column {name.casefold()}")) % 2**64)
            marks += mixed(salted) * (words != word_of(math.nan))
        return (marks >> np.uint64(11)).astype(np.float64)


class Columns:
    """The columns that a forest has met, in the order that it met them."""

    def __init__(self, wanted: Known, outcome: Condition | None, absent_is_missing: bool) -> None:
        self._wanted, self._outcome, self._absent_is_missing = wanted, outcome, absent_is_missing
        self.known: dict[str, bool] = {}
        self.texts: dict[str, Texts] = {}

    def chosen(self, table: Table, offered: Sequence[str]) -> dict[str, tuple[str, bool]]:
        """For each column to read, the table's name for it and whether it is known. Refuses the lack of a known one."""
        offered = list(dict.fromkeys([*offered, *filter(self.known.__contains__, table.names)]))
        listed = () if self._wanted == "all" else self._wanted
        own = {given: name for name, given in respelled_names(offered, {*self.known, *listed}).items()}
        names = {own.get(given, given): given for given in offered}
        hidden = {*outcome_columns(self._outcome), *table.names} - set(offered) | self._behind_outcome(table)
        lenient = self._absent_is_missing or table.ragged
        wanted: Known = "all" if self._wanted == "all" else tuple(n for n in listed if not lenient or n in names)
        known = set(known_columns(wanted, [*names, *hidden - set(names)], hidden))
        for name in () if lenient else (name for name, is_known in self.known.items() if is_known):
            if name not in names:
                raise DataError(f"the known column {quoted(name)} is not in the data; give it, if only with no value")
        new = [name for name in names if name not in self.known]
        for name in new[max(limits.AUTO_COLUMNS - len(self.known), 0) :]:
            if name in known:
                raise LimitError(f"auto reads at most {limits.AUTO_COLUMNS:,} columns, and {quoted(name)} is past them")
            del names[name]
        return {name: (given, self.known.get(name, name in known)) for name, given in names.items()}

    def _behind_outcome(self, table: Table) -> set[str]:
        """Outcomes that come apart with a column's name, as X.rain > 0 does, are made from it unless the user says."""
        if self._outcome is not None or table.outcome_name is None:
            return set(outcome_columns(self._outcome))
        return {table.outcome_name} if self._wanted == "all" else set()

    def read(self, table: Table, group: Label | None, peek: bool) -> Cells:
        """A column that cannot be read is left out with a warning, unless it is known."""
        chosen = self.chosen(table, offered_columns(table, self._outcome))
        if peek:
            chosen = {name: pair for name, pair in chosen.items() if pair[1]}
        values, texts = np.empty((len(chosen), table.rows)), {}
        for row, (name, (given, is_known)) in zip(values, chosen.items(), strict=True):
            try:
                column = read_column(table, given, row)
            except DataError as error:
                if is_known:
                    raise
                warnings.warn(f"{quoted(name)} is left out: {error}", DgpruneWarning, stacklevel=2)
                row[:] = np.nan
                continue
            words = row.view(np.int64)
            if len(firsts := self._new_labels(name, words)):
                texts[name] = dict(
                    zip(words[firsts].tolist(), map(label, values_of(rows_of(column, firsts))), strict=True)
                )
        groups = groups_in(table, group) if group else np.zeros(0)
        return Cells({name: is_known for name, (_, is_known) in chosen.items()}, values, groups, texts)

    def _new_labels(self, name: str, words: Array) -> Array:
        """The first row of each label that has no text yet, as far as there is room for them."""
        texts = self.texts.get(name, {})
        if len(texts) >= CODES:
            return np.zeros(0, np.int64)
        rows, firsts = np.flatnonzero(is_label(words)), list[int]()
        rows = rows[~np.isin(words[rows], list(texts))] if len(rows) else rows
        while len(rows) and len(texts) + len(firsts) < CODES:
            # Most labels soon come again, so a short look ahead clears many rows.
            found = rows[np.sort(np.unique(words[rows[: 16 * CODES]], return_index=True)[1])]
            firsts += found.tolist()
            rows = rows[~np.isin(words[rows], words[found])] if len(texts) + len(firsts) < CODES else rows
        return np.array(firsts[: CODES - len(texts)], np.int64)

    def note(self, name: str, word: int, text: str) -> None:
        """Keep a label's text, so that a rule can name it."""
        if len(texts := self.texts[name]) < CODES:
            texts.setdefault(word, text)
