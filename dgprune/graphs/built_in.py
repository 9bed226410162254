"""The built-in sequence models."""

from numbers import Integral
from typing import Any

from dgprune.conditions.operands import OUTCOME, Cell
from dgprune.graphs.generators import generator_named
from dgprune.graphs.graph import Graph


def generated(kind: str, depth: int, columns: tuple[str, ...] = (), /, **settings: Any) -> Graph:
    operands = tuple(OUTCOME if column == "y" else Cell(column) for column in columns) or (OUTCOME,)
    start = generator_named(kind)(int(depth) if isinstance(depth, Integral) else depth, operands)
    name = ",".join([f"{kind}:{depth}", *columns])
    return Graph(name=name, nodes={}, start=start).with_settings(**settings)


def vlmm(depth: int, *columns: str, **settings: Any) -> Graph:
    """The full context tree, which competes with every variable-length Markov model of that depth.

    In a list of contexts, ^ is the start of the sequence.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.vlmm(4), "100" * 100).compact.contexts
    ['1', '^', '00', '01']
    """
    return generated("vlmm", depth, columns, **settings)


def markov(order: int, *columns: str, **settings: Any) -> Graph:
    """The Markov chain of one order.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.markov(0), [1, 1, 1]).p.round(3).tolist()
    [0.5, 0.75, 0.833]
    """
    return generated("markov", order, columns, **settings)


def ctw(depth: int, *columns: str, **settings: Any) -> Graph:
    """Context-tree weighting. The report's compact pruning is its most probable tree.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.ctw(4), "10" * 100).compact.contexts
    ['0', '1', '^']
    """
    return generated("ctw", depth, columns, **settings)
