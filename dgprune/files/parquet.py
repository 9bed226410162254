"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from dgprune.data.arrow import from_arrow
from dgprune.data.columns import Coded, Column, values_of
from dgprune.data.tables import HEAD, Form, Table
from dgprune.errors import DataError, quoted
from dgprune.files.streams import place

_ROWS = 2**18
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class _Part:
    """One file. A column is read when it is asked for, a few row groups at a time."""

    def __init__(self, path: Path, constants: dict[str, str | None]) -> None:
        self._path, self._metadata = path, parquet.read_metadata(path)
        schema = self._metadata.schema.to_arrow_schema()
        self._constants = {name: value for name, value in constants.items() if name not in schema.names}
        self._names = [name for name in schema.names if not name.startswith("__index_level_")] + list(self._constants)
        self._index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if name in self._names]

    def tables(self, before: int) -> Iterator[Table]:
        groups, rows = [], 0
        for group in range(self._metadata.num_row_groups):
            groups.append(group)
            rows += self._metadata.row_group(group).num_rows
            if rows >= _ROWS or group == self._metadata.num_row_groups - 1:
                fetch, locate = cache(partial(self._column, groups, rows)), partial(place, "row", before)
                index = [*self._index, *self._constants]
                yield Table(rows, self._names, fetch, locate=locate, index=index, fetch_head=self._head)
                groups, rows, before = [], 0, before + rows

    def _column(self, groups: list[int], rows: int, name: str, form: Form) -> Column:
        if name in self._constants:
            return Coded(np.zeros(rows, np.uint8), [self._constants[name]])
        try:
            with parquet.ParquetFile(self._path, metadata=self._metadata) as file:
                return from_arrow(file.read_row_groups(groups, [name], use_threads=False).column(name), form)
        except TypeError, KeyError:
            raise DataError(f"column {quoted(name)} is there twice, or does not hold plain values") from None
        except (OSError, pa.ArrowException) as error:
            raise DataError(f"cannot read column {quoted(name)} of {self._path}: {error}") from None

    @cached_property
    def _first_rows(self) -> Any:
        with parquet.ParquetFile(self._path, metadata=self._metadata) as file:
            return next(file.iter_batches(HEAD, use_threads=False))

    def _head(self, name: str) -> Sequence[Any]:
        if name in self._constants:
            return [self._constants[name]]
        try:
            return values_of(from_arrow(self._first_rows.column(name), "key"))
        except TypeError, KeyError, OSError, pa.ArrowException:
            return []  # the error comes if the column is read


def _natural(path: Path) -> list[str | int]:
    """So that part-2 comes before part-10."""
    return [int(piece) if number % 2 else piece for number, piece in enumerate(re.split("([0-9]+)", path.as_posix()))]


def _parts(folder: Path) -> Iterator[_Part]:
    """In order of name. A folder such as year=2024 gives its files that column."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    paths = sorted((path for path in inside if not any(part[0] in "._" for part in path.parts)), key=_natural)
    if not paths or any(path.suffix.lower() not in (".parquet", ".pq", "") for path in paths):
        raise DataError("cannot read it: a folder must hold the parts of a Parquet table, and nothing else")
    for path in paths:
        pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part)
        yield _Part(folder / path, {name: None if value == _HIVE_NULL else value for name, value in pairs})


def parquet_tables(path: str) -> Iterator[Table]:
    """The blocks of a Parquet file, or of a folder of them."""
    before = 0
    try:
        for part in _parts(Path(path)) if Path(path).is_dir() else [_Part(Path(path), {})]:
            for table in part.tables(before):
                yield table
                before += table.rows
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot read it as Parquet: {error}") from None
