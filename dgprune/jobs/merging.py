"""The history that a new input leaves: the latest version of every row, in order."""

from typing import NamedTuple

import numpy as np

from dgprune.data.columns import Array
from dgprune.data.groups import changes, groups_together
from dgprune.errors import StateError
from dgprune.jobs.interleaving import interleaved, is_sorted_by_group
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
    if match.groups is None:
        sources = _window(history, np.arange(rows), match, job)
    else:
        sources = _window_of_groups(history, match, match.groups, job)
    return Merge(given, whole=True) if replaces and len(sources) == len(given) else Merge(sources, whole=False)


def _window_of_groups(history: History, match: Match, groups: Array, job: Job) -> Array:
    """Each group's rows are merged on their own, and then the groups are interleaved."""
    rows, places = len(history), match.places
    groups = groups[np.append(np.arange(rows), np.where(places < 0, rows + np.arange(len(places)), places))]
    # Format 1 did not keep each row's group, but had each group's rows together.
    old = np.arange(rows) if history.unverified else groups_together(groups[:rows])
    new = np.arange(len(places)) if history.unverified else groups_together(groups[rows:])
    together = np.append(old, rows + new)
    moved = match._replace(
        places=np.append(np.argsort(old), -1)[places[new]],
        ranks=None if match.ranks is None else match.ranks[together],
        groups=groups[together],
    )
    sources = together[_window(history, old, moved, job)]
    if history.unverified:
        return sources
    sources = sources[groups_together(groups[sources])]
    return sources if is_sorted_by_group(groups, rows, places) else interleaved(sources, groups, rows, places)


def _window(history: History, order: Array, match: Match, job: Job) -> Array:
    """The match is to the history's rows in this `order`, which has each group's together."""
    rows, places, roles = len(history), match.places, job.source.roles
    given, found, is_closed = rows + np.arange(len(places)), places[places >= 0], order < history.closed
    groups = np.zeros(rows + len(places), np.int64) if match.groups is None or history.unverified else match.groups
    ranks = None if roles.keep_order or roles.order_by not in (None, roles.key) else match.ranks
    if match.kind == "numbers" and not roles.order_by and len(changes(groups[:rows])) == rows:
        ranks = None  # one id does not show that ids rise
    spans = _spans(rows, places, groups, ranks)
    early = spans.firsts[~spans.found & (spans.firsts < spans.group_ends)]
    early = order[early[is_closed[early]]]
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
    skipped = order[covered & absent & is_closed]
    # Only the whole history takes a row out unasked: it has the first key, and most of the others.
    takes_out = job.resume or (not absent[0] and absent[is_closed].sum() < len(found))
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
