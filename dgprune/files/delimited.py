"""CSV and TSV files: finding the header, and cutting the rest into whole records."""

import codecs
import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from dgprune import limits
from dgprune.errors import DataError, LimitError, quoted, suggestion
from dgprune.files.streams import line_count, not_text

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)")
_TOTAL = re.compile(rb'"?(?:grand )?(?:totals?|sum):?"?[,;\t|]', re.IGNORECASE)
_TAIL = 2**14


class Header(NamedTuple):
    names: list[str]
    delimiter: str


class Records(NamedTuple):
    data: bytes
    line: int  # the number of the first


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


def header_in(line: str, needed: Collection[str]) -> Header | None:
    """The header is the first line that names the outcome's columns, which also shows the delimiter."""
    fitting = [h for h in (Header(_cells(line, d), d) for d in _DELIMITERS) if set(needed) <= set(h.names)]
    return max(fitting, key=lambda header: len(header.names), default=None)


def _no_header(lines: Sequence[str], needed: Collection[str]) -> DataError:
    if not lines:
        return DataError("the data is empty: there are no rounds")
    # The first of the widest lines is the likeliest header.
    names = max(
        (_cells(line, delimiter) for line in lines for delimiter in _DELIMITERS if delimiter != "," or ";" not in line),
        key=len,
    )
    if len(names) == 1 and not names[0][:1].isalpha():
        return DataError(f"this needs a table, but no header names its columns, such as {quoted(next(iter(needed)))}")
    name = next((name for name in needed if name not in names), next(iter(needed)))
    return DataError(
        f"no header names {quoted(name)}, the outcome's column (set it with --outcome); {suggestion(name, names)}"
    )


def split_header(chunks: Iterator[bytes], needed: Collection[str]) -> tuple[Header, Records]:
    data, position, titles, number = b"", 0, list[str](), 1
    while len(titles) < _MOST_TITLE_LINES:
        found = _LINE.match(data, position)
        if not found:
            _check_length(len(data) - position)
            if (more := next(chunks, b"")) or position < len(data):
                data, position = data[position:] + (more or b"\n"), 0
                continue
            break
        try:
            line = found[1].removeprefix(codecs.BOM_UTF8).decode()
        except UnicodeDecodeError:
            raise not_text() from None
        if "\0" in line:
            raise not_text()
        position, number = found.end(), number + 1
        if header := header_in(line, needed):
            return header, Records(data[position:], number)
        titles += [line] * bool(line.strip())
    raise _no_header(titles, needed)


def _check_length(length: int) -> None:
    if length > limits.LINE_BYTES:
        raise LimitError(f"a row is longer than the limit of {limits.LINE_BYTES >> 20} MiB; is a quote left open?")


def _end_of_records(data: bytes, delimiter: str) -> int:
    """Where the last whole record ends."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    if b'"' not in data or data.count(b'"', 0, end) % 2 == 0:
        return end
    # Either a quoted cell runs on over the line end, or a bare cell holds a quote, as in 5".
    cell = rb'(?>"(?:[^"]|"")*+"|(?!"))[^%b\r\n]*+' % (separator := re.escape(delimiter.encode()))
    found = re.match(rb"(?:%b(?:%b%b)*+[\r\n])*+" % (cell, separator, cell), data)
    return found.end() if found else 0


def whole_records(first: Records, chunks: Iterable[bytes], delimiter: str) -> Iterator[Records]:
    (data, line), rest, latest, more = first, iter(chunks), b"", b"start"
    while True:
        if end := _end_of_records(data, delimiter):
            yield Records(data[:end], line)
            data, line, latest = (
                data[end:],
                line + line_count(data[:end]),
                (latest + data[max(end - _TAIL, 0) : end])[-_TAIL:],
            )
        _check_length(len(data))
        if not more:
            break
        data += (more := next(rest, b"")) or b"\n" * bool(data)
    if data:
        raise DataError(f"line {line:,} opens a quote that is never closed")
    totals = [bool(_TOTAL.match(row)) for row in latest.splitlines() if row.strip(b" ,;\t")]
    if len(totals) > 2 and totals[-1] and sum(totals) == 1:
        raise DataError("its last row looks like a total, not a round; remove it")
