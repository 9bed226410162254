"""A river classifier."""

import re
from collections.abc import Sequence
from typing import Any

from dgprune.catalogue import model as named_model
from dgprune.data.symbols import BINARY
from dgprune.errors import MissingExtraError
from dgprune.predictor import Predictor
from dgprune.runs.model import Model

try:
    from river.base import Classifier
except ImportError:
    raise MissingExtraError("river") from None


def _plain_labels(symbols: tuple[str, ...]) -> tuple[Any, ...]:
    """The symbols as numbers or truth values where they spell one, unless that makes two of them equal."""
    labels = tuple(map(_plain_label, symbols))
    return labels if len(set(labels)) == len(symbols) else symbols


def _plain_label(symbol: str) -> Any:
    if symbol.lower() in ("false", "true"):
        return symbol.lower() == "true"
    if re.fullmatch(r"-?\d+", symbol):
        return int(symbol)
    return float(symbol) if re.fullmatch(r"-?\d+\.\d+", symbol) else symbol


class DecisionGraphClassifier(Classifier):  # type: ignore[misc]
    """Any dgprune model as a river classifier. As is usual in river, an absent feature is a missing value.

    Args:
        model: A model, or its name.
        labels: The classes. Default: the model's alphabet, or else False and True. A symbol such as 1 is
            predicted as a number, unless `learn_one` has been given it as text.

    >>> classifier = DecisionGraphClassifier("markov:0")
    >>> classifier.learn_one({}, True)
    >>> classifier.predict_proba_one({})
    {False: 0.25, True: 0.75}
    """

    def __init__(self, model: Model | str = "vlmm:16", labels: Sequence[Any] | None = None) -> None:
        self.model = model
        self.labels = labels
        chosen, alphabet = named_model(model), None if labels is None else list(labels)
        if alphabet == [False, True] and chosen.alphabet in (None, BINARY):
            alphabet = None
        self.predictor = Predictor(chosen, alphabet=alphabet, absent_is_missing=True)
        symbols = self.predictor.alphabet
        if labels is not None:
            self._labels = tuple(labels)
        else:
            self._labels = (False, True) if symbols == BINARY else _plain_labels(symbols)
        # A dict finds whatever equals a label, such as 1 for True.
        self._symbols = dict(zip(self._labels, symbols, strict=True))

    @property
    def _multiclass(self) -> bool:
        return len(self._labels) > 2

    @property
    def _raw_memory_usage(self) -> int:
        """The bytes learned. river's own count follows references into the compiler, and can fail there."""
        return sum(array.nbytes for array in self.predictor.engine.arrays().values())

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn that the row `x` has the label `y`."""
        self.predictor.update(self._symbols.get(y, y), x)
        if self.labels is None and y not in self._symbols and y in self.predictor.alphabet:
            self._labels = self.predictor.alphabet  # this user writes "1" for 1

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probability of each label for the row `x`."""
        p, labels = self.predictor.predict(x), self._labels
        return {labels[0]: 1 - p, labels[1]: p} if len(labels) == 2 else dict(zip(labels, p.tolist(), strict=True))
