"""From the splits that were found to a graph with names, and to its text with comments."""

import re
from collections.abc import Container, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from dgprune import text
from dgprune.conditions.operands import Month, Weekday
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Truth
from dgprune.data.symbols import BINARY, symbol_text
from dgprune.data.tables import Array
from dgprune.graphs.dag import Node, Prediction
from dgprune.graphs.graph import Graph
from dgprune.growing.bins import Bins, Test
from dgprune.growing.candidates import Candidate
from dgprune.growing.scoring import forecasts
from dgprune.growing.search import Split, sides_of
from dgprune.runs.model import Model

_CALENDAR: dict[type, list[str]] = {
    Month: ["", "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    Weekday: ["mon", "tue", "wed", "thu", "fri", "sat", "sun"],
}
_LONGEST_NAME = 40
_WIDEST_ALIGNED = 100
_DEEPEST_INDENT = 10


class _Worded(NamedTuple):
    """A test, and names for where it holds and where it fails."""

    condition: Condition
    holds: str
    fails: str


def written(model: Model, bins: Bins, splits: Sequence[Split], counts: Array, freeze: bool) -> tuple[Graph, str]:
    """The graph for the `model`'s outcome, and its text. `counts` has each edge's tally."""
    worded = [_worded(bins, split.test) for split in splits]
    stems = ["all_rows", *(stem for each in worded for stem in (each.holds, each.fails))]
    split_at = {edge: number for number, split in enumerate(splits) for edge in split.edges}
    frozen, names = forecasts(splits, counts), dict[int, str]()
    nodes, notes = dict[str, Node](), dict[str, tuple[int, str]]()

    def visit(edge: int, depth: int) -> str:
        if edge in names:
            return names[edge]
        number = split_at.get(edge)
        edges = (edge,) if number is None else splits[number].edges
        is_shared = len(edges) > 1
        stem = f"ask_{bins.candidates[splits[split_at[edge]].test.candidate].stem}" if is_shared else stems[edge]
        name = _fresh_name(stem, notes)
        names.update(dict.fromkeys(edges, name))
        note = _rates_text(counts[list(edges)].sum(axis=0), model.alphabet or BINARY)
        notes[name] = depth, note + (f"; shared by {len(edges)} branches" if is_shared else "")
        if number is None:
            nodes[name] = Node(name, _rounded(frozen[edge]) if freeze else "learn")
        else:
            targets = tuple(visit(side, depth + 1) for side in sides_of(number))
            nodes[name] = Node(name, "none" if freeze else "learn", (worded[number].condition,), targets)
        return name

    start = visit(0, 0)
    in_order = {name: nodes[name] for name in notes}
    graph = Graph(name="grown", outcome=model.outcome, alphabet=model.alphabet, nodes=in_order, start=start)
    return graph, _with_comments(graph, list(notes.values()))


def _with_comments(graph: Graph, notes: Sequence[tuple[int, str]]) -> str:
    """Each node is indented by its depth, under the first node that leads to it."""
    lines = str(graph).split("\n")
    statements, nodes = lines[: -len(notes)], lines[-len(notes) :]
    nodes = ["  " * min(depth, _DEEPEST_INDENT) + line for line, (depth, _) in zip(nodes, notes, strict=True)]
    width = min(max(map(len, nodes)), _WIDEST_ALIGNED)
    return "\n".join(
        [*statements, *(f"{line:{width}}  # {note}" for line, (_, note) in zip(nodes, notes, strict=True))]
    )


def _rates_text(tally: Array, symbols: Sequence[str]) -> str:
    rounds = int(tally.sum())
    rates = tally / rounds
    if symbols == BINARY:
        return f"{text.counted(rounds, 'round')}, rate {rates[1]:.3f}"
    return f"{text.counted(rounds, 'round')}, rates {text.distribution_text(symbols, rates)}"


def _rounded(forecast: Array) -> Prediction:
    """Three digits of each probability but the largest, which takes what is left. So none becomes 0 or 1."""
    numbers, largest = [float(f"{p:.3g}") for p in forecast.tolist()], int(forecast.argmax())
    numbers[largest] = round(1 - (sum(numbers) - numbers[largest]), 14)
    return numbers[1] if len(numbers) == 2 else tuple(numbers)


def _fresh_name(stem: str, taken: Container[str]) -> str:
    stem = re.sub(r"[\W_]+", "_", stem).strip("_")
    if len(stem) > _LONGEST_NAME:
        stem = f"{stem[: _LONGEST_NAME // 2]}_{stem[1 - _LONGEST_NAME // 2 :]}"
    stem = stem if stem[:1].isalpha() else f"x_{stem}"
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}_{number}") not in taken)


def _worded(bins: Bins, test: Test) -> _Worded:
    candidate, places = bins.candidates[test.candidate], np.flatnonzero(test.holds[:-1]).tolist()
    operand, stem = candidate.operand, candidate.stem
    if not places:
        return _Worded(Missing(operand), f"{stem}_missing", f"{stem}_present")
    if candidate.categories:
        return _of_set(candidate, places, or_missing=bool(test.holds[-1]))
    is_low = places[0] == 0
    if candidate.is_flag and is_low:
        return _Worded(Comparison(operand, "==", 0.0), f"{stem}_no", f"{stem}_yes")
    if candidate.is_flag:
        return _Worded(Truth(operand), f"{stem}_yes", f"{stem}_no")
    threshold = float(bins.thresholds[test.candidate, places[-1] if is_low else places[0] - 1])
    if is_low:
        return _Worded(Comparison(operand, "<=", threshold), f"{stem}_low", f"{stem}_high")
    return _Worded(Comparison(operand, ">", threshold), f"{stem}_high", f"{stem}_low")


def _of_set(candidate: Candidate, places: list[int], or_missing: bool) -> _Worded:
    operand, stem = candidate.operand, candidate.stem
    values: list[Value] = [value for place in places for value in candidate.categories[place]]
    condition: Condition = Comparison(operand, "==", *values) if len(values) == 1 else Membership(operand, (*values,))
    if or_missing:
        condition = Junction("or", (condition, Missing(operand)))
    words = _CALENDAR.get(type(operand)) or [symbol_text(each[0]) for each in candidate.categories]
    inside = [words[place] for place in places]
    holds = "_or_".join(inside) if len(inside) <= 2 else f"{inside[0]}_etc"
    is_pair = len(words) == 2 and len(places) == 1
    return _Worded(condition, f"{stem}_{holds}", f"{stem}_{words[1 - places[0]] if is_pair else 'other'}")
