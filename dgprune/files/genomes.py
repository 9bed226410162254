"""FASTA and FASTQ files. Each record is a sequence, and lower case marks masked bases, which are bases all the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from dgprune import limits
from dgprune.data.columns import Coded
from dgprune.data.sequences import first_rows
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


def _table(letters: str, starts: list[int], before: int, unknown: set[str], kind: str) -> Table:
    codes, values = characters(letters.upper())
    return Table(
        len(codes),
        outcomes=Coded(codes, [None if value in unknown else value for value in values]),
        starts=starts,
        locate=partial(place, "symbol", before),
        note=f"{kind}, with N and other ambiguity codes missing" if "N" in unknown else kind,
    )


def fasta_tables(texts: Iterable[str], alphabet: Sequence[str] | None, start: str) -> Iterator[Table]:
    """A sequence for each record. The `start` of the file shows whether its letters are nucleotides."""
    sample = _FASTA_HEADER.sub("", start.lstrip()[:SAMPLE])
    numbered = _POSITION.search(sample[:_FIRST_LINES]) and not any(map(str.isdecimal, alphabet or ()))
    ignored = str.maketrans("", "", ",0123456789" if numbered else ",")
    unknown = _unknown_bases(sample.translate(ignored), alphabet)
    rest, before, fresh = "", 0, False
    for number, text in enumerate(chain(texts, ["\n"])):
        text = rest + text if number else text.lstrip()
        last_line = text.rfind("\n") + 1
        cut = last_line if text[last_line:].startswith((">", ";", "#")) else len(text)
        if len(rest := text[cut:]) > limits.LINE_BYTES:
            raise LimitError(f"a FASTA header may be at most {limits.LINE_BYTES >> 20} MiB long")
        headers, parts, starts, rows = _FASTA_HEADER.findall(text[:cut]), [], [], 0
        for header, body in zip(["", *headers], _FASTA_HEADER.split(text[:cut]), strict=True):
            fresh |= header.startswith(">")
            if letters := "".join(body.translate(ignored).split()):
                if fresh:
                    starts.append(rows)
                parts.append(letters)
                rows, fresh = rows + len(letters), False
        yield _table("".join(parts), starts, before, unknown, "FASTA")
        before += rows


def fastq_tables(blocks: Iterable[list[str]], alphabet: Sequence[str] | None, start: str) -> Iterator[Table]:
    """A record is four lines: @name, the bases, +, and their qualities."""
    unknown = _unknown_bases("".join(start.lstrip()[:SAMPLE].split("\n")[1::4]), alphabet)
    lines, records, before = list[str](), 0, 0
    for block in blocks:
        lines += map(str.strip, block)
        reads, line = [], 0
        while line + 4 <= len(lines):
            if not lines[line]:
                line += 1
                continue
            name, bases, plus, qualities = lines[line : (line := line + 4)]
            records += 1
            if name[0] != "@" or plus[:1] != "+" or len(bases) != len(qualities):
                raise _broken(records)
            reads.append(bases)
        del lines[:line]
        table = _table("".join(reads), first_rows(list(map(len, reads))), before, unknown, "FASTQ")
        yield table
        before += table.rows
    if any(lines):
        raise _broken(records + 1)


def _broken(record: int) -> DataError:
    return DataError(f"FASTQ record {record:,} is not four lines: @name, the bases, +, and a quality for each base")
