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
        self.predictor = Predictor(named_model(model), alphabet=None if labels == [False, True] else labels)
        symbols = self.predictor.alphabet
        self._labels = tuple(labels or ((False, True) if symbols == BINARY else symbols))
        self._blank = dict.fromkeys(self.predictor.model.columns or ())

    @property
    def _multiclass(self) -> bool:
        return len(self._labels) > 2

    def _filled(self, x: dict[Any, Any]) -> dict[Any, Any]:
        return x if self._blank.keys() <= x.keys() else self._blank | {str(name): value for name, value in x.items()}

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        self.predictor.update(y, self._filled(x))

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        p = self.predictor.predict(self._filled(x))
        if isinstance(p, float):
            return {self._labels[0]: 1 - p, self._labels[1]: p}
        return dict(zip(self._labels, p.tolist(), strict=True))
