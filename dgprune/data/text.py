"""Sequences written as text, and whether their symbols are characters or words."""

import re
from collections.abc import Sequence

import numpy as np

from dgprune.data.alphabet import Alphabet
from dgprune.data.cells import MISSING_WORDS
from dgprune.data.columns import Coded, factorised
from dgprune.errors import DataError, listed

SAMPLE = 2**16
_LONGEST_WORD = 32
_FEW_WORDS = 256
_GAP = re.compile(r",[^\S\n]*(?=,)")
_SEPARATORS = b" \t\r\n\f\v,"
_INKED = bytes(code not in _SEPARATORS for code in range(256))
_ASCII = [chr(code) for code in range(128)]


class CharactersOrWords(DataError):
    """A text could be read either way. Whoever catches this adds how to choose."""


def tokens_of(text: str) -> list[str]:
    """Nothing between two commas is a missing symbol."""
    return (_GAP.sub(",NA", text) if "," in text else text).replace(",", " ").split()


def words(text: str) -> Coded:
    """The text with each word as a symbol."""
    if text.isascii() and not ("," in text and _GAP.search(text)):
        inked = np.frombuffer(text.encode().translate(_INKED), np.bool_)
        if not (inked[1:] & inked[:-1]).any():
            return characters(text)  # the same answer, many times faster
    return factorised(tokens_of(text))


def characters(text: str) -> Coded:
    """The text with each character as a symbol, except spaces and commas."""
    if text.isascii():
        return Coded(np.frombuffer(text.encode().translate(None, _SEPARATORS), np.uint8), _ASCII)
    points, codes = np.unique(np.array(["".join(tokens_of(text))]).view(np.uint32), return_inverse=True)
    return Coded(codes, [chr(point) for point in points])


def text_format(text: str, alphabet: Sequence[str] | None) -> str:
    """Whether the start of a text shows "chars" or "words". Raises CharactersOrWords if it could be either."""
    sample = text[:SAMPLE]
    tokens = tokens_of(sample)
    if len(text) >= SAMPLE and len(tokens) > 1:
        tokens.pop()  # it may be cut short
    distinct = set(tokens) - MISSING_WORDS
    if alphabet is not None:
        known = Alphabet(tuple(alphabet))
        if tokens and not distinct and all(character in alphabet for character in "".join(tokens)):
            return "chars"  # NA alone is two amino acids
        runs = [token for token in distinct if len(token) > 1 and not is_symbol(known, token)]
        spelled = any(sum(character in alphabet for character in run) * 2 > len(run) for run in runs)
        spelled |= bool(runs) and len(tokens) == 1  # a run alone, whose symbols may all be new to a trained model
        return "chars" if spelled and max(map(len, alphabet)) == 1 else "words"
    widest = max(map(len, distinct), default=1)
    if widest == 1 or all(is_symbol(Alphabet(), token) for token in distinct):
        return "words"
    one_a_line = len(tokens) <= len([line for line in sample.splitlines() if line.strip()])
    letters = set("".join(distinct))
    if len(tokens) == 1 or (one_a_line and (letters <= {"0", "1"} or widest > _LONGEST_WORD)):
        return "chars"
    in_blocks = len(set(map(len, tokens[:-1]))) == 1 and (all(map(str.isdigit, letters)) or letters <= set("ACGTUN"))
    is_prose = len(distinct) > _FEW_WORDS and not one_a_line and any(token[-1] in ".!?" for token in distinct)
    repeated = len(distinct) <= 0.7 * len(tokens) and not is_prose
    if any("." in token for token in distinct) and all(
        token.lstrip("-").replace(".", "").isdigit() for token in distinct
    ):
        return "words"
    if repeated and not in_blocks and not letters <= {"0", "1"}:
        return "words"
    raise CharactersOrWords(f"the symbols could be characters or words ({listed(tokens[:3])}, ...)")


def is_symbol(alphabet: Alphabet, token: str) -> bool:
    """Whether the alphabet can read the token."""
    try:
        alphabet.number_of(token)
    except ValueError:
        return False
    return True
