"""What each column of a table holds, which decides what may be asked about it."""

import math
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import filterfalse
from typing import Literal, NamedTuple

import numpy as np

from dgprune.conditions.features import DatePart, Feature
from dgprune.conditions.operands import FUNCTIONS, CellFunction, Hour
from dgprune.conditions.spelling import Value
from dgprune.data import cells, dates
from dgprune.data.columns import factorised, occurring
from dgprune.data.order import are_epoch_times
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import HEAD, Array, Table
from dgprune.errors import DataError, DgpruneWarning, quoted
from dgprune.growing.history import History

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|key|zip|zipcode|postcode))|.*[a-z]I[dD]")
_SAMPLE = 512
# A column with no more values than this may have any of them named in a test.
FEW_VALUES = 12
_MOST_NAMED = 100
_FEWEST_ROWS = 5
_LONGEST_NAMED = 60


@dataclass(frozen=True)
class Category(Feature):
    """Each cell's place among the values that a test may name. Any other value comes after them."""

    places: Array = field(compare=False)

    def read(self, table: Table) -> Array:
        return self.places


class Surveyed(NamedTuple):
    """A column. A flag holds 0 and 1, and a counter keeps rising or falling, as a row number or a timestamp does."""

    name: str
    kind: Literal["number", "flag", "counter", "label", "date"]
    repeats: int = 0  # how many labels or whole numbers it has, if they come back often enough to have histories
    categories: tuple[tuple[Value, ...], ...] = ()  # of a label: the spellings of each value that a test may name
    feature: Feature | None = None  # which numbers those
    parts: tuple[type[CellFunction], ...] = ()  # of a date
    wanders: bool = False  # of a number: whether it has a level that moves


@lru_cache(8)
def sampled_rows(rows: int, most: int) -> Array:
    """Some of so many rows, in order. Steps of the golden ratio fall in step with no season."""
    if rows <= most:
        return np.arange(rows)
    return np.unique((np.arange(most) * (math.sqrt(5) - 1) / 2 % 1 * rows).astype(np.int64))


def surveyed(history: History, name: str) -> Surveyed | None:
    """None for a column that no test can read. If its cells are to blame, a warning says so."""
    if not name or "\n" in name or "\r" in name:
        return None
    try:
        return _surveyed(history, name)
    except DataError as error:
        warnings.warn(f"{quoted(name)} is left out: {error}", DgpruneWarning, stacklevel=2)
        return None


def _surveyed(history: History, name: str) -> Surveyed:
    table = history.table
    head = list(filterfalse(cells.is_missing, table.head(name)))
    if not head:
        head = list(filterfalse(cells.is_missing, occurring(table.column(name, "number")).values))[:HEAD]
    if parts := _date_parts(list(map(symbol_text, head))):
        for part in parts:
            history.read(DatePart(name, part.of_cell, part.resolution))
        return Surveyed(name, "date", parts=parts)
    if 2 * sum(map(cells.is_number, head)) < len(head):
        return _of_labels(name, table)
    try:
        numbers = np.asarray(history.read(Feature(name)), np.float64)
    except DataError:
        values = occurring(table.column(name, "text")).values
        # Grades such as 1, 2, 3 and "4+" are labels. Measurements with a stray word among them are not.
        if sum(map(cells.is_number, values)) >= min(len(values), max(0.9 * len(values), 2 * FEW_VALUES)):
            raise
        return _of_labels(name, table)
    return _of_numbers(name, numbers, table)


def _date_parts(texts: list[str]) -> tuple[type[CellFunction], ...]:
    """The functions that can read such cells."""
    if texts and all(map(dates.time_alone, texts)):
        return (Hour,)
    # Eight digits are more often an id.
    if texts and all((not text.isdecimal() or "19" <= text < "21") and dates.readings(text, True) for text in texts):
        return tuple(FUNCTIONS.values())
    return ()


def _of_numbers(name: str, numbers: Array, table: Table) -> Surveyed:
    rows = sampled_rows(len(numbers), _SAMPLE)
    rows = rows[np.isfinite(numbers[rows])]
    sample = numbers[rows]
    distinct, is_whole = np.unique(sample), bool((sample == np.floor(sample)).all())
    if len(distinct) <= 2:
        is_flag = not ((numbers != 0) & (numbers != 1) & (numbers == numbers)).any()
        return Surveyed(name, "flag" if is_flag else "number")
    if is_whole and _ID_NAME.fullmatch(name):
        return _of_labels(name, table)
    if _keeps_going(sample, distinct) or are_epoch_times(sample):
        return Surveyed(name, "counter")
    # Codes for shops or customers look like this, and so do ages.
    may_be_codes = is_whole and 2 * FEW_VALUES < len(distinct) < len(sample)
    return Surveyed(name, "number", len(distinct) if may_be_codes else 0, wanders=_wanders(sample, numbers[rows - 1]))


def _wanders(sample: Array, before: Array) -> bool:
    """Whether a value is mostly nearer to the one in the row before than to one from further off."""
    with np.errstate(over="ignore"):
        near, far = np.abs(sample - before), np.abs(sample - np.roll(sample, len(sample) // 3))
    return bool(np.count_nonzero(near < far) > 1.4 * np.count_nonzero(near > far))


def _keeps_going(sample: Array, distinct: Array) -> bool:
    """Whether the values follow the order of the rows, so that later ones would lie beyond every threshold."""
    ranks: Array = np.searchsorted(distinct, sample)
    steps, ranks, places = np.diff(ranks), ranks - ranks.mean(), np.arange(len(ranks)) - (len(ranks) - 1) / 2
    in_line = (ranks @ places) ** 2 > 0.98 * (ranks @ ranks) * (places @ places)
    return bool(in_line or steps.min() >= 0 or steps.max() <= 0)


def _of_labels(name: str, table: Table) -> Surveyed:
    codes, values = occurring(table.column(name, "text"))
    texts = ["" if cells.is_missing(value) else symbol_text(value) for value in values]
    # A graph refuses a cell that is nearly one of its strings, so a test must name all such spellings or none.
    alike, likenesses = factorised([text and cells.likeness_of(text) for text in texts])
    codes, spellings = alike[codes], defaultdict[int, set[str]](set)
    common = set(_commonest(codes, len(likenesses)))
    for code, text in zip(alike.tolist(), texts, strict=True):
        if code in common:
            spellings[code].add(text)
    named = sorted((tuple(sorted(each)), code) for code, each in spellings.items() if all(map(_can_be_named, each)))
    places = np.array([len(named) if likeness else np.nan for likeness in likenesses], np.float64)
    places[[code for _, code in named]] = np.arange(len(named))
    repeats = len(likenesses) if 3 * len(likenesses) <= 2 * table.rows else 0
    return Surveyed(name, "label", repeats, tuple(each for each, _ in named), Category(name, places[codes]))


def _commonest(codes: Array, values: int) -> list[int]:
    """Among many values, one that keeps to one half of the rows is a batch or the like, and will not be back."""
    early, late = (np.bincount(half, minlength=values) for half in np.array_split(codes, 2))
    counts = np.where((values <= FEW_VALUES) | (np.minimum(early, late) > 0), early + late, 0)
    return [code for code in np.argsort(-counts, stable=True)[:_MOST_NAMED].tolist() if counts[code] >= _FEWEST_ROWS]


def _can_be_named(text: str) -> bool:
    """A day or a period will not be back, and a time among a test's strings changes how the whole column is read."""
    is_time = dates.readings(text) or dates.period_start(text) or dates.time_alone(text)
    return 0 < len(text) <= _LONGEST_NAMED and not is_time
