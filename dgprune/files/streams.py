"""Bytes from a file or from standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dgprune.errors import DataError

BLOCK = 2**17
STDIN = "-"
_WAIT_SECONDS = 0.25
UNZIPPERS: dict[str, Callable[[str], Any]] = {".gz": gzip.open, ".bgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def chunks(path: str, size: int = BLOCK, unzip: bool = True) -> Iterator[bytes]:
    """A pipe's chunks are whatever has arrived, so that a line is answered as it comes."""
    try:
        if path == STDIN:
            yield from iter(lambda: _arrived(sys.stdin.buffer, size), b"")
            return
        unzipper = UNZIPPERS.get(Path(path).suffix.lower()) if unzip else None
        with unzipper(path) if unzipper else Path(path).open("rb") as stream:
            is_file = Path(path).is_file()
            yield from iter(lambda: stream.read(size) if is_file else _arrived(stream, size), b"")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def _arrived(stream: Any, size: int) -> bytes:
    """What a pipe holds, once it holds anything.

    A signal that comes just before a read does not interrupt it, and would be handled only after the next line.
    So the wait is made of short ones. Windows cannot wait on a pipe in this way.
    """
    if os.name == "posix" and isinstance(stream, io.BufferedReader):
        while not select.select([stream], [], [], _WAIT_SECONDS)[0]:
            pass
    part: bytes = stream.read1(size)
    return part


def with_whole_line_ends(parts: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, never cut between a carriage return and its line feed."""
    held = b""
    for part in parts:
        part = held + part if held else part
        held = b"\r" if part.endswith(b"\r") else b""
        if len(part) > len(held):
            yield part[:-1] if held else part
    if held:
        yield held


def decoded(parts: Iterable[bytes], encoding: str = "utf-8-sig") -> Iterator[str]:
    """The bytes as text. Refuses those that are not in the encoding."""
    try:
        yield from codecs.iterdecode(parts, encoding)
    except UnicodeError:
        raise not_text("UTF-8" if encoding == "utf-8-sig" else encoding) from None


def not_text(encoding: str = "UTF-8") -> DataError:
    """The error for bytes that are not in the encoding."""
    return DataError(
        f"it is not {encoding} text; name its encoding, as in --encoding utf-16 or --encoding windows-1252,"
        " or predict its bits with --format bits"
    )


def line_count(data: bytes) -> int:
    """The number of line ends, of whichever kind the data has."""
    codes = np.frombuffer(data, np.uint8)  # several times as fast as the bytes' own count
    return int(np.count_nonzero(codes == ord("\n")) or np.count_nonzero(codes == ord("\r")))


def place(unit: str, before: int, row: int) -> str:
    """Where a block's row is in its file."""
    return f"{unit} {before + row + 1:,}"
