"""What a model expects to come: the probabilities of continuations, and samples."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from dgprune import limits, text
from dgprune.catalogue import model as named_model
from dgprune.conditions.tests import outcome_columns
from dgprune.data.alphabet import Alphabet
from dgprune.data.arrays import as_table
from dgprune.data.symbols import BINARY
from dgprune.data.tables import Array, Coded, Table
from dgprune.errors import DataError, LimitError, ModelError, quoted
from dgprune.graphs.engine import GraphEngine
from dgprune.graphs.graph import Graph, Target
from dgprune.runs.engine import Engine
from dgprune.runs.model import Model
from dgprune.runs.options import Options


def _distribution(p: Array) -> list[float]:
    return [1 - float(p[0]), float(p[0])] if len(p) == 1 else list(map(float, p))


def continuations(start: Engine, steps: int) -> dict[tuple[str, ...], float]:
    """The model goes on learning along each continuation, so these are its exact joint probabilities."""
    symbols = start.alphabet.symbols
    if not 1 <= steps <= 64 or len(symbols) ** steps > limits.CONTINUATIONS:
        raise LimitError(f"steps must be at least 1, with at most {limits.CONTINUATIONS:,} continuations in all")
    chances = {}

    def explore(engine: Engine, so_far: tuple[str, ...], chance: float) -> None:
        if (forecast := engine.next_forecast()) is None:
            raise ModelError(f"{start.model.name} reads columns of rows to come, so it cannot look ahead")
        for symbol, p in zip(symbols, _distribution(forecast), strict=True):
            if len(so_far) + 1 == steps:
                chances[(*so_far, symbol)] = chance * p
                continue
            branch = engine.copy()
            branch.feed(branch.read(as_table([symbol], alphabet=symbols)), branch.forecasts(1, p=False))
            explore(branch, (*so_far, symbol), chance * p)

    explore(start, (), 1.0)
    return chances


def continuations_text(chances: dict[tuple[str, ...], float]) -> str:
    likeliest = sorted(chances, key=chances.__getitem__, reverse=True)[:8]
    rows = [(text.clipped(" ".join(symbols), 80), f"{chances[symbols]:.4f}") for symbols in likeliest]
    return "\n".join([f"The likeliest of {len(chances):,} continuations:", *text.columns(rows)])


def _source(graph: Graph) -> Graph:
    """The graph with only its terminal nodes predicting."""
    if graph.kind in ("bytes", "ctw", "lookup"):
        return graph

    def deepest(target: Target) -> Target:
        return target if isinstance(target, str) else replace(target, kind="markov")

    nodes = {
        name: replace(node, prediction="none", targets=tuple(map(deepest, node.targets))) if node.targets else node
        for name, node in graph.nodes.items()
    }
    return replace(graph, nodes=nodes, start=deepest(graph.start))


def sampled(model: Model, tables: Iterable[Table], seed: int | None) -> tuple[Array, tuple[str, ...]]:
    """A symbol number for each row, and the alphabet."""
    from dgprune.graphs.kernels.sampling import sample_rounds

    if not isinstance(model, Graph) or model.loss != "log":
        raise ModelError(f"only a graph or generator under log loss can be sampled, not {model.name}")
    for operand in model.operands:
        if operand.kind == "column" and operand.name in outcome_columns(model.outcome):
            model.fail(
                operand.position, f"a sample has outcomes but no column {quoted(operand.name)}; test y[-k] instead"
            )
    engine = GraphEngine(_source(model), Alphabet(model.alphabet or BINARY), Options(hindsight=False))
    random, samples = np.random.default_rng(seed), [np.zeros(0, np.int16)]
    for table in tables:
        if table.rows * len(engine.alphabet) > limits.SAMPLED_CELLS:
            raise LimitError(f"rounds times symbols may be at most {limits.SAMPLED_CELLS:,} in one sample")
        rounds = engine.read(replace(table, outcomes=Coded(np.zeros(table.rows, np.uint8), [None])))
        draws, batch, first = random.random(table.rows), engine.batch(rounds, engine.forecasts(table.rows)), 0
        while first < table.rows:
            last = first + engine.make_room(table.rows - first)
            sample_rounds(engine.machine(), batch, draws, first, last)
            first = last
        samples.append(rounds.outcomes)
    return np.concatenate(samples), engine.alphabet.symbols


def simulate(model: Model | str, rounds: int | None = None, X: Any = None, *, seed: int | None = None) -> Array:
    """Draw a sequence from a graph's terminal nodes. A learning node draws from its counts of the draws so far.

    Give the number of rounds, or an X for the graph's tests to read.

    >>> import dgprune
    >>> dgprune.simulate(dgprune.parse("node n = 0.5 if y[-1] then a else b\\nnode a = 0\\nnode b = 1"), 4).tolist()
    [1, 0, 1, 0]
    """
    if (rounds is None) == (X is None) or (rounds is not None and (not isinstance(rounds, Integral) or rounds < 0)):
        raise DataError("give either a whole number of rounds, or an X with a row for each")
    numbers, symbols = sampled(named_model(model), [Table(rounds or 0) if X is None else as_table(None, X)], seed)
    return numbers.astype(np.int64) if symbols == BINARY else np.array(symbols)[numbers]
