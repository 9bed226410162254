"""Where a new row of one group goes among the rows of the others."""

import numpy as np

from dgprune.data.columns import Array
from dgprune.data.groups import changes


def _are_together(groups: Array) -> bool:
    return len(changes(groups)) == len(np.unique(groups))


def is_sorted_by_group(groups: Array, rows: int, places: Array) -> bool:
    """Whether the history and an input that repeats some of it have each group's rows together, in the same order.

    `groups` are those of the history's `rows` and then the input's, whose `places` in the history are -1 if new.
    """
    old, new = groups[:rows], groups[rows:]
    if not ((places >= 0).any() and _are_together(old) and _are_together(new)):
        return False
    heads = old[changes(old)]
    shared = new[changes(new)][np.isin(new[changes(new)], heads)]
    return np.array_equal(heads[np.isin(heads, shared)], shared)


def interleaved(sources: Array, groups: Array, rows: int, places: Array) -> Array:
    """The rows of a new history in the order of learning, given them with each group's together and in order.

    Old rows stay where they were. A new one goes before the old row that follows it in the input, and otherwise last.
    """
    old_places = np.append(np.arange(rows), places)[sources]
    is_old, found, end = old_places >= 0, places[places >= 0], rows
    following = np.minimum.accumulate(np.where(places < 0, end, places)[::-1])[::-1]
    if (np.diff(found) < 0).any():  # the input is in another order, which says nothing of the history's
        following[:] = end
    # Adding this keeps running minima and maxima within each group.
    step = len(groups) + 1
    base = step * np.cumsum(np.diff(groups[sources], prepend=-1) != 0)
    slots = base + end
    slots[is_old] = np.sort((base + old_places)[is_old])
    in_input = np.maximum(sources - rows, 0)
    before = np.minimum(np.minimum.accumulate(slots[::-1])[::-1], base + following[in_input])
    after = np.maximum.accumulate(np.where(is_old, slots + 1, base))
    slots = np.where(is_old, slots, np.maximum.accumulate(np.where(is_old, base, np.maximum(before, after)))) - base
    turns = np.maximum.accumulate(base + np.where(is_old, 0, in_input)) - base
    order: Array = sources[np.lexsort((turns, is_old, slots))]
    return order
