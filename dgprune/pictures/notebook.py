"""What Jupyter shows: pictures if the plot extra is there, and text if not."""

from html import escape
from typing import TYPE_CHECKING

from dgprune.errors import MissingExtraError
from dgprune.models.graph import Graph
from dgprune.pictures.dot import drawing, inline

if TYPE_CHECKING:
    from dgprune.reports.base import Report

_MOST_NODES = 200


def graph_html(graph: Graph) -> str:
    try:
        return inline(drawing(graph, "svg")) if len(graph.distances) <= _MOST_NODES else escape(repr(graph))
    except MissingExtraError as error:
        return f"<pre>{escape(str(graph))}</pre><p>For a picture, {escape(str(error))}</p>"


def report_html(report: "Report") -> str:
    try:
        from dgprune.pictures.page import fragment
    except MissingExtraError as error:
        return f"<pre>{escape(str(report))}</pre><p>For pictures, {escape(str(error))}</p>"
    return fragment(report)
