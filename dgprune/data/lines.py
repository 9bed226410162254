"""What the lines of a text are: parts of one sequence, a sequence each, or a symbol each."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

from dgprune.data.alphabet import Alphabet
from dgprune.data.cells import MISSING_WORDS, is_number
from dgprune.data.text import SAMPLE, is_symbol, tokens_of
from dgprune.errors import quoted

_SEPARATORS = ("->", "=>", "\u2192", ">", "|", ";", "-")
_PLAIN_SYMBOL = re.compile(r" ?[\w(/][\w .:/()&+'-]{0,60}")
# Lines this long, and all about as long, come from wrapping.
_WRAPPED = 50
_FEW_LINES = 10
_MOST_WORDS_IN_A_SYMBOL = 4


class Doubt(NamedTuple):
    """A second way to read a text, and how to choose."""

    finding: str  # the rest of a sentence that starts with the text's name
    choices: str  # on the command line


def sample_lines(text: str) -> list[str]:
    """The first lines that hold something."""
    lines = text[:SAMPLE].split("\n")
    if len(text) >= SAMPLE and len(lines) > 1:
        lines.pop()  # it may be cut short
    return list(filter(None, map(str.strip, lines)))


def is_a_symbol_a_line(text: str, alphabet: Sequence[str] | None) -> bool:
    """Whether the lines are symbols, some of which have a space in them, such as "light rain"."""
    if alphabet is not None and not any(" " in symbol or "," in symbol for symbol in alphabet):
        return False
    lines = sample_lines(text)
    distinct = set(lines) - MISSING_WORDS
    if alphabet is not None:
        return 2 * len(distinct & set(alphabet)) > len(distinct)
    phrases = [line.split() for line in distinct if " " in line]
    if not phrases or len(phrases) == len(distinct) or len(distinct) == len(lines) or "," in text[:SAMPLE]:
        return False
    # In a line of several events, the first would also turn up alone or later in a line.
    elsewhere = distinct | {word for phrase in phrases for word in phrase[1:]}
    return all(
        len(phrase) <= _MOST_WORDS_IN_A_SYMBOL
        and phrase[0] not in elsewhere
        and len(set(phrase)) == len(phrase)
        and all(len(word) > 1 and word[0].isalpha() for word in phrase)
        for phrase in phrases
    )


def separator_doubt(text: str, alphabet: Sequence[str] | None) -> Doubt | None:
    """Whether some mark seems to stand between the symbols."""
    start = text[:SAMPLE]
    for mark in (*_SEPARATORS, ","):
        if mark not in start or any(mark in symbol for symbol in alphabet or ()):
            continue
        lines = sample_lines(text)
        parts = [part.strip() for line in lines for part in line.removesuffix(mark).split(mark)]
        if mark == "," and not any(" " in part and not part[0].isdigit() and len(part) > 3 for part in parts):
            continue
        # A hyphen may be part of a word.
        if mark == "-" and (len(parts) < 3 * len(lines) or any(" " in part for part in parts)):
            continue
        if len(parts) > len(lines) and all(_PLAIN_SYMBOL.fullmatch(part) for part in parts if part or mark != ","):
            return Doubt(
                f"seems to have {quoted(mark)} between its symbols",
                f"say so with --separator '{mark}', or else give --format words or --format chars",
            )
    return None


def _header_doubt(lines: list[str], alphabet: Sequence[str] | None) -> Doubt | None:
    names = tokens_of(lines[0])
    if alphabet is not None or len(lines) < 4 or not all(name[0].isalpha() for name in names):
        return None
    rows = list(map(tokens_of, lines[1:]))
    counts = Counter(chain.from_iterable(rows))
    if any(len(row) != len(names) for row in rows):
        return None
    if len(names) > 1 and not any(map(is_number, names)) and all(map(is_number, counts)):
        return Doubt(
            f"seems to be a table with the header {quoted(lines[0])}",
            "put commas or tabs between its columns, and name the one to predict with --outcome",
        )
    repeats = sum(count == 1 for count in counts.values()) <= len(rows) // 4
    if not repeats or counts.keys() & names:
        return None
    if all(is_symbol(Alphabet(), name) or len(name) > 32 for name in names) or len(names[0]) == len(rows[0][0]) == 1:
        return None
    if len(names) == 1 and _is_a_few_spells(lines):
        return None
    return Doubt(
        f"seems to start with a header, {quoted(lines[0])}, which never comes again",
        f"if it is one, name the column to predict with --outcome, as in --outcome {shlex.quote(names[0])};"
        " if it is a symbol, give --format words",
    )


def _is_a_few_spells(lines: list[str]) -> bool:
    """Whether a few words, all written alike, never come back once left. It is then no sign that the first does not."""
    spells = [word for word, _ in groupby(lines)]
    styles = {(word.isalpha(), word.islower(), word.isupper(), len(word) > 1) for word in spells}
    return (
        len(lines) <= _FEW_LINES
        and len(styles) == 1
        and len(set(spells)) == len(spells) > 2
        and not any(map(is_number, spells))
    )


def _are_spelled_with(words: set[str], alphabet: Sequence[str]) -> bool:
    """Whether the words are runs of the alphabet's characters."""
    return bool(words - set(alphabet)) and set("".join(words)) <= set(alphabet)


def _is_one_sequence(lines: list[str], alphabet: Sequence[str] | None) -> bool:
    """Whether the line ends are only where a long sequence happens to be cut."""
    words, widths = [len(tokens_of(line)) for line in lines], list(map(len, lines))
    if all(line.endswith(",") for line in lines[:-1]):
        return True
    distinct = set(chain.from_iterable(map(tokens_of, lines))) - MISSING_WORDS
    widest = max(map(len, distinct), default=1)
    bits = all(is_symbol(Alphabet(), word) for word in distinct)
    if max(words) == 1:
        # Either a symbol a line, or characters run together.
        even = len(set(widths[:-1])) == 1 and widths[-1] <= widths[0]
        symbols = widest <= 32 if alphabet is None else bits or not _are_spelled_with(distinct, alphabet)
        return symbols or even or set("".join(distinct)) <= {"0", "1"}
    if len(set(words[:-1])) == 1 and words[-1] <= words[0] and (bits or widths[0] >= _WRAPPED):
        return True
    return min(widths[:-1]) >= max(max(widths) - widest - 1, _WRAPPED)


def layout_doubt(text: str, alphabet: Sequence[str] | None) -> Doubt | None:
    """A reason not to take a text for one sequence with spaces or commas between its symbols, if there is one."""
    if doubt := separator_doubt(text, alphabet):
        return doubt
    lines = sample_lines(text)
    if len(lines) < 2 or max(map(len, lines)) == 1:
        return None
    if doubt := _header_doubt(lines, alphabet):
        return doubt
    if _is_one_sequence(lines, alphabet):
        return None
    return Doubt(
        "could be one sequence, or one on each line",
        "say which with --format lines, or with --format words or --format chars for one sequence;"
        r" if each line is one symbol, give --separator '\n'",
    )
