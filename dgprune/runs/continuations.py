"""The probabilities of the ways that a sequence can go on."""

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
    chances = {}

    def explore(engine: Engine, so_far: tuple[str, ...], chance: float) -> None:
        if (forecast := engine.next_forecast()) is None:
            raise ModelError(f"{start.model.name} reads columns of rows to come, so it cannot look ahead")
        for symbol, p in zip(symbols, _distribution(forecast), strict=True):
            if len(so_far) + 1 == steps:
                chances[(*so_far, symbol)] = chance * p
                continue
            branch = engine.copy()
            branch.admit(rounds := branch.read(as_table([symbol], alphabet=symbols)))
            branch.feed(rounds, branch.forecasts(1, p=False))
            explore(branch, (*so_far, symbol), chance * p)

    explore(start, (), 1.0)
    return chances


def continuations_text(chances: dict[tuple[str, ...], float]) -> str:
    """The likeliest few, as a table."""
    likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:8]
    rows = [(text.clipped(" ".join(symbols), 80), f"{chances[symbols]:.4f}") for symbols in likeliest]
    return "\n".join([f"The likeliest of {len(chances):,} continuations:", *text.columns(rows)])
