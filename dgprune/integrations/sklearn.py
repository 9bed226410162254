"""Classifiers for scikit-learn."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from dgprune import limits
from dgprune.data.arrays import as_table
from dgprune.data.tables import Array
from dgprune.errors import DataError, LimitError, MissingExtraError, ModelError
from dgprune.integrations.classifying import auto_for
from dgprune.integrations.sklearn_trees import column_names, tree_graph
from dgprune.predictor import Predictor

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.tree import DecisionTreeClassifier
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError:
    raise MissingExtraError("sklearn") from None

# How many rows' worth of its parent's rates a node starts from.
_SHRINKAGE = 2.0


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Wraps a predictor whose symbols are the places of `classes_`."""

    classes_: Array
    predictor_: Predictor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _checked(self, X: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        """What `validate_data` gives."""

    @abstractmethod
    def _table(self, X: Any) -> dict[str, Any]:
        """The columns under the names that the rules use."""

    @abstractmethod
    def _start(self, X: Any, numbers: Array, symbols: int) -> None:
        """Make the predictor, from the first rows."""

    def _learn(self, X: Any, numbers: Array) -> None:
        self.predictor_.run(numbers, self._table(X))

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh on the rows `X`, whose classes are `y`."""
        if hasattr(self, "predictor_"):
            del self.predictor_
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn some more rows. Give the first call `classes`, if its rows do not show them all."""
        first = not hasattr(self, "predictor_")
        X, y = self._checked(X, y, reset=first)
        check_classification_targets(y)
        labels = np.unique(y if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), labels):
            raise DataError("classes differs from that of the first call")
        if len(unknown := np.setdiff1d(y, labels)):
            raise DataError(f"y holds {unknown[0]}, which is not among the classes; list them all in the first call")
        if first:
            self._start(X, np.searchsorted(labels, y), max(len(labels), 2))
            self.classes_ = labels
        else:
            self._learn(X, np.searchsorted(labels, y))
        return self

    def predict_proba(self, X: Any) -> Array:
        """For each row of `X`, the probability of each of `classes_`."""
        check_is_fitted(self, "predictor_")
        p = self.predictor_.predict_many(self._table(self._checked(X)))
        if len(self.classes_) == 1:
            return np.ones((len(p), 1))
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likeliest]
        return labels


class AutoClassifier(_Classifier):
    """`auto` on a raw frame: numbers at any scale, text, categories, dates and gaps. It learns in one pass.

    Args:
        ordered: Whether the rows are in order of time. If so, it learns from earlier rows too, follows drift, and
            predicts each row as if it came next. If not, it shuffles them and takes each by itself.
        random_state: Seeds the shuffle.

    Attributes:
        predictor_: The dgprune predictor, whose report says what it found.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> AutoClassifier().fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(self, *, ordered: bool = False, random_state: Any = 0) -> None:
        self.ordered = ordered
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _checked(self, X: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        if not hasattr(X, "columns") or 0 in X.shape:
            # A list of rows that mix text and numbers would become text throughout, which reads the same.
            return validate_data(self, X, y, reset=reset, dtype=None, ensure_all_finite=False)
        validate_data(self, X, y, reset=reset, skip_check_array=True)  # one array would blur the columns' types
        if isinstance(y, str):
            return X
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        return X, y

    def _table(self, X: Any) -> dict[str, Any]:
        columns = X.T if isinstance(X, np.ndarray) else [X[key] for key in getattr(X, "column_names", X.columns)]
        return dict(zip(column_names(self), columns, strict=True))

    def _start(self, X: Any, numbers: Array, symbols: int) -> None:
        self.predictor_ = Predictor(auto_for(symbols, self.ordered))
        self._learn(X, numbers)

    def _learn(self, X: Any, numbers: Array) -> None:
        table, predictor = as_table(numbers, self._table(X)), self.predictor_
        if self.ordered:
            predictor.feed(predictor.read(table), p=False)
            return
        # A row that is a sequence of its own has no earlier rows to learn from.
        shuffled = table.select(check_random_state(self.random_state).permutation(table.rows))
        predictor.feed(predictor.read(replace(shuffled, starts=range(table.rows))), p=False)
        predictor.restart()


class PrunedTreeClassifier(_Classifier):
    """Grows a tree on some rows, and learns on the rest which of its edges to trust.

    Later calls of `partial_fit` keep the tree and go on learning the weights, so give the first call many rows.

    Args:
        holdout: The fraction of the rows that the tree does not see.
        criterion: As for scikit-learn's DecisionTreeClassifier.
        max_depth: Likewise.
        min_samples_leaf: Likewise.
        random_state: Seeds the split of the rows, and the tree.

    Attributes:
        predictor_: The dgprune predictor, whose rules name the columns as the frame did.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> PrunedTreeClassifier(random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        *,
        holdout: float = 0.25,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        random_state: Any = None,
    ) -> None:
        self.holdout = holdout
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _checked(self, X: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        # The predictor reads doubles as they are, and other floats only by way of their decimals.
        return validate_data(self, X, y, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _table(self, X: Array) -> dict[str, Any]:
        return dict(zip(column_names(self), X.T, strict=True))

    def _start(self, X: Array, numbers: Array, symbols: int) -> None:
        if not 0 < self.holdout < 1:
            raise ModelError("holdout must lie between 0 and 1")
        if symbols > limits.CLASSES:
            raise LimitError(f"there may be at most {limits.CLASSES} classes")
        random, rows = check_random_state(self.random_state), len(numbers)
        # Holding out every nth row of each class keeps the split stratified, however rare a class is.
        order = random.permutation(rows)
        by_class = order[np.argsort(numbers[order], kind="stable")]
        places = np.arange(rows) - np.searchsorted(numbers[by_class], numbers[by_class])
        held = np.zeros(rows, np.bool_)
        held[by_class] = np.floor((places + 1) * self.holdout) > np.floor(places * self.holdout)
        settings = {name: getattr(self, name) for name in ("criterion", "max_depth", "min_samples_leaf")}
        self.estimator_ = DecisionTreeClassifier(**settings, random_state=random).fit(X[~held], numbers[~held])
        alphabet = tuple(map(str, range(symbols)))
        self.predictor_ = Predictor(tree_graph(self.estimator_, column_names(self), self._rates(symbols), alphabet))
        weighing = order[held[order]]
        self._learn(X[weighing], numbers[weighing])

    def _rates(self, symbols: int) -> Array:
        """Each node's class rates, shrunk towards its parent's."""
        tree = self.estimator_.tree_
        rates = np.zeros((tree.node_count, symbols))
        rates[:, self.estimator_.classes_] = tree.value[:, 0] * tree.n_node_samples[:, None]
        level, parents = np.array([0]), np.full((1, symbols), 1 / symbols)
        while len(level):
            rates[level] = (rates[level] + _SHRINKAGE * parents) / (tree.n_node_samples[level, None] + _SHRINKAGE)
            level = level[tree.children_left[level] >= 0]
            parents = np.tile(rates[level], (2, 1))
            level = np.concatenate([tree.children_left[level], tree.children_right[level]])
        return rates
