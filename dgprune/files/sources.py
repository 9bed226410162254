"""The data named on a command line, as tables for a given model."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dgprune.data.arranging import Roles, arranged, named_for
from dgprune.data.columns import coded
from dgprune.data.dates import DateOrders
from dgprune.data.needs import Needs
from dgprune.data.tables import Form, Table
from dgprune.data.wide import range_ends
from dgprune.errors import DataError
from dgprune.files.delimited import header_names
from dgprune.files.notation import Notation
from dgprune.files.sequences import bit_tables, text_tables
from dgprune.files.streams import BLOCK, STDIN, UNZIPPERS, chunks, decoded, with_whole_line_ends
lazy from dgprune.files.csv_tables import csv_tables
lazy from dgprune.files.json_lines import field_names, json_tables
lazy from dgprune.files.parquet import parquet_tables
lazy from dgprune.files.workbooks import sheet_as_csv

_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "table"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
}
_JSON_OBJECT = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_JSON_BLOCK = 2**20
_ZIP_START = b"PK\x03\x04"


def _is_pipe(path: str) -> bool:
    return path == STDIN or Path(path).is_fifo() or Path(path).is_char_device()


@dataclass(frozen=True)
class Source:
    """Each file is a sequence of its own."""

    paths: tuple[str, ...]
    notation: Notation = field(default_factory=Notation)
    roles: Roles = field(default_factory=Roles)
    shown: tuple[str, ...] = ()  # the paths as messages name them, if that differs
    progress: Callable[[int], None] | None = None  # told of each block's bytes

    @property
    def is_live(self) -> bool:
        """Whether some of the data can be read only once."""
        return any(map(_is_pipe, self.paths))

    def name(self, number: int) -> str:
        """One of the files, as messages name it."""
        name = self._shown(number)
        return "standard input" if name == STDIN else name

    @property
    def prefix(self) -> str:
        """For a message about all of the data."""
        return f"{self.name(0)} and the other files: " if len(self.paths) > 1 else f"{self.name(0)}: "

    def absolute(self) -> Source:
        """The same files, for a process in another folder."""
        return replace(
            self, paths=tuple(str(Path(path).absolute()) for path in self.paths), shown=self.shown or self.paths
        )

    @contextmanager
    def rereadable(self) -> Iterator[Source]:
        """The source with each pipe copied to a temporary file."""
        if not self.is_live:
            yield self
            return
        with TemporaryDirectory(prefix="dgprune-") as folder:
            paths = list(self.paths)
            for number, path in enumerate(self.paths):
                if _is_pipe(path):
                    paths[number] = str(Path(folder) / f"{number}{Path(path).suffix}")
                    with Path(paths[number]).open("wb") as copy:
                        copy.writelines(chunks(path, unzip=False))
            yield replace(self, paths=tuple(paths), shown=self.paths)

    def tables(self, needs: Needs) -> Iterator[Table]:
        """The blocks of all the files."""
        required, days = needs.outcome_columns, self.roles.day_check("join the files into one, then ")
        for number in range(len(self.paths)):
            blocks = self._arranged(number, needs, range_ends(required[0]) or required)
            for place, block in enumerate(map(days.passed, blocks) if len(self.paths) > 1 else blocks):
                yield replace(block, starts=sorted({0, *block.starts})) if number and not place else block

    def features(self, needs: Needs) -> Iterator[Table]:
        """The blocks of a table that need not hold the outcome."""
        return self._arranged(0, needs, needs.columns or ())

    def _arranged(self, number: int, needs: Needs, required: Sequence[str]) -> Iterator[Table]:
        name, live = self.name(number), _is_pipe(self.paths[number])
        orders = DateOrders(self.notation.dates, None if live else partial(self._whole_column, number, needs, required))
        blocks = (
            replace(table, locate=partial(_in_file, name, table.locate), dates=orders)
            for table in self._read(number, needs, required)
            if table.rows
        )
        try:
            yield from arranged(blocks, needs, self.roles, live)
        except DataError as error:
            if not str(error).startswith(name):
                error.args = (f"{name}: {error}",)
            raise

    def _whole_column(self, number: int, needs: Needs, required: Sequence[str], name: str) -> Iterator[Sequence[Any]]:
        for table in replace(self, progress=None)._read(number, needs, required):
            yield coded(named_for(table, needs, self.roles.labels).column(name, "text")).values

    def _chunks(self, number: int, size: int, as_text: bool = True) -> Iterator[bytes]:
        """Text comes unzipped, and as UTF-8."""
        parts = self._counted(chunks(self.paths[number], size, unzip=as_text))
        if as_text and self.notation.encoding:
            return (text.encode() for text in decoded(parts, self.notation.encoding) if text)
        return parts

    def _counted(self, parts: Iterator[bytes]) -> Iterator[bytes]:
        for part in parts:
            if self.progress:
                self.progress(len(part))
            yield part

    def _kind_by_name(self, number: int) -> str | None:
        name = Path(self._shown(number).lower())
        if Path(self.paths[number]).is_dir():
            return "parquet"
        return _BY_SUFFIX.get((name.with_suffix("") if name.suffix in UNZIPPERS else name).suffix)

    def _read(self, number: int, needs: Needs, required: Sequence[str]) -> Iterator[Table]:
        path, form, kind = self.paths[number], self.notation.form, self._kind_by_name(number)
        self._check_lines_are_sequences(needs, kind)
        if form == "bits":
            yield from bit_tables(self._chunks(number, BLOCK // 8, as_text=False))
        elif kind == "parquet":
            yield from parquet_tables(path)
        elif kind == "workbook":
            yield from self._csv(
                number, needs, required, iter([sheet_as_csv(path, self.notation.sheet, required)]), "."
            )
        else:
            yield from self._text(number, needs, required, kind)

    def _check_lines_are_sequences(self, needs: Needs, kind: str | None) -> None:
        """Refuse an option that splits lines into symbols, if it would pass over a column that was asked for."""
        if self.notation.separator is None and self.notation.form != "lines":
            return
        names_column = self.roles.labels or not needs.outcome_is_y or (needs.names_outcome and kind == "table")
        if names_column or kind in ("parquet", "workbook"):
            option = "--format lines" if self.notation.separator is None else "--separator"
            raise DataError(
                f"{option} splits each line of a text into symbols, so it cannot go with a table's columns;"
                " leave it out to read a table, or save the column of sequences alone, without its header"
            )

    def _text(self, number: int, needs: Needs, required: Sequence[str], kind: str | None) -> Iterator[Table]:
        rest = with_whole_line_ends(self._chunks(number, BLOCK))
        first = next(rest, b"")
        if first.startswith(_ZIP_START):
            raise DataError(
                "it is a zip archive; unzip it first or, if it is a workbook, end its name in .xlsx or .ods"
            )
        parts, form = chain([first] if first else [], rest), self.notation.form
        if form in (None, "table") and self.notation.separator is None:
            if kind == "jsonl" or _JSON_OBJECT.match(first):
                return self._json(number, parts)
            if "table" in (form, kind) or self._needs_columns(needs) or self._has_header(number, needs, first):
                return self._csv(number, needs, required, parts, self.notation.decimal)
        return text_tables(parts, form, needs.known_alphabet, self.notation.separator)

    def _needs_columns(self, needs: Needs) -> bool:
        reads_more = needs.columns is None or bool(needs.columns or self.roles.labels)
        return reads_more or not needs.outcome_is_y

    def _has_header(self, number: int, needs: Needs, start: bytes) -> bool:
        """Whether a text is a table with a column y, rather than a sequence in which y is a symbol."""
        if not (names := header_names(start)):
            return False
        if not needs.names_outcome and len(names.named) == 1 and names.named[0] in (needs.declared_alphabet or ()):
            return False
        # On a pipe, the header may be all that has come.
        expected = needs.names_outcome or _is_pipe(self.paths[number])
        return names.stand_alone or (expected and names.at_top and "y" in names.named)

    def _shown(self, number: int) -> str:
        return (self.shown or self.paths)[number]

    def _json(self, number: int, parts: Iterator[bytes]) -> Iterator[Table]:
        if _is_pipe(self.paths[number]):
            return json_tables(parts)
        # A field may first turn up late in the file.
        return json_tables(parts, field_names(replace(self, progress=None)._chunks(number, _JSON_BLOCK)))

    def _csv(
        self, number: int, needs: Needs, required: Sequence[str], parts: Iterator[bytes], decimal: str | None
    ) -> Iterator[Table]:
        wanted: dict[str, Form] = dict.fromkeys([*required, *(needs.columns or ())], "number")
        wanted |= dict.fromkeys(self.roles.labels, "key")
        live = _is_pipe(self.paths[number])
        every_column = needs.columns is None or needs.takes_any_column
        return csv_tables(
            parts, self.name(number), required, wanted, every_column=every_column, decimal=decimal, live=live
        )


def _in_file(name: str, locate: Callable[[int], str], row: int) -> str:
    return f"{name}, {locate(row)}"
