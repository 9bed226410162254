"""The groups of a run. Rounds that come with no columns at all go on with the latest group."""

import math
from typing import Any

import numpy as np

from dgprune.conditions.features import Feature, Label
from dgprune.data.tables import Array, Table
from dgprune.runs.packing import label_in


def groups_in(table: Table, groups: Feature) -> Array:
    """The identity of each row's group, or NaN for the latest."""
    return groups.read(table) if table.names or table.has(groups.column) else np.full(table.rows, np.nan)


def group_in(x: Any, groups: Label) -> float:
    """The same for a single round."""
    return label_in(groups, x) if hasattr(x, "keys") else math.nan
