"""CSV and TSV files: finding the header, and cutting the rest into whole records."""

import codecs
import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dgprune import limits
from dgprune.errors import DataError, LimitError, quoted, suggestion
from dgprune.files.streams import line_count, not_text

_DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 30
_MOST_HEADER_LINES = 100
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
_TOTAL = re.compile(rb'"?(?:grand )?(?:totals?|sum):?"?[,;\t|]', re.IGNORECASE)
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")
_TAIL = 2**14


class Header(NamedTuple):
    """The line that names a table's columns."""

    names: list[str]
    delimiter: str
    line: bytes = b""  # as it was written


class Records(NamedTuple):
    """Some rows of a file, and the line on which they start."""

    data: bytes
    line: int  # the number of the first


class _Found(NamedTuple):
    header: Header
    first: int  # the lines that it takes
    end: int


def _record(lines: Sequence[str], delimiter: str) -> tuple[list[str], int]:
    """The names in the first record, and how many lines it takes: more than there are if a quote stays open."""
    reader = csv.reader([*lines, ""], delimiter=delimiter, skipinitialspace=True)
    try:
        return [_LINE_BREAK.sub(" ", cell).strip() for cell in next(reader, [])], reader.line_num
    except csv.Error:
        return [], 1


def _cells(line: str, delimiter: str) -> list[str]:
    return _record([line], delimiter)[0]


def _find_header(lines: Sequence[str], needed: Collection[str]) -> _Found | None:
    """The first record that names the outcome's columns, in any case. It also shows the delimiter.

    A lone name, such as the title "Rain", gives way to a later record that has it beside others.
    """
    wanted, lone = {name.casefold() for name in needed}, None
    filled = [number for number, line in enumerate(lines) if line.strip()][:MOST_TITLE_LINES]
    for first in filled:
        records = {mark: _record(lines[first : first + _MOST_HEADER_LINES], mark) for mark in _DELIMITERS}
        fitting = [
            _Found(Header(names, mark), first, first + count)
            for mark, (names, count) in records.items()
            if wanted <= set(map(str.casefold, names)) and first + count <= len(lines)
        ]
        if found := max(fitting, key=lambda each: len(each.header.names), default=None):
            if sum(map(bool, found.header.names)) > 1:
                return found
            lone = lone or found
    return lone


def _first_lines(data: bytes) -> list[bytes]:
    """The whole lines in which the header may lie, with their line ends."""
    lines, filled = list[bytes](), 0
    position = 0
    while filled < MOST_TITLE_LINES + _MOST_HEADER_LINES and (line := _LINE.match(data, position)):
        lines.append(line[0])
        position, filled = line.end(), filled + bool(line[0].strip())
    return lines


def _as_text(lines: Sequence[bytes]) -> list[str]:
    return [line.removeprefix(codecs.BOM_UTF8).decode(errors="replace") for line in lines]


class Names(NamedTuple):
    """A line that may be a header."""

    named: list[str]
    at_top: bool
    stand_alone: bool  # whether there are other lines, in which most of the names do not come up


def header_names(start: bytes) -> Names | None:
    """The line near the start of a text that could be a header with a y, if there is one."""
    if b"y" not in start[:_TAIL].lower():
        return None
    lines = _as_text(_first_lines(start + b"\n"))
    if not (found := _find_header(lines, ["y"])):
        return None
    names = [name for name in found.header.names if name]
    at_top = not "".join(lines[: found.first]).strip()
    if len(set(names)) < len(names) or (len(names) == 1 and not at_top):
        return None
    others = lines[: found.first] + lines[found.end :]
    cells = set(re.split(rf"[\s{re.escape(found.header.delimiter)}]+", " ".join(others))) - {""}
    return Names(names, at_top, bool(cells) and 2 * len(cells & set(names)) <= len(names))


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
    """The header, and the records after it that have been read."""
    data, more = b"", b"start"
    while more:
        more = next(chunks, b"")
        data += more or (b"" if data.endswith((b"\r", b"\n")) else b"\n")
        lines = _first_lines(data)
        texts = _as_text(lines)
        found = _find_header(texts, needed)
        above = "".join(texts[: found.end if found else MOST_TITLE_LINES])
        if "\0" in above or "\ufffd" in above:
            raise not_text()
        if found:
            line = b"".join(lines[found.first : found.end]).removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
            return found.header._replace(line=line), Records(data[sum(map(len, lines[: found.end])) :], found.end + 1)
        titles = [text.strip("\r\n") for text in texts if text.strip()]
        if len(titles) >= MOST_TITLE_LINES + (_MOST_HEADER_LINES if b'"' in data else 0):
            break
        _check_length(len(data))
    raise _no_header(titles[:MOST_TITLE_LINES], needed)


def _check_length(length: int) -> None:
    if length > limits.LINE_BYTES:
        raise LimitError(f"a row is longer than the limit of {limits.LINE_BYTES >> 20} MiB; is a quote left open?")


def _quotes_pair_up(data: bytes, end: int, delimiter: str) -> bool:
    """Whether every other quote before `end` opens a cell or doubles a quote, and the last one is closed."""
    codes = np.frombuffer(data, np.uint8, end)
    quotes = np.flatnonzero(codes == ord('"'))
    opening = quotes[::2]
    before = codes[opening[opening > 0] - 1]
    return len(quotes) % 2 == 0 and bool(np.isin(before, list(f'"\r\n{delimiter}'.encode()), kind="table").all())


def _end_of_records(data: bytes, delimiter: str) -> int:
    """Where the last whole record ends."""
    end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    if b'"' not in data or _quotes_pair_up(data, end, delimiter):
        return end
    # Either a quoted cell runs on over the line end, or a bare cell holds a quote, as in 5".
    cell = rb'(?>"(?:[^"]|"")*+"|(?!"))[^%b\r\n]*+' % (separator := re.escape(delimiter.encode()))
    found = re.match(rb"(?:%b(?:%b%b)*+[\r\n])*+" % (cell, separator, cell), data)
    return found.end() if found else 0


def whole_records(first: Records, chunks: Iterable[bytes], delimiter: str, live: bool) -> Iterator[Records]:
    """A file is read one chunk ahead, so that a last line with no line end is in the same block as those before it."""
    (data, line), rest, latest, ended = first, iter(chunks), b"", False
    following = b"" if live else next(rest, b"")
    while True:
        if not live:
            data, following = data + following, next(rest, b"")
            ended = not following
        if ended and data and not data.endswith((b"\r", b"\n")):
            data += b"\n"
        if end := _end_of_records(data, delimiter):
            yield Records(whole := data[:end], line)
            latest = (latest + data[max(end - _TAIL, 0) : end])[-_TAIL:]
            data, line = data[end:], line + line_count(whole)
        _check_length(len(data))
        if ended:
            break
        if live:
            data += (more := next(rest, b""))
            ended = not more
    if data:
        raise DataError(f"line {line:,} opens a quote that is never closed")
    totals = [bool(_TOTAL.match(row)) for row in latest.splitlines() if row.strip(b" ,;\t")]
    if len(totals) > 2 and totals[-1] and sum(totals) == 1:
        raise DataError("its last row looks like a total, not a round; remove it")
