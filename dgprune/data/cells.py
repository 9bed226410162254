"""What one cell means, whatever it came from.

A reader raises ValueError with the rest of a sentence that starts with the cell.
"""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from dgprune.data import dates
from dgprune.data.symbols import symbol_text

MISSING_WORDS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "null", "NULL"})
TRUTH_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

_COMMA_DECIMAL = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,\s'\u2019])[0-9]{3}(?P<more>(?:(?P=mark)[0-9]{3})*)([.,][0-9]+)?"
)
# 12E3 may well be a product code, so an exponent needs a point or a sign.
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+[.,][0-9]*|\.[0-9]+|[0-9]+(?=[eE][+-]))(?:[eE][+-]?[0-9]{1,3})?")
_HOURS_AND_MINUTES = re.compile(r"[0-9]{2}:[0-9]{2}")


class Marks(NamedTuple):
    """What a lone point or comma before three digits stands for: "decimal", "thousands", or None if unknown."""

    point: str | None = "decimal"
    comma: str | None = None


def is_missing(value: Any) -> bool:
    """Whether the cell is empty, or a word such as NA."""
    return value is None or str(value).strip() in MISSING_WORDS


def with_point(text: str, marks: Marks) -> str:
    """A number without thousands separators and with a decimal point. Any other text is left as it is."""
    if text.endswith("%"):
        return with_point(text[:-1].rstrip(), marks) + "%"
    if (grouped := _GROUPED.fullmatch(text)) and grouped["mark"] != (grouped[3] or " ")[0].strip():
        meaning: str | None = "thousands"
        if grouped["mark"] in ".," and not grouped["more"] and not grouped[3]:
            meaning = marks.point if grouped["mark"] == "." else marks.comma
        if meaning is None:
            raise ValueError("could be a decimal or thousands; give the decimal mark with --decimal . or --decimal ,")
        return (text.replace(grouped["mark"], "") if meaning == "thousands" else text).replace(",", ".")
    return text.replace(",", ".") if _COMMA_DECIMAL.fullmatch(text) else text


def number(value: Any) -> float:
    """The nearest double to the decimal that the cell shows."""
    if is_missing(value):
        return math.nan
    word = symbol_text(value).lower().replace("\u2212", "-")
    if word in TRUTH_WORDS:
        return TRUTH_WORDS[word]
    word = with_point(word, Marks())
    try:
        if "_" not in word:
            return float(Decimal(word[:-1]) / 100) if word.endswith("%") else float(word)
    except ValueError, ArithmeticError:
        pass
    raise ValueError("is not a number, true/false or yes/no")


def is_number(value: Any) -> bool:
    """Whether the cell is a number or missing, even if it is a number that could be read two ways."""
    try:
        number(value)
    except ValueError:
        return bool(_GROUPED.fullmatch(symbol_text(value).rstrip("% ")))
    return True


def presence(value: Any) -> float:
    """NaN for a missing cell, and 0 for any other."""
    return math.nan if is_missing(value) else 0.0


def month(value: Any) -> float:
    """The month of a date, from 1 for January."""
    return math.nan if is_missing(value) else dates.moment(symbol_text(value), day_suffices=True).clock.month


def weekday(value: Any) -> float:
    """The weekday of a date, from 0 for Monday."""
    return math.nan if is_missing(value) else dates.moment(symbol_text(value), day_suffices=True).clock.weekday()


def hour(value: Any) -> float:
    """The hour of a time, with or without its date, from 0 to 23."""
    if is_missing(value):
        return math.nan
    if time := dates.time_alone(text := symbol_text(value)):
        return int(time[:2]) % 24
    # It is the same whether the day or the month comes first.
    for moment in dates.readings(text).values():
        return moment.clock.hour
    raise ValueError("is not a time; write times as 2024-01-31 09:30, or as 09:30")


def number_or_time(value: Any) -> float:
    """For telling which of two cells comes first: a number, or the seconds of a date or a time of day."""
    if is_number(value):
        return number(value)
    text = symbol_text(value)
    if time := dates.time_alone(text):
        text = f"1970-01-01 {time}"
    if not dates.readings(text):
        raise ValueError("is neither a number nor a date, so it cannot come before or after another column")
    moment = dates.moment(text).in_utc()
    return moment.seconds + moment.nanoseconds / 1e9


