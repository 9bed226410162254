"""The probabilities of the ways that a sequence can go on."""

import math
from itertools import product

from dgprune import limits, text
from dgprune.data.arrays import as_table
from dgprune.data.tables import Array
from dgprune.errors import LimitError, ModelError
from dgprune.runs.engine import Engine


def _distribution(p: Array) -> list[float]:
    return [1 - float(p[0]), float(p[0])] if len(p) == 1 else list(map(float, p))


def continuations(start: Engine, steps: int) -> dict[tuple[str, ...], float]:
    """The model goes on learning along each continuation, so these are its exact joint probabilities."""
    symbols = start.alphabet.symbols
    if not 1 <= steps <= 64 or len(symbols) ** steps > limits.CONTINUATIONS:
        raise LimitError(f"steps must be at least 1, with at most {limits.CONTINUATIONS:,} continuations in all")
    if (forecast := start.next_forecast()) is None:
        raise ModelError(f"{start.model.name} reads columns of rows to come, so it cannot look ahead")
    if steps == 1:
        return {(symbol,): p for symbol, p in zip(symbols, _distribution(forecast), strict=True)}
    # Each way to begin is run as a block, whose last round has no outcome and so gives the chance of every ending.
    beginnings, branch, chances = (
        list(product(range(len(symbols)), repeat=steps - 1)),
        start.copy(),
        dict[tuple[str, ...], float](),
    )
    words = [tuple(symbols[number] for number in beginning) for beginning in beginnings]
    rounds = branch.read(as_table([symbol for word in words for symbol in (*word, None)], alphabet=symbols))
    for place, (beginning, word) in enumerate(zip(beginnings, words, strict=True)):
        branch = branch.rewound(start)
        branch.admit(rounds)
        branch.feed(branch.part(rounds, place * steps, (place + 1) * steps), out := branch.forecasts(steps))
        *earlier, last = map(_distribution, out.p)
        chance = math.prod(p[number] for p, number in zip(earlier, beginning, strict=True))
        chances |= {(*word, symbol): chance * p for symbol, p in zip(symbols, last, strict=True)}
    return chances


def continuations_text(chances: dict[tuple[str, ...], float]) -> str:
    """The likeliest few, as a table."""
    likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:8]
    rows = [(text.clipped(" ".join(symbols), 80), f"{chances[symbols]:.4f}") for symbols in likeliest]
    return "\n".join([f"The likeliest of {len(chances):,} continuations:", *text.columns(rows)])
