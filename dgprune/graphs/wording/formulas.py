"""Claims about single subjects, joined by and and or, and kept as simple as they can quickly be made.

If a test never met a missing value, it makes no difference to the run whether a claim holds for one. Each such claim
may then be read in EITHER way, so a simplification is made only if it is right for one way and can be kept to that.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from dgprune.graphs.wording.value_sets import ValueSet, in_at_least

Word = Literal["and", "or"]

# Whether a claim holds for a missing value. `and` takes the least of these, and `or` the greatest.
NO, EITHER, YES = -1, 0, 1


class Subject(Protocol):
    """What a claim is about."""

    @property
    def domain(self) -> range | None:
        """The values that it can have, if they are whole numbers."""


class Claim(NamedTuple):
    """That a subject has one of some values."""

    subject: Subject
    values: ValueSet
    missing: int
    bare: int = 0  # 1 if the subject's name alone says it, as in `windy`, and -1 for `not windy`

    def opposite(self) -> Claim:
        """That it has none of them."""
        return Claim(self.subject, self.values.complement(), -self.missing, -self.bare)


class Group(NamedTuple):
    """Formulas joined by one word. No part is a group with the same word, and no two claims have one subject."""

    word: Word
    parts: tuple[Formula, ...]


Formula = Claim | Group
ALWAYS, NEVER = Group("and", ()), Group("or", ())


def opposite(formula: Formula) -> Formula:
    """The formula that holds where this one does not."""
    if isinstance(formula, Claim):
        return formula.opposite()
    return Group("or" if formula.word == "and" else "and", tuple(map(opposite, formula.parts)))


def parts_of(word: Word, formula: Formula) -> tuple[Formula, ...]:
    """What `word` joins to make the formula."""
    return formula.parts if isinstance(formula, Group) and formula.word == word else (formula,)


def claims_in(formula: Formula) -> Iterator[Claim]:
    """Each claim, as often as it occurs."""
    if isinstance(formula, Claim):
        yield formula
    else:
        for part in formula.parts:
            yield from claims_in(part)


def joined(word: Word, formulas: Iterable[Formula]) -> Formula:
    """Claims on one subject become one, in the place of the first. What the other parts settle is dropped."""
    decisive = NEVER if word == "and" else ALWAYS
    while True:
        alike = defaultdict[object, list[Formula]](list)
        for part in (part for formula in formulas for part in parts_of(word, formula)):
            alike[part.subject if isinstance(part, Claim) else part].append(part)
        merged = (_settled(_merged(word, each)) if isinstance(each[0], Claim) else each[0] for each in alike.values())
        parts = [part for formula in merged for part in parts_of(word, formula)]
        if decisive in parts:
            return decisive
        claims = {part.subject: part for part in parts if isinstance(part, Claim)}
        groups = {part for part in parts if isinstance(part, Group)}
        opposites = set(map(opposite, groups))
        if not groups.isdisjoint(opposites):
            return decisive
        formulas = [_beside(word, claims, groups, opposites, part) if part in groups else part for part in parts]
        if formulas == parts:
            return parts[0] if len(parts) == 1 else Group(word, tuple(parts))


def factored(alternatives: Sequence[Formula]) -> Formula:
    """The alternatives joined by or, with what several of them share said once."""
    options = [parts_of("and", part) for each in alternatives for part in parts_of("or", each)]
    counts = Counter(part for option in options for part in option)
    if max(counts.values(), default=0) < 2:
        return joined("or", alternatives)
    ((commonest, _),) = counts.most_common(1)
    having, others = ([option for option in options if (commonest in option) == side] for side in (True, False))
    everywhere = set(having[0]).intersection(*having)
    rests = [Group("and", tuple(part for part in option if part not in everywhere)) for option in having]
    shared = [part for part in having[0] if part in everywhere]
    first = joined("and", [*shared, factored([joined("and", [rest]) for rest in rests])])
    return joined("or", [first, factored([joined("and", option) for option in others])])


def _merged(word: Word, formulas: Sequence[Formula]) -> Claim:
    """One claim for several on the same subject."""
    claims = [claim for formula in formulas for claim in claims_in(formula)]
    if len(claims) == 1:
        return claims[0]
    values = in_at_least(len(claims) if word == "and" else 1, [claim.values for claim in claims])
    missing = (min if word == "and" else max)(claim.missing for claim in claims)
    bare = next((claim.bare for claim in claims if claim.bare and claim.values == values), 0)
    return Claim(claims[0].subject, values, missing, bare)


def _can_be_never(claim: Claim) -> bool:
    return claim.missing != YES and not claim.values.meets(claim.subject.domain)


def _settled(claim: Claim) -> Formula:
    return NEVER if _can_be_never(claim) else ALWAYS if _can_be_never(claim.opposite()) else claim


def _beside(
    word: Word, claims: Mapping[Subject, Claim], groups: Container[Group], opposites: Container[Formula], group: Formula
) -> Formula:
    """A group matters only where the other parts of an `and` hold, or where those of an `or` fail."""
    assumed, denied = (ALWAYS, NEVER) if word == "and" else (NEVER, ALWAYS)

    def simplified(part: Formula) -> Formula:
        if isinstance(part, Group):
            if part is not group and (part in groups or part in opposites):
                return assumed if part in groups else denied
            inner = tuple(map(simplified, part.parts))
            return part if inner == part.parts else joined(part.word, inner)
        if (other := claims.get(part.subject)) is None:
            return part
        known, asked = (other, part) if word == "and" else (other.opposite(), part.opposite())
        if _can_be_never(_merged("and", [known, asked])):
            return denied
        # Here the loosest reading of what is known must lie within the loosest reading of what is asked.
        outside = _merged("and", [known, asked.opposite()])._replace(missing=NO)
        return assumed if _can_be_never(outside) and (known.missing == NO or asked.missing != NO) else part

    return simplified(group)
