"""Finding the known columns in a table, and any that tells too much."""

from collections.abc import Collection, Sequence

import numpy as np

from dgprune.data.tables import Array, respelled_names
from dgprune.errors import DataError, ModelError, quoted, suggestion
from dgprune.runs.known import Known

_FEWEST_ROWS = 40
_BINS = 32
# A column gives the answer away if it alone leaves less than this share of the loss.
_GIVEN_AWAY = 0.3


def known_columns(known: Known, names: Sequence[str], hidden: Collection[str]) -> list[str]:
    """Those of a table's `names` that are known. The `hidden` ones, which are behind the outcome, never are."""
    if known == "all":
        return [name for name in names if name not in hidden]
    spelled = respelled_names(names, known)
    wanted = {spelled.get(name, name) for name in known}
    for name in wanted - set(names):
        raise DataError(f"the known column {quoted(name)} is not in the data; {suggestion(name, names)}")
    for name in wanted & set(hidden):
        raise ModelError(f"{quoted(name)} is behind the outcome, so it cannot be known in advance")
    return [name for name in names if name in wanted]


def gives_away(numbers: Array, labels: Array, outcomes: Array) -> bool:
    """Whether a column all but tells the outcome of its own row.

    It comes as numbers and as the identities of labels, with NaN where it is neither. Rates are counted on every other
    row and tried on the rest, for each label, for each of a few ranges, and on the two sides of the best threshold.
    """
    scored = outcomes >= 0
    numbers, labels, outcomes = numbers[scored], labels[scored], outcomes[scored].astype(np.int64)
    if len(outcomes) < _FEWEST_ROWS or len(np.unique(outcomes[1::2])) < 2:
        return False
    splits, is_missing = [labels], numbers != numbers
    if not is_missing[::2].all():
        present = ~is_missing[::2]
        values, symbols = numbers[::2][present], outcomes[::2][present]
        ranges = np.unique(np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS])
        for edges in (ranges, _best_threshold(values, symbols)):
            splits.append(np.where(is_missing, -1, np.searchsorted(edges, numbers, "right")))
    least = min(_held_out_loss(split, outcomes) for split in splits)
    return least < _GIVEN_AWAY * _held_out_loss(np.zeros(len(outcomes)), outcomes)


def _best_threshold(values: Array, symbols: Array) -> Array:
    """The value that best parts the commonest symbol from the rest."""
    order = np.argsort(values, kind="stable")
    is_common = symbols[order] == np.bincount(symbols).argmax()
    lead = np.abs(np.cumsum(is_common - is_common.mean()))
    ends = np.flatnonzero(values[order][1:] > values[order][:-1])
    return values[order][ends[lead[ends].argmax()] + 1 :][:1] if len(ends) else values[:0]


def _held_out_loss(split: Array, outcomes: Array) -> float:
    """A part's rates lean on those of all the rows by one row's worth."""
    parts, symbols = np.unique(split, return_inverse=True)[1], int(outcomes.max()) + 1
    pairs = np.unique(parts * symbols + outcomes, return_inverse=True)[1]
    rates = (np.bincount(outcomes[::2], minlength=symbols) + 0.5) / (len(outcomes[::2]) + symbols / 2)
    hits = np.bincount(pairs[::2], minlength=pairs.max() + 1)[pairs[1::2]]
    sizes = np.bincount(parts[::2], minlength=parts.max() + 1)[parts[1::2]]
    return float(-np.log((hits + rates[outcomes[1::2]]) / (sizes + 1)).sum())
