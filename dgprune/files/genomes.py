"""FASTA and FASTQ files. Each record is a sequence, and lower case marks masked bases, which are bases all the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from dgprune import limits
from dgprune.data.columns import Array, Coded, Column, occurring
from dgprune.data.sequences import first_rows, ids_at, named
from dgprune.data.tables import Table
from dgprune.data.text import SAMPLE, characters
from dgprune.errors import DataError, LimitError
from dgprune.files.streams import place

_FASTA_START = re.compile(r"\s*(?:[;#].*\s+)*>")
_FASTQ_START = re.compile(r"\s*@.*\n.*\n\+")
_FASTA_HEADER = re.compile(r"^[>;#].*", re.MULTILINE)
_POSITION = re.compile(r"^[ \t]*[0-9]+[ \t]+[A-Za-z]{2}|[A-Za-z]{2}[ \t]+[0-9]+[ \t]*$", re.MULTILINE)
_FIRST_LINES = 4096
_BASES = "ACGTU"
# The IUPAC codes for a base that is not known, and an alignment's gaps.
_NOT_BASES = "NRYSWKMBDHVX-."


def is_fasta(start: str) -> bool:
    """Whether a text starts as FASTA does."""
    return bool(_FASTA_START.match(start))


def is_fastq(start: str) -> bool:
    """Whether a text starts as FASTQ does."""
    return bool(_FASTQ_START.match(start)) or (start.startswith("@") and start.count("\n") < 3 and len(start) >= SAMPLE)


def _unknown_bases(letters: str, alphabet: Sequence[str] | None) -> set[str]:
    """The letters that stand for a missing value: none in a protein, and none that the alphabet lists."""
    letters = "".join(letters.split()).upper()
    common, rare = (sum(map(letters.count, codes)) for codes in (_BASES + "N-", _NOT_BASES[1:-2]))
    if alphabet is not None:
        nucleotides = set(alphabet) <= set(_BASES + _NOT_BASES) and len(set(alphabet) & set(_BASES)) >= 4
    else:
        nucleotides = common >= rare and common + rare >= 0.99 * len(letters)
    return set(_NOT_BASES) - set(alphabet or ()) if nucleotides else set()


def _names_at(headers: list[str], lengths: list[int], rows: Array) -> Column:
    """A record's name is the first word of its header."""
    codes, found = occurring(ids_at(named(headers), lengths, rows))
    return Coded(codes, ["".join(header[1:].split(maxsplit=1)[:1]) for header in found])


def _table(parts: list[str], headers: list[str], starts: list[int], before: int, unknown: set[str], kind: str) -> Table:
    """Each part is of the record with that header."""
    codes, values = characters("".join(parts).upper())
    return Table(
        len(codes),
        outcomes=Coded(codes, [None if value in unknown else value for value in values]),
        starts=starts,
        locate=partial(place, "symbol", before),
        identify=partial(_names_at, headers, list(map(len, parts))),
        note=f"{kind}, with N and other ambiguity codes missing" if "N" in unknown else kind,
    )


def fasta_tables(texts: Iterable[str], alphabet: Sequence[str] | None, start: str) -> Iterator[Table]:
    """A sequence for each record. The `start` of the file shows whether its letters are nucleotides."""
    sample = _FASTA_HEADER.sub("", start.lstrip()[:SAMPLE])
    numbered = _POSITION.search(sample[:_FIRST_LINES]) and not any(map(str.isdecimal, alphabet or ()))
    ignored = str.maketrans("", "", ",0123456789" if numbered else ",")
    unknown = _unknown_bases(sample.translate(ignored), alphabet)
    rest, before, fresh, record = "", 0, False, ""
    for number, text in enumerate(chain(texts, ["\n"])):
        text = rest + text if number else text.lstrip()
        last_line = text.rfind("\n") + 1
        cut = last_line if text[last_line:].startswith((">", ";", "#")) else len(text)
        if len(rest := text[cut:]) > limits.LINE_BYTES:
            raise LimitError(f"a FASTA header may be at most {limits.LINE_BYTES >> 20} MiB long")
        headers, parts, records, starts, rows = _FASTA_HEADER.findall(text[:cut]), [], [], [], 0
        for header, body in zip(["", *headers], _FASTA_HEADER.split(text[:cut]), strict=True):
            if header.startswith(">"):
                fresh, record = True, header
            if letters := "".join(body.translate(ignored).split()):
                if fresh:
                    starts.append(rows)
                parts.append(letters)
                records.append(record)
                rows, fresh = rows + len(letters), False
        yield _table(parts, records, starts, before, unknown, "FASTA")
        before += rows


def fastq_tables(blocks: Iterable[list[str]], alphabet: Sequence[str] | None, start: str) -> Iterator[Table]:
    """A record is four lines: @name, the bases, +, and their qualities."""
    unknown = _unknown_bases("".join(start.lstrip()[:SAMPLE].split("\n")[1::4]), alphabet)
    lines, records, before = list[str](), 0, 0
    for block in blocks:
        lines += map(str.strip, block)
        reads, headers, line = [], [], 0
        while line + 4 <= len(lines):
            if not lines[line]:
                line += 1
                continue
            name, bases, plus, qualities = lines[line : (line := line + 4)]
            records += 1
            if name[0] != "@" or plus[:1] != "+" or len(bases) != len(qualities):
                raise _broken(records)
            reads.append(bases)
            headers.append(name)
        del lines[:line]
        table = _table(reads, headers, first_rows(list(map(len, reads))), before, unknown, "FASTQ")
        yield table
        before += table.rows
    if any(lines):
        raise _broken(records + 1)


def _broken(record: int) -> DataError:
    return DataError(f"FASTQ record {record:,} is not four lines: @name, the bases, +, and a quality for each base")
