"""Decision graphs, as users hold them."""

from dataclasses import replace
from typing import Any

from dgprune.graphs.dag import Dag
from dgprune.graphs.drawing import notebook_html
from dgprune.graphs.printer import graph_text
from dgprune.runs.settings import name_with


class Graph(Dag):
    """A DAG with a prediction at each node. `str` gives its .dg text, and a notebook draws it.

    `load`, `parse` and the generators make one. It never changes, so any number of runs may share it.

    >>> import dgprune
    >>> graph = dgprune.parse("node n = learn if wind > 5 then a else b\\nnode a = 0.9\\nnode b = learn")
    >>> list(graph.nodes), graph.columns
    (['n', 'a', 'b'], ['wind'])
    """

    def with_settings(self, /, **changes: Any) -> Graph:
        """A copy with other settings, which its name shows.

        Args:
            **changes: New values of decay, alpha, discount, share, loss or eta.

        Returns:
            The new graph.

        >>> import dgprune
        >>> print(dgprune.parse("node coin = learn").with_settings(alpha=1))
        set alpha = 1
        node coin = learn
        """
        settings = self.settings.updated(changes, self.allowed_settings)
        return replace(self, name=name_with(self.name, changes), settings=settings)

    def __str__(self) -> str:
        return graph_text(self).rstrip("\n")

    def __repr__(self) -> str:
        return f"<dgprune graph {self.name!r} with {len(self.nodes):,} written nodes>"

    def _repr_html_(self) -> str:
        return notebook_html(self)
