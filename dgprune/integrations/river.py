"""Classifiers for river."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from dgprune.catalogue import model as named_model
from dgprune.data.symbols import BINARY
from dgprune.errors import DataError, MissingExtraError, quoted
from dgprune.integrations.classifying import auto_for
from dgprune.predictor import Predictor
from dgprune.runs.model import Model

try:
    from river.base import Classifier
except ImportError:
    raise MissingExtraError("river") from None

_ROWS_KEPT = 10_000


def _bytes_learned(predictor: Predictor) -> int:
    """river's own count follows references into the compiler, and can fail there."""
    return sum(array.nbytes for array in predictor.engine.arrays().values())


def _by_label(labels: Sequence[Any], p: Any) -> dict[Any, float]:
    return {labels[0]: 1 - p, labels[1]: p} if len(labels) == 2 else dict(zip(labels, p.tolist(), strict=True))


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
        return _bytes_learned(self.predictor)

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn that the row `x` has the label `y`."""
        self.predictor.update(self._symbols.get(y, y), x)
        if self.labels is None and y not in self._symbols and y in self.predictor.alphabet:
            self._labels = self.predictor.alphabet  # this user writes "1" for 1

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probability of each label for the row `x`."""
        return _by_label(self._labels, self.predictor.predict(x))


class AutoClassifier(Classifier):  # type: ignore[misc]
    """`auto` as a river classifier. Features may be numbers, text or dates, and may come and go.

    Args:
        labels: All the classes. By default they are met as they come, and each new one has the latest 10,000 rows
            learned afresh.

    Attributes:
        predictor: The dgprune predictor. Its symbols are the classes' places, and its report says what it found.

    >>> classifier = AutoClassifier()
    >>> for sky, weather in [("blue", "dry"), ("grey", "wet"), ("grey", "wet"), ("blue", "dry"), ("blue", "dry")] * 20:
    ...     classifier.learn_one({"sky": sky}, weather)
    >>> classifier.predict_one({"sky": "grey"})
    'wet'
    """

    def __init__(self, labels: Sequence[Any] | None = None) -> None:
        self.labels = labels
        self._seen: list[Any] = []
        self._latest: deque[tuple[dict[Any, Any], Any]] = deque(maxlen=_ROWS_KEPT if labels is None else 0)
        self._start([] if labels is None else list(labels))

    def _start(self, labels: list[Any]) -> None:
        predictor = Predictor(auto_for(len(labels)), absent_is_missing=True)
        numbers = {label: number for number, label in enumerate(labels)}
        if self._latest:
            # An empty first row would not pass for a table's.
            predictor.run([numbers[y] for _, y in self._latest], [x or {"": None} for x, _ in self._latest])
        self.predictor, self._labels, self._numbers = predictor, labels, numbers

    @property
    def _multiclass(self) -> bool:
        return self.labels is None or len(self.labels) > 2

    @property
    def _raw_memory_usage(self) -> int:
        return _bytes_learned(self.predictor)

    def _meet(self, label: Any) -> None:
        if self.labels is not None:
            raise DataError(f"{quoted(label)} is not among the labels; list them all, or leave labels out")
        if label is None or label != label:
            raise DataError("a label may not be missing")
        if not self._seen and label in (0, 1):  # so that the other has a probability from the start
            self._start([type(label)(0), type(label)(1)])
        else:
            self._start([*self._seen, label])

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        """Learn that the row `x` has the label `y`."""
        if y not in self._numbers:
            self._meet(y)
        self.predictor.update(self._numbers[y], x)
        self._latest.append((dict(x), y))
        if y not in self._seen:
            self._seen.append(y)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probability of each label so far, for the row `x`."""
        if len(labels := self._labels) < 2:
            return dict.fromkeys(labels, 1.0)
        return _by_label(labels, self.predictor.predict(x))
