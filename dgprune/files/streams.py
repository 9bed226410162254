"""Bytes from a file or from standard input."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from dgprune.errors import DataError

BLOCK = 2**17
STDIN = "-"


def chunks(path: str, size: int = BLOCK, unzip: bool = True) -> Iterator[bytes]:
    """A pipe's chunks are whatever has arrived, so that a line is answered as it comes."""
    try:
        if path == STDIN:
            yield from iter(lambda: sys.stdin.buffer.read1(size), b"")  # type: ignore[union-attr]
            return
        with gzip.open(path) if unzip and path.lower().endswith(".gz") else Path(path).open("rb") as stream:
            read = stream.read if Path(path).is_file() else stream.read1
            yield from iter(lambda: read(size), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def not_text() -> DataError:
    return DataError("it is not UTF-8 text; save it as UTF-8 or, to predict its bits, use --format bits")


def line_count(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")
