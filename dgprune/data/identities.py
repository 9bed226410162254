"""A label's identity: a double that is the same for all its spellings, so that kernels can tell labels apart.

A number of moderate size is its own identity. Any other label has a 62-bit hash, which lies far beyond those numbers.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from dgprune.data import cells
from dgprune.data.columns import NO_TIME, Array, Coded, Column, Moments, Strings, coded
from dgprune.data.date_columns import in_bulk
from dgprune.data.keys import is_empty, label
lazy from dgprune.data.arrow import from_arrow, utc_texts
lazy from dgprune.data.kernels.identities import hash_text, hash_texts, identify_plain

LARGEST = 1e15  # of the numbers that are their own identities
_TRUTHS = {"true": 1.0, "false": 0.0}
# With so few, interpreting each text is quicker than setting out to read them in bulk.
_FEW = 300


def identity(value: Any) -> float:
    """NaN for a missing cell."""
    return math.nan if cells.is_missing(value) else _of_label(value)


def group_identity(value: Any) -> float:
    """The same, except that NA is a label like any other."""
    return math.nan if is_empty(value) else _of_label(value)


def number_or_identity(value: Any) -> float:
    """For telling whether two cells are equal: 1.10 and 1.1 are, as numbers."""
    try:
        number = cells.number(value)
    except ValueError:
        return _of_label(value)
    return _of_label(value) if abs(number) >= LARGEST else number


@lru_cache(2**17, typed=True)
def _of_label(value: Any) -> float:
    text = label(value)
    if text in _TRUTHS:
        return _TRUTHS[text]
    try:
        if abs(number := float(text)) < LARGEST and cells.spelling(number) == text:
            return number + 0.0
    except ValueError:
        pass
    result = np.empty(1)
    hash_text(np.frombuffer(text.encode(errors="replace"), np.uint8), result.view(np.int64))
    return float(result[0])


def are_own_identities(column: Column) -> bool:
    """Whether a column holds only numbers of moderate size."""
    if not isinstance(column, np.ndarray):
        return False
    return bool(np.fmin.reduce(column, initial=0) > -LARGEST and np.fmax.reduce(column, initial=0) < LARGEST)


def identities(column: Column, of_groups: bool = False) -> Array:
    """The identity of each cell."""
    if isinstance(column, np.ndarray) and are_own_identities(column):
        return np.add(column, 0.0, dtype=np.float64)
    if isinstance(column, Strings) and len(column) > _FEW:
        return _of_texts(column, of_groups)
    if isinstance(column, Moments) and len(column) > _FEW:
        return _of_times(column)
    codes, values = coded(column)
    if len(values) > _FEW and all(value is None or type(value) is str for value in values):
        return _of_texts(Strings.of([value or "" for value in values]), of_groups).take(codes)
    return _one_by_one(Coded(codes, values), of_groups)


def _of_texts(texts: Strings, of_groups: bool) -> Array:
    result = np.empty(len(texts))
    identify_plain(*texts.buffers(), result, result.view(np.int64))
    rest = np.flatnonzero(result != result)
    if len(rest) > _FEW and (times := in_bulk(texts[rest])) is not None:
        result[rest] = _of_times(times)
    if len(rest := np.flatnonzero(result != result)):
        result[rest] = _one_by_one(coded(from_arrow(texts[rest].array, "text")), of_groups)
    return result


def _of_times(times: Moments) -> Array:
    present = np.flatnonzero(times.records["seconds"] != NO_TIME)
    result, hashes = np.full(len(times), np.nan), np.empty(len(present))
    hash_texts(*utc_texts(times[present]).buffers(), hashes.view(np.int64))
    result[present] = hashes
    return result


def _one_by_one(column: Coded, of_groups: bool) -> Array:
    return np.array(list(map(group_identity if of_groups else identity, column.values)), np.float64).take(column.codes)
