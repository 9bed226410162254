"""Sequences in files: text, FASTA and bits."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from dgprune import limits
from dgprune.data.tables import Table
from dgprune.data.text import characters, text_format, words
from dgprune.errors import DataError, LimitError
from dgprune.files.streams import not_text

_ADVICE = "say which with --format chars or --format words"
_FASTA_HEADER = re.compile(r"^[>;].*", re.MULTILINE)
_LONGEST_WORD = 1024


def bit_tables(chunks: Iterable[bytes]) -> Iterator[Table]:
    before = 0
    for chunk in chunks:
        bits = np.unpackbits(np.frombuffer(chunk, np.uint8))
        yield Table(len(bits), outcomes=bits, bits=True, locate=partial(_place, "bit", before))
        before += len(bits)


def _place(unit: str, before: int, row: int) -> str:
    return f"{unit} {before + row + 1:,}"


def _decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    try:
        for text in codecs.iterdecode(chunks, "utf-8-sig"):
            if "\0" in text:
                raise not_text()
            yield text.replace("\r", "\n") if "\r" in text else text
    except UnicodeDecodeError:
        raise not_text() from None


def text_tables(chunks: Iterable[bytes], form: str | None, alphabet: Sequence[str] | None) -> Iterator[Table]:
    texts, first = _decoded(chunks), ""
    for text in texts:
        if (first := first + text).strip():
            break
    if first.lstrip().startswith(">") and form != "words":
        yield from _fasta_tables(chain([first.lstrip()], texts))
        return
    # A pipe's first line may be one symbol, and a later one many run together.
    open_minded = form is None and alphabet is not None
    if open_minded and alphabet and set(first) <= set(alphabet):
        form = "chars"
    form, before = form or text_format(first, alphabet, _ADVICE), 0
    for text in _whole_words(chain([first], texts)) if form == "words" else chain([first], texts):
        symbols = words(text) if form == "words" else characters(text)
        if open_minded and any(len(word) > 1 for word in symbols.values) and text_format(text, alphabet, "") == "chars":
            symbols = characters(text)
        yield Table(len(symbols.codes), outcomes=symbols, locate=partial(_place, "symbol", before))
        before += len(symbols.codes)


def _whole_words(texts: Iterable[str]) -> Iterator[str]:
    """Cut where no word is split. A comma goes with both sides, which shows whether another follows it."""
    rest = ""
    for text in texts:
        text = rest + text
        cut = max(map(text.rfind, " \t\n,")) + 1
        if len(text) - cut > _LONGEST_WORD:
            raise DataError(
                f"it has a word of over {_LONGEST_WORD:,} characters; for run-together symbols, use --format chars"
            )
        yield text[:cut]
        rest = "," * text[:cut].rstrip(" \t").endswith(",") + text[cut:]
    yield rest


def _fasta_tables(texts: Iterable[str]) -> Iterator[Table]:
    """Each record is a sequence. Lower case marks masked bases, which are bases all the same."""
    rest, before, fresh = "", 0, False
    for text in chain(texts, ["\n"]):
        text = rest + text
        last_line = text.rfind("\n") + 1
        cut = last_line if text[last_line:].startswith((">", ";")) else len(text)
        if len(rest := text[cut:]) > limits.LINE_BYTES:
            raise LimitError(f"a FASTA header may be at most {limits.LINE_BYTES >> 20} MiB long")
        headers, parts, starts, rows = _FASTA_HEADER.findall(text[:cut]), [], [], 0
        for header, body in zip(["", *headers], _FASTA_HEADER.split(text[:cut]), strict=True):
            fresh |= header.startswith(">")
            if letters := "".join(body.replace(",", "").split()).upper():
                starts += [rows] * fresh
                parts.append(letters)
                rows, fresh = rows + len(letters), False
        symbols = characters("".join(parts))
        yield Table(rows, outcomes=symbols, starts=starts, locate=partial(_place, "symbol", before))
        before += rows
