"""Keeping to the memory limit."""

from dgprune.conditions.lookback import Lookback
from dgprune.errors import MemoryLimitError


def memory_limit_text(name: str, limit: int, rounds: int) -> str:
    """The start of a message about the memory limit, which is in bytes."""
    return f"{name} reached its memory limit of {limit / 2**20:,.0f} MiB after {rounds:,} rounds"


def memory_limit_error(name: str, limit: int, rounds: int, smaller: str = "a smaller depth") -> MemoryLimitError:
    """The error for a run that needs more than its limit."""
    advice = f"raise it with --memory (memory= in Python), or use {smaller}"
    return MemoryLimitError(f"{memory_limit_text(name, limit, rounds)}; {advice}")


def make_history_room(lookback: Lookback, rows: int, name: str, limit: int, rounds: int) -> int:
    """How many of the next `rows` rounds a history can take now. It may have as much memory as the trees."""
    if 8 * lookback.used > limit:
        raise memory_limit_error(name, limit, rounds, "shorter windows or fewer groups")
    rows = min(rows, lookback.plan.block_rows)
    lookback.make_room(rows)
    return rows
