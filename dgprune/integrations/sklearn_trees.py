"""A fitted scikit-learn tree as a graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import ModelError
from dgprune.models.conditions import Comparison, Condition, Missing, Operand, Truth
from dgprune.models.expansion import BINARY
from dgprune.models.graph import Graph, Node, Prediction
from dgprune.models.symbols import checked_alphabet


def _as_doubles(thresholds: Array) -> Array:
    """The largest doubles that are at most `thresholds` once rounded to float32, as scikit-learn rounds its input."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _test(column: str, threshold: float, missing_goes_left: bool) -> tuple[Condition, bool]:
    """A test, and whether rows that pass it go left. A missing value fails it, and so goes the other way."""
    operand = Operand(column)
    if threshold == np.inf:
        return Missing(operand), False
    return Comparison(operand, ">" if missing_goes_left else "<=", threshold), not missing_goes_left


def tree_graph(tree: Any, columns: Sequence[str], rates: Array | None, alphabet: tuple[str, ...]) -> Graph:
    """`tree` is an estimator's `tree_`. Nodes learn unless `rates` gives each its distribution."""
    splits = zip(
        tree.feature.tolist(), _as_doubles(tree.threshold).tolist(), tree.missing_go_to_left.tolist(), strict=True
    )
    children = zip(tree.children_left.tolist(), tree.children_right.tolist(), strict=True)
    says: list[Prediction] = ["learn"] * tree.node_count
    if rates is not None:
        says = rates[:, 1].tolist() if len(alphabet) == 2 else list(map(tuple, rates.tolist()))
    nodes = {}
    for number, ((feature, threshold, missing_left), (left, right)) in enumerate(zip(splits, children, strict=True)):
        name = f"n{number}"
        nodes[name] = Node(name, says[number])
        if left >= 0:
            test, passing_left = _test(columns[feature], threshold, bool(missing_left))
            nodes[name] = Node(name, says[number], (test,), (f"n{left}", f"n{right}")[:: 1 if passing_left else -1])
    outcome = "y"
    while outcome in columns:
        outcome += "_outcome"
    return Graph(
        name="scikit-learn tree",
        nodes=nodes,
        start="n0",
        alphabet=None if alphabet == BINARY else alphabet,
        outcome=None if outcome == "y" else Truth(Operand(outcome)),
    )


def from_sklearn(tree: Any, feature_names: Sequence[str] | None = None, *, learn: bool = False) -> Graph:
    """A fitted DecisionTreeClassifier as a graph whose node n7 is the tree's node 7.

    A node predicts its training rows' rates, with half a row added for each class, or else learns afresh.

    >>> import dgprune
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> stump = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    >>> [node.prediction for node in dgprune.from_sklearn(stump).nodes.values()]
    [0.5, 0.25, 0.75]
    """
    if not hasattr(tree, "tree_") or not hasattr(tree, "classes_") or tree.n_outputs_ != 1:
        raise ModelError("from_sklearn needs a fitted DecisionTreeClassifier with one output")
    default = getattr(tree, "feature_names_in_", [f"x{number}" for number in range(tree.n_features_in_)])
    columns = list(map(str, default if feature_names is None else feature_names))
    if len(set(columns)) != len(columns) or len(columns) != tree.n_features_in_:
        raise ModelError(f"the tree needs {tree.n_features_in_} different feature names")
    alphabet = BINARY if tree.classes_.tolist() == [0, 1] else checked_alphabet(tree.classes_.tolist())
    counts = tree.tree_.value[:, 0] * tree.tree_.n_node_samples[:, None] + 0.5
    return tree_graph(tree.tree_, columns, None if learn else counts / counts.sum(axis=1, keepdims=True), alphabet)
