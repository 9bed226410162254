"""What a forest has found, for its report: the columns that matter, a few rules, and any column that tells too much."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from dgprune.data.tables import Array
from dgprune.forests.kernels.layout import CODES, LABEL, NUMBER, RECENT, RECORD
from dgprune.forests.member import ForestMember
from dgprune.forests.rules import FoundRule, few_rules
from dgprune.forests.state import recent_inputs
from dgprune.runs.known_columns import gives_away
from dgprune.specialists.wide import SUNK, stored_nats

# On noise, the chance that any test passes for useful is about this.
_FALSE_ALARMS = 0.01
_GIVEAWAY_ROUNDS = 2000


class Findings(NamedTuple):
    """What auto found in a table.

    Attributes:
        known: The columns that it read in their own row. It read the others in earlier rows only.
        gives_away: Those of them that all but tell the outcome.
        columns: The columns that matter, most first, each with its share of what the trees' tests saved.
        earlier_outcomes: The share of the tests on earlier outcomes.
        rules: A few rules that part the latest rounds, busiest first. Empty if no test was seen to help.
    """

    known: list[str]
    gives_away: list[str]
    columns: dict[str, float]
    earlier_outcomes: float
    rules: list[FoundRule]

    def to_dict(self) -> dict[str, Any]:
        """The same fields, as JSON values."""
        return self._asdict() | {"rules": [rule._asdict() for rule in self.rules]}


def findings_of(member: ForestMember) -> Findings:
    """It reads the first layer of trees, whose nodes have plain rates."""
    nodes, saved = _useful_tests(member)
    by_column = Counter[str | None]()
    for source, nats in zip(member.state.inputs["source"][nodes["input"]].tolist(), saved.tolist(), strict=True):
        by_column[member.sources.listed[source].column] += nats / saved.sum()
    earlier_outcomes = float(by_column.pop(None, 0.0))
    known = [name for name, is_known in member.columns.known.items() if is_known]
    shares = {str(name): float(share) for name, share in by_column.most_common()}
    return Findings(known, _giving_away(member, known), shares, earlier_outcomes, few_rules(member, nodes))


def _useful_tests(member: ForestMember) -> tuple[Array, Array]:
    """The nodes whose children forecast clearly better than they did, on rounds that came after the test was chosen.

    Returns them, best first, with the nats that each saved.
    """
    state = member.state
    first_layer = state.nodes[: state.trees["root"][member.forest.settings.trees]]
    in_use = np.concatenate([np.arange(t["room"]) < t["nodes"] for t in state.trees[: member.forest.settings.trees]])
    nodes = first_layer[in_use & (first_layer["input"] >= 0)]
    children = state.saved.reshape(-1, 2)[nodes["child"][:, None] + [0, 1]]
    saved = -stored_nats(children[..., 0], children[..., SUNK]).sum(axis=1)
    order = np.argsort(-saved, kind="stable")[: np.count_nonzero(saved > math.log(max(len(nodes), 1) / _FALSE_ALARMS))]
    return nodes[order], saved[order]


def _giving_away(member: ForestMember, known: list[str]) -> list[str]:
    """Judged on the latest rounds, by each column's numbers, its labels or, if those are many, their records."""
    state, learned = member.state, int(member.state.status["learned"][0])
    slots = np.arange(max(learned - _GIVEAWAY_ROUNDS, 0), learned) % RECENT
    outcomes, nothing, found = state.outcomes[slots], np.full(len(slots), np.nan), set()
    for source, number in zip(member.sources.listed, state.sources["input"].tolist(), strict=True):
        if number < 0 or source.column not in known or source.column in found:
            continue
        values = recent_inputs(state, number, slots)
        has_many = source.kind == RECORD and state.inputs["values"][state.sources["input"][source.second]] > CODES
        if source.kind == LABEL:
            tells = gives_away(nothing, values, outcomes)
        else:
            is_own = source.kind == NUMBER and source.first == member.sources.cells[source.column]
            tells = (is_own or has_many) and gives_away(values, values, outcomes)
        if tells:
            found.add(source.column)
    return [name for name in known if name in found]
