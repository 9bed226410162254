"""The kinds of subject, and how a formula about them is put into words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dgprune.conditions.operands import Cell, CellFunction, Operand
from dgprune.conditions.printing import condition_text
from dgprune.conditions.spelling import Value, value_text
from dgprune.conditions.tests import Comparison, Membership, Missing, Not, Relation, Truth
from dgprune.graphs.wording.formulas import NO, YES, Claim, Formula, Word
from dgprune.graphs.wording.value_sets import FIRST, LAST, End, ValueSet, in_at_least

_SIGNS: dict[tuple[int, ...], str] = {(-1,): "<", (-1, 0): "<=", (0,): "==", (-1, 1): "!=", (0, 1): ">=", (1,): ">"}


class Phrases(NamedTuple):
    """Tests in words, joined by one word."""

    word: Word
    parts: tuple[Phrase, ...]


Phrase = str | Phrases


def _joined(word: Word, phrases: Iterable[Phrase]) -> Phrase:
    parts = [part for phrase in phrases for part in _parts(word, phrase)]
    return parts[0] if len(parts) == 1 else Phrases(word, tuple(parts))


def _parts(word: Word, phrase: Phrase) -> tuple[Phrase, ...]:
    return phrase.parts if isinstance(phrase, Phrases) and phrase.word == word else (phrase,)


def _text(phrase: Phrase, bracketed: bool) -> str:
    if isinstance(phrase, str):
        return phrase
    text = f" {phrase.word} ".join(_text(part, bracketed=True) for part in phrase.parts) or "never"
    return f"({text})" if bracketed else text


def _phrase(formula: Formula) -> Phrase:
    if isinstance(formula, Claim):
        assert isinstance(formula.subject, Statement | Order | Measure)
        return formula.subject.phrase(formula)
    return _joined(formula.word, map(_phrase, formula.parts))


def in_words(formula: Formula, ending: Sequence[str] = ()) -> tuple[str, ...]:
    """The tests that all hold, and then the `ending`. They have the brackets that joining them with `and` needs."""
    steps = [*_parts("and", _phrase(formula)), *ending]
    return tuple(_text(step, bracketed=len(steps) > 1) for step in steps)


def _missing(operand: Operand) -> str:
    """A function of a date is missing just where the date is."""
    return condition_text(Missing(Cell(operand.name, operand.lag) if isinstance(operand, CellFunction) else operand))


def _all_present(operands: Sequence[Operand]) -> Phrase:
    return _joined("and", (f"not {_missing(operand)}" for operand in operands))


def _or_missing(claim: Claim, present: Sequence[Phrase], operands: Sequence[Operand]) -> Phrase:
    """A missing value fails every comparison, so it has to be named if the claim holds for one."""
    return _joined("or", [*present, *map(_missing, operands if claim.missing == YES else ())])


@dataclass(frozen=True)
class Statement:
    """A subject that is 1 where a text holds and 0 elsewhere, and that nothing is merged with."""

    text: str
    denial: str = ""  # if `not` before the text will not do
    domain = range(2)

    def phrase(self, claim: Claim) -> Phrase:
        """The text, or its denial."""
        return self.text if claim.values.within(range(1, 2)) else self.denial or f"not {self.text}"


@dataclass(frozen=True)
class Order:
    """A subject that is -1, 0 or 1 where one operand is below, equal to or above another."""

    operand: Operand
    other: Operand
    domain = range(-1, 2)

    def phrase(self, claim: Claim) -> Phrase:
        """One comparison of the two."""
        signs = tuple(sign for run in claim.values.within(self.domain) for sign in run)
        if len(signs) == len(self.domain):
            return _all_present([self.operand, self.other])
        present = [condition_text(Relation(self.operand, _SIGNS[signs], self.other))] if signs else []
        return _or_missing(claim, present, [self.operand, self.other])


@dataclass(frozen=True, eq=False)
class Measure:
    """An operand as a subject. Its values are numbers, or else stand for the texts or symbols in `labels`."""

    operand: Operand
    domain: range | None = None
    labels: Mapping[float, Value] | None = None

    def phrase(self, claim: Claim) -> Phrase:
        """Ranges and lists of values."""
        if claim.bare < 0 and claim.missing != NO:
            return condition_text(Not(Truth(self.operand)))
        if not claim.values.complement().meets(self.domain):
            return _all_present([self.operand])
        present = [condition_text(Truth(self.operand))] if claim.bare > 0 else self._alternatives(claim.values)
        return _or_missing(claim, present, [self.operand])

    def _alternatives(self, values: ValueSet) -> list[Phrase]:
        if self.domain is not None:
            runs, other_runs = values.within(self.domain), values.complement().within(self.domain)
            count, others = sum(map(len, runs)), sum(map(len, other_runs))
            if count <= 1 or self.labels or values.is_list or values.complement().is_list:
                inverted = others < count
                return self._listed([value for run in (other_runs if inverted else runs) for value in run], inverted)
        # Ranges that only single values part are said as one range, without those values.
        holes = [low.value for low, high in values.complement().ranges if low.value == high.value]
        filled = in_at_least(1, [values, ValueSet.of(holes)]).ranges
        singles = [low.value for low, high in filled if low.value == high.value]
        ranges = [self._range(low, high, holes) for low, high in filled if low.value != high.value]
        return [*ranges, *self._listed(singles)]

    def _range(self, low: End, high: End, holes: Sequence[float]) -> Phrase:
        bounds = []
        if high != LAST:
            lower = "" if low == FIRST else f"{value_text(self._label(low.value))} {'<' if low.above else '<='} "
            bounds.append(lower + self._compared("<=" if high.above else "<", high.value))
        elif low != FIRST:
            bounds.append(self._compared(">" if low.above else ">=", low.value))
        inside = [hole for hole in holes if low.value <= hole <= high.value]
        return _joined("and", [*bounds, *self._listed(inside, inverted=True)])

    def _listed(self, values: Sequence[float], inverted: bool = False) -> list[Phrase]:
        if len(values) <= 1:
            return [self._compared("!=" if inverted else "==", value) for value in values]
        return [condition_text(Membership(self.operand, tuple(map(self._label, values)), inverted))]

    def _compared(self, comparator: str, value: float) -> str:
        return condition_text(Comparison(self.operand, comparator, self._label(value)))

    def _label(self, value: float) -> Value:
        return value if self.labels is None else self.labels[value]
