"""From a graph's tests to formulas."""

import re
from collections.abc import Iterable

from dgprune.conditions.features import TextRank
from dgprune.conditions.operands import Cell, CellFunction, Lag, Operand, RoundNumber
from dgprune.conditions.printing import condition_text
from dgprune.conditions.spelling import Value
from dgprune.conditions.tests import (
    Atom,
    Comparison,
    Condition,
    Junction,
    Membership,
    Missing,
    Not,
    Relation,
    Truth,
    operands_of,
    outcome_columns,
    values_of,
)
from dgprune.conditions.windows import Indicator, without_keys
from dgprune.data import cells
from dgprune.data.symbols import symbol_text
from dgprune.graphs.compiled import CompiledGraph
from dgprune.graphs.wording.formulas import EITHER, NO, YES, Claim, Formula, Subject, joined, opposite, parts_of
from dgprune.graphs.wording.phrases import Measure, Order, Statement
from dgprune.graphs.wording.value_sets import ValueSet

_CALENDAR = {"month": range(1, 13), "weekday": range(7), "hour": range(24)}
_MOST_ROUNDS = 2**62
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")  # symbols like these need no quotes


def stated(text: str, denial: str = "") -> Claim:
    """The claim that a text holds, whatever it says."""
    return Claim(Statement(text, denial), ValueSet.of([1]), EITHER)


def _needs(subject: Subject, lag: Lag) -> bool:
    """Whether a subject is missing wherever a lag is. A test within it may get by without one."""
    if not isinstance(subject, Measure | Order):
        return False
    operands = [subject.operand, subject.other] if isinstance(subject, Order) else [subject.operand]
    return any(lag in each.lags and not any(isinstance(part, Indicator) for part in each.walk()) for each in operands)


def _domain(operand: Operand) -> range | None:
    if isinstance(operand, RoundNumber):
        return range(operand.modulus or _MOST_ROUNDS)
    return _CALENDAR.get(operand.function) if isinstance(operand, CellFunction) else None


class Claims:
    """Reads tests as the router does, and gives all those on one operand the same subject."""

    def __init__(self, compiled: CompiledGraph) -> None:
        self._compiled = compiled
        self._texts = {feature.column: feature for feature in compiled.features if isinstance(feature, TextRank)}
        self._ranks: dict[str, dict[str, float]] = {}
        self._subjects: dict[tuple[Operand, bool], Measure] = {}

    def of(self, test: Condition, met_missing: Iterable[Atom] | None = None) -> Formula:
        """`met_missing` has the simple tests, of this one's node, that have met a missing value, if that is known."""
        lacking = None if met_missing is None else {tuple(operands_of(atom)) for atom in met_missing}

        def formula(part: Condition) -> Formula:
            if isinstance(part, Junction):
                return joined(part.word, map(formula, part.parts))
            if isinstance(part, Not):
                return opposite(formula(part.part))
            operands = tuple(operands_of(part))
            can_lack = operands != (RoundNumber(),) if lacking is None else operands in lacking
            missing = YES if isinstance(part, Missing) else NO if can_lack else EITHER
            if isinstance(part, Relation):
                claim = Claim(Order(part.operand, part.other), ValueSet.compared(part.comparator, 0.0), missing)
            else:
                claim = self._of_symbols(part, missing) if part.operand.is_symbol else self._of_values(part, missing)
            return joined("and", [claim])

        return formula(test)

    def before_start(self, lag: Lag) -> Formula:
        """When a lag reaches before the start. A column can be missing for other reasons, but y cannot."""
        operand, graph = lag.operand, self._compiled.graph
        if not lag.keys and operand.is_symbol:
            return self.of(Missing(operand))
        if not lag.keys and not (self._compiled.delayed and operand.name in outcome_columns(graph.outcome)):
            return self.of(Comparison(RoundNumber(), "<", float(operand.lag)))
        reading = " by ".join(map(str, [operand, *reversed(lag.keys)]))
        return stated(f"{reading} is before the start", f"{reading} is not before the start")

    def past_start(self, lag: Lag, formula: Formula) -> Formula:
        """When a formula holds and a lag does not reach before the start. A claim on the lag's value can say both."""
        for part in parts_of("and", formula):
            if isinstance(part, Claim) and part.missing != YES and _needs(part.subject, lag):
                return joined("and", [formula, part._replace(missing=NO)])
        return joined("and", [formula, opposite(self.before_start(lag))])

    def _of_symbols(self, atom: Atom, missing: int) -> Claim:
        symbols, operand = self._compiled.alphabet.symbols, atom.operand
        if (operand, False) not in self._subjects:
            labels: list[Value] = list(map(float, symbols)) if all(map(_WHOLE.fullmatch, symbols)) else list(symbols)
            self._subjects[operand, False] = Measure(operand, range(len(symbols)), dict(enumerate(labels)))
        holds = [False] if isinstance(atom, Missing) else self._compiled.comparisons.by_symbol(atom)
        if self._compiled.graph.pads_history:  # the outcomes before the start count as the first symbol
            missing = YES if holds[0] else NO
        values = ValueSet.of(number for number, held in enumerate(holds) if held)
        return Claim(self._subjects[operand, False], values, missing, int(isinstance(atom, Truth)))

    def _of_values(self, atom: Atom, missing: int) -> Claim:
        operand, given = atom.operand, values_of(atom)
        read = without_keys(operand)
        ranks = self._ranks_in(read.name) if type(read) is Cell else {}
        if any(map(cells.is_missing, ranks)):
            # A cell that says NA is then a value to some tests, and missing to others.
            return stated(condition_text(atom))
        is_text = bool(ranks) if isinstance(atom, Missing) else any(isinstance(value, str) for value in given)
        if (operand, is_text) not in self._subjects:
            labels = {rank: text for text, rank in ranks.items()} if is_text else None
            self._subjects[operand, is_text] = Measure(operand, _domain(read), labels)
        subject = self._subjects[operand, is_text]
        numbers = [ranks[symbol_text(value)] if isinstance(value, str) else value for value in given]
        if isinstance(atom, Truth):
            return Claim(subject, ValueSet.compared("!=", 0.0), missing, bare=1)
        if isinstance(atom, Comparison):
            return Claim(subject, ValueSet.compared(atom.comparator, numbers[0]), missing)
        listed, inverted = ValueSet.of(numbers), isinstance(atom, Membership) and atom.inverted
        return Claim(subject, listed.complement() if inverted else listed, missing)

    def _ranks_in(self, column: str) -> dict[str, float]:
        """The place of each text that the graph compares a column with."""
        if column not in self._ranks:
            feature = self._texts.get(column)
            self._ranks[column] = (
                dict(zip(feature.literals, map(feature.reader, feature.literals), strict=True)) if feature else {}
            )
        return self._ranks[column]
