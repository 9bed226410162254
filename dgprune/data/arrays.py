"""Python's lists, arrays and frames as tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dgprune.data.groups import Groups
from dgprune.data.tables import Array, Coded, Column, Form, Table, factorised
from dgprune.data.text import characters, text_format, words
from dgprune.errors import DataError, listed

_USE_SEQUENCES = "for several sequences, pass sequences=[...] in place of y"


def as_column(values: Any, what: str, form: Form = "number") -> Column:
    if isinstance(values, list | tuple):
        try:
            return np.frombuffer(bytes(values), np.uint8)  # small whole numbers, several times faster than asarray
        except (TypeError, ValueError):
            if values and isinstance(values[0], str):
                return _factorised(values, what)
    if form == "date" and getattr(getattr(values, "dtype", None), "tz", None):
        values = getattr(values, "dt", values).tz_localize(None)  # pandas: the date where it happened
    elif form == "date" and getattr(getattr(values, "dtype", None), "time_zone", None):
        values = values.dt.date()  # polars likewise
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(object), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{what} holds sequences of different lengths; {_USE_SEQUENCES}") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        advice = f"; {_USE_SEQUENCES}" if array.ndim == 2 and what == "y" else ""
        raise DataError(f"{what} must have one value for each round, but its shape is {array.shape}{advice}")
    if array.dtype.kind in "biuf":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "M":
        moments, codes = np.unique(array.astype("M8[D]") if form == "date" else array, return_inverse=True)
        return Coded(codes, np.datetime_as_string(moments, unit="auto").tolist())
    return _factorised(values if isinstance(values, list) and np.ndim(values[0]) == 0 else array.tolist(), what)


def _factorised(values: Sequence[Any], what: str) -> Coded:
    try:
        return factorised(values)
    except TypeError:
        raise DataError(f"{what} must hold single values; {_USE_SEQUENCES}") from None


def _length(column: Column) -> int:
    return len(column.codes if isinstance(column, Coded) else column)


def _outcomes(y: Any, alphabet: Sequence[str] | None) -> Column:
    if isinstance(y, bytes | bytearray):
        return np.unpackbits(np.frombuffer(y, np.uint8))
    if isinstance(y, str) and any(symbol.isspace() or symbol == "," for symbol in alphabet or ()):
        y = list(y)
    if isinstance(y, str):
        advice = "pass list(text) for characters or text.split() for words"
        return words(y) if text_format(y, alphabet, advice) == "words" else characters(y)
    column = as_column(list(y) if isinstance(y, Iterable) and not hasattr(y, "__len__") else y, "y")
    if isinstance(column, Coded) and alphabet is None and 1 < len(column.values) == len(column.codes):
        texts = [value for value in column.values if isinstance(value, str)]
        letters = Counter("".join(texts))
        if len(texts) == len(column.values) and min(map(len, texts)) > 1 and letters.total() >= 2 * len(letters):
            raise DataError(
                f"y looks like a list of sequences ({listed(texts, 2)}); {_USE_SEQUENCES}, or else alphabet="
            )
    return column


def _features(x: Any) -> Table:
    if hasattr(x, "tocsr"):
        return Table(x.shape[0], [f"x{i}" for i in range(x.shape[1])], matrix=x.tocsr())
    matrix, ragged = None, isinstance(x, list) and bool(x) and isinstance(x[0], Mapping)
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        keys = list(x if isinstance(x, Mapping) else getattr(x, "column_names", x.columns))
        columns = {str(key): x[key] for key in keys}
        if len(columns) < len(keys):
            raise DataError(f"X has two columns named {listed([Counter(map(str, keys)).most_common(1)[0][0]])}")
    elif ragged:
        columns = {str(key): [row.get(key) for row in x] for key in dict.fromkeys(key for row in x for key in row)}
    else:
        try:
            matrix = np.asanyarray(x)
        except ValueError:
            raise DataError("the rows of X differ in length") from None
        if matrix.ndim != 2:
            raise DataError("X must be a dict of columns, a data frame, a list of dicts or a matrix")
        columns = {f"x{i}": matrix[:, i] for i in range(matrix.shape[1])}
    lengths = {name: len(values) if hasattr(values, "__len__") else None for name, values in columns.items()}
    rows = next(iter(lengths.values()), 0)
    for name, length in lengths.items():
        if length is None:
            raise DataError(f"column {name!r} of X must have one value for each round")
        if length != rows:
            raise DataError(f"the columns of X differ in length: {name!r} has {length:,} rows, the first {rows:,}")
    numeric = type(matrix) is np.ndarray and matrix.dtype.kind in "biuf"
    return Table(
        rows or 0,
        list(columns),
        lambda name, form: as_column(columns[name], f"column {name!r}", form),
        matrix=matrix if numeric else None,
        ragged=ragged,
    )


def as_table(y: Any, x: Any = None, alphabet: Sequence[str] | None = None, groups: Any = None) -> Table:
    """`y` may be None if X holds the outcome."""
    if y is None and x is None:
        raise DataError("there is no data: give y, or an X that holds the outcome")
    table = Table(0) if x is None else _features(x)
    if y is not None:
        outcomes = _outcomes(y, alphabet)
        if table.names and _length(outcomes) != table.rows:
            raise DataError(f"y has {_length(outcomes):,} rounds but X has {table.rows:,} rows")
        table = replace(table, rows=_length(outcomes), outcomes=outcomes, bits=isinstance(y, bytes | bytearray))
    if groups is not None:
        labels = table.column(groups) if isinstance(groups, str) else as_column(groups, "groups")
        if _length(labels) != table.rows:
            raise DataError(f"groups has {_length(labels):,} rows but the data has {table.rows:,}")
        table = replace(
            table, starts=Groups().starts(table, labels), labels=[groups] if isinstance(groups, str) else []
        )
    return table


def as_tables(sequences: Iterable[Any], alphabet: Sequence[str] | None) -> list[Table]:
    items: list[Any] | Array = list(sequences)
    if all(np.isscalar(item) and (not isinstance(item, str | bytes) or len(item) == 1) for item in items):
        raise DataError("sequences must be a list of sequences; for one sequence, pass it as y")
    if all(isinstance(item, str) for item in items) and _are_words(list(items), alphabet):
        raise DataError("sequences looks like one sequence of words; pass it as y, or make each sequence a list")
    return [
        replace(as_table(item, None, alphabet), starts=(0,), locate=f"sequence {number}, row {{}}".format)
        for number, item in enumerate(items)
    ]


def _are_words(texts: list[str], alphabet: Sequence[str] | None) -> bool:
    if alphabet is not None:
        return set(texts) <= set(alphabet)
    try:
        return all(map(str.isalpha, texts)) and text_format(" ".join(texts), None, "") == "words"
    except DataError:
        return False
