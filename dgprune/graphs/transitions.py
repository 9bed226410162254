"""A Markov chain's table of counts."""

from typing import Any

import numpy as np

from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array
from dgprune.errors import ModelError
from dgprune.graphs.dag import Dag
from dgprune.graphs.generators.base import START
from dgprune.graphs.generators.markov import Markov
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.runs.model import Model

_CELLS = 2**20


def chain_of(model: Model) -> Markov:
    """The model's generator. Refuses any model that is not one Markov chain."""
    if not (isinstance(model, Dag) and isinstance(model.generator, Markov)):
        raise ModelError(f"a table of transitions goes with markov:K or kn:K, not with {model.name}")
    return model.generator


def transitions(hindsight: Hindsight) -> dict[str, Any]:
    """A row for each context and symbol that came together, in the alphabet's order, with the oldest lag first."""
    chain, symbols = chain_of(hindsight.compiled.graph), hindsight.compiled.alphabet.symbols
    forest = hindsight.forest
    leaves = np.flatnonzero(forest.chains["children"] == 0)
    contexts = np.full((len(leaves), chain.levels), START)
    for row, leaf in zip(contexts, leaves.tolist(), strict=True):
        context = forest.context(leaf)
        row[: len(context)] = context
    order = np.lexsort(contexts.T) if chain.levels else np.arange(len(leaves))
    owners, outcomes, counts = _counts(hindsight, forest.rows(leaves[order]))
    answers = np.array([*(symbols if chain.on_outcomes else BINARY), None], object)  # the last is for START
    table = {
        str(chain.level_operand(level)): answers[contexts[order[owners], level]].tolist()
        for level in reversed(range(chain.levels))
    }
    rates = counts / np.bincount(owners, counts)[owners]
    return table | {"y": np.array(symbols, object)[outcomes].tolist(), "count": counts, "rate": rates}


def _counts(hindsight: Hindsight, rows: Array) -> Array:
    """For each count that is not 0: its place among the `rows` of the pool, its symbol, and the count."""
    symbols, found = len(hindsight.compiled.alphabet), [np.zeros((3, 0), np.int64)]
    for first in range(0, len(rows), step := max(_CELLS // symbols, 1)):
        some = rows[first : first + step]
        tallies = hindsight.tallies(some, np.arange(len(some)), len(some))[:, :symbols]
        owners, outcomes = np.nonzero(tallies)
        found.append(np.array([first + owners, outcomes, tallies[owners, outcomes]], np.int64))
    return np.concatenate(found, axis=1)
