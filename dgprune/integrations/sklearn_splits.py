"""A scikit-learn tree's splits as tests that route every row as it does."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dgprune.conditions.operands import Cell, Operand
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Comparison, Condition, Junction, Membership, Missing, Not
from dgprune.data.cells import folded
from dgprune.data.symbols import symbol_text
from dgprune.data.tables import Array
from dgprune.errors import ModelError, quoted


class Split(NamedTuple):
    """A node's test, and the numbers of the children where it holds and where it fails."""

    node: int
    test: Condition
    passing: int
    failing: int


def splits(estimator: Any, columns: Sequence[str]) -> Iterator[Split]:
    """A missing value fails a comparison, so each test holds on the side where missing values do not go."""
    tree, categories = estimator.tree_, _categories(estimator, columns)
    codes = _codes_by_node(tree, categories) if categories else {}
    fields = tree.feature, _as_doubles(tree.threshold), tree.missing_go_to_left, tree.children_left, tree.children_right
    rows = zip(*(field.tolist() for field in fields), strict=True)
    for node, (feature, threshold, missing_goes_left, left, right) in enumerate(rows):
        if left < 0:
            continue
        operand, (passing, failing) = Cell(columns[feature]), (right, left) if missing_goes_left else (left, right)
        if feature in categories:
            yield Split(node, _membership(operand, categories[feature], codes[passing]), passing, failing)
        elif threshold == np.inf:
            yield Split(node, Missing(operand), right, left)
        else:
            yield Split(node, Comparison(operand, ">" if missing_goes_left else "<=", threshold), passing, failing)


def _rounded_down(thresholds: Array) -> Array:
    """The largest float32 numbers that are at most `thresholds`."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _as_doubles(thresholds: Array) -> Array:
    """The largest doubles that are at most `thresholds` once rounded to float32, as scikit-learn rounds its input."""
    below = _rounded_down(thresholds)
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _categories(estimator: Any, columns: Sequence[str]) -> dict[int, list[Value]]:
    """Each categorical feature's values, in the order of the codes that the tree splits on. None is ""."""
    if getattr(estimator, "is_categorical_", None) is None:
        return {}
    encoder = getattr(estimator, "_categorical_encoder", None)
    if encoder is None:
        raise ModelError("this tree splits on categories whose names it does not hold, as in a forest; fit it alone")
    categories = {}
    for feature, found in zip(np.flatnonzero(estimator.is_categorical_).tolist(), encoder.categories_, strict=True):
        values = [_value(category) for category in found if category == category]  # NaN has no code
        if len(set(values)) < len(values):
            raise ModelError(f"column {quoted(columns[feature])} has categories that dgprune reads as one value")
        categories[feature] = values
    return categories


def _value(category: Any) -> Value:
    if isinstance(category, np.floating):
        return float(str(category))  # a float32 means its shortest decimal
    if isinstance(category, Real | np.bool_):
        return float(category)
    return "" if category is None else symbol_text(category)


def _codes_by_node(tree: Any, categories: dict[int, list[Value]]) -> dict[int, Array]:
    """For each child of a categorical split, the codes that reach it.

    scikit-learn keeps these private, as bit sets or as seeds of a hash. So ask the tree: take a row that reaches a
    node, vary the feature that the node splits on, and see where each variant goes.
    """
    below, codes = _rounded_down(tree.threshold), {}
    pending = [(0, np.zeros(tree.n_features, np.float32))]
    while pending:
        node, row = pending.pop()
        feature, children = tree.feature[node], (int(tree.children_left[node]), int(tree.children_right[node]))
        if children[0] < 0:
            continue
        if feature in categories:
            values = [*range(len(categories[feature])), np.nan]
        else:
            values = [row[feature], below[node], np.nextafter(below[node], np.float32(np.inf)), np.nan]
        variants = np.tile(row, (len(values), 1))
        variants[:, feature] = values
        paths = tree.decision_path(variants)
        for child in children:
            arrivals = np.flatnonzero(paths[:, [child]].toarray())
            pending.append((child, variants[arrivals[0]]))
            if feature in categories:
                codes[child] = arrivals[arrivals < len(categories[feature])]
    return codes


def _membership(operand: Operand, categories: list[Value], codes: Array) -> Condition:
    """The test that a value is one of these categories. An unseen one fails it, and so goes with the missing."""
    chosen = [categories[code] for code in codes]
    named = tuple(value for value in chosen if value != "")
    if not named:
        return Missing(operand)
    test: Condition = Membership(operand, named)
    # A cell that nearly spells a string of the graph is an error, unless the graph names that spelling too.
    spellings, others = {folded(str(value)) for value in named}, set(categories) - set(chosen)
    if twins := sorted(value for value in others if isinstance(value, str) and folded(value) in spellings):
        test = Junction("and", (test, Not(Membership(operand, tuple(twins)))))
    return Junction("or", (test, Missing(operand))) if "" in chosen else test
