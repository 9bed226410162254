"""Rows that share a label: a group, or a day whose outcomes arrive together."""

import numpy as np

from dgprune.data.columns import Array

# Stands for the labels in groups=, among the columns.
GIVEN_GROUPS = "groups="


def changes(codes: Array) -> Array:
    """The first row, and each whose code differs from the one before."""
    return np.flatnonzero(np.append(len(codes) > 0, codes[1:] != codes[:-1]))


def groups_together(groups: Array) -> Array:
    """The rows with each group's moved up to its first."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(firsts[numbers], kind="stable")
