"""Numbers the columns of doubles that comparisons read.

The features come first, and then the operands that keep a history of their own. A value that is recalled from the
sequence's latest rounds, which all lags share, has the negative number ~n.
"""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from dgprune.conditions.features import Feature

Keeper = TypeVar("Keeper")

EARLIER_CELL, EARLIER_OUTCOME, ROUND_NUMBER = range(3)


class Recall(NamedTuple):
    """A value that a kernel looks up before each round."""

    reads: int
    feature: int = 0
    lag: int = 0
    modulus: int = 0  # 0 for none


class Columns(Generic[Keeper]):
    """Gives each distinct column one number. Of the features, those that are `lagged` come first."""

    def __init__(self, features: Iterable[Feature], lagged: Iterable[Feature]) -> None:
        first = dict.fromkeys(lagged)
        self.features, self.lagged = list(first | dict.fromkeys(features)), len(first)
        self._numbers = {feature: number for number, feature in enumerate(self.features)}
        self._others: dict[Keeper | Recall, int] = {}
        self.recalls: list[Recall] = []
        self.keepers: list[tuple[Keeper, list[int]]] = []  # each with the numbers of the features that it reads

    def of_cells(self, feature: Feature, lag: int = 0) -> int:
        """A feature, in this row or an earlier one."""
        number = self._numbers[feature]
        return self._recalled(Recall(EARLIER_CELL, feature=number, lag=lag)) if lag else number

    def of_outcomes(self, lag: int) -> int:
        """The symbol number of an earlier known outcome."""
        return self._recalled(Recall(EARLIER_OUTCOME, lag=lag))

    def of_round_numbers(self, modulus: int) -> int:
        """The rounds of the sequence so far."""
        return self._recalled(Recall(ROUND_NUMBER, modulus=modulus))

    def kept_by(self, keeper: Keeper, features: Iterable[Feature]) -> int:
        """A column that `keeper` makes from these features and its own history."""
        if keeper not in self._others:
            self._others[keeper] = len(self.features) + len(self.keepers)
            self.keepers.append((keeper, [self._numbers[feature] for feature in features]))
        return self._others[keeper]

    def _recalled(self, recall: Recall) -> int:
        if recall not in self._others:
            self._others[recall] = ~len(self.recalls)
            self.recalls.append(recall)
        return self._others[recall]
