"""From a graph to .dg text that parses back to it."""

from dgprune.conditions.printing import case_text, condition_text
from dgprune.conditions.spelling import name_text, value_text
from dgprune.conditions.tests import Comparison
from dgprune.graphs.dag import Correction, Dag, Node, Prediction, Target


def target_text(target: Target) -> str:
    """A node's name, or a generator's call."""
    return name_text(target) if isinstance(target, str) else str(target)


def prediction_text(prediction: Prediction) -> str:
    """A number, a list of them, a correction, learn or none."""
    if isinstance(prediction, Correction):
        return "baseline" if prediction == Correction() else f"odds * {prediction_text(prediction.factors)}"
    if isinstance(prediction, tuple):
        return f"[{', '.join(map(value_text, prediction))}]"
    return prediction if isinstance(prediction, str) else value_text(prediction)


def _branches_text(node: Node) -> str:
    targets = list(map(target_text, node.targets))
    if len(node.tests) == 1:
        return f"if {condition_text(node.tests[0])} then {targets[0]} else {targets[1]}"
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    labels = [*map(case_text, cases), "else"]
    body = ", ".join(f"{label}: {target}" for label, target in zip(labels, targets, strict=True))
    return f"match {cases[0].operand} {{ {body} }}"


def _node_text(node: Node) -> str:
    text = f"node {name_text(node.name)} = {prediction_text(node.prediction)}"
    if node.tests:
        text += f" {_branches_text(node)}"
    if node.start_leaf:
        text += f" at start {prediction_text(node.start_leaf.prediction)}"
    return text


def graph_text(graph: Dag) -> str:
    """A whole file, with a statement on each line."""
    lines = []
    if graph.outcome:
        lines.append(f"outcome {condition_text(graph.outcome)}")
    if graph.alphabet:
        lines.append(f"alphabet {', '.join(map(value_text, graph.alphabet))}")
    if graph.baseline:
        lines.append(f"baseline {name_text(graph.baseline.name)}")
    lines += [f"set {key} = {prediction_text(value)}" for key, value in graph.changed_settings.items()]
    if graph.start != next(iter(graph.nodes), None):
        lines.append(f"start {target_text(graph.start)}")
    return "\n".join([*lines, *map(_node_text, graph.nodes.values()), ""])
