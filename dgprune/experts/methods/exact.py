"""The limit on the exact methods, whose tables grow with the rounds."""

from dgprune.errors import LimitError
from dgprune.experts.kernels.state import State


def rounds_to_hold(state: State, rows: int, most: int, kind: str, relative: str) -> int:
    """How many updates to grow a table for, so that `rows` more fit and it seldom has to grow.

    Past the `most` that the method `kind` can take, this refuses, and suggests its `relative`.
    """
    done = state.updates
    if done + rows > most:
        raise LimitError(
            f"{kind} is exact, and with {state.experts:,} experts it takes at most {most:,} rounds;"
            f" {relative} is its linear-time relative"
        )
    return min(most, max(done + rows, done + done // 4))
