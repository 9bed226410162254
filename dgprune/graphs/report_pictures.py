"""A report's compact pruning as a drawing."""

from collections import defaultdict
from dataclasses import replace

from dgprune.graphs.drawing import sketch_of
from dgprune.graphs.hindsight.prunings import Hindsight
from dgprune.graphs.pruning import Pruning, Rule
from dgprune.pictures.sketches import CHOSEN, KEPT, Sketch
from dgprune.text import counted, distribution_text

_MOST_EDGES = 80
_MOST_RULES = 16


def pruning_sketch(hindsight: Hindsight, compact: Pruning, rounds: int) -> tuple[Sketch, str]:
    """The drawing and its caption, for a run of so many scored rounds."""
    compiled = hindsight.compiled
    if compiled.graph.nodes and len(compiled.edges) <= _MOST_EDGES:
        caption = "Blue tests are kept, orange edges end the compact pruning, and grey is cut away."
        return _whole_graph(hindsight, compact, rounds), f"{caption} An edge's width shows its share of the rounds."
    rules, sketch = compact.rules(_MOST_RULES, stepwise=True), Sketch()
    _add_rules(sketch, compiled.alphabet.symbols, rounds, rules, 0)
    part = f"{len(rules)} busiest rules of the " if len(rules) < compact.terminal_edges else ""
    return sketch, f"The {part}compact pruning. An edge's width shows its share of the rounds."


def _whole_graph(hindsight: Hindsight, compact: Pruning, rounds: int) -> Sketch:
    interior = set(compact.interior)
    roles: dict[str | int, str] = dict.fromkeys(interior, KEPT)
    for edge, (tail, _, head) in enumerate(hindsight.compiled.edges):
        if tail is None or tail.name in interior:
            roles[edge] = KEPT if head in interior else CHOSEN
            if isinstance(head, str):
                roles[head] = roles[edge]
    traffic = {edge: visits / max(rounds, 1) for edge, visits in hindsight.traffic().items()}
    graph = hindsight.compiled.graph
    nodes = {name: replace(graph.nodes[name], tests=hindsight.sightings.short_tests(name)) for name in graph.distances}
    return sketch_of(replace(graph, nodes=nodes), roles, traffic)


def _add_rules(sketch: Sketch, alphabet: tuple[str, ...], rounds: int, rules: list[Rule], depth: int) -> int:
    """Draw rules that share their first `depth` conditions, and return the top node."""
    if len(rules) == 1 and len(rules[0].when) == depth:
        rule, binary = rules[0], len(alphabet) == 2
        figures = [distribution_text(alphabet, rule.rates[1] if binary else rule.rates)]
        if rule.expected:
            figures.append(f"expected {distribution_text(alphabet, rule.expected[1] if binary else rule.expected)}")
        return sketch.node(CHOSEN, rule.node or "", *figures, counted(rule.rounds, "round"))
    top, branches = sketch.node(KEPT, "" if depth else "start"), defaultdict(list)
    for rule in rules:
        branches[rule.when[depth : depth + 1]].append(rule)
    for step, group in branches.items():
        end = depth + len(step)
        while all(len(rule.when) > end for rule in group) and len({rule.when[end] for rule in group}) == 1:
            end += 1
        traffic, label = sum(rule.rounds for rule in group) / rounds, "\nand ".join(group[0].when[depth:end])
        for part in [group] if step else [[rule] for rule in group]:
            below = _add_rules(sketch, alphabet, rounds, part, end)
            sketch.edge(top, below, CHOSEN if len(part) == 1 else KEPT, label, traffic)
    return top
