"""Parquet tables."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from dgprune.data.tables import Column, Form, Table
from dgprune.errors import DataError, quoted
from dgprune.files.arrow import dates_from_arrow, from_arrow

_ROWS = 2**18


def _column(batch: Any, name: str, form: Form) -> Column:
    try:
        array = batch.column(name)
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if (
            pa.types.is_floating(array.type)
            or pa.types.is_decimal(array.type)
            or (pa.types.is_integer(array.type) and form == "number")
        ):
            return from_arrow(array.cast(pa.float64(), safe=False))
        if form == "date" and pa.types.is_timestamp(array.type):
            array = array.cast(pa.date32())
        if form == "date" and pa.types.is_string(array.type):
            return dates_from_arrow(array)
        return from_arrow(array.cast(pa.string()).dictionary_encode())
    except (pa.ArrowException, KeyError):
        raise DataError(f"column {quoted(name)} is there twice, or does not hold plain values") from None


def _place(before: int, row: int) -> str:
    return f"row {before + row + 1:,}"


def parquet_tables(path: str, wanted: Collection[str] | None) -> Iterator[Table]:
    try:
        with parquet.ParquetFile(path) as file:
            names, before = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")], 0
            columns = [name for name in names if wanted is None or name in wanted] or names[:1]
            for batch in file.iter_batches(_ROWS, columns=columns):
                yield Table(batch.num_rows, names, partial(_column, batch), locate=partial(_place, before))
                before += batch.num_rows
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot read it as Parquet: {error}") from None
