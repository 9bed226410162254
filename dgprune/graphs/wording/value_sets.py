"""Sets of numbers that are made of ranges and single values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class End(NamedTuple):
    """A place between numbers: just below a value, or just above it."""

    value: float
    above: bool


FIRST, LAST = End(-math.inf, above=False), End(math.inf, above=True)


class ValueSet(NamedTuple):
    """The numbers from the first end to the second, from the third to the fourth, and so on."""

    ends: tuple[End, ...] = ()

    @classmethod
    def of(cls, values: Iterable[float]) -> ValueSet:
        """Just these values."""
        return cls(tuple(End(value, above) for value in sorted(set(values)) for above in (False, True)))

    @classmethod
    def compared(cls, comparator: str, value: float) -> ValueSet:
        """The numbers x for which `x comparator value` holds."""
        if comparator in ("==", "!="):
            found = cls.of([value])
        else:
            found = cls((FIRST, End(value, above=comparator in ("<=", ">"))))
        return found.complement() if comparator in ("!=", ">", ">=") else found

    def complement(self) -> ValueSet:
        """All the other numbers."""
        return ValueSet(tuple(sorted({FIRST, LAST}.symmetric_difference(self.ends))))

    @property
    def ranges(self) -> list[tuple[End, End]]:
        """The lower and upper end of each part."""
        return list(zip(self.ends[::2], self.ends[1::2], strict=True))

    @property
    def is_list(self) -> bool:
        """Whether it has single values only."""
        return all(low.value == high.value for low, high in self.ranges)

    @property
    def is_single(self) -> bool:
        """Whether it has just one value."""
        return len(self.ends) == 2 and self.is_list

    def meets(self, domain: range | None) -> bool:
        """Whether it has any value, or any in a domain."""
        return bool(self.ends if domain is None else self.within(domain))

    def within(self, domain: range) -> list[range]:
        """Its runs of whole numbers in a domain."""

        def next_whole(end: End) -> int:
            value = min(max(end.value, domain.start - 1), domain.stop)
            return min(max(math.floor(value) + 1 if end.above else math.ceil(value), domain.start), domain.stop)

        return [run for low, high in self.ranges if (run := range(next_whole(low), next_whole(high)))]


def in_at_least(count: int, sets: Sequence[ValueSet]) -> ValueSet:
    """The numbers that are in so many of the sets: 1 for their union, and all for their intersection."""
    changes = defaultdict[End, int](int)
    for each in sets:
        for low, high in each.ranges:
            changes[low] += 1
            changes[high] -= 1
    ends, depth = [], 0
    for end, change in sorted(changes.items()):
        if (depth >= count) != (depth + change >= count):
            ends.append(end)
        depth += change
    return ValueSet(tuple(ends))
