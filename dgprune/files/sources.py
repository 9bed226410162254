"""The data named on a command line, as tables for a given model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from dgprune.data.groups import Groups
from dgprune.data.tables import Form, Table
from dgprune.errors import DataError
from dgprune.files.delimited import Records, header_in, split_header, whole_records
from dgprune.files.sequences import bit_tables, text_tables
from dgprune.files.streams import BLOCK, STDIN, chunks
from dgprune.files.threads import ahead
from dgprune.models.base import Model
from dgprune.models.conditions import outcome_columns
from dgprune.models.symbols import known_alphabet

_TABLES = (".csv", ".tsv", ".tab")
_MOST_JOINED = 32


def _is_pipe(path: str) -> bool:
    return path == STDIN or Path(path).is_fifo() or Path(path).is_char_device()


@dataclass(frozen=True)
class Source:
    """Each file is a sequence of its own."""

    paths: tuple[str, ...]
    form: str | None = None  # table, chars, words or bits
    group: str | None = None
    key: str | None = None
    shown: tuple[str, ...] = ()  # the paths as messages name them, if that differs
    progress: Callable[[int], None] | None = None  # told of each block's bytes

    @property
    def is_live(self) -> bool:
        """Whether some of the data can be read only once."""
        return any(map(_is_pipe, self.paths))

    def name(self, number: int) -> str:
        name = (self.shown or self.paths)[number]
        return "standard input" if name == STDIN else name

    @property
    def prefix(self) -> str:
        """For a message about all of the data."""
        return f"{self.name(0)}{' and the other files' * (len(self.paths) > 1)}: "

    def absolute(self) -> "Source":
        """The same files, for a process in another folder."""
        return replace(
            self, paths=tuple(str(Path(path).absolute()) for path in self.paths), shown=self.shown or self.paths
        )

    @contextmanager
    def rereadable(self) -> Iterator["Source"]:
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

    def tables(
        self,
        model: Model,
        groups: Groups | None = None,
        keep: Callable[[Table], Iterable[Table]] = lambda table: [table],
    ) -> Iterator[Table]:
        """`groups` carries on from an earlier run, and `keep` picks the rows to use from each block."""
        for number in range(len(self.paths)):
            fresh, groups = number > 0, groups if groups and not number else Groups()
            for block in self._blocks(number, model, outcome_columns(model.outcome)):
                for table in keep(replace(block, starts=sorted({*block.starts, *[0] * fresh}))):
                    if self.group:
                        table = replace(table, starts=groups.starts(table, table.column(self.group, "text")))
                    yield table
                fresh = False

    def features(self, model: Model) -> Iterator[Table]:
        """The blocks of a table that need not hold the outcome."""
        return self._blocks(0, model, model.columns or ())

    def _blocks(self, number: int, model: Model, needed: Sequence[str]) -> Iterator[Table]:
        labels = [label for label in (self.key, self.group) if label]
        try:
            for table in self._read(self.paths[number], (self.shown or self.paths)[number], model, labels, needed):
                if table.rows:
                    yield replace(table, labels=labels, locate=self._in_file(number, table.locate))
        except DataError as error:
            raise DataError(f"{self.name(number)}: {error}") from None

    def _in_file(self, number: int, locate: Callable[[int], str]) -> Callable[[int], str]:
        return lambda row: f"{self.name(number)}, {locate(row)}"

    def _counted(self, parts: Iterator[bytes]) -> Iterator[bytes]:
        for part in parts:
            if self.progress:
                self.progress(len(part))
            yield part

    def _read(self, path: str, name: str, model: Model, labels: list[str], needed: Sequence[str]) -> Iterator[Table]:
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        wanted = None if model.columns is None else {*model.columns, *needed, *labels}
        if self.form == "bits":
            return bit_tables(self._counted(chunks(path, BLOCK // 8, unzip=False)))
        if suffix == ".parquet":
            from dgprune.files.parquet import parquet_tables

            return parquet_tables(path, wanted)
        if suffix in (".xlsx", ".xls", ".ods"):
            raise DataError("this is a workbook; save the sheet as CSV")
        is_table = self.form == "table" or (self.form is None and (suffix in _TABLES or wanted != {"y"}))
        parts = self._counted(chunks(path, BLOCK))
        first = next(parts, b"")
        parts = chain([first] * bool(first), parts)
        if not is_table and self.form is None and name == STDIN:
            line = first.decode("utf-8-sig", "replace").strip().partition("\n")[0]
            header = header_in(line, needed)
            is_table = bool(
                header and len(set(header.names)) == len(header.names) and "y" not in (model.alphabet or ())
            )
        if not is_table:
            return text_tables(parts, self.form, known_alphabet(model))
        from dgprune.files.cells import Block

        found, records = split_header(parts, needed)
        forms: dict[int, Form] = {}
        # Wide rows come in larger blocks, so that a block holds about as many rows either way.
        joined = 1 if self.is_live else min(2 * len(found.names) - 1, _MOST_JOINED)
        blocks = whole_records(records, iter(lambda: b"".join(islice(parts, joined)), b""), found.delimiter)

        def parsed(part: Records) -> Table:
            return Block(found, part, wanted, forms, name).table()

        return _up_to_a_bad_line(parsed, blocks) if self.is_live else ahead(parsed, blocks)


def _up_to_a_bad_line(parsed: Callable[[Records], Table], blocks: Iterable[Records]) -> Iterator[Table]:
    """What a pipe's good lines give must not depend on whether a bad one arrived with them."""
    for block in blocks:
        try:
            yield parsed(block)
        except DataError:
            yield from map(parsed, map(Records, block.data.splitlines(keepends=True), count(block.line)))
            raise
