"""The record of a job's input in format 1: a checksum of all the rows, the groups, and each key's outcome."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dgprune.data.columns import Strings
from dgprune.runs.engine import Engine
from dgprune.saving.history import History
from dgprune.saving.marks import marks_of


def upgraded_record(engine: Engine, record: Mapping[str, Any]) -> dict[str, Any]:
    """A job's record of its input, as format 2 keeps it."""
    if not record:
        return {}
    groups = list(map(str, record["groups"]))
    roles = {"key": record["key"], "group": record["group"], "format_1_groups": groups}
    if not record["key"]:
        whole = [record["rows"], record["checksum"]]
        return roles | {
            "consumed": whole,
            "closed": whole,
            "inputs": [],
            "marks": np.zeros(0, np.uint64),
        }
    outcomes = np.array(list(record["outcomes"].values()), np.float64)
    rows = len(outcomes)
    history = History(
        keys=Strings.of(list(record["outcomes"])),
        # Which rows each group had was not kept. It is enough to know the groups, and which came last.
        groups=Strings.of(groups[:1] * (rows - len(groups)) + groups) if record["group"] else None,
        marks=marks_of(outcomes[:, None]),
        known=outcomes == outcomes,
        starts=np.zeros(rows, np.bool_),
        settled=rows,
        other_rows=max(engine.rows - rows, 0),
        alphabet_given=True,
        unverified=rows,
        checksum=record["checksum"],
    )
    return roles | {"roles": []} | history.record(engine)
