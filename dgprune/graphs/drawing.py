"""Graphs as Graphviz drawings."""

from collections.abc import Mapping
from html import escape

from dgprune import limits
from dgprune.conditions.printing import case_text, condition_text
from dgprune.conditions.tests import Comparison
from dgprune.errors import LimitError, MissingExtraError
from dgprune.graphs.dag import Correction, Dag, Node, Prediction, StartLeaf
from dgprune.graphs.expansion import written_out
from dgprune.graphs.printer import graph_text, prediction_text, target_text
from dgprune.pictures.page import inline, without_pictures
from dgprune.pictures.sketches import DROPPED, PLAIN, Sketch

_MOST_LEAVES_UNFOLDED = 64
_MOST_NODES_SHOWN = 200


def _says(prediction: Prediction) -> str:
    if isinstance(prediction, Correction) and prediction != Correction():
        return f"odds * {_says(prediction.factors)}"
    return f"{prediction:.3g}" if isinstance(prediction, float) else prediction_text(prediction)


def _question(node: Node) -> tuple[str, list[str]]:
    """What a node asks, and the answer on each branch."""
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    if len(cases) > 1:
        return f"{cases[0].operand}?", [*map(case_text, cases), "else"]
    return (f"{condition_text(node.tests[0])}?", ["yes", "no"]) if node.tests else ("", [])


def sketch_of(graph: Dag, roles: Mapping[str | int, str] = {}, traffic: Mapping[int, float] = {}) -> Sketch:
    """`roles` marks nodes by name and edges by number."""
    sketch, numbers, unmarked = Sketch(), {}, DROPPED if roles else PLAIN
    for name in graph.distances:
        node = graph.nodes[name]
        numbers[name] = sketch.node(roles.get(name, unmarked), f"{name} = {_says(node.prediction)}", _question(node)[0])
    for edge, (tail, branch, head) in enumerate(graph.edges()):
        role = roles.get(edge, unmarked)
        if isinstance(head, str):
            number = numbers[head]
        else:
            number = sketch.node(role, _says(head.prediction) if isinstance(head, StartLeaf) else target_text(head))
        if tail is not None:
            share = f" {traffic[edge]:.0%}" if edge in traffic else ""
            answer = "at the start" if isinstance(head, StartLeaf) else _question(tail)[1][branch]
            sketch.edge(numbers[tail.name], number, role, answer + share, traffic.get(edge, 0.0))
        elif graph.baseline:
            sketch.edge(sketch.node(PLAIN, f"baseline {graph.baseline}"), number, PLAIN, "", 0.0)
    return sketch


def drawing(graph: Dag, form: str) -> bytes:
    """A small built-in tree is drawn node by node, and any other generator as one box."""
    if (start := graph.generator) and start.can_be_target and not start.on_values:
        small = start.arity(len(graph.alphabet or "01")) ** start.levels <= _MOST_LEAVES_UNFOLDED
        graph = written_out(graph) if small else graph
    if len(graph.distances) > limits.DRAWN_NODES and form in ("svg", "png"):
        raise LimitError(f"at most {limits.DRAWN_NODES:,} nodes can be laid out; draw a pruning, or write .dot")
    return sketch_of(graph).render(form)


def notebook_html(graph: Dag) -> str:
    """What Jupyter shows: a picture if the plot extra is there, and text if not."""
    try:
        return inline(drawing(graph, "svg")) if len(graph.distances) <= _MOST_NODES_SHOWN else escape(repr(graph))
    except MissingExtraError as error:
        return without_pictures(graph_text(graph).rstrip("\n"), error)
