"""Python's lists, arrays and frames as tables."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa

from dgprune.data import dates
from dgprune.data.columns import Coded, Column, Moments, doubles, factorised, length, values_of
from dgprune.data.lines import layout_doubt
from dgprune.data.tables import HEAD, Form, Table
from dgprune.data.text import CharactersOrWords, characters, text_format, words
from dgprune.errors import DataError, listed, quoted
lazy from dgprune.data.arrow import from_arrow

USE_SEQUENCES = "for several sequences, pass sequences=[...] in place of y"
_LONGEST_PATH = 4096
_WIDE_NUMBERS = {float, int, bool, np.float64, np.int64, np.bool_}


def as_column(values: Any, what: str, form: Form = "number") -> Column:
    """A list, array or series as a column."""
    if isinstance(values, list | tuple) and (column := _from_list(values, what, form)) is not None:
        return column
    if (column := _through_arrow(values, form)) is not None:
        return column
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values if values.dtype.kind == "f" else values.astype(object), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{what} holds sequences of different lengths; {USE_SEQUENCES}") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        advice = f"; {USE_SEQUENCES}" if array.ndim == 2 and what == "y" else ""
        raise DataError(f"{what} must have one value for each round, but its shape is {array.shape}{advice}")
    if array.dtype.kind in "biuf":
        return doubles(array.astype(array.dtype.newbyteorder("="), copy=False))
    return Moments.of(array) if array.dtype.kind == "M" else _factorised(array.tolist(), what)


def _from_list(values: Sequence[Any], what: str, form: Form) -> Column | None:
    """None if NumPy will make an array of the list without changing a value."""
    if values and type(values[0]) is int:
        with suppress(TypeError, ValueError):
            return np.frombuffer(bytes(values), np.uint8)  # small whole numbers, several times faster than asarray
    kinds = set(map(type, values))
    if not values or np.ndim(values[0]) or (form == "number" and kinds <= _WIDE_NUMBERS):
        return None
    if len(kinds) == 1 and issubclass(kinds.pop(), float | bool | np.number | np.bool_):
        return None
    return _factorised(values, what)


def _through_arrow(values: Any, form: Form) -> Column | None:
    """A column of Arrow's, of polars's, or in one of pandas's own types, which NumPy would blur."""
    library = type(values).__module__.partition(".")[0]
    if library not in ("pandas", "polars", "pyarrow") or hasattr(values, "columns"):
        return None
    if library == "pandas" and isinstance(values.dtype, np.dtype):
        return None
    try:
        array = values if library == "pyarrow" else pa.array(values) if library == "pandas" else values.to_arrow()
        return from_arrow(array, form)
    except TypeError, pa.ArrowException:
        return None  # such as pandas's intervals, which are read as their text


def _factorised(values: Sequence[Any], what: str) -> Coded:
    try:
        return factorised(values)
    except TypeError:
        raise DataError(f"{what} must hold single values; {USE_SEQUENCES}") from None


def _head(values: Any) -> Sequence[Any]:
    """Nothing for a column that does not hold plain values, since it may never be read."""
    try:
        if isinstance(kind := getattr(values, "dtype", None), np.dtype) and kind.kind in "biuf":
            return values_of(getattr(values, "values", values)[:HEAD])
        return values_of(as_column(getattr(values, "iloc", values)[:HEAD], "", "key"))
    except DataError, TypeError, LookupError:
        return []


def python_text_format(text: str, alphabet: Sequence[str] | None) -> str:
    """Like `text_format`, with advice for a caller in Python."""
    try:
        return text_format(text, alphabet)
    except CharactersOrWords as doubt:
        raise DataError(f"{doubt}; pass list(text) for characters or text.split() for words") from None


def _names_a_file(y: Any) -> bool:
    if isinstance(y, str) and len(y) < _LONGEST_PATH and "." in y:
        with suppress(OSError):
            return Path(y).is_file()
    return isinstance(y, Path)


def _outcomes(y: Any, alphabet: Sequence[str] | None) -> Column:
    if isinstance(y, bytes | bytearray):
        return np.unpackbits(np.frombuffer(y, np.uint8))
    if _names_a_file(y):
        raise DataError(f"y is the name of a file, {quoted(str(y))}; pass what it holds, or use the command line")
    if isinstance(y, str) and any(symbol.isspace() or symbol == "," for symbol in alphabet or ()):
        y = list(y)
    if isinstance(y, str):
        if doubt := layout_doubt(y, alphabet):
            raise DataError(f"y {doubt.finding}; split it into a list of symbols or, {USE_SEQUENCES}")
        return words(y) if python_text_format(y, alphabet) == "words" else characters(y)
    column = as_column(list(y) if isinstance(y, Iterable) and not hasattr(y, "__len__") else y, "y", "text")
    if isinstance(column, Coded) and alphabet is None and 1 < len(column.values) == len(column.codes):
        texts = [value for value in column.values if isinstance(value, str)]
        letters = Counter("".join(texts))
        if len(texts) == len(column.values) and min(map(len, texts)) > 1 and letters.total() >= 2 * len(letters):
            raise DataError(
                f"y looks like a list of sequences ({listed(texts, 2)}); {USE_SEQUENCES}, or else alphabet="
            )
    return column


