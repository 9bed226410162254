"""Advice on more than two symbols. An expert has a column for each, NAME_SYMBOL, and they lie side by side."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import DataError, listed, quoted
from dgprune.experts.advice import Advice
from dgprune.experts.columns import rounding_of_sum


def experts_with_columns(names: Collection[str], symbols: Sequence[str]) -> tuple[str, ...]:
    """Those with a column for two symbols or more, in the order of their first."""
    ends, found = sorted((f"_{symbol}" for symbol in symbols), key=len, reverse=True), dict[str, int]()
    for name in names:
        if end := next((end for end in ends if name.casefold().endswith(end.casefold()) and len(name) > len(end)), ""):
            found[name[: -len(end)]] = found.get(name[: -len(end)], 0) + 1
    return tuple(expert for expert, count in found.items() if count > 1)


def normalised(values: Array, experts: Sequence[str], symbols: Sequence[str], locate: Callable[[int], str]) -> Array:
    """A row for each round, in which each expert's probabilities sum to 1. Refuses what rounding cannot explain."""
    chances = values.reshape(len(values), len(experts), len(symbols))
    totals, is_empty = chances.sum(axis=2), np.isnan(chances)
    is_partial = np.isnan(totals) & ~is_empty.all(axis=2)
    for row, expert in np.argwhere(is_partial | (abs(totals - 1) > rounding_of_sum(len(symbols))))[:1].tolist():
        problem = f"sum to {totals[row, expert]:.4g}, not 1; if they include a margin, divide them by their sum"
        if is_partial[row, expert]:
            absent = [symbol for symbol, empty in zip(symbols, is_empty[row, expert], strict=True) if empty]
            problem = f"have none for {listed(absent)}; fill in all of them, or none if the expert is asleep"
        error = DataError(f"{locate(row)}the probabilities of expert {quoted(experts[expert])} {problem}")
        error.row = row
        raise error
    return np.reshape(chances / totals[:, :, None], values.shape)


def chances_of(outcomes: Array, advice: Advice, symbols: int) -> Advice:
    """What each expert gave each round's outcome, which is all that its loss depends on."""
    came = np.nan_to_num(outcomes).astype(np.int64)
    if not len(advice.starts):
        return Advice(advice.values.reshape(len(came), -1, symbols)[np.arange(len(came)), :, came])
    starts, firsts = advice.starts // symbols, np.arange(0, len(advice.values), symbols)
    return Advice(advice.values[firsts + np.repeat(came, np.diff(starts))], advice.who[firsts] // symbols, starts)
