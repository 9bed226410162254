"""The kinds of subject, and how a formula about them is put into words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dgprune.conditions.operands import Cell, CellFunction, Operand
from dgprune.conditions.printing import condition_text
from dgprune.conditions.spelling import Value, value_text
from dgprune.conditions.tests import Comparison, Missing, Not, Truth
from dgprune.graphs.wording.formulas import NO, YES, Claim, Formula, Word
from dgprune.graphs.wording.value_sets import FIRST, LAST, End, ValueSet, in_at_least


class Phrases(NamedTuple):
    """Tests in words, joined by one word."""

    word: Word
    parts: tuple["Phrase", ...]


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
        assert isinstance(formula.subject, Statement | Measure)
        return formula.subject.phrase(formula)
    return _joined(formula.word, map(_phrase, formula.parts))


def in_words(formula: Formula, ending: Sequence[str] = ()) -> tuple[str, ...]:
    """The tests that all hold, and then the `ending`. They have the brackets that joining them with `and` needs."""
    steps = [*_parts("and", _phrase(formula)), *ending]
    return tuple(_text(step, bracketed=len(steps) > 1) for step in steps)


@dataclass(frozen=True)
class Statement:
    """A subject that is 1 where a text holds and 0 elsewhere, and that nothing is merged with."""

    text: str
    domain = range(2)

    def phrase(self, claim: Claim) -> Phrase:
        """The text, or its denial."""
        return self.text if claim.values.within(range(1, 2)) else f"not {self.text}"


@dataclass(frozen=True, eq=False)
class Measure:
    """An operand as a subject. Its values are numbers, or else stand for the texts or symbols in `labels`."""

    operand: Operand
    domain: range | None = None
    labels: Mapping[float, Value] | None = None

    def phrase(self, claim: Claim) -> Phrase:
        """A missing value fails every comparison, so it has to be named if the claim holds for one."""
        if claim.bare < 0 and claim.missing != NO:
            return condition_text(Not(Truth(self.operand)))
        missing = [condition_text(Missing(operand)) for operand in self._needs]
        if not self._can_be(claim.values.complement()):
            return _joined("and", (f"not {text}" for text in missing))
        present = [condition_text(Truth(self.operand))] if claim.bare > 0 else self._alternatives(claim.values)
        return _joined("or", [*present, *(missing if claim.missing == YES else ())])

    @property
    def _needs(self) -> tuple[Operand, ...]:
        """What must have a value for this to have one."""
        operand = self.operand
        return (Cell(operand.name, operand.lag) if isinstance(operand, CellFunction) else operand,)

    def _can_be(self, values: ValueSet) -> bool:
        return bool(values.ends if self.domain is None else values.within(self.domain))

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
        listed = ", ".join(value_text(self._label(value)) for value in values)
        return [f"{self.operand} {'not in' if inverted else 'in'} {{{listed}}}"]

    def _compared(self, comparator: str, value: float) -> str:
        return condition_text(Comparison(self.operand, comparator, self._label(value)))

    def _label(self, value: float) -> Value:
        return value if self.labels is None else self.labels[value]
