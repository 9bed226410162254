"""Sequences in text files, and a file's bits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from dgprune import limits
from dgprune.data.columns import Coded, factorised
from dgprune.data.lines import is_a_symbol_a_line, layout_doubt, sample_lines, separator_doubt
from dgprune.data.sequences import first_rows, ids_at
from dgprune.data.tables import Table
from dgprune.data.text import CharactersOrWords, characters, text_format, tokens_of, words
from dgprune.errors import DataError, LimitError
from dgprune.files.genomes import fasta_tables, fastq_tables, is_fasta, is_fastq
from dgprune.files.streams import decoded, not_text, place

_LONGEST_WORD = 1024


def bit_tables(chunks: Iterable[bytes]) -> Iterator[Table]:
    """The bits of the bytes, high bit first."""
    before = 0
    for chunk in chunks:
        bits = np.unpackbits(np.frombuffer(chunk, np.uint8))
        yield Table(len(bits), outcomes=bits, bits=True, locate=partial(place, "bit", before), note="the file's bits")
        before += len(bits)


def _texts(chunks: Iterable[bytes]) -> Iterator[str]:
    for text in decoded(chunks):
        if "\0" in text:
            raise not_text()
        yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_tables(
    chunks: Iterable[bytes], form: str | None, alphabet: Sequence[str] | None, separator: str | None = None
) -> Iterator[Table]:
    """`form` is chars, words, lines, or None for whatever the start of the text shows."""
    rest, first = _texts(chunks), ""
    for text in rest:
        if (first := first + text).strip():
            break
    texts = chain([first], rest)
    if form in (None, "chars") and separator is None and is_fasta(first):
        return fasta_tables(texts, alphabet, first)
    if form in (None, "chars") and separator is None and is_fastq(first):
        return fastq_tables(whole_lines(texts), alphabet, first)
    if separator is None and form in (None, "words") and is_a_symbol_a_line(first, alphabet):
        separator = "\n"
    if separator is not None:
        return _line_tables(texts, partial(_split, separator), form != "words" and separator != "\n")
    doubt = separator_doubt(first, alphabet) if form == "lines" else None if form else layout_doubt(first, alphabet)
    if doubt:
        raise DataError(f"it {doubt.finding}; {doubt.choices}")
    if form == "lines":
        return _line_tables(texts, _line_splitter(first, alphabet), apart=True)
    return _stream_tables(first, texts, form, alphabet)


def _split(separator: str, line: str) -> list[str]:
    return (
        line.split() if separator == " " else [part.strip() for part in line.removesuffix(separator).split(separator)]
    )


def _line_splitter(first: str, alphabet: Sequence[str] | None) -> Callable[[str], list[str]]:
    spaced = any(len(tokens_of(line)) > 1 for line in sample_lines(first))
    if alphabet is not None:
        spaced = max(map(len, alphabet)) > 1 or (spaced and text_format(first, alphabet) == "words")
    return tokens_of if spaced else lambda line: list("".join(tokens_of(line)))


def whole_lines(texts: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each part of a text completes."""
    rest = ""
    for text in texts:
        *lines, rest = (rest + text).split("\n")
        if len(rest) > limits.LINE_BYTES:
            raise LimitError(f"a line may be at most {limits.LINE_BYTES >> 20} MiB long")
        yield lines
    yield [rest]


def _line_tables(texts: Iterable[str], split: Callable[[str], list[str]], apart: bool) -> Iterator[Table]:
    """With `apart`, each line is a sequence of its own."""
    before = 0
    for lines in whole_lines(texts):
        parts = [split(line) if line else [] for line in map(str.strip, lines)]
        lengths, numbers = list(map(len, parts)), before + 1 + np.arange(len(lines))
        yield Table(
            sum(lengths),
            outcomes=factorised(list(chain.from_iterable(parts))),
            starts=first_rows(lengths) if apart else (),
            locate=partial(_line_of, before, lengths),
            identify=partial(ids_at, numbers, lengths) if apart else None,
            note="one on each line" if apart else "",
        )
        before += len(lines)


def _line_of(before: int, lengths: list[int], row: int) -> str:
    return place("line", before, int(np.searchsorted(np.cumsum(lengths), row, "right")))


def _stream_tables(
    first: str, texts: Iterable[str], form: str | None, alphabet: Sequence[str] | None
) -> Iterator[Table]:
    # A pipe's first line may be one symbol, and a later one many run together.
    open_minded = form is None and alphabet is not None
    if open_minded and alphabet and set(first) <= set(alphabet):
        form = "chars"
    try:
        form, before = form or text_format(first, alphabet), 0
    except CharactersOrWords as doubt:
        lines = ", or give --format lines if each line is a sequence" if len(sample_lines(first)) > 1 else ""
        raise DataError(f"{doubt}; say which with --format chars or --format words{lines}") from None
    for text in _whole_words(texts) if form == "words" else texts:
        symbols: Coded = words(text) if form == "words" else characters(text)
        if open_minded and any(len(word) > 1 for word in symbols.values) and _runs_together(text, alphabet):
            symbols = characters(text)
        yield Table(len(symbols.codes), outcomes=symbols, locate=partial(place, "symbol", before))
        before += len(symbols.codes)


def _runs_together(text: str, alphabet: Sequence[str] | None) -> bool:
    """Among words, a lone NA is a missing symbol."""
    return text.strip() != "NA" and text_format(text, alphabet) == "chars"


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
        rest = "," + text[cut:] if text[:cut].rstrip(" \t").endswith(",") else text[cut:]
    yield rest
