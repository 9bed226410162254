"""From a graph's tests to formulas."""

from collections.abc import Container

from dgprune.conditions.features import TextRank
from dgprune.conditions.operands import CellFunction, Operand, RoundNumber
from dgprune.conditions.printing import condition_text
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import Atom, Comparison, Condition, Junction, Missing, Not, Truth, values_of
from dgprune.data import cells
from dgprune.data.symbols import BINARY, symbol_text
from dgprune.graphs.checked import CheckedGraph
from dgprune.graphs.wording.formulas import EITHER, NO, YES, Claim, Formula, joined, opposite
from dgprune.graphs.wording.phrases import Measure, Statement
from dgprune.graphs.wording.value_sets import ValueSet

_CALENDAR = {"month": range(1, 13), "weekday": range(7), "hour": range(24)}
_MOST_ROUNDS = 2**62


def stated(text: str) -> Claim:
    """The claim that a text holds, whatever it says."""
    return Claim(Statement(text), ValueSet.of([1]), EITHER)


def _domain(operand: Operand) -> range | None:
    if isinstance(operand, RoundNumber):
        return range(operand.modulus or _MOST_ROUNDS)
    return _CALENDAR.get(operand.function) if isinstance(operand, CellFunction) else None


class Claims:
    """Reads tests as the router does, and gives all those on one operand the same subject."""

    def __init__(self, checked: CheckedGraph) -> None:
        self._checked = checked
        self._texts = {feature.column: feature for feature in checked.features if isinstance(feature, TextRank)}
        self._ranks: dict[str, dict[str, float]] = {}
        self._subjects: dict[tuple[Operand, bool], Measure] = {}

    def of(self, test: Condition, met_missing: Container[Operand] | None = None) -> Formula:
        """`met_missing` has the operands that the test has found missing, if that is known."""
        if isinstance(test, Junction):
            return joined(test.word, (self.of(part, met_missing) for part in test.parts))
        if isinstance(test, Not):
            return opposite(self.of(test.part, met_missing))
        can_be_missing = (
            not isinstance(test.operand, RoundNumber) if met_missing is None else test.operand in met_missing
        )
        missing = YES if isinstance(test, Missing) else NO if can_be_missing else EITHER
        return joined("and", [self._of_symbols(test, missing) if test.operand.is_symbol else self._of(test, missing)])

    def _of_symbols(self, atom: Atom, missing: int) -> Claim:
        symbols, operand = self._checked.alphabet.symbols, atom.operand
        if (operand, False) not in self._subjects:
            labels: list[Value] = [0.0, 1.0] if symbols == BINARY else list(symbols)
            self._subjects[operand, False] = Measure(operand, range(len(symbols)), dict(enumerate(labels)))
        holds = [False] if isinstance(atom, Missing) else self._checked.comparisons.by_symbol(atom)
        if self._checked.graph.pads_history:  # the outcomes before the start count as the first symbol
            missing = YES if holds[0] else NO
        values = ValueSet.of(number for number, held in enumerate(holds) if held)
        return Claim(self._subjects[operand, False], values, missing, int(isinstance(atom, Truth)))

    def _of(self, atom: Atom, missing: int) -> Claim:
        operand, given = atom.operand, values_of(atom)
        ranks = {} if operand.is_number else self._ranks_in(operand.columns[0])
        if any(map(cells.is_missing, ranks)):
            # A cell that says NA is then a value to some tests, and missing to others.
            return stated(condition_text(atom))
        is_text = bool(ranks) if isinstance(atom, Missing) else any(isinstance(value, str) for value in given)
        if (operand, is_text) not in self._subjects:
            labels = {rank: text for text, rank in ranks.items()} if is_text else None
            self._subjects[operand, is_text] = Measure(operand, _domain(operand), labels)
        subject = self._subjects[operand, is_text]
        numbers = [ranks[symbol_text(value)] if isinstance(value, str) else value for value in given]
        if isinstance(atom, Truth):
            return Claim(subject, ValueSet.compared("!=", 0.0), missing, bare=1)
        if isinstance(atom, Comparison):
            return Claim(subject, ValueSet.compared(atom.comparator, numbers[0]), missing)
        return Claim(subject, ValueSet.of(numbers), missing)

    def _ranks_in(self, column: str) -> dict[str, float]:
        """The place of each text that the graph compares a column with."""
        if column not in self._ranks:
            feature = self._texts.get(column)
            self._ranks[column] = (
                dict(zip(feature.literals, map(feature.reader, feature.literals), strict=True)) if feature else {}
            )
        return self._ranks[column]
