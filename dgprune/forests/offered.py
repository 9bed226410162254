"""The columns that some data offers a forest. A plain sequence asks this too, so it imports no kernel."""

from collections.abc import Sequence
from typing import Any

from dgprune.conditions.tests import Condition, plain_column
from dgprune.data.tables import Table, respelled_names


def keys_of(x: Any) -> tuple[Any, ...]:
    """Those of a single round's dict or series. Anything else has no columns."""
    return tuple(x.keys()) if hasattr(x, "keys") else ()


def other_columns(names: Sequence[str], outcome: Condition | None) -> list[str]:
    """All but the one that is the outcome as it stands."""
    own = plain_column(outcome)
    spelled = own and respelled_names(names, [own]).get(own, own)
    return [name for name in names if name != spelled]


def offered_columns(table: Table, outcome: Condition | None) -> list[str]:
    """The same for a table, whose outcomes may have come apart from it, as in evaluate("auto", X.rain, X)."""
    if table.unrolled:
        return []
    is_named_otherwise = outcome is None and table.outcome_name not in (None, "y")
    names = table.names if is_named_otherwise else other_columns(table.names, outcome)
    return [name for name in names if not table.holds_outcomes(name)]
