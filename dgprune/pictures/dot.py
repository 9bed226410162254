"""Graphs as Graphviz drawings."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

from dgprune import limits
from dgprune.errors import DgpruneError, LimitError, MissingExtraError
from dgprune.language.printer import condition_text, operand_text, prediction_text, target_text, value_text
from dgprune.models.conditions import Comparison
from dgprune.models.expansion import written_out
from dgprune.models.graph import Graph, Node, Prediction, StartLeaf
from dgprune.reports.text import clipped

PLAIN, KEPT, CHOSEN, DROPPED = "plain", "kept", "chosen", "dropped"
_LINES = {PLAIN: "#44505c", KEPT: "#1f5fa8", CHOSEN: "#c2570c", DROPPED: "#aab2bb"}
_FILLS = {PLAIN: "#f3f5f7", KEPT: "#dce9f8", CHOSEN: "#fde8d3", DROPPED: "#ffffff"}
_MOST_LEAVES_UNFOLDED = 64


def _label(*parts: str) -> str:
    lines = (line for part in parts for line in textwrap.wrap(clipped(part, 120), 26))
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


@dataclass
class Sketch:
    """Nodes are numbered, so a user's text appears in labels alone."""

    lines: list[str] = field(default_factory=list)

    def node(self, role: str, *label: str) -> int:
        ink = "#77808a" if role == DROPPED else "#1c2530"
        colours = f'color="{_LINES[role]}", fillcolor="{_FILLS[role]}", fontcolor="{ink}"'
        self.lines.append(f"  n{len(self.lines)} [label={_label(*label)}, {colours}];")
        return len(self.lines) - 1

    def edge(self, tail: int, head: int, role: str, label: str, traffic: float = 0.0) -> None:
        """`traffic` is the fraction of the rounds that took it."""
        style = f'color="{_LINES[role]}", penwidth={0.8 + 6 * math.sqrt(traffic) * traffic**0.25:.2f}'
        self.lines.append(f"  n{tail} -> n{head} [label={_label(label)}, {style}];")

    def render(self, form: str) -> bytes:
        font = 'fontname="Helvetica", fontsize'
        defaults = [f'  node [shape=box, style="rounded,filled", {font}=12];', f"  edge [{font}=11, arrowsize=0.6];"]
        dot = "\n".join(["digraph dgprune {", *defaults, *self.lines, "}", ""])
        if form in ("dot", "gv"):
            return dot.encode()
        if form not in ("svg", "png"):
            raise DgpruneError("a drawing's file name ends in .svg, .png or .dot")
        try:
            from pygraphviz import AGraph
        except ImportError:
            raise MissingExtraError("plot") from None
        return bytes(AGraph(string=dot).draw(format=form, prog="dot"))


def _says(prediction: Prediction) -> str:
    return f"{prediction:.3g}" if isinstance(prediction, float) else prediction_text(prediction)


def _question(node: Node) -> tuple[str, list[str]]:
    """What a node asks, and the answer on each branch."""
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    if len(cases) > 1:
        return f"{operand_text(cases[0].operand)}?", [*(value_text(case.value) for case in cases), "else"]
    return (f"{condition_text(node.tests[0])}?", ["yes", "no"]) if node.tests else ("", [])


def sketch_of(graph: Graph, roles: Mapping[str | int, str] = {}, traffic: Mapping[int, float] = {}) -> Sketch:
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
    return sketch


def drawing(graph: Graph, form: str) -> bytes:
    """A small built-in tree is drawn node by node, and any other generator as one box."""
    if not isinstance(start := graph.start, str) and start.kind in ("vlmm", "markov"):
        small = start.arity(len(graph.alphabet or "01")) ** start.levels <= _MOST_LEAVES_UNFOLDED
        graph = written_out(graph) if small else graph
    if len(graph.distances) > limits.DRAWN_NODES and form in ("svg", "png"):
        raise LimitError(f"at most {limits.DRAWN_NODES:,} nodes can be laid out; draw a pruning, or write .dot")
    return sketch_of(graph).render(form)


def inline(svg: bytes) -> str:
    """An SVG file as an element of a page."""
    text = svg.decode()
    return text[text.index("<svg") :]
