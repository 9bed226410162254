"""Drawing a sequence from a graph."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import SYMBOL, Alphabet
from dgprune.data.arrays import as_table
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Coded, Table
from dgprune.errors import DataError, LimitError, ModelError, quoted
from dgprune.graphs.dag import Target
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.graph import Graph
from dgprune.runs.model import Model
from dgprune.runs.options import Options


def _source(graph: Graph) -> Graph:
    """The graph with only its terminal nodes predicting."""

    def deepest(target: Target) -> Target:
        return target if isinstance(target, str) else target.source()

    nodes = {
        name: replace(node, prediction="none", targets=tuple(map(deepest, node.targets))) if node.targets else node
        for name, node in graph.nodes.items()
    }
    return replace(graph, nodes=nodes, start=deepest(graph.start))


def sampled(model: Model, tables: Iterable[Table], seed: int | None) -> tuple[Array, tuple[str, ...]]:
    """A symbol number for each row, and the alphabet."""
    if not isinstance(model, Graph) or model.loss != "log":
        raise ModelError(f"only a graph or generator under log loss can be sampled, not {model.name}")
    for operand in model.operands:
        for name in set(operand.columns) & set(outcome_columns(model.outcome)):
            model.fail(operand.position, f"a sample has outcomes but no column {quoted(name)}; test y[-k] instead")
    engine = GraphEngine(_source(model), Alphabet(model.alphabet or BINARY), Options(hindsight=False))
    random, samples = np.random.default_rng(seed), [np.zeros(0, SYMBOL)]
    for table in tables:
        if table.rows * len(engine.alphabet) > limits.SAMPLED_CELLS:
            raise LimitError(f"rounds times symbols may be at most {limits.SAMPLED_CELLS:,} in one sample")
        rounds = engine.read(replace(table, outcomes=Coded(np.zeros(table.rows, np.uint8), [None])))
        engine.sample(rounds, random.random(table.rows))
        samples.append(rounds.outcomes)
    return np.concatenate(samples), engine.alphabet.symbols


def simulate(model: Model | str, rounds: int | None = None, X: Any = None, *, seed: int | None = None) -> Array:
    """Draw a sequence from a graph's terminal nodes. A learning node draws from its counts of the draws so far.

    Args:
        model: A graph or generator under log loss, or its name.
        rounds: The length of the sequence.
        X: In place of `rounds`, a table for the graph's tests to read. There is a round for each row.
        seed: Makes the draws repeatable.

    Returns:
        An array of 0s and 1s, or of the graph's own symbols.

    >>> import dgprune
    >>> dgprune.simulate(dgprune.parse("node n = 0.5 if y[-1] then a else b\\nnode a = 0\\nnode b = 1"), 4).tolist()
    [1, 0, 1, 0]
    """
    if (rounds is None) == (X is None) or (rounds is not None and (not isinstance(rounds, Integral) or rounds < 0)):
        raise DataError("give either a whole number of rounds, or an X with a row for each")
    numbers, symbols = sampled(named_model(model), [Table(rounds or 0) if X is None else as_table(None, X)], seed)
    return numbers.astype(np.int64) if symbols == BINARY else np.array(symbols)[numbers]
