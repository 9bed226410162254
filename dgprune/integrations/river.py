"""A river classifier."""

from collections.abc import Sequence
from typing import Any

from dgprune.errors import MissingExtraError
from dgprune.language.names import model as named_model
from dgprune.models.base import Model
from dgprune.models.expansion import BINARY
from dgprune.predictor import Predictor

try:
    from river.base import Classifier
except ImportError:
    raise MissingExtraError("river") from None


class DecisionGraphClassifier(Classifier):  # type: ignore[misc]
    """Any dgprune model as a river classifier. As is usual in river, an absent feature is a missing value.

    The labels are False and True unless `labels`, or the model's own alphabet, lists others.

    >>> classifier = DecisionGraphClassifier("markov:0")
    >>> classifier.learn_one({}, True)
    >>> classifier.predict_proba_one({})
    {False: 0.25, True: 0.75}
    """

    def __init__(self, model: Model | str = "vlmm:16", labels: Sequence[Any] | None = None) -> None:
        self.model = model
        self.labels = labels
        self.predictor = Predictor(
            named_model(model), alphabet=None if labels == [False, True] else labels, absent_is_missing=True
        )
        symbols = self.predictor.alphabet
        self._labels = tuple(labels or ((False, True) if symbols == BINARY else symbols))

    @property
    def _multiclass(self) -> bool:
        return len(self._labels) > 2

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.predictor.update(y, x)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        p, labels = self.predictor.predict(x), self._labels
        return {labels[0]: 1 - p, labels[1]: p} if len(labels) == 2 else dict(zip(labels, p.tolist(), strict=True))
