"""What one cell means. A reader raises ValueError with the rest of a sentence that starts with the cell."""

import datetime
import math
import re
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


def rank(literals: Sequence[str], value: Any) -> float:
    """Where a text falls among the sorted strings that a graph compares it with: odd if it is one of them."""
    text = symbol_text(value)
    place = bisect_left(literals, text)
    if isinstance(value, str) and place < len(literals) and literals[place] == text != "":
        return 2 * place + 1
    if is_missing(value):
        return math.nan
    return 2 * place + (place < len(literals) and literals[place] == text)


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
