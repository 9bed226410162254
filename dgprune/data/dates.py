"""Dates and times, as people write them."""

import datetime
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

ORDERS = ("dmy", "mdy", "ymd")
HOUR = 3600
DAY = 24 * HOUR
EPOCH = datetime.datetime(1970, 1, 1)
OPEN_ORDER = "could be read with the day or the month first; say which with --dates, or write it as 2024-01-31"
NOT_A_DATE = "is not a date; write dates as 2024-01-31"

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(_MONTHS.split(), 1) for spelling in (name, name[:3], name[:4])
}
_DATE = re.compile(
    r"(?P<first>\d{4}|\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<third>\d{4}|\d\d?)(?!\d)"
    r"|(?P<compact>\d{8})(?!\d)"
    r"|(?P<day>\d\d?)\.?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>\d{4}|\d\d)(?!\d)"
    r"|(?P<month_first>[a-z]{3,9})\.? (?P<day_second>\d\d?),? (?P<year_last>\d{4})(?!\d)",
    re.IGNORECASE | re.ASCII,
)
_CLOCK = re.compile(
    r"(?:T|,? +)(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"\s?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)?",
    re.IGNORECASE,
)
_MONTH_ALONE = re.compile(r"(\d{4})[-/](0?[1-9]|1[0-2])")
_NAMED_MONTH = re.compile(r"([a-z]{3,9})\.?[-/ ]?(\d{4}|\d\d)", re.IGNORECASE | re.ASCII)
_QUARTER = re.compile(r"(\d{4})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})", re.IGNORECASE | re.ASCII)
_WEEK = re.compile(r"(\d{4})-?W(0?[1-9]|[1-4]\d|5[0-3])", re.IGNORECASE | re.ASCII)
_TIME_ALONE = re.compile(r"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?\s?(?:[AP]M)?|\s?[AP]M)", re.IGNORECASE)


class Moment(NamedTuple):
    """A time on the clock of its own zone. A date alone is its midnight."""

    seconds: int  # since 1970
    nanoseconds: int = 0
    offset: int | None = None  # of the zone from UTC, in seconds

    @property
    def clock(self) -> datetime.datetime:
        """What the clock of its zone shows, to the second."""
        return EPOCH + datetime.timedelta(seconds=self.seconds)

    def in_utc(self) -> Moment:
        """The same instant with no zone. One that had none is left as it is."""
        return Moment(self.seconds - (self.offset or 0), self.nanoseconds)

    def without_zone(self) -> Moment:
        """The same time on the clock, with no zone."""
        return Moment(self.seconds, self.nanoseconds)

    @property
    def text(self) -> str:
        """In ISO form, so that the order of texts without zones is the order in time."""
        text = self.clock.isoformat(" ")
        if self.nanoseconds:
            text += f".{self.nanoseconds:09}".rstrip("0")
        if self.offset is None:
            return text.removesuffix(" 00:00:00")
        hours, minutes = divmod(abs(self.offset) // 60, 60)
        return f"{text}{'-' if self.offset < 0 else '+'}{hours:02}:{minutes:02}"


def _midnight(year: str, month: str | int, day: str) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    # A two-digit year is read as POSIX reads it.
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000
    try:
        return (datetime.datetime(century + int(year), int(month), int(day)) - EPOCH).days * DAY
    except ValueError:
        return None


@lru_cache(2**10)
def _midnights(text: str) -> dict[str, int | None]:
    """The start of a day under each order of its parts."""
    date = _DATE.match(text)
    assert date is not None
    if digits := date["compact"]:
        return dict.fromkeys(ORDERS, _midnight(digits[:4], digits[4:6], digits[6:]))
    if not date["first"]:
        month = _MONTH_NUMBERS.get((date["month"] or date["month_first"]).lower(), 0)
        year, day = date["year"] or date["year_last"], date["day"] or date["day_second"]
        return dict.fromkeys(ORDERS, _midnight(year, month, day))
    first, second, third = date.group("first", "second", "third")
    if len(first) == 4:
        return dict.fromkeys(ORDERS, _midnight(first, second, third))
    return {
        "dmy": _midnight(third, second, first),
        "mdy": _midnight(third, first, second),
        "ymd": _midnight(first, second, third),
    }


@lru_cache(2**12)
def time_of_day(text: str) -> Moment | None:
    """What follows a date, such as " 9:30 PM", as a time on the first day of 1970. None if it is no time."""
    if not text:
        return Moment(0)
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].upper() == "PM" else 0)
    if hour > 24 or minute > 59 or second > 59:
        return None
    offset = 0 if clock["zone"] else None
    if clock["sign"]:
        offset = (3600 * int(clock["hours"]) + 60 * int(clock["minutes"] or 0)) * (-1 if clock["sign"] == "-" else 1)
    return Moment(3600 * hour + 60 * minute + second, int((clock["fraction"] or "")[:9].ljust(9, "0")), offset)


