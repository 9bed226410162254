"""The built-in sequence models."""

import re
from numbers import Integral
from typing import Any

from dgprune.conditions.operands import OUTCOME, Cell
from dgprune.graphs.generators import generator_named
from dgprune.graphs.graph import Graph
lazy from dgprune.graphs.language.parser import parse_operand

_PIECE = re.compile(r'"(?:\\.|[^"\\])*"|`[^`]*`|.', re.DOTALL)  # a string, a quoted name or a character
_SETTING = re.compile(r"\w*\s*=(?!=)")


def generated(kind: str, depth: int, columns: tuple[str, ...] = (), /, **settings: Any) -> Graph:
    """The graph that is just the generator called `kind`."""
    operands = tuple(OUTCOME if column == "y" else Cell(column) for column in columns) or (OUTCOME,)
    start = generator_named(kind)(int(depth) if isinstance(depth, Integral) else depth, operands)
    name = ",".join([f"{kind}:{depth}", *columns])
    return Graph(name=name, nodes={}, start=start).with_settings(**settings)


def vlmm(depth: int, *columns: str, **settings: Any) -> Graph:
    """The full context tree, which competes with every variable-length Markov model of that depth.

    Args:
        depth: How many rounds back the longest context reaches.
        *columns: Binary columns to take the context from, among them y for the outcome. Default: the outcome alone.
        **settings: Any of decay, alpha, discount, share, loss and eta.

    Returns:
        The graph. In its lists of contexts, ^ is the start of the sequence.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.vlmm(4), "100" * 100).compact.contexts
    ['1', '^', '00', '01']
    """
    return generated("vlmm", depth, columns, **settings)


def markov(order: int, *columns: str, **settings: Any) -> Graph:
    """The Markov chain of one order.

    Args:
        order: How many rounds back each context reaches.
        *columns: Binary columns to take the context from, among them y for the outcome. Default: the outcome alone.
        **settings: Any of decay, alpha, discount, share, loss and eta.

    Returns:
        The graph.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.markov(0), [1, 1, 1]).p.round(3).tolist()
    [0.5, 0.75, 0.833]
    """
    return generated("markov", order, columns, **settings)


def ctw(depth: int, *columns: str, **settings: Any) -> Graph:
    """Context-tree weighting.

    Args:
        depth: How many rounds back the longest context reaches.
        *columns: Binary columns to take the context from, among them y for the outcome. Default: the outcome alone.
        **settings: Only alpha, the count that each symbol starts with.

    Returns:
        The graph. Its report's compact pruning is the most probable tree.

    >>> import dgprune
    >>> dgprune.evaluate(dgprune.ctw(4), "10" * 100).compact.contexts
    ['0', '1', '^']
    """
    return generated("ctw", depth, columns, **settings)


def each(*operands: str, **settings: Any) -> Graph:
    """A node for every value of the first operand, then for every pair with the second, and so on.

    Args:
        *operands: Columns, or operands of the language such as "y[-1]" or "hour(time)".
        **settings: Any of decay, alpha, discount, share, loss and eta.

    Returns:
        The graph. A rare value's forecast leans on the nodes above it.

    >>> import dgprune
    >>> report = dgprune.evaluate(dgprune.each("shop"), [1, 0] * 20, {"shop": ["north", "south"] * 20})
    >>> report.best.terminal_edges
    2
    """
    start = generator_named("each").called_with([parse_operand(str(operand)) for operand in operands])
    return Graph(name=f"each:{','.join(map(str, operands))}", nodes={}, start=start).with_settings(**settings)


def operands_and_settings(text: str) -> tuple[list[str], list[str]]:
    """The parts of a model's name after `each:`. A comma within brackets or quotes belongs to its operand."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in ("(", "{")) - (piece in (")", "}"))
        if piece in (",", ":") and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    parts = [part.strip() for part in parts if part.strip()]
    return [part for part in parts if not _SETTING.match(part)], [part for part in parts if _SETTING.match(part)]
