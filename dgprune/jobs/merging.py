"""The history that a new input leaves: the latest version of every row, in order."""

from typing import NamedTuple

import numpy as np

from dgprune.data.columns import Array
from dgprune.data.groups import changes
from dgprune.data.order import groups_together
from dgprune.errors import StateError
from dgprune.jobs.matching import Match, row_name
from dgprune.jobs.runs import Job
from dgprune.saving.history import History


class Merge(NamedTuple):
    """Where the rows of the new history come from."""

    sources: Array  # of each row: its place in the old history, or that history's length + its row in the input
    whole: bool  # whether the input is all of the history


class _Spans(NamedTuple):
    """For each group of the input, in turn, the stretch of the history that its rows take the place of."""

    firsts: Array
    ends: Array
    group_ends: Array
    found: Array  # whether the history has any of its rows
    sizes: Array  # its rows in the input


def merged(history: History, match: Match, job: Job) -> Merge:
    """Refuses an input whose place in the history is in doubt."""
    rows, places = len(history), match.places
    given = rows + np.arange(len(places))
    replaces = not job.append and (places == 0).any()
    if not rows or (replaces and (job.resume or (places >= 0).sum() == rows)):
        return Merge(given, whole=True)
    if match.doubt and not job.append and not replaces:
        raise StateError(f"{job.source.prefix}{match.doubt}")
    sources = _window(history, match, job)
    if replaces and len(sources) == len(given):
        return Merge(given, whole=True)
    if match.groups is not None:
        old_or_new = np.append(np.arange(rows), np.where(places < 0, given, places))
        sources = sources[groups_together(match.groups[old_or_new[sources]])]
    return Merge(sources, whole=False)


def _window(history: History, match: Match, job: Job) -> Array:
    rows, places, roles = len(history), match.places, job.source.roles
    given, found = rows + np.arange(len(places)), places[places >= 0]
    groups = np.zeros(rows + len(places), np.int64) if match.groups is None or history.unverified else match.groups
    ranks = None if roles.keep_order or roles.order_by not in (None, roles.key) else match.ranks
    if match.kind == "numbers" and not roles.order_by and len(changes(groups[:rows])) == rows:
        ranks = None  # one id does not show that ids rise
    spans = _spans(rows, places, groups, ranks)
    early = spans.firsts[~spans.found & (spans.firsts < np.minimum(spans.group_ends, history.closed))]
    if len(early) and not roles.order_by:
        raise StateError(
            f"{job.source.prefix}its first key is new, and comes before {row_name(history, early[0])}, which has been"
            f" learned; put its rows in their place with --order-by {roles.key}, or last with --keep-order"
        )
    if job.append:
        sources = np.append(np.arange(rows), given[places < 0])
        sources[found] = given[places >= 0]
        return sources if ranks is None else sources[np.argsort(ranks[sources], kind="stable")]
    ends = spans.group_ends if job.resume else spans.ends
    covered = np.cumsum(np.bincount(spans.firsts, minlength=rows + 1) - np.bincount(ends, minlength=rows + 1))[:-1] > 0
    absent = np.bincount(found, minlength=rows) == 0
    skipped = np.flatnonzero((covered & absent)[: history.closed])
    # Only the whole history takes a row out unasked: it has the first key, and most of the others.
    takes_out = job.resume or (not absent[0] and absent[: history.closed].sum() < len(found))
    if len(skipped) and not takes_out:
        raise StateError(
            f"{job.source.prefix}it passes over {row_name(history, skipped[0])}, which has been learned;"
            " keep such rows with --append, or take them out with --resume"
        )
    kept = np.flatnonzero(absent & ~covered)
    return np.append(given, kept)[np.argsort(np.append(np.repeat(spans.firsts, spans.sizes), kept), kind="stable")]


def _spans(rows: int, places: Array, groups: Array, ranks: Array | None) -> _Spans:
    """`groups` and `ranks` are those of the history's rows and then the input's."""
    heads = changes(groups[rows:])
    tails = np.append(heads[1:], len(places)) - 1
    group_firsts, group_ends = np.full((2, groups.max() + 1), rows)
    old_heads = changes(groups[:rows])
    group_firsts[groups[old_heads]], group_ends[groups[old_heads]] = old_heads, np.append(old_heads[1:], rows)
    group_firsts, group_ends = group_firsts[groups[rows + heads]], group_ends[groups[rows + heads]]
    last_found = np.maximum.reduceat(places, heads)
    if ranks is None:
        firsts = np.minimum(np.minimum.reduceat(np.where(places < 0, rows, places), heads), group_ends)
        ends = np.where(places[tails] < 0, group_ends, last_found + 1)
    else:
        firsts = np.searchsorted(ranks[:rows], ranks[rows + heads])
        ends = np.searchsorted(ranks[:rows], ranks[rows + tails], "right")
    # A new group goes before the input's later groups that repeat rows, or else last.
    before = np.minimum.accumulate(np.where(last_found < 0, rows, group_firsts)[::-1])[::-1]
    firsts, ends, group_ends = (np.where(group_firsts == rows, before, each) for each in (firsts, ends, group_ends))
    return _Spans(firsts, ends, group_ends, last_found >= 0, tails - heads + 1)
