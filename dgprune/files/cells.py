"""The cells of a block of CSV records, as columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dgprune.data.arrow import from_arrow
from dgprune.data.cells import MISSING_WORDS, Marks, with_point
from dgprune.data.columns import Coded, Column, coded
from dgprune.data.tables import HEAD, Form, Table
from dgprune.errors import DataError, quoted
from dgprune.files.delimited import Header, Records
from dgprune.files.streams import not_text

_ROWS_A_TEXT = 20  # interpreting one text takes about as long as reading so many in bulk
_TYPES = {"number": pa.float64(), "text": pa.dictionary(pa.int32(), pa.string()), "key": pa.large_string()}
# With so few, interpreting each date is quicker than importing what reads them in bulk.
FEW_ROWS = 5000
_DIGITS_AROUND_COMMA = re.compile(rb",(?<=[0-9],)[0-9]")
_SURE_COMMA = re.compile(r"[+-]?(?:0,[0-9]+|[0-9]{4,},[0-9]+|[0-9]+,(?:[0-9]{1,2}|[0-9]{4,}))%?")
_THREE_PLACES = re.compile(rb"\.[0-9]{3}(?![0-9])")
# A point that cannot mark thousands, in a cell that is no date: 0.125, 1234.567, 1.25.
_SURE_POINT = re.compile(
    rb"\.(?:(?:(?<![0-9.]0\.)(?<=0\.)|(?<=[0-9]{4}\.))[0-9]+|(?<!\.[0-9]\.)(?<!\.[0-9]{2}\.)(?:[0-9]{1,2}|[0-9]{4,}))(?![0-9.])"
)


@dataclass
class Dialect:
    """What the blocks of one file share."""

    header: Header
    file: str
    forms: dict[int, Form]  # the columns to parse at once, and how; each block adds those that it was asked for
    decimal: str | None = None  # the mark, if the user gave it
    has_decimal_points: bool = False

    def doubts_points(self, data: bytes) -> bool:
        """Whether 1.510 in this block may be 1510. Call it for each block in turn."""
        if self.decimal or self.has_decimal_points or self.header.delimiter == "," or b"." not in data:
            return False
        self.has_decimal_points = bool(_SURE_POINT.search(data))
        return not self.has_decimal_points and bool(_THREE_PLACES.search(data))


class Block:
    """Columns are parsed as numbers until one fails or is wanted otherwise."""

    def __init__(self, dialect: Dialect, records: Records, doubts_points: bool = False) -> None:
        self._dialect, self._header, self._line, self._forms = dialect, dialect.header, records.line, dialect.forms
        self._doubts_points = doubts_points
        # In a table of one column, an empty line is a row with an empty cell.
        self._one_column = len(self._header.names) == 1
        data = records.data
        self._data = data.replace(b"\r\r\n", b"\n") if self._one_column else _rows_alone(data, self._header)
        self._decimal_comma = dialect.decimal == ","
        if dialect.decimal is None and self._header.delimiter == ";":
            self._decimal_comma = bool(_DIGITS_AROUND_COMMA.search(self._data))
        self._columns: dict[tuple[int, Form], Column] = {}
        self._numbers = {name: number for number, name in enumerate(self._header.names) if name}
        self._rows = self._parse(dict(self._forms)) if self._one_column or self._data.strip(b"\r\n") else 0

    def table(self) -> Table:
        """The block's rows."""
        return Table(self._rows, list(self._numbers), self._column, locate=self._place, fetch_head=self._head)

    def _parse(self, forms: dict[int, Form]) -> int:
        while True:
            try:
                parsed = self._read({str(number): _TYPES[form] for number, form in forms.items()})
                break
            except pa.ArrowInvalid as error:
                failed = re.match(r"In CSV column #(\d+)", str(error))
                if not failed:
                    raise self._ragged(error) from None
                if forms[int(failed[1])] != "number":
                    raise not_text() from None
                for number in (int(failed[1]), *self._wordy_columns()):
                    if forms.get(number) == "number":
                        forms[number] = self._forms[number] = "text"
        for number, form in forms.items():
            self._columns[number, form] = from_arrow(parsed.column(str(number)), form)
        return int(parsed.num_rows)

    def _read(self, types: dict[str, Any]) -> Any:
        names = list(map(str, range(len(self._header.names))))
        return arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(self._data) + 1),
            arrow_csv.ParseOptions(
                delimiter=self._header.delimiter, newlines_in_values=True, ignore_empty_lines=not self._one_column
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING_WORDS),
                decimal_point="," if self._decimal_comma or self._doubts_points else ".",
            ),
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record's line and cells, slowly: for messages."""
        lines = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", errors="replace", newline="")
        reader = csv.reader(lines, delimiter=self._header.delimiter)
        with suppress(csv.Error):
            yield from ((self._line + reader.line_num - 1, cells) for cells in reader if cells or self._one_column)

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        return [cells for _, cells in islice(self._records(), HEAD) if len(cells) == len(self._header.names)]

    def _head(self, name: str) -> list[str]:
        return [_unquoted(cells[self._numbers[name]].strip()) for cells in self._first_rows]

    def _wordy_columns(self) -> list[int]:
        """Those that start with a word, so that a wide table is not parsed again for each."""
        _, cells = next(self._records(), (0, []))
        return [number for number, cell in enumerate(cells) if cell[:1].isalpha() and cell not in MISSING_WORDS]

    def _place(self, row: int) -> str:
        return f"line {next(islice(self._records(), row, None), (self._line + row,))[0]:,}"

    def _ragged(self, error: Exception) -> DataError:
        for line, cells in self._records():
            if cells and len(cells) != len(self._header.names):
                row = quoted(self._header.delimiter.join(cells))
                return DataError(
                    f"line {line:,} has {len(cells)} cells but the header has {len(self._header.names)}: {row}"
                )
        return DataError(str(error))

    def _column(self, name: str, form: Form) -> Column:
        if len(self._numbers) < len(self._header.names) and self._header.names.count(name) > 1:
            raise DataError(f"{self._dialect.file}: the header names {quoted(name)} twice; rename one")
        number = self._numbers[name]
        if not self._rows:
            return np.zeros(0)
        if form == "key" and (self._rows <= FEW_ROWS or self._has_spaced_quotes):
            form = "text"
        if (number, form) not in self._columns and not self._text_serves(number, form):
            self._forms[number] = form
            self._parse({number: form})
        if form != "text" and (number, form) in self._columns:
            return self._columns[number, form]
        codes, values = coded(self._columns[number, "text"])
        cells = Coded(codes, [_unquoted(value.strip()) if value else "" for value in values])
        return self._with_points(name, cells) if form == "number" else cells

    def _text_serves(self, number: int, form: Form) -> bool:
        """Whether a column is parsed as text, and that will do. Keys that mostly differ are quicker read in bulk."""
        if (text := self._columns.get((number, "text"))) is None:
            return False
        return form != "key" or len(coded(text).values) * _ROWS_A_TEXT < self._rows

    @cached_property
    def _has_spaced_quotes(self) -> bool:
        return b' "' in self._data

    def _marks(self, cells: Sequence[str]) -> Marks:
        if self._dialect.decimal:
            return Marks("thousands", "decimal") if self._decimal_comma else Marks("decimal", "thousands")
        if self._decimal_comma or any(_SURE_COMMA.fullmatch(cell) for cell in cells if "," in cell):
            return Marks(None, "decimal")
        # Semicolons come from places with a decimal comma. Otherwise it takes 1.510 beside 995 to raise a doubt.
        uneven = any(len(cell) == 3 and cell.isdecimal() for cell in cells) and any(
            "." in cell and cell.endswith("0") for cell in cells
        )
        return Marks(None) if self._doubts_points and (self._header.delimiter == ";" or uneven) else Marks()

    def _with_points(self, name: str, column: Coded) -> Coded:
        """Numbers as Python writes them. One that could be read in two ways is refused."""
        cells, marks = list(column.values), self._marks(column.values)
        for code, cell in enumerate(cells):
            try:
                cells[code] = with_point(cell, marks)
            except ValueError as error:
                table = replace(self.table(), locate=lambda row: f"{self._dialect.file}, {self._place(row)}")
                table.refuse(int(np.argmax(column.codes == code)), name, cell, str(error))
        return Coded(column.codes, cells)


def _unquoted(cell: str) -> str:
    """A space before a quoted cell keeps the quotes from being read as such."""
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _rows_alone(data: bytes, header: Header) -> bytes:
    """Empty the lines that repeat the header, as in joined files, or that hold only spaces and delimiters."""
    if header.line in data:
        data = re.sub(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?%b(?=[\r\n])" % re.escape(header.line), b"", data)
    blanks = b" \t" + header.delimiter.encode()
    codes = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == (10 if b"\n" in data else 13)) + 1)
    if not np.isin(codes[starts], list(blanks), kind="table").any():
        return data
    return re.sub(rb"(?<![^\r\n])[%b]+(?=[\r\n])" % re.escape(blanks), b"", data)
