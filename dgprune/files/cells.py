"""The cells of a block of CSV records, as columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dgprune.data.cells import MISSING_WORDS
from dgprune.data.tables import Coded, Column, Form, Table
from dgprune.errors import DataError, quoted
from dgprune.files.arrow import dates_from_arrow, from_arrow
from dgprune.files.delimited import Header, Records
from dgprune.files.streams import not_text

_TYPES = {"number": pa.float64(), "text": pa.dictionary(pa.int32(), pa.string()), "date": pa.string()}
# With so few, interpreting every cell is quicker than importing what cuts dates short.
_FEW_ROWS = 5000
_DIGITS_AROUND_COMMA = re.compile(rb",(?<=[0-9],)[0-9]")
_COMMA_DECIMAL = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?")
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(\.[0-9]+)?")
_SPACE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\s[0-9]{3})+(?:[.,][0-9]+)?")
_POINT_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(,[0-9]+)?")


class Block:
    """Columns are parsed as numbers until one fails or is wanted otherwise; `forms` remembers that for later blocks."""

    def __init__(
        self, header: Header, records: Records, wanted: Collection[str] | None, forms: dict[int, Form], file: str
    ) -> None:
        self._header, self._line, self._forms, self._file = header, records.line, forms, file
        self._data = _without_blank_rows(records.data, header)
        self._decimal_comma = header.delimiter == ";" and bool(_DIGITS_AROUND_COMMA.search(self._data))
        self._columns: dict[tuple[int, Form], Column] = {}
        self._numbers = {name: number for number, name in enumerate(header.names) if name}
        chosen = [number for name, number in self._numbers.items() if wanted is None or name in wanted]
        self._rows = self._parse({n: forms.get(n, "number") for n in chosen}) if self._data.strip(b"\r\n") else 0

    def table(self) -> Table:
        return Table(self._rows, list(self._numbers), self._column, locate=self._place)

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
            self._columns[number, form] = (dates_from_arrow if form == "date" else from_arrow)(
                parsed.column(str(number))
            )
        return int(parsed.num_rows)

    def _read(self, types: dict[str, Any]) -> Any:
        names = list(map(str, range(len(self._header.names))))
        return arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(self._data) + 1),
            arrow_csv.ParseOptions(delimiter=self._header.delimiter, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=list(MISSING_WORDS),
                decimal_point="," if self._decimal_comma else ".",
            ),
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record's line and cells, slowly: for messages."""
        reader = csv.reader(
            io.StringIO(self._data.decode(errors="replace"), newline=""), delimiter=self._header.delimiter
        )
        with suppress(csv.Error):
            yield from ((self._line + reader.line_num - 1, cells) for cells in reader if cells)

    def _wordy_columns(self) -> list[int]:
        """Those that start with a word, so that a wide table is not parsed again for each."""
        _, cells = next(self._records(), (0, []))
        return [number for number, cell in enumerate(cells) if cell[:1].isalpha() and cell not in MISSING_WORDS]

    def _place(self, row: int) -> str:
        return f"line {next(islice(self._records(), row, None), (self._line + row,))[0]:,}"

    def _ragged(self, error: Exception) -> DataError:
        for line, cells in self._records():
            if len(cells) != len(self._header.names):
                row = quoted(self._header.delimiter.join(cells))
                return DataError(
                    f"line {line:,} has {len(cells)} cells but the header has {len(self._header.names)}: {row}"
                )
        return DataError(str(error))

    def _column(self, name: str, form: Form) -> Column:
        if len(self._numbers) < len(self._header.names) and self._header.names.count(name) > 1:
            raise DataError(f"{self._file}: the header names {quoted(name)} twice; rename one")
        number = self._numbers[name]
        if not self._rows:
            return np.zeros(0)
        if form == "number" and (number, form) in self._columns:
            return self._columns[number, form]
        parsed_as: Form = "date" if form == "date" and self._rows > _FEW_ROWS else "text"
        if (number, parsed_as) not in self._columns:
            self._forms[number] = parsed_as
            self._parse({number: parsed_as})
        codes, values = self._columns[number, parsed_as]
        cells = [_unquoted(value.strip()) if value else "" for value in values]
        return Coded(codes, self._with_points(name, Coded(codes, cells)) if form == "number" else cells)

    def _with_points(self, name: str, column: Coded) -> list[str]:
        """Numbers as Python writes them. One that could be read in two ways is refused."""
        cells = list(column.values)
        commas = self._decimal_comma or any(
            _COMMA_DECIMAL.fullmatch(c) and not _COMMA_THOUSANDS.fullmatch(c) for c in cells if "," in c
        )
        for code, cell in enumerate(cells):
            if _SPACE_THOUSANDS.fullmatch(cell):
                cells[code] = "".join(cell.split()).replace(",", ".")
                continue
            if not commas and "," not in cell:
                continue
            if thousands := (_POINT_THOUSANDS if commas else _COMMA_THOUSANDS).fullmatch(cell):
                if not thousands[1]:
                    row = int(np.argmax(column.codes == code))
                    replace(self.table(), locate=lambda row: f"{self._file}, {self._place(row)}").refuse(
                        row, name, cell, "could be a decimal or thousands; save numbers without thousands separators"
                    )
                cells[code] = cell.replace(".", "").replace(",", ".") if commas else cell.replace(",", "")
            elif _COMMA_DECIMAL.fullmatch(cell):
                cells[code] = cell.replace(",", ".")
        return cells


def _unquoted(cell: str) -> str:
    """A space before a quoted cell keeps the quotes from being read as such."""
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _without_blank_rows(data: bytes, header: Header) -> bytes:
    """Empty the lines that hold only spaces and delimiters, which spreadsheets leave."""
    blanks = b" \t" + header.delimiter.encode()
    codes = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == (10 if b"\n" in data else 13)) + 1)
    if not np.isin(codes[starts], list(blanks), kind="table").any():
        return data
    return re.sub(rb"(?<![^\r\n])[%b]+(?=[\r\n])" % re.escape(blanks), b"", data)
