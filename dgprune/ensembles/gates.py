"""The gates of auto's blend for bytes, with a history for each group."""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.ensembles.kernels.gating import GATES, RECENT, RECENT_AT_MOST, RECENT_AT_START, ROWS, GateArrays
from dgprune.errors import StateError
from dgprune.runs.engine import stored


class Gates:
    """Owns their arrays. The first history is that of a run with no groups, or of a group that only a peek has seen."""

    def __init__(self, members: int) -> None:
        self.kernel = GateArrays(np.zeros((ROWS, members + 1)), _fresh(1), np.zeros(GATES, np.int64))
        self._places: dict[float, int] = {}  # of each group's history, by its identity

    def restart(self) -> None:
        """Begin a new sequence, in every group."""
        self.kernel.recent[:] = RECENT_AT_START

    def places_of(self, groups: Array, peek: bool) -> Array:
        """The place of each row's history. A new group gets one, unless this is a peek."""
        if not len(groups):
            return np.zeros(0, np.int64)
        identities, numbers = np.unique(groups, return_inverse=True)
        for identity in () if peek else identities.tolist():
            self._places.setdefault(identity, len(self._places) + 1)
        if len(self._places) >= len(self.kernel.recent):
            self.kernel = self.kernel._replace(recent=np.append(self.kernel.recent, _fresh(len(self._places))))
        places: Array = np.array([self._places.get(identity, 0) for identity in identities.tolist()], np.int64)[numbers]
        return places

    def arrays(self) -> dict[str, Array]:
        """All that they have learned and remember."""
        histories = self.kernel.recent[: len(self._places) + 1].view(np.int64).reshape(-1, len(RECENT_AT_START))
        groups = np.array(list(self._places), np.float64)
        return {"gate_offsets": self.kernel.offsets, "gate_groups": groups, "gate_histories": histories}

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take over saved arrays."""
        offsets = stored(arrays, "gate_offsets", np.float64, self.kernel.offsets.shape)
        groups = stored(arrays, "gate_groups", np.float64, (None,))
        self._places = {identity: place for place, identity in enumerate(groups.tolist(), 1)}
        histories = stored(arrays, "gate_histories", np.int64, (len(self._places) + 1, len(RECENT_AT_START)))
        in_range = (histories >= 0) & (histories <= RECENT_AT_MOST)
        if not (np.isfinite(offsets).all() and in_range.all() and len(groups) == len(self._places)):
            raise StateError("its blend's gates are damaged")
        self.kernel = self.kernel._replace(offsets=offsets, recent=histories.ravel().view(RECENT))


def _fresh(count: int) -> Array:
    return np.full(count, np.array(RECENT_AT_START, RECENT))
