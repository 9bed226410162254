"""A pruning written as a graph of its own."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import count
from typing import cast

import numpy as np

from dgprune import limits
from dgprune.conditions.tests import Comparison, Missing
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Array
from dgprune.errors import LimitError
from dgprune.graphs.dag import Correction, Node, Prediction, StartLeaf, Target
from dgprune.graphs.expansion import fresh_prefixes, tree_nodes
from dgprune.graphs.generators.base import START, Context, Generator
from dgprune.graphs.graph import Graph
from dgprune.graphs.hindsight.prunings import Cut, Hindsight
from dgprune.graphs.hindsight.trees import PrunedTree
from dgprune.text import count_text

_NOT_IN_NAMES = re.compile(r"\W+")


def pruned_graph(hindsight: Hindsight, cut: Cut, freeze: bool) -> Graph:
    """With `freeze`, the kept nodes only route, and each terminal edge leads to a fixed forecast."""
    compiled = hindsight.compiled
    graph, interior, prefixes = compiled.graph, set(cut.interior), fresh_prefixes(compiled.graph)
    if graph.generator:
        graph.generator.check_writable(pruned=True)
    needed = sum(nodes for generator, nodes in cut.tree_nodes if freeze or not generator.only_leaves_predict)
    if needed > limits.NODES:
        raise LimitError(
            f"written out, this pruning has {count_text(needed)} nodes, more than the limit of {limits.NODES:,};"
            " a higher penalty, or a number of rules, gives a smaller one"
        )
    pruned_trees, tree_numbers = hindsight.forest.pruned_trees(cut.chains), defaultdict[int, list[int]](list)
    for number, tree in enumerate(compiled.trees):
        tree_numbers[tree.edge].append(number)
    nodes: dict[str, Node] = {}
    targets: dict[str | None, list[Target]] = defaultdict(list)
    start_leaves: dict[str | None, StartLeaf] = {}
    for edge, (tail, _, head) in enumerate(compiled.edges):
        if tail is not None and tail.name not in interior:
            continue
        parent = tail.name if tail else None
        if isinstance(head, StartLeaf):
            start_leaves[parent] = StartLeaf(_frozen(hindsight, edge, head.prediction)) if freeze else head
            continue
        if isinstance(head, str):
            says = graph.nodes[head].prediction
            if freeze:
                says = "none" if head in interior else _frozen(hindsight, edge, says)
            # The rules that end at one learning node each have a rate of their own.
            if head in nodes and nodes[head].prediction != says:
                head = _unused_name(head, nodes, graph.nodes)
            nodes[head] = Node(head, says)
        elif freeze or not head.only_leaves_predict:
            prefix, trees = next(prefixes), [pruned_trees[number] for number in tree_numbers[edge]]
            write = _value_nodes if head.on_values else _tree_nodes
            nodes.update((node.name, node) for node in write(hindsight, head, trees, prefix, freeze))
            head = prefix
        targets[parent].append(head)
    for name in interior:
        branches = graph.nodes[name].tests, tuple(targets[name])
        nodes[name] = Node(name, nodes[name].prediction, *branches, start_leaf=start_leaves.get(name))
    return replace(graph, name=f"{graph.name}, pruned", nodes=nodes, start=targets[None][0], source=None)


def _tree_nodes(
    hindsight: Hindsight, generator: Generator, trees: Sequence[PrunedTree], prefix: str, freeze: bool
) -> list[Node]:
    """`trees` has the pruning of each of the generator's trees."""
    symbols, padded = hindsight.compiled.alphabet.symbols, hindsight.compiled.graph.pads_history

    def is_interior(root: int, context: Context) -> bool:
        return context in trees[root].interior

    def prediction(root: int, context: Context) -> Prediction:
        if not freeze:
            return "learn"
        if is_interior(root, context):
            return "none"
        if (chain := trees[root].ends.get(context)) is None:
            return _as_prediction(hindsight.smoothed(np.zeros(hindsight.tally_width)))
        return _as_prediction(hindsight.at_chain(chain).frozen)

    return list(tree_nodes(generator, symbols, prefix, padded, is_interior, prediction))


def _value_nodes(
    hindsight: Hindsight, generator: Generator, trees: Sequence[PrunedTree], prefix: str, freeze: bool
) -> list[Node]:
    """The same for a tree on values. A value that it has not seen is frozen at the rate of all that it has."""
    (ends, interior), children = trees[0], defaultdict[Context, list[int]](list)
    tallies = defaultdict[Context, Array](lambda: np.zeros(hindsight.tally_width))
    for context in filter(None, (*ends, *interior)):
        children[context[:-1]].append(context[-1])
    for context, chain in ends.items():
        for level in range(len(context)):
            tallies[context[:level]] += hindsight.at_chain(chain).tally
    nodes, names, queue = list[Node](), {prefix}, list[tuple[Context, str]]([((), prefix)])

    def named(stem: str, part: object) -> str:
        name = f"{stem}_{re.sub(_NOT_IN_NAMES, '_', symbol_text(part))}"
        names.add(name := _unused_name(name, names) if name in names else name)
        return name

    def leaf(name: str, context: Context) -> Node:
        chain = ends.get(context)
        frozen = hindsight.smoothed(tallies[context]) if chain is None else hindsight.at_chain(chain).frozen
        return Node(name, _as_prediction(frozen) if freeze else "learn")

    for context, name in queue:
        if context not in interior:
            nodes.append(leaf(name, context))
            continue
        operand, says = generator.level_operand(len(context)), cast(Prediction, "none" if freeze else "learn")
        cases = sorted((hindsight.labels.value(operand, word), word) for word in children[context] if word != START)
        if START in children[context]:
            targets = named(name, "missing"), named(name, "known")
            nodes.append(Node(name, says, (Missing(operand),), targets))
            queue.append(((*context, START), targets[0]))
            router, says = targets[1], "none"
        else:
            router = name
        heads = [named(name, value) for value, _ in cases]
        queue += [((*context, word), head) for (_, word), head in zip(cases, heads, strict=True)]
        other = named(name, "other") if cases else router
        if cases:
            tests = tuple(Comparison(operand, "==", value) for value, _ in cases)
            nodes.append(Node(router, says, tests, (*heads, other)))
        nodes.append(leaf(other, context))
    return nodes


def _frozen(hindsight: Hindsight, edge: int, says: Prediction) -> Prediction:
    """What takes the place of the prediction at a terminal edge's head."""
    return _as_prediction(hindsight.at_edge(edge).frozen) if says == "learn" else says


def _as_prediction(forecast: tuple[float, ...] | Correction) -> Prediction:
    return forecast[1] if isinstance(forecast, tuple) and len(forecast) == 2 else forecast


def _unused_name(stem: str, *taken: Container[str]) -> str:
    names = (f"{stem}_{number}" for number in count(2))
    return next(name for name in names if not any(name in each for each in taken))
