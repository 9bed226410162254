"""What one cell means. A reader raises ValueError with the rest of a sentence that starts with the cell."""

import datetime
import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from dgprune.models.symbols import symbol_text

MISSING_WORDS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL"})
TRUTH_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]|$)|(\d{4})(\d\d)(\d\d)$")


def is_missing(value: Any) -> bool:
    return value is None or str(value).strip() in MISSING_WORDS


def number(value: Any) -> float:
    if is_missing(value):
        return math.nan
    try:
        if not isinstance(value, str):
            return float(value)
        word = value.strip().lower()
        if word in TRUTH_WORDS:
            return TRUTH_WORDS[word]
        if "_" not in word:
            return float(word.replace("\u2212", "-"))
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("is not a number, true/false or yes/no")


def presence(value: Any) -> float:
    return math.nan if is_missing(value) else 0.0


def folded(text: str) -> str:
    """What is left of a text when spellings that are probably the same value are made alike."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text


class Ranks:
    """Where a text falls among the sorted strings that a graph compares it with: odd if it is one of them."""

    def __init__(self, literals: Sequence[str]) -> None:
        self._literals, self._near = literals, {folded(literal): literal for literal in literals}
        self._exact = {literal: 2.0 * place + 1 for place, literal in enumerate(literals) if literal}

    def __call__(self, value: Any) -> float:
        text = symbol_text(value)
        if text in self._exact and (isinstance(value, str) or not is_missing(value)):
            return self._exact[text]
        if is_missing(value):
            return math.nan
        if near := self._near.get(folded(text)):
            raise ValueError(f"is nearly the graph's {near!r}; spell them alike or, if they differ, test for both")
        return 2.0 * bisect_left(self._literals, text)


def _date(value: Any) -> datetime.date:
    if isinstance(value, datetime.date):
        return value
    if found := _YEAR_FIRST.match(str(value) if isinstance(value, np.datetime64) else symbol_text(value)):
        try:
            return datetime.date(*(int(part) for part in found.groups() if part))
        except ValueError:
            pass
    raise ValueError("is not a date with the year first; write dates as 2024-01-31")


def month(value: Any) -> float:
    return math.nan if is_missing(value) else _date(value).month


def weekday(value: Any) -> float:
    return math.nan if is_missing(value) else _date(value).weekday()
