"""Graphs to and from networkx."""

import os
from numbers import Real
from typing import Any

import networkx

from dgprune.catalogue import model as named_model
from dgprune.conditions.operands import Cell
from dgprune.conditions.printing import condition_text
from dgprune.conditions.tests import Comparison
from dgprune.data.symbols import checked_alphabet
from dgprune.errors import ModelError, quoted
from dgprune.graphs.baselines import default_settings
from dgprune.graphs.dag import Correction, Node, Prediction, StartLeaf, Target
from dgprune.graphs.graph import Graph
from dgprune.graphs.language.parser import parse, parse_outcome, parse_test
from dgprune.graphs.printer import graph_text, prediction_text, target_text


def to_networkx(graph: Graph | str | os.PathLike[str]) -> networkx.MultiDiGraph:
    """Export a graph to networkx.

    Args:
        graph: A graph, or its name, such as "vlmm:2".

    Returns:
        A multigraph whose nodes carry `prediction` and `test`, and whose edges carry `branch`: True or False.
        A match has a list of tests and numbered branches. A generator call is a node that carries `generator`.
        A node with a start leaf carries its prediction as `at_start`. A fixed correction of the graph's
        `baseline` is its text, such as "odds * 1.5".

    >>> import dgprune
    >>> exported = dgprune.to_networkx(dgprune.parse("node a = 0.5 if x > 1 then b else b\\nnode b = learn"))
    >>> exported.nodes["a"], list(exported.edges(data="branch"))
    ({'prediction': 0.5, 'test': 'x > 1'}, [('a', 'b', True), ('a', 'b', False)])
    """
    named, result = named_model(graph), networkx.MultiDiGraph()
    if not isinstance(named, Graph):
        raise ModelError(f"{named.name} is not a graph")
    graph = named

    def vertex(target: Target, *place: object) -> Any:
        if isinstance(target, str):
            return target
        result.add_node(place, generator=target_text(target))
        return place

    result.add_nodes_from((name, {"prediction": _exported(node.prediction)}) for name, node in graph.nodes.items())
    for name, node in graph.nodes.items():
        if tests := list(map(condition_text, node.tests)):
            result.nodes[name]["test"] = tests if len(tests) > 1 else tests[0]
        if node.start_leaf:
            result.nodes[name]["at_start"] = _exported(node.start_leaf.prediction)
        for number, target in enumerate(node.targets):
            result.add_edge(name, vertex(target, name, number), branch=number if len(tests) > 1 else not number)
    outcome = graph.outcome and condition_text(graph.outcome)
    result.graph.update(start=vertex(graph.start, "start"), outcome=outcome, alphabet=graph.alphabet)
    result.graph["settings"] = graph.changed_settings
    if graph.baseline:
        result.graph["baseline"] = graph.baseline.name
    return result


def _exported(prediction: Prediction) -> Any:
    return prediction_text(prediction) if isinstance(prediction, Correction) else prediction


def _prediction(value: Any) -> Prediction:
    if isinstance(value, str) and value in ("learn", "none"):
        return "learn" if value == "learn" else "none"
    if isinstance(value, str) and value.startswith(("baseline", "odds")):
        return parse(f"node n = {value}\nbaseline b", "prediction").nodes["n"].prediction
    return float(value) if isinstance(value, Real) else tuple(map(float, value))


def from_networkx(source: networkx.DiGraph) -> Graph:
    """Import a graph from networkx.

    Args:
        source: A directed graph with the attributes that `to_networkx` gives. A prediction defaults to learn, and
            the start to the only node with no parent.

    Returns:
        The graph.

    >>> import dgprune, networkx
    >>> tree = networkx.DiGraph([("a", "b", {"branch": True}), ("a", "c", {"branch": False})])
    >>> tree.nodes["a"]["test"] = "y[-1]"
    >>> str(dgprune.from_networkx(tree)).splitlines()[0]
    'node a = learn if y[-1] then b else c'
    """
    if not source.is_directed():
        raise ModelError("the networkx graph must be directed")

    def target(vertex: Any) -> Target:
        call = source.nodes[vertex].get("generator")
        return parse(f"start {call}", "generator").start if call else str(vertex)

    nodes = {}
    for vertex, attributes in source.nodes(data=True):
        if "generator" in attributes:
            continue
        texts = attributes.get("test") or []
        tests = tuple(map(parse_test, [texts] if isinstance(texts, str) else texts))
        branches = [True, False] if len(tests) == 1 else list(range(len(tests) + bool(tests)))
        heads = {branch: head for _, head, branch in source.out_edges(vertex, data="branch")}
        if set(heads) != set(branches) or source.out_degree(vertex) != len(branches):
            wanted = f"one edge for each branch in {branches}" if tests else "a test, or else no edges"
            raise ModelError(f"node {quoted(vertex)} needs {wanted}")
        cases = [test.operand for test in tests if isinstance(test, Comparison) and test.comparator != "!="]
        if len(tests) > 1 and (len(cases) < len(tests) or len(set(cases)) > 1):
            raise ModelError(
                f"the tests of node {quoted(vertex)} must compare one thing with constants, as the cases of a match do"
            )
        if str(vertex) in nodes:
            raise ModelError(f"two nodes are both written {quoted(vertex)}")
        try:
            prediction = _prediction(attributes.get("prediction", "learn"))
            start_leaf = StartLeaf(_prediction(attributes["at_start"])) if "at_start" in attributes else None
        except TypeError, ValueError:
            raise ModelError(
                f"node {quoted(vertex)} must predict a probability, a list of them, learn or none"
            ) from None
        targets = tuple(target(heads[branch]) for branch in branches)
        nodes[str(vertex)] = Node(str(vertex), prediction, tests, targets, start_leaf=start_leaf)
    roots = (
        [source.graph["start"]] if "start" in source.graph else [v for v, parents in source.in_degree if not parents]
    )
    if len(roots) != 1 or roots[0] not in source:
        raise ModelError('there is no single start; name one of the nodes in graph.graph["start"]')
    outcome, alphabet = source.graph.get("outcome"), source.graph.get("alphabet")
    baseline = None if source.graph.get("baseline") is None else Cell(str(source.graph["baseline"]))
    graph = Graph(
        nodes=nodes,
        start=target(roots[0]),
        outcome=parse_outcome(outcome) if outcome else None,
        alphabet=checked_alphabet(alphabet) if alphabet else None,
        baseline=baseline,
        settings=default_settings(baseline),
    )
    # Going through text applies every check that a file gets.
    return parse(graph_text(graph.with_settings(**source.graph.get("settings", {}))), "networkx graph")
