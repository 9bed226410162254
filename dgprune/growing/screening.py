"""What each candidate tells by itself: too little to keep it, or too much to trust it."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dgprune.conditions.arithmetic import Number
from dgprune.conditions.features import Feature, Identity
from dgprune.errors import DataError
from dgprune.growing.bins import Bins
from dgprune.growing.candidates import Candidate
from dgprune.growing.history import History
from dgprune.runs.known_columns import gives_away

# The sample is the latest rows: at least this share of them, and enough to hold so many of the rarer outcomes.
_SHARE = 1 / 8
_RARER = 1000
# A column is looked at closely if its bins leave less than this share of the loss.
_SUSPECT = 0.6
_NOTHING = Candidate(Number(0.0), "nothing")  # the search needs one candidate, if only to count the outcomes in


def promising(history: History, candidates: Sequence[Candidate], rows: int) -> list[Candidate]:
    """The candidates, less the long shots that have no test worth its price in a sample of the first `rows`."""
    long_shots, outcomes = [each for each in candidates if each.is_long_shot], history.outcomes[:rows]
    if not long_shots:
        return list(candidates) or [_NOTHING]
    is_rarer = (outcomes >= 0) & (outcomes != np.bincount(outcomes[outcomes >= 0]).argmax())
    rarer = np.flatnonzero(is_rarer)
    # A stretch of the rows would cut short the histories of groups, and might be over before its outcomes arrive.
    is_whole = len(rarer) <= _RARER or history.roles.group or history.roles.delay
    first = 0 if is_whole else min(int(rarer[-_RARER]), int(rows * (1 - _SHARE)))
    bins = Bins(history, long_shots, slice(first, rows), rows, len(long_shots))
    scores = iter(bins.scores(bins.counts(np.arange(len(bins.outcomes))))[0].tolist())
    kept = [each for each in candidates if not each.is_long_shot or next(scores) > 0]
    return kept or [_NOTHING]


def giving_away(history: History, bins: Bins) -> list[str]:
    """The columns that all but tell the outcome of their own row."""
    counts = bins.counts(np.arange(len(bins.outcomes)))
    left = np.add.reduceat(bins.loss(counts), bins.firsts[:-1])
    suspects = np.flatnonzero(left < _SUSPECT * bins.loss(counts[bins.own(0)].sum(axis=0))).tolist()
    names = dict.fromkeys(named.name for number in suspects for named in bins.candidates[number].operand.own_row)
    return [name for name in names if _gives_away(history, name)]


def _gives_away(history: History, name: str) -> bool:
    numbers = np.full(history.table.rows, np.nan)
    with suppress(DataError):
        numbers = np.asarray(history.read(Feature(name)), np.float64)
    return gives_away(numbers, history.read(Identity(name)), history.outcomes)
