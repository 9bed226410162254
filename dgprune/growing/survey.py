"""What each column of a table holds, which decides what may be asked about it."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Literal, NamedTuple

import numpy as np

from dgprune.conditions.features import DatePart, Feature
from dgprune.conditions.operands import FUNCTIONS, CellFunction, Hour
from dgprune.conditions.spelling import Value
from dgprune.data import cells, dates
from dgprune.data.columns import Coded, occurring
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
        if len(values) > 2 * FEW_VALUES and sum(map(cells.is_number, values)) > 0.9 * len(values):
            raise
        if all(map(cells.is_number, values)):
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
    sample = numbers[:: len(numbers) // _SAMPLE + 1]
    sample = sample[np.isfinite(sample)]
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
    return Surveyed(name, "number", len(distinct) if may_be_codes else 0)


def _keeps_going(sample: Array, distinct: Array) -> bool:
    """Whether the values follow the order of the rows, so that later ones would lie beyond every threshold."""
    ranks = np.searchsorted(distinct, sample)
    steps, ranks, places = np.diff(ranks), ranks - ranks.mean(), np.arange(len(ranks)) - (len(ranks) - 1) / 2
    in_line = (ranks @ places) ** 2 > 0.98 * (ranks @ ranks) * (places @ places)
    return bool(in_line or steps.min() >= 0 or steps.max() <= 0)


def _of_labels(name: str, table: Table) -> Surveyed:
    column = occurring(table.column(name, "text"))
    categories, places = _categories(column)
    repeats = len(column.values) if 3 * len(column.values) <= 2 * table.rows else 0
    return Surveyed(name, "label", repeats, categories, Category(name, places))


def _categories(column: Coded) -> tuple[tuple[tuple[Value, ...], ...], Array]:
    """The commonest values, each with all its spellings, since a graph refuses a cell that is nearly its own string."""
    codes, values = column
    texts, alike = list(map(symbol_text, values)), defaultdict[str, list[int]](list)
    places = np.full(len(values), np.nan)
    for code, text in enumerate(texts):
        if not cells.is_missing(values[code]):
            alike[cells.likeness_of(text)].append(code)
    groups = list(alike.values())
    for number, group in enumerate(groups):
        places[group] = number
    group_of = np.nan_to_num(places, nan=len(groups)).astype(np.int64)
    early, late = (
        np.bincount(group_of, np.bincount(half, minlength=len(values)), len(groups) + 1)[:-1]
        for half in np.array_split(codes, 2)
    )
    # Among many values, one that belongs to a single stretch of the rows is a batch or a week, and will not be back.
    counts = np.where((len(groups) <= FEW_VALUES) | (np.minimum(early, late) > 0), early + late, 0)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_NAMED]
    spellings = {
        number: tuple(sorted({texts[code] for code in groups[number]}))
        for number in commonest[counts[commonest] >= _FEWEST_ROWS].tolist()
    }
    named = sorted((each, number) for number, each in spellings.items() if all(map(_can_be_named, each)))
    renumbered = np.append(np.full(len(groups), len(named), np.float64), np.nan)
    renumbered[[number for _, number in named]] = np.arange(len(named))
    return tuple(each for each, _ in named), renumbered[group_of][codes]


def _can_be_named(text: str) -> bool:
    """A date or a time among a test's strings would change how the whole column is read."""
    return len(text) <= _LONGEST_NAMED and not dates.readings(text) and not dates.time_alone(text)
