"""What a scorer has collected, as the named arrays of a state file. docs/format.md describes each."""

from collections.abc import Mapping

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import StateError
from dgprune.runs.engine import stored
from dgprune.runs.ranks import Bins
from dgprune.runs.scorer import Scorer
from dgprune.runs.tallies import Sums, Tally, Window
from dgprune.specialists.rounds import FORECAST, LOSS, Progress


def scorer_arrays(scorer: Scorer) -> dict[str, Array]:
    """All that it needs to go on."""
    if not scorer.takes_notes:
        return {}
    scorer.collect()
    arrays = tally_arrays(scorer.whole)
    if isinstance(scorer.end, Window):
        arrays["scores_last"] = np.ascontiguousarray(scorer.end.notes())
    return arrays


def restore_scorer(scorer: Scorer, arrays: Mapping[str, Array], progress: Progress) -> None:
    """Put saved arrays into a fresh scorer, whose `progress` has been restored. Refuses impossible values."""
    if not scorer.takes_notes:
        return
    scorer.attached(progress)  # again, since its count of rounds has moved
    scored = int(progress.counts["scored"][0])
    rounds, correct = stored(arrays, "scores_counts", np.int64, (2,)).tolist()
    brier, notes = float(stored(arrays, "scores_brier", np.float64, ())), _notes(arrays, "scores_notes", FORECAST + 1)
    zeros, ones = _bins(arrays, "scores_zeros"), _bins(arrays, "scores_ones")
    _require(0 <= correct <= rounds <= scored - notes.shape[1] and 0 <= brier < np.inf)
    _require(zeros.sizes.sum() + ones.sizes.sum() == (rounds if scorer.whole.symbols == 2 else 0))
    scorer.whole.sums = Sums(rounds, correct, brier, 0.0, zeros, ones)
    scorer.whole.add(notes)
    if isinstance(window := scorer.end, Window):
        notes = _notes(arrays, "scores_last", LOSS + 1)
        _require(notes.shape[1] == window.last.of(scored))
        window.rounds = scored - notes.shape[1]
        window.add(notes)


def tally_arrays(tally: Tally) -> dict[str, Array]:
    """The arrays of the whole run's metrics."""
    tally.settle()
    sums = tally.sums
    return {
        "scores_counts": np.array([sums.rounds, sums.correct], np.int64),
        "scores_brier": np.array(sums.brier),
        "scores_zeros": sums.zeros.means,
        "scores_zeros_sizes": sums.zeros.sizes,
        "scores_ones": sums.ones.means,
        "scores_ones_sizes": sums.ones.sizes,
        "scores_notes": tally.waiting[0] if tally.waiting else np.zeros((FORECAST + 1, 0)),
    }


def _require(condition: object) -> None:
    if not condition:
        raise StateError("its sums for brier, accuracy and auc are impossible")


def _notes(arrays: Mapping[str, Array], name: str, lines: int) -> Array:
    notes = stored(arrays, name, np.float64, (lines, None))
    _require(np.isfinite(notes[FORECAST]).all() and not np.isnan(notes).any())
    return notes


def _bins(arrays: Mapping[str, Array], name: str) -> Bins:
    means = stored(arrays, name, np.float64, (None,))
    sizes = stored(arrays, f"{name}_sizes", np.int64, means.shape)
    _require(np.isfinite(means).all() and (np.diff(means) > 0).all() and (sizes > 0).all())
    return Bins(means, sizes)
