"""The history that a new input leaves: the latest version of every row, in order."""

from typing import NamedTuple

import numpy as np

from dgprune.data.columns import Array
from dgprune.data.order import groups_together
from dgprune.errors import StateError
from dgprune.jobs.matching import Match, key_text
from dgprune.jobs.runs import Job
from dgprune.saving.history import History


class Merge(NamedTuple):
    sources: Array  # of each row: its place in the old history, or that history's length + its row in the input
    whole: bool  # whether the input is all of the history


def merged(history: History, match: Match, job: Job) -> Merge:
    """Refuses an input whose place in the history is in doubt."""
    rows, places = len(history), match.places
    given, found = rows + np.arange(len(places)), places[places >= 0]
    if not rows or (not job.append and (found == 0).any()):
        # Rows that came on their own may be in no file now, so a file that stops before them is just an old one.
        if history.windowed and not job.resume and places[-1] >= 0 and found.max() + 1 < history.closed:
            return Merge(np.append(given, np.arange(found.max() + 1, rows)), whole=False)
        return Merge(given, whole=True)
    if match.doubt and not job.append:
        raise StateError(f"{job.source.prefix}{match.doubt}; give the whole history, or --append if the rows are new")
    sources = _window(history, match, job)
    if match.groups is not None:
        old_or_new = np.append(np.arange(rows), np.where(places < 0, given, places))
        sources = sources[groups_together(match.groups[old_or_new[sources]])]
    return Merge(sources, whole=False)


def _window(history: History, match: Match, job: Job) -> Array:
    rows, places, roles = len(history), match.places, job.source.roles
    given, found = rows + np.arange(len(places)), places[places >= 0]
    ranks = None if roles.keep_order or roles.order_by not in (None, roles.key) else match.ranks
    if ranks is not None and rows < 2 and match.kind == "numbers" and not roles.order_by:
        ranks = None  # one id does not show that ids rise
    if ranks is None:
        first, end = found.min(initial=rows), found.max() + 1 if places[-1] >= 0 else rows
    else:
        first, end = np.searchsorted(ranks[:rows], ranks[rows]), np.searchsorted(ranks[:rows], ranks[-1], "right")
    if not len(found) and first < history.closed and not roles.order_by:
        raise StateError(
            f"{job.source.prefix}its first key is new, and comes before {key_text(history.keys, first)}, which has been"
            f" learned; put its rows in their place with --order-by {roles.key}, or last with --keep-order"
        )
    if job.append:
        sources = np.append(np.arange(rows), given[places < 0])
        sources[found] = given[places >= 0]
        return sources if ranks is None else sources[np.argsort(ranks[sources], kind="stable")]
    if job.resume:
        return np.append(np.arange(first), given)
    skipped = np.setdiff1d(np.arange(first, min(end, history.closed)), found)
    if len(skipped):
        raise StateError(
            f"{job.source.prefix}it passes over {key_text(history.keys, skipped[0])}, which has been learned;"
            " keep such rows with --append, or take them out with --resume"
        )
    return np.concatenate([np.arange(first), given, np.arange(end, rows)])
