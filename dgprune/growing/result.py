"""What `grow` gives back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dgprune import text
from dgprune.data.arranging import Roles
from dgprune.graphs.graph import Graph
from dgprune.runs.known import leak_notes
from dgprune.runs.reading import Reading
from dgprune.runs.report import strict_json


class HeldOut(NamedTuple):
    """The last rounds, which chose neither the tests nor their number. Losses are in nats, at the earlier rates."""

    rounds: int
    loss: float
    one_node_loss: float


@dataclass(frozen=True, repr=False)
class Grown:
    """A graph that was found, and how it did. `str` gives the report."""

    graph: Graph
    statements: str  # the graph's text, with a comment on each node
    grown_rounds: int
    held_out: HeldOut
    known: list[str]  # the columns that it was free to read in their own row
    gives_away: list[str]  # those of them that all but tell the outcome
    read: Reading
    roles: Roles

    @property
    def tests(self) -> int:
        """How many nodes have a test."""
        return sum(bool(node.tests) for node in self.graph.nodes.values())

    @property
    def text(self) -> str:
        """The .dg file."""
        group, delay, order_by = self.roles.group, self.roles.delay, self.roles.order_by
        options = {
            "groups by": group,
            "a delay by" if self.roles.days else "a delay of": delay,
            "rows sorted by": order_by,
        }
        given = [f"{words} {value}" for words, value in options.items() if value]
        rounds = self.grown_rounds + self.held_out.rounds
        heading = f"Grown from the first {self.grown_rounds:,} of {rounds:,} rounds. The comments count them all."
        notes = [heading, *([f"Run it as it was grown, with {' and '.join(given)}."] if given else []), *self._notes()]
        comments = [f"# {line}" for note in notes for line in text.paragraph(text.one_line(note))]
        return "\n".join([*comments, self.statements, ""])

    def _notes(self) -> list[str]:
        """What a reader must know about leaks."""
        own_row = list(dict.fromkeys([*(named.name for named in self.graph.own_row), *self.gives_away]))
        return leak_notes(own_row, self.gives_away, bool(self.known)) if self.read.used or self.read.left_out else []

    def to_dict(self) -> dict[str, Any]:
        """The results as JSON values."""
        fields = {name: getattr(self, name) for name in ("text", "tests", "grown_rounds", "known", "gives_away")}
        values: dict[str, Any] = strict_json(
            fields | {"held_out": self.held_out._asdict(), "read": self.read._asdict()}
        )
        return values

    def __str__(self) -> str:
        rounds, loss, one_node = self.held_out
        size = text.counted(self.tests, "test") if self.tests else "one node, as no test was seen to help,"
        table = [
            ("", *text.loss_headings("log")),
            ("grown graph", *text.loss_cells("log", loss, rounds)),
            ("one node", *text.loss_cells("log", one_node, rounds)),
        ]
        opening = (
            f"Grew {size} from the first {self.grown_rounds:,} rounds. On the last {rounds:,}, which it did not grow"
            " from, with the rates of the first:"
        )
        notes = self._notes()
        if loss > one_node:
            notes.insert(0, "The tests did not hold up on the later rows, so do not rely on them.")
        closing = [line for note in notes for line in text.paragraph(text.one_line(note))]
        lines = [str(self.read), *text.paragraph(opening), "", *text.columns(table), "", *closing]
        return "\n".join(lines).rstrip()

    def __repr__(self) -> str:
        return f"<dgprune grown graph with {text.counted(self.tests, 'test')}>"
