"""Several sequences from Python, as one table."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from dgprune.data import columns
from dgprune.data.arrays import as_table, collected, python_text_format
from dgprune.data.columns import Array, Coded, Column, occurring, rows_of
from dgprune.data.lines import separator_doubt
from dgprune.data.tables import Table
from dgprune.data.text import SAMPLE, characters, tokens_of
from dgprune.data.wide import unrolled
from dgprune.errors import DataError, quoted

_ONE_SEQUENCE = "sequences looks like one sequence of words; pass it as y, or make each sequence a list"


def first_rows(lengths: Sequence[int] | Array) -> list[int]:
    """Where each sequence that is not empty begins."""
    ends = np.cumsum(lengths, dtype=np.int64)
    starts: list[int] = (ends - lengths)[np.array(lengths) > 0].tolist()
    return starts


def ids_at(ids: Column, lengths: Sequence[int] | Array, rows: Array) -> Column:
    """`Table.identify`, for sequences of these ids and lengths."""
    return rows_of(ids, np.searchsorted(np.cumsum(lengths), rows, "right"))


def named(names: Sequence[Any]) -> Coded:
    """A column of ids."""
    return Coded(np.arange(len(names)), names)


def sequences_table(sequences: Any, alphabet: Sequence[str] | None) -> Table:
    """`sequences` is a frame with one in each row, or else any number of things that y can be."""
    sequences = collected(sequences)
    if hasattr(sequences, "columns"):
        return _from_frame(as_table(None, sequences))
    items = list(sequences.values() if isinstance(sequences, dict) else sequences)
    if all(np.isscalar(item) and (not isinstance(item, str | bytes) or len(item) == 1) for item in items):
        raise DataError("sequences must be a list of sequences; for one sequence, pass it as y")
    outcomes, lengths = _outcomes(items, alphabet)
    ends = np.cumsum(lengths)

    def locate(row: int) -> str:
        number = int(np.searchsorted(ends, row, "right"))
        return f"sequence {number}, row {row - ends[number] + lengths[number]}"

    bits = all(isinstance(item, bytes | bytearray) for item in items)
    ids = named(list(sequences.keys())) if hasattr(sequences, "keys") else np.arange(len(items))
    identify = partial(ids_at, ids, lengths)
    return Table(
        sum(lengths), outcomes=outcomes, starts=first_rows(lengths), locate=locate, identify=identify, bits=bits
    )


def _outcomes(items: list[Any], alphabet: Sequence[str] | None) -> tuple[Column, list[int]]:
    """All the symbols, and how many each sequence has."""
    if all(isinstance(item, str) for item in items):
        if any(symbol.isspace() or symbol == "," for symbol in alphabet or ()):
            return _outcomes(list(map(list, items)), alphabet)
        items = list(map(str.strip, items))
        text, sample = "".join(items), "\n".join(items[:SAMPLE])
        if doubt := separator_doubt(sample, alphabet):
            raise DataError(f"sequences {doubt.finding}; make each sequence a list of symbols")
        if tokens_of(text) == [text]:
            return _run_together(items, text, alphabet)
        # The strings are read alike, as a short one may not show whether it is characters or a word.
        form = python_text_format(sample, alphabet)
        items = [tokens_of(item) if form == "words" else list("".join(tokens_of(item))) for item in items]
    if all(isinstance(item, list | tuple) for item in items):
        symbols = list(chain.from_iterable(items))
        whole = as_table(symbols, None, alphabet or ()).outcomes
        assert whole is not None
        return whole, list(map(len, items))
    parts = [table.outcomes for item in items if (table := as_table(item, None, alphabet)).outcomes is not None]
    return columns.joined(parts), list(map(columns.length, parts))


def _run_together(items: list[str], text: str, alphabet: Sequence[str] | None) -> tuple[Column, list[int]]:
    distinct = set(items)
    if alphabet is not None and max(map(len, alphabet)) > 1:
        raise DataError(_ONE_SEQUENCE)
    # Words repeat whole, and share few letters.
    letters = "".join(distinct)
    if alphabet is None and 1 < len(distinct) < len(items) and len(set(letters)) > max(0.75 * len(letters), 4):
        raise DataError(_ONE_SEQUENCE)
    return characters(text), list(map(len, items))


def _from_frame(table: Table) -> Table:
    steps = [name for name in table.names if name.casefold() != "id" and name not in table.index]
    if len(steps) < 2:
        raise DataError("a frame of sequences has one in each row, with a column for each round")
    first, second = (occurring(table.column(name, "text")).values for name in steps[:2])
    if len(first) == table.rows > max(len(second), 2) and not set(first) & set(second):
        raise DataError(f"column {quoted(steps[0])} seems to name the sequences; drop it, or make it the index")
    return unrolled(table, steps, f"{steps[0]}..{steps[-1]}")
