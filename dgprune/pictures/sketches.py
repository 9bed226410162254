"""Nodes and edges as a Graphviz drawing."""

import math
import textwrap
from dataclasses import dataclass, field

from dgprune.errors import DgpruneError, MissingExtraError
from dgprune.text import one_line

PLAIN, KEPT, CHOSEN, DROPPED = "plain", "kept", "chosen", "dropped"
_LINES = {PLAIN: "#44505c", KEPT: "#1f5fa8", CHOSEN: "#c2570c", DROPPED: "#aab2bb"}
_FILLS = {PLAIN: "#f3f5f7", KEPT: "#dce9f8", CHOSEN: "#fde8d3", DROPPED: "#ffffff"}
_LONGEST_LABEL = 2000


def _wrapped(text: str) -> list[str]:
    """A long text gets longer lines too. Only one that no picture could show loses its end."""
    shown = text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]} ..."
    return textwrap.wrap(shown, max(26, 2 * math.isqrt(len(shown))), break_on_hyphens=False)


def _label(*parts: str) -> str:
    lines = (line for part in parts for line in _wrapped(one_line(part)))
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


@dataclass
class Sketch:
    """Nodes are numbered, so a user's text appears in labels alone."""

    lines: list[str] = field(default_factory=list)

    def node(self, role: str, *label: str) -> int:
        """Add a node whose label has these parts, and return its number."""
        ink = "#77808a" if role == DROPPED else "#1c2530"
        colours = f'color="{_LINES[role]}", fillcolor="{_FILLS[role]}", fontcolor="{ink}"'
        self.lines.append(f"  n{len(self.lines)} [label={_label(*label)}, {colours}];")
        return len(self.lines) - 1

    def edge(self, tail: int, head: int, role: str, label: str, traffic: float = 0.0) -> None:
        """`traffic` is the fraction of the rounds that took it."""
        style = f'color="{_LINES[role]}", penwidth={0.8 + 6 * math.sqrt(traffic) * traffic**0.25:.2f}'
        self.lines.append(f"  n{tail} -> n{head} [label={_label(*label.splitlines())}, {style}];")

    def render(self, form: str) -> bytes:
        """The drawing as dot, gv, svg or png."""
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
