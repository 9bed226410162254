"""From a graph to .dg text that parses back to it."""

import json
import re

from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Not, Operand, Value
from dgprune.errors import ModelError, quoted
from dgprune.graphs.graph import Generator, Graph, Node, Prediction, Target

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_KEYWORDS = {"not", "and", "or", "in", "if", "then", "else", "match"}


def name_text(name: str, reserved: tuple[str, ...] = ()) -> str:
    if _PLAIN_NAME.fullmatch(name) and name not in _KEYWORDS and name not in reserved:
        return name
    if not name or "\n" in name or "\r" in name:
        raise ModelError(f"the name {quoted(name)} is empty or holds a line end, so a .dg file cannot hold it")
    return f"`{name.replace('`', '``')}`"


def value_text(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def operand_text(operand: Operand) -> str:
    text = name_text(operand.name, ("t", "y")) if operand.kind == "column" else operand.name
    text += f"[-{operand.lag}]" if operand.lag else f" % {operand.modulus}" if operand.modulus else ""
    return f"{operand.function}({text})" if operand.function else text


def condition_text(condition: Condition, within: str = "or") -> str:
    """`within` is the word that the condition stands under, which decides whether it needs brackets."""
    if isinstance(condition, Junction):
        text = f" {condition.word} ".join(condition_text(part, condition.word) for part in condition.parts)
        return text if within in ("or", condition.word) else f"({text})"
    if isinstance(condition, Not):
        return f"not {condition_text(condition.part, 'not')}"
    operand = operand_text(condition.operand)
    if isinstance(condition, Comparison):
        return f"{operand} {condition.comparator} {value_text(condition.value)}"
    if isinstance(condition, Membership):
        return f"{operand} in {{{', '.join(map(value_text, condition.values))}}}"
    return f"missing({operand})" if isinstance(condition, Missing) else operand


def target_text(target: Target) -> str:
    if not isinstance(target, Generator):
        return name_text(target)
    columns = () if target.on_outcomes else map(operand_text, target.columns)
    return f"{target.kind}({', '.join([str(target.depth), *columns])})"


def prediction_text(prediction: Prediction) -> str:
    if isinstance(prediction, tuple):
        return f"[{', '.join(map(value_text, prediction))}]"
    return prediction if isinstance(prediction, str) else value_text(prediction)


def _branches_text(node: Node) -> str:
    targets = list(map(target_text, node.targets))
    if len(node.tests) == 1:
        return f"if {condition_text(node.tests[0])} then {targets[0]} else {targets[1]}"
    cases = [test for test in node.tests if isinstance(test, Comparison)]
    labels = [*(value_text(case.value) for case in cases), "else"]
    body = ", ".join(f"{label}: {target}" for label, target in zip(labels, targets, strict=True))
    return f"match {operand_text(cases[0].operand)} {{ {body} }}"


def _node_text(node: Node) -> str:
    text = f"node {name_text(node.name)} = {prediction_text(node.prediction)}"
    if node.tests:
        text += f" {_branches_text(node)}"
    if node.start_leaf:
        text += f" at start {prediction_text(node.start_leaf.prediction)}"
    return text


def graph_text(graph: Graph) -> str:
    lines = []
    if graph.outcome:
        lines.append(f"outcome {condition_text(graph.outcome)}")
    if graph.alphabet:
        lines.append(f"alphabet {', '.join(map(value_text, graph.alphabet))}")
    lines += [f"set {key} = {prediction_text(value)}" for key, value in graph.settings.changed().items()]
    if graph.start != next(iter(graph.nodes), None):
        lines.append(f"start {target_text(graph.start)}")
    return "\n".join([*lines, *map(_node_text, graph.nodes.values()), ""])