@lru_cache(2**12)
def readings(text: str, day_suffices: bool = False) -> dict[str, Moment]:
    """What a text means under each of ORDERS that makes it a date. Empty if it is none.

    With `day_suffices`, a time of day that cannot be read is passed over.
    """
    if not (date := _DATE.match(text)):
        return {}
    rest = text[date.end() :]
    time = time_of_day(rest)
    if time is None and day_suffices and rest[0] in "T ":
        time = Moment(0)
    if time is None:
        return {}
    days = _midnights(date[0]).items()
    return {order: Moment(day + time.seconds, time.nanoseconds, time.offset) for order, day in days if day is not None}


def only(meanings: dict[str, Moment], orders: Collection[str] = ORDERS) -> Moment | None:
    """The one moment that a text's readings leave, if they leave one."""
    moments = {moment for order, moment in meanings.items() if order in orders}
    return moments.pop() if len(moments) == 1 else None


@lru_cache(2**12)
def moment(text: str, day_suffices: bool = False) -> Moment:
    """Raises ValueError with the rest of a sentence that starts with the text."""
    meanings = readings(text, day_suffices)
    if (found := only(meanings)) is None:
        raise ValueError(OPEN_ORDER if meanings else NOT_A_DATE)
    return found


def month_alone(text: str) -> str | None:
    """A year and a month, such as 2024/1, in ISO form."""
    found = _MONTH_ALONE.fullmatch(text)
    return f"{found[1]}-{int(found[2]):02}" if found else None


def _named_month(text: str) -> tuple[int, str] | None:
    found = _NAMED_MONTH.fullmatch(text)
    return (_MONTH_NUMBERS[found[1].lower()], found[2]) if found and found[1].lower() in _MONTH_NUMBERS else None


def period_start(text: str) -> str | None:
    """The first day, in ISO form, of a month, quarter or week such as 2024-03, Mar-24, 2024Q1 or 2024-W05."""
    if month := month_alone(text):
        return f"{month}-01"
    if quarter := _QUARTER.fullmatch(text):
        return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}-01"
    start = None
    if named := _named_month(text):
        start = _midnight(named[1], named[0], "1")
    elif (week := _WEEK.fullmatch(text)) and (fourth := _midnight(week[1], 1, "4")) is not None:
        start = fourth + (7 * (int(week[2]) - 1) - Moment(fourth).clock.weekday()) * DAY
    return None if start is None else Moment(start).text


def day_of_month(text: str) -> Moment | None:
    """Mar-24 as the 24th of March, in a leap year."""
    named = _named_month(text)
    start = _midnight("2000", *named) if named else None
    return None if start is None else Moment(start)


def are_days_of_months(texts: Collection[str]) -> bool:
    """Whether texts such as Mar-24 lie closer together as days of a year than as months of years."""
    days = [day.clock for day in takewhile(bool, map(day_of_month, texts)) if day]
    if not days or len(days) < len(texts):
        return False
    months = [12 * day.day + day.month for day in days]
    return (max(days) - min(days)).days < max(months) - min(months)


def time_alone(text: str) -> str | None:
    """A time of day, such as 8:30 or 9 PM, in ISO form."""
    time = time_of_day(f" {text}") if _TIME_ALONE.fullmatch(text) else None
    if time is None:
        return None
    return f"{time.seconds // 3600:02}:{time.clock:%M:%S}.{time.nanoseconds:09}".rstrip("0").removesuffix(".")


def order_dependent(value: Any) -> dict[str, Moment]:
    """A cell's readings if it is a date that does not start with a year of four digits, and otherwise none."""
    return readings(value.strip(), True) if isinstance(value, str) and not value[:4].isdigit() else {}


def is_day_alone(text: str) -> bool:
    """Whether it has the form of a date, with no time."""
    return _DATE.fullmatch(text) is not None


def fitting_orders(values: Iterable[Any]) -> set[str]:
    """The orders under which all the dates among these cells are dates."""
    orders = set(ORDERS)
    for value in values:
        if meanings := order_dependent(value):
            orders &= meanings.keys()
    return orders


class DateOrders:
    """Whether each column of one input has the day or the month first: as the user said, or as its dates show.

    `whole_column` gives a column's cells block by block, for an input that can be read again.
    """

    def __init__(self, given: str | None = None, whole_column: Callable[[str], Iterable[Any]] | None = None) -> None:
        self.given, self._whole_column = given, whole_column
        self._left: dict[str, set[str]] = {}
        self._searched: set[str] = set()

    def narrow(self, name: str, values: Iterable[Any]) -> set[str]:
        """The orders that are left for a column that holds these cells."""
        if self.given:
            return {self.given}
        self._left[name] = self._left.get(name, set(ORDERS)) & fitting_orders(values)
        return self._left[name]

    def search(self, name: str) -> set[str]:
        """The orders that are left once as much of the input has been read as it takes."""
        if self._whole_column and name not in self._searched:
            self._searched.add(name)
            for values in self._whole_column(name):
                if len(self.narrow(name, values)) < 2:
                    break
        return self.narrow(name, ())