def ordered_as(value: Any) -> str | None:
    """What `number_or_time` takes a cell for, in words. None if it is missing, or is none of those."""
    if is_number(value):
        return None if is_missing(value) else "a number"
    text = symbol_text(value)
    return "a time of day" if dates.time_alone(text) else "a date" if dates.readings(text) else None


def spelling(value: Any) -> str:
    """One text for all the ways to write a value: 7 and 7.0, TRUE and True, 2024/1/31 and 2024-01-31."""
    text = symbol_text(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC" if text.isdecimal() else "NFC", text)
    if text.isalnum():
        return text.lower() if text.lower() in ("true", "false") else text
    if _DECIMAL.fullmatch(text):
        return symbol_text(Decimal(text.replace(",", ".")))
    moment = dates.only(dates.readings(text))
    return moment.in_utc().text if moment else dates.month_alone(text) or text


def folded(text: str) -> str:
    """What is left of a text when spellings that are probably the same value are made alike."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".") or text


def _likeness(text: str) -> str:
    """Spreadsheets and pandas drop the zeros of 007."""
    return text.lstrip("0") if text.isdecimal() else folded(text)


def likeness_of(value: Any) -> str:
    """One text for all the cells that a graph would take for this value, or refuse as nearly it."""
    return _likeness(spelling(value)) or "0"


class Ranks:
    """Where a cell falls among the sorted strings that a graph compares it with: odd if it is one of them.

    `ordered` says that some test asks which comes first, and not just whether they are equal.
    """

    def __init__(self, literals: Sequence[str], ordered: bool = False) -> None:
        meanings = [dates.readings(literal) for literal in literals]
        self.moments = [moment for each in meanings if (moment := dates.only(each))]
        self.zoned = any(moment.offset is not None for moment in self.moments)
        names_dates = bool(self.moments) or any(map(dates.month_alone, literals))
        # A date of the graph's own with an open order can be matched only as it is spelled.
        open_order = len(self.moments) < sum(map(bool, meanings))
        self.on_dates = not open_order and (names_dates or (ordered and any(map(_is_year, literals))))
        self._dates_only = ordered and bool(self.moments)
        self._on_times = any(map(dates.time_alone, literals))
        self._times_only = ordered and self._on_times
        pairs = sorted((self._spelling(literal), literal) for literal in literals)
        self._spellings = [spelled for spelled, _ in pairs]
        self._exact = {literal: 2.0 * place + 1 for place, (_, literal) in enumerate(pairs) if literal}
        self._respelled = {spelled: self._exact[literal] for spelled, literal in reversed(pairs) if literal}
        self._near = {_likeness(spelled): literal for spelled, literal in pairs}

    def __call__(self, value: Any) -> float:
        """The cell's rank, or NaN if it is missing."""
        text = symbol_text(value)
        if text in self._exact and (isinstance(value, str) or not is_missing(value)):
            return self._exact[text]
        if is_missing(value):
            return math.nan
        if self.on_dates and (self._dates_only or dates.readings(text)):
            moment = dates.moment(text)
            if self.zoned and moment.offset is None:
                raise ValueError("has no time zone, and the graph compares it with a time that has one")
        if self._times_only and not _HOURS_AND_MINUTES.match(text) and not dates.time_alone(text):
            raise ValueError("is not a time of day, as the graph's is; write times as 09:30")
        spelled = self._spelling(text)
        if spelled in self._respelled:
            return self._respelled[spelled]
        if near := self._near.get(_likeness(spelled)):
            raise ValueError(f"is nearly the graph's {near!r}; spell them alike or, if they differ, test for both")
        return 2.0 * bisect_left(self._spellings, spelled)

    def _spelling(self, text: str) -> str:
        if self.on_dates and (moment := dates.only(dates.readings(text))):
            return (moment.in_utc() if self.zoned else moment.without_zone()).text
        if self._on_times and (time := dates.time_alone(text)):
            return time
        return spelling(text)


def _is_year(text: str) -> bool:
    return len(text) == 4 and text.isdecimal()