def collected(frame: Any) -> Any:
    """A polars LazyFrame as a DataFrame, and anything else as it is."""
    return frame.collect() if hasattr(type(frame), "collect_schema") and hasattr(frame, "collect") else frame


def _index_columns(data: Any, named: bool) -> dict[str, Any]:
    """The levels of a pandas index that hold dates out of order and, with `named`, all that have names."""
    index = getattr(data, "index", None)
    if index is None or not hasattr(index, "get_level_values"):
        return {}
    columns = {}
    for level in map(index.get_level_values, range(index.nlevels)):
        has_name = isinstance(level.name, str)
        if (named and has_name) or (_is_dated(level) and not level.is_monotonic_increasing):
            columns[level.name if has_name else "index"] = level
    return columns


def _is_dated(level: Any) -> bool:
    return any(isinstance(value, str) and dates.readings(value) for value in _head(level[:1])) or (
        level.inferred_type in ("date", "datetime", "period")
    )


def _with_index(table: Table, columns: dict[str, Any]) -> Table:
    """The table with these columns as its index, except where it has one of the same name."""
    columns = {name: values for name, values in columns.items() if not table.has(name)}
    if not columns:
        return table
    index = _features(columns)
    return replace(
        table,
        names=[*table.names, *columns],
        index=[*table.index, *columns],
        fetch=lambda name, form: (index if name in columns else table).fetch(name, form),
        fetch_head=lambda name: (index if name in columns else table).head(name),
    )


def _features(x: Any) -> Table:
    x = collected(x)
    if hasattr(x, "tocsr"):
        return Table(x.shape[0], [f"x{i}" for i in range(x.shape[1])], matrix=x.tocsr())
    matrix, ragged = None, isinstance(x, list) and bool(x) and isinstance(x[0], Mapping)
    numbered = False
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        keys = list(x if isinstance(x, Mapping) else getattr(x, "column_names", x.columns))
        columns = {str(key): x[key] for key in keys}
        numbered = not isinstance(x, Mapping) and not any(isinstance(key, str) for key in keys)
        if len(columns) < len(keys):
            raise DataError(f"X has two columns named {listed([Counter(map(str, keys)).most_common(1)[0][0]])}")
    elif ragged:
        columns = {str(key): [row.get(key) for row in x] for key in dict.fromkeys(chain.from_iterable(x))}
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
    for name, count in lengths.items():
        if count is None:
            raise DataError(f"column {name!r} of X must have one value for each round")
        if count != rows:
            raise DataError(f"the columns of X differ in length: {name!r} has {count:,} rows, the first {rows:,}")
    numeric = type(matrix) is np.ndarray and matrix.dtype.kind in "biuf"
    return Table(
        rows or 0,
        list(columns),
        cache(lambda name, form: as_column(columns[name], f"column {name!r}", form)),
        matrix=matrix if numeric else None,
        ragged=ragged,
        numbered=numbered,
        fetch_head=cache(lambda name: _head(columns[name])),
    )


def as_table(y: Any, x: Any = None, alphabet: Sequence[str] | None = None) -> Table:
    """`y` may be None if X holds the outcome."""
    if y is None and x is None:
        raise DataError("there is no data: give y, or an X that holds the outcome")
    table = Table(0) if x is None else _with_index(_features(x), _index_columns(x, named=True))
    if y is None:
        return table
    y = collected(y)
    outcomes, names = _outcomes(y, alphabet), list(getattr(y, "column_names", getattr(y, "columns", ())))
    if table.names and length(outcomes) != table.rows:
        raise DataError(f"y has {length(outcomes):,} rounds but X has {table.rows:,} rows")
    if table.matrix is None and not table.index:
        table = _with_index(table, _index_columns(y, named=False))
    name = names[0] if names else getattr(y, "name", None)
    return replace(
        table,
        rows=length(outcomes),
        outcomes=outcomes,
        outcome_name=None if name in (None, "") else str(name),
        bits=isinstance(y, bytes | bytearray),
    )


def with_column(table: Table, name: str, values: Any) -> Table:
    """The table with one more column, of labels, which is not among its names."""
    column = as_column(values, name, "key")
    if length(column) != table.rows:
        raise DataError(f"{name} has {length(column):,} rows but the data has {table.rows:,}")
    return replace(
        table,
        unlisted=[*table.unlisted, name],
        fetch=lambda asked, form: column if asked == name else table.fetch(asked, form),
        fetch_head=lambda asked: [] if asked == name else table.head(asked),
    )
