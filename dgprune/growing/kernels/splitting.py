"""Counting a leaf's outcomes in every candidate's bins, and finding each candidate's best test from the counts.

A candidate's bins are consecutive rows of `counts`, and the last is for missing values. A test is the set of bins in
which it holds. Its gain is the log loss that it saves, and its score is that less the price of having picked it.
"""

import math
from typing import NamedTuple

from dgprune.jit.compiling import Array, index, inlined, kernel, log, signed


class Prices(NamedTuple):
    """What a test must save to be worth having, in nats, and what it may not be."""

    of_candidates: Array
    of_thresholds: Array  # for the one above each bin
    of_choice: float  # for each nat that it takes to say which categories are in a set
    of_missing: float  # for sending missing values with the high ones
    fewest_rows: int  # on each side
    most_categories: int


@kernel
def count_outcomes(bins: Array, firsts: Array, rows: Array, outcomes: Array, counts: Array) -> None:
    """Add some `rows`, whose `outcomes` these are. `firsts` says where each candidate's bins begin."""
    for candidate in range(0, len(bins), 2):
        # Two at once, so that a run of rows in one bin does not wait on a single counter.
        other = min(candidate + 1, len(bins) - 1)
        first, second, weight = firsts[candidate], firsts[other], signed(other != candidate)
        for place in range(len(rows)):
            row, symbol = index(rows[place]), index(outcomes[place])
            counts[index(first + bins[candidate, row]), symbol] += 1
            counts[index(second + bins[other, row]), symbol] += weight


@inlined
def _fit(side: Array, more: Array, totals: Array, rows: int, n_log_n: Array, fewest_rows: int) -> float:
    """The log likelihood of a split that has `side` and `more` on one side, and the rest on the other."""
    fit, inside = 0.0, 0
    for symbol in range(len(totals)):
        count = side[symbol] + more[symbol]
        fit += n_log_n[index(count)] + n_log_n[index(totals[symbol] - count)]
        inside += count
    if min(inside, rows - inside) < fewest_rows:
        return -math.inf
    return float(fit - n_log_n[index(inside)] - n_log_n[index(rows - inside)])


@inlined
def _add(side: Array, counts: Array) -> int:
    added = 0
    for symbol in range(len(side)):
        side[symbol] += counts[symbol]
        added += counts[symbol]
    return added


@inlined
def _best_threshold(
    counts: Array, costs: Array, totals: Array, rows: int, n_log_n: Array, prices: Prices, room: Array, holds: Array
) -> float:
    """Of `> t`, `<= t` and missing(...), since a comparison with a missing value is false."""
    missing, low, nothing = len(counts) - 1, room[0], room[1]
    best = _fit(low, counts[missing], totals, rows, n_log_n, prices.fewest_rows)
    begin, end, has_missing = missing, missing + 1, False
    for symbol in range(len(totals)):
        has_missing |= counts[missing, symbol] > 0
    # The roundest threshold of a run of empty bins wins, as it costs least.
    above = below = -math.inf
    for last in range(missing - 1):
        if _add(low, counts[last]):
            above = _fit(low, counts[missing], totals, rows, n_log_n, prices.fewest_rows)
            if has_missing:
                below = _fit(low, nothing, totals, rows, n_log_n, prices.fewest_rows) - prices.of_missing
        if above - costs[last] > best:
            best, begin, end = above - costs[last], last + 1, missing
        if below - costs[last] > best:
            best, begin, end = below - costs[last], 0, last + 1
    for place in range(begin, end):
        holds[place] = True
    return best


@inlined
def _best_set(
    counts: Array, totals: Array, rows: int, n_log_n: Array, prices: Prices, room: Array, holds: Array, picks: Array
) -> float:
    """Add the category that helps most, again and again. The last bin but one has the values with no name."""
    inside, others, choices = room[0], len(counts) - 2, 0
    for category in range(len(counts)):
        choices += signed(_add(room[1], counts[category]) > 0)
    best, best_size, size, price = -math.inf, 0, 0, 0.0
    while size < min(prices.most_categories, choices - 1):
        most, pick = -math.inf, -1
        for category in range(len(counts)):
            if category != others and not holds[category] and _add(room[1], counts[category]):
                fit = _fit(inside, counts[category], totals, rows, n_log_n, prices.fewest_rows)
                if fit > most:
                    most, pick = fit, category
        if pick < 0:
            break
        _add(inside, counts[pick])
        price += prices.of_choice * log((choices - size) / (size + 1))
        holds[pick], picks[size], size = True, pick, size + 1
        if most - price > best:
            best, best_size = most - price, size
    for place in range(best_size, size):
        holds[picks[place]] = False
    return best


@kernel
def best_tests(
    counts: Array,
    firsts: Array,
    are_sets: Array,
    totals: Array,
    n_log_n: Array,
    prices: Prices,
    room: Array,
    picks: Array,
    scores: Array,
    holds: Array,
) -> None:
    """Fill in each candidate's best score, and mark the bins of that test in `holds`, which comes cleared.

    `totals` counts the leaf's outcomes. `room` is two rows like it, and `picks` has room for a set.
    """
    rows, unsplit = 0, 0.0
    for count in totals:
        rows, unsplit = rows + count, unsplit + n_log_n[count]
    unsplit -= n_log_n[rows]
    for candidate in range(len(scores)):
        own = slice(firsts[candidate], firsts[candidate + 1])
        for symbol in range(len(totals)):
            room[0, symbol] = room[1, symbol] = 0
        if are_sets[candidate]:
            fit = _best_set(counts[own], totals, rows, n_log_n, prices, room, holds[own], picks)
        else:
            costs = prices.of_thresholds[own]
            fit = _best_threshold(counts[own], costs, totals, rows, n_log_n, prices, room, holds[own])
        scores[candidate] = fit - unsplit - prices.of_candidates[candidate]
