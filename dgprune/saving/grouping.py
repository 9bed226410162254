"""Giving groups to a predictor that has had none: one trained in Python, or a job of format 1."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dgprune.conditions.kernels import kinds
from dgprune.conditions.kernels.kinds import NO_COLUMN
from dgprune.conditions.saving import history_arrays
from dgprune.data.tables import Array
from dgprune.ensembles.engine import EnsembleEngine
from dgprune.experts.engine import ExpertEngine
from dgprune.forests.model import FOREST
from dgprune.graphs.engine import GraphEngine
from dgprune.runs.delay import DelayedEngine
from dgprune.runs.engine import Engine
from dgprune.starting import start


def with_groups(engine: Engine, column: str, latest: float | None) -> Engine:
    """An engine that has learned the same. The current sequence goes on as the group whose identity is `latest`."""
    assert not isinstance(engine, DelayedEngine)
    grouped = start(engine.model, replace(engine.options, group=column))
    grouped.restore(_arrays(engine, grouped, latest), trusted=True)
    return grouped


def _arrays(old: Engine, new: Engine, latest: float | None) -> dict[str, Array]:
    arrays = old.arrays()
    if isinstance(old, EnsembleEngine) and isinstance(new, EnsembleEngine):
        for (name, part), twin in zip(old.parts().items(), new.parts().values(), strict=True):
            if isinstance(part, GraphEngine) and isinstance(twin, GraphEngine):
                arrays |= {f"{name}.{key}": array for key, array in _arrays(part, twin, latest).items()}
        if old.forest and new.forest:
            new.forest.take_up(old.forest.columns.known)
            history = history_arrays(new.forest.lookback) if latest is None else _one_key(latest)
            arrays |= {f"{FOREST}.{key}": array for key, array in history.items()}
        return arrays
    if isinstance(old, GraphEngine) and isinstance(new, GraphEngine):
        assert new.lookback is not None
        history = history_arrays(new.lookback) if latest is None else _as_one_group(old, new, arrays, latest)
        return arrays | history | _spelled_contexts(old, new, arrays)
    assert isinstance(new, ExpertEngine)
    assert new.warmup is not None
    if latest is None:
        return arrays | history_arrays(new.warmup.lookback)
    return arrays | _one_key(latest) | {"stream0_counts": arrays["rounds_in_sequence"].reshape(1)}


def _one_key(latest: float) -> dict[str, Array]:
    return {"latest_group": np.array([latest]), "keys0": np.array([latest])}


def _as_one_group(old: GraphEngine, new: GraphEngine, arrays: Mapping[str, Array], latest: float) -> dict[str, Array]:
    """The old streams keep their numbers. Those that groups add come after them."""
    history, status = _one_key(latest), old.state.status[0]
    for number, stream in enumerate(new.compiled.plan.streams):
        if stream["kind"] == kinds.CONTEXT:
            words = _words(old, status["history_start"], status["history_end"], stream["extent"])
            history[f"stream{number}"] = np.array([[status["byte_so_far"], status["context"], *words[1:]]], np.int64)
            history[f"stream{number}_counts"] = arrays["sequence_outcomes"]
        elif stream["first"] == NO_COLUMN:
            history[f"stream{number}_counts"] = arrays["sequence_rounds"]
    return history


def _words(old: GraphEngine, floors: Array, positions: Array, count: int) -> Array:
    """The first words of contexts that lie in the kernel's own history."""
    history, trees = old.state.history, old.tables.trees[old.compiled.in_history]
    if not len(trees):
        return np.zeros((*np.shape(positions), count), np.int64)
    places = np.asarray(positions)[..., None] - trees["stride"][0] * np.arange(count)
    return np.where(places > np.asarray(floors)[..., None], history[np.maximum(places, 0)], 0)


def _spelled_contexts(old: GraphEngine, new: GraphEngine, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """With groups there is no one history for long contexts to lie in, so each leaf holds its own."""
    trees = arrays["chain_trees"][(arrays["chain_children"] == 0) & ~arrays["chain_start_leaves"]]
    sizes = new.compiled.context_words[trees]
    words = np.zeros((len(trees), sizes.max(initial=0)), np.int64)
    is_word, moves = np.arange(words.shape[1]) < sizes[:, None], old.compiled.in_history[trees]
    floors, positions = arrays["history_contexts"].T
    words[moves] = _words(old, floors, positions, words.shape[1])
    words[is_word & ~moves[:, None]] = arrays["column_contexts"]
    return {
        "column_contexts": words[is_word],
        "history_contexts": np.zeros((0, 2), np.int64),
        "history": np.zeros(0, np.uint8),
        "history_start": np.zeros(1, np.int64),
    }
