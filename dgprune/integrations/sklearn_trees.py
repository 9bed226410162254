"""A fitted scikit-learn tree as a graph."""

from collections.abc import Sequence
from typing import Any

from dgprune.conditions.operands import Cell
from dgprune.conditions.tests import Truth
from dgprune.data.symbols import BINARY, checked_alphabet
from dgprune.data.tables import Array
from dgprune.errors import ModelError
from dgprune.graphs.dag import Node, Prediction
from dgprune.graphs.graph import Graph
from dgprune.integrations.sklearn_splits import splits


def column_names(estimator: Any) -> list[str]:
    """Those of the frame that the estimator was fitted to, or else x0, x1, ... as for a matrix."""
    names = list(map(str, getattr(estimator, "feature_names_in_", ())))
    if len(set(names)) == estimator.n_features_in_:
        return names
    return [f"x{number}" for number in range(estimator.n_features_in_)]


def tree_graph(estimator: Any, columns: Sequence[str], rates: Array | None, alphabet: tuple[str, ...]) -> Graph:
    """A fitted tree as a graph. Nodes learn unless `rates` gives each its distribution."""
    tree = estimator.tree_
    says: list[Prediction] = ["learn"] * tree.node_count
    if rates is not None:
        says = rates[:, 1].tolist() if len(alphabet) == 2 else list(map(tuple, rates.tolist()))
    nodes = {f"n{number}": Node(f"n{number}", prediction) for number, prediction in enumerate(says)}
    for number, test, passing, failing in splits(estimator, columns):
        nodes[f"n{number}"] = Node(f"n{number}", says[number], (test,), (f"n{passing}", f"n{failing}"))
    outcome = "y"
    while outcome in columns:
        outcome += "_outcome"
    return Graph(
        name="scikit-learn tree",
        nodes=nodes,
        start="n0",
        alphabet=None if alphabet == BINARY else alphabet,
        outcome=None if outcome == "y" else Truth(Cell(outcome)),
    )


def from_sklearn(tree: Any, feature_names: Sequence[object] | None = None, *, learn: bool = False) -> Graph:
    """Import a decision tree from scikit-learn.

    Args:
        tree: A fitted DecisionTreeClassifier.
        feature_names: The columns' names. Default: those of the frame that was fitted, or x0, x1, ...
        learn: Whether the nodes start afresh. If not, each predicts its training rows' weighted rates, with half
            a row added for each class.

    Returns:
        A graph whose node n7 is the tree's node 7.

    >>> import dgprune
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> stump = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    >>> [node.prediction for node in dgprune.from_sklearn(stump).nodes.values()]
    [0.5, 0.25, 0.75]
    """
    if not hasattr(tree, "tree_") or not hasattr(tree, "classes_") or tree.n_outputs_ != 1:
        raise ModelError("from_sklearn needs a fitted DecisionTreeClassifier with one output")
    columns = column_names(tree) if feature_names is None else list(map(str, feature_names))
    if len(set(columns)) != len(columns) or len(columns) != tree.n_features_in_:
        raise ModelError(f"the tree needs {tree.n_features_in_} different feature names")
    alphabet = BINARY if tree.classes_.tolist() == [0, 1] else checked_alphabet(tree.classes_.tolist())
    return tree_graph(tree, columns, None if learn else _rates(tree.tree_), alphabet)


def _rates(tree: Any) -> Array:
    """A weight counts as so many rows. Weights that average below 1, as in boosting, are scaled up to average 1."""
    rows = tree.weighted_n_node_samples
    rows = rows * max(tree.n_node_samples[0] / rows[0], 1.0)
    counts = tree.value[:, 0] * rows[:, None] + 0.5
    rates: Array = counts / counts.sum(axis=1, keepdims=True)
    return rates
