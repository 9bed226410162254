"""Drawing a sequence from a graph, or from what a model has learned."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.catalogue import names_state
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import SYMBOL, Alphabet
from dgprune.data.arrays import as_table
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Coded, Table
from dgprune.errors import DataError, LimitError, ModelError, listed, quoted
from dgprune.frozen.engines import loss_name
from dgprune.frozen.ensembles import FrozenEnsemble
from dgprune.graphs.dag import Target
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.graph import Graph
from dgprune.predictor import Predictor
from dgprune.runs.model import Model
from dgprune.runs.options import Options

_CELLS = 2**20  # of the forecasts that are held at once


def _source(graph: Graph) -> Graph:
    """The graph with only its terminal nodes predicting."""

    def deepest(target: Target) -> Target:
        return target if isinstance(target, str) else target.source()

    nodes = {
        name: replace(node, prediction="none", targets=tuple(map(deepest, node.targets))) if node.targets else node
        for name, node in graph.nodes.items()
    }
    return replace(graph, nodes=nodes, start=deepest(graph.start))


@contextmanager
def _sampler(model: Model | Predictor, warmup: int) -> Iterator[GraphEngine | FrozenEnsemble]:
    """The engine to draw from. It learns nothing from the first `warmup` rounds."""
    if isinstance(model, Predictor):
        if model.engine.options.delay:
            raise ModelError(f"{model.model.name} was trained under a delay, so it cannot be sampled")
        with model.frozen(samples=True) as engine:
            if not isinstance(engine, GraphEngine | FrozenEnsemble) or loss_name(engine.model) != "log":
                raise ModelError(
                    f"only auto, graphs and their combinations under log loss can be sampled, not {model.model.name}"
                )
            yield engine
    elif isinstance(model, Graph) and model.loss == "log":
        yield GraphEngine(_source(model), Alphabet(model.alphabet or BINARY), Options(warmup, hindsight=False))
    else:
        raise ModelError(
            f"only a graph or generator under log loss can be sampled, not {model.name};"
            " to sample what auto has learned, give the file from report --save"
        )


def _columns_read(engine: GraphEngine | FrozenEnsemble) -> list[str]:
    """Those that the draws depend on. Refuses any behind the outcome, since a sample does not have them."""
    hidden = set(outcome_columns(engine.model.outcome))
    graphs, forest = ([engine], None) if isinstance(engine, GraphEngine) else (engine.members, engine.forest)
    for graph in (member.graph for member in graphs):
        for operand in graph.operands:
            for name in set(operand.columns) & hidden:
                graph.fail(operand.position, f"a sample has outcomes but no column {quoted(name)}; test y[-k] instead")
    of_forest = list(forest.columns.known) if forest else []
    for name in hidden.intersection(of_forest):
        raise ModelError(f"auto has learned from earlier rows of {quoted(name)}, and a sample has only their outcomes")
    return list(dict.fromkeys([*(engine.model.columns or ()), *of_forest]))


def sampled(
    model: Model | Predictor, tables: Iterable[Table], seed: int | None, prefix: Any = None
) -> tuple[Array, tuple[str, ...]]:
    """A symbol number for each row, and the alphabet. A `prefix` is history, and no part of the sample."""
    name = model.model.name if isinstance(model, Predictor) else model.name
    before = Table(0) if prefix is None else as_table(prefix, None, model.alphabet or BINARY)
    random, samples = np.random.default_rng(seed), [np.zeros(0, SYMBOL)]
    with _sampler(model, before.rows) as engine:
        columns = _columns_read(engine)
        if before.rows and columns:
            raise DataError(f"{name} reads columns, which a prefix does not have")
        if before.rows:
            engine.feed(engine.read(replace(before, locate=lambda row: "in the prefix")), engine.forecasts(0))
        for table in tables:
            if columns and not table.names and isinstance(model, Predictor):
                raise DataError(f"{name} has learned from {listed(columns)}; give a table with a row for each round")
            if table.rows * len(engine.alphabet) > limits.SAMPLED_CELLS:
                raise LimitError(f"rounds times symbols may be at most {limits.SAMPLED_CELLS:,} in one sample")
            rounds = engine.read(replace(table, outcomes=Coded(np.zeros(table.rows, np.uint8), [None])))
            for first in range(0, table.rows, step := _CELLS // len(engine.alphabet)):
                part = engine.part(rounds, first, first + step)
                engine.sample(part, random.random(len(part)))
                samples.append(part.outcomes)
    return np.concatenate(samples), engine.alphabet.symbols


def simulate(
    model: Model | Predictor | str | os.PathLike[str],
    rounds: int | None = None,
    X: Any = None,
    *,
    seed: int | None = None,
    prefix: Any = None,
) -> Array:
    """Draw a sequence from a graph's terminal nodes, or from the forecasts of a trained model.

    A graph's learning nodes draw from their counts of the draws so far. A trained model learns nothing from them.

    Args:
        model: A graph or generator under log loss, or its name. Or else a predictor or a state file, of auto too.
        rounds: The length of the sequence.
        X: In place of `rounds`, a table for the graph's tests to read. There is a round for each row.
        seed: Makes the draws repeatable.
        prefix: The symbols that the sequence begins with, given as y is to `evaluate`. They are not returned.

    Returns:
        An array of 0s and 1s, or of the model's own symbols.

    >>> import dgprune
    >>> dgprune.simulate(dgprune.parse("node n = 0.5 if y[-1] then a else b\\nnode a = 0\\nnode b = 1"), 4).tolist()
    [1, 0, 1, 0]
    >>> predictor = dgprune.train("auto", "ABC" * 1000)
    >>> "".join(dgprune.simulate(predictor, 5, seed=0, prefix="AB"))
    'CABCA'
    """
    if (rounds is None) == (X is None) or (rounds is not None and (not isinstance(rounds, Integral) or rounds < 0)):
        raise DataError("give either a whole number of rounds, or an X with a row for each")
    tables = [Table(rounds or 0) if X is None else as_table(None, X)]
    if isinstance(model, str | os.PathLike) and names_state(model):
        model = Predictor.load(model)
    chosen = model if isinstance(model, Predictor) else named_model(model)
    numbers, symbols = sampled(chosen, tables, seed, prefix)
    return numbers.astype(np.int64) if symbols == BINARY else np.array(symbols)[numbers]
