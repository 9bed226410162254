"""A scikit-learn classifier that grows a tree and predicts about as well as its best pruning."""

from typing import Any, Self

import numpy as np

from dgprune import limits
from dgprune.data.tables import Array
from dgprune.errors import DataError, LimitError, MissingExtraError, ModelError
from dgprune.integrations.sklearn_trees import column_names, tree_graph
from dgprune.predictor import Predictor

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.tree import DecisionTreeClassifier
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise MissingExtraError("sklearn") from None

# How many rows' worth of its parent's rates a node starts from.
_SHRINKAGE = 2.0
# The predictor reads doubles as they are, and other floats only by way of their decimals.
_INPUT = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class PrunedTreeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Grows a tree on some rows, and learns on the rest which of its edges to trust.

    Later calls of `partial_fit` keep the tree and go on learning the weights.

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh on the rows `X`, whose classes are `y`."""
        X, y = self._checked(X, y, reset=True)
        return self._grow(X, y, np.unique(y))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """The first call grows the tree, so give it many rows, and `classes` if they do not show them all."""
        first = not hasattr(self, "predictor_")
        X, y = self._checked(X, y, reset=first)
        if first:
            return self._grow(X, y, np.unique(y if classes is None else classes))
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise DataError("classes differs from that of the first call")
        self.predictor_.run(self._numbers(y, self.classes_), self._table(X))
        return self

    def predict_proba(self, X: Any) -> Array:
        """For each row of `X`, the probability of each of `classes_`."""
        check_is_fitted(self)
        p = self.predictor_.predict_many(self._table(validate_data(self, X, reset=False, **_INPUT)))
        if len(self.classes_) == 1:
            return np.ones((len(p), 1))
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[likeliest]
        return labels

    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, reset=reset, **_INPUT)
        check_classification_targets(y)
        return X, y

    def _table(self, X: Array) -> dict[str, Array]:
        """The columns under the names that the rules use."""
        return dict(zip(self._columns, X.T, strict=True))

    @staticmethod
    def _numbers(y: Array, classes: Array) -> Array:
        if len(unknown := np.setdiff1d(y, classes)):
            raise DataError(f"y holds {unknown[0]}, which is not among the classes; list them all in the first call")
        return np.searchsorted(classes, y)

    def _grow(self, X: Array, y: Array, classes: Array) -> Self:
        if not 0 < self.holdout < 1:
            raise ModelError("holdout must lie between 0 and 1")
        if len(classes) > limits.SYMBOLS:
            raise LimitError(f"there may be at most {limits.SYMBOLS} classes")
        numbers, random = self._numbers(y, classes), check_random_state(self.random_state)
        # Holding out every nth row of each class keeps the split stratified, however rare a class is.
        order = random.permutation(len(y))
        by_class = order[np.argsort(numbers[order], kind="stable")]
        places = np.arange(len(y)) - np.searchsorted(numbers[by_class], numbers[by_class])
        held = np.zeros(len(y), np.bool_)
        held[by_class] = np.floor((places + 1) * self.holdout) > np.floor(places * self.holdout)
        settings = {name: getattr(self, name) for name in ("criterion", "max_depth", "min_samples_leaf")}
        self.estimator_ = DecisionTreeClassifier(**settings, random_state=random).fit(X[~held], numbers[~held])
        symbols = max(len(classes), 2)
        self.classes_, self._columns = classes, column_names(self)
        alphabet = tuple(map(str, range(symbols)))
        self.predictor_ = Predictor(tree_graph(self.estimator_, self._columns, self._rates(symbols), alphabet))
        weighing = order[held[order]]
        self.predictor_.run(numbers[weighing], self._table(X[weighing]))
        return self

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
