"""How a model is run, whatever it is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dgprune import limits
from dgprune.errors import LimitError, ModelError, quoted
from dgprune.runs.last import Last


@dataclass(frozen=True)
class Options:
    """The options of a predictor, checked."""

    warmup: int = 0
    memory: int = limits.DEFAULT_MEMORY
    hindsight: bool = True  # False drops whatever only a report needs
    absent_is_missing: bool = False  # for a key that a single round's x lacks
    group: str | None = None  # the column whose values each have a history of their own
    delay: int | str = 0  # the rows by which outcomes are late, or the column of the days that they arrive after
    last: Last | None = None  # the end of the run that a report also scores alone
    keep_rounds: bool = True  # False keeps only the totals of the experts' advice

    def __post_init__(self) -> None:
        if not isinstance(self.warmup, int | np.integer) or not 0 <= self.warmup < 2**62:
            raise ModelError(f"warmup must be a whole number from 0, not {self.warmup!r}")
        if not 2**20 <= self.memory <= limits.MOST_MEMORY:
            raise LimitError(f"the memory limit must lie between 1 MiB and {limits.MOST_MEMORY >> 30} GiB")
        if not isinstance(self.delay, str) and not _is_count(self.delay):
            raise ModelError(f"a delay is a whole number of rows from 0, or a column's name, not {quoted(self.delay)}")
        if not isinstance(self.group, str | None):
            raise ModelError(f"group must be a column's name, not {quoted(self.group)}")

    @property
    def labels(self) -> list[str]:
        """The columns of the groups and of the days."""
        return [name for name in (self.group, self.delay) if isinstance(name, str)]

    def refuse_outcome_as_label(self, is_outcome: Callable[[str], bool]) -> None:
        """A row's group and its day must be known before its outcome is."""
        for name in filter(is_outcome, self.labels):
            raise ModelError(f"{quoted(name)} is the outcome, so groups or a delay by it would give the answer away")

    @property
    def interleaves(self) -> bool:
        """Whether the round before a row may be no part of its history: of another group, or not yet arrived."""
        return self.group is not None or bool(self.delay)


def _is_count(number: object) -> bool:
    return isinstance(number, int | np.integer) and not isinstance(number, bool) and 0 <= int(number) < 2**62
