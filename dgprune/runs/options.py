"""How a model is run, whatever it is."""

from dataclasses import dataclass

import numpy as np

from dgprune import limits
from dgprune.errors import LimitError, ModelError
from dgprune.runs.last import Last


@dataclass(frozen=True)
class Options:
    """The options of a predictor, checked."""

    warmup: int = 0
    memory: int = limits.DEFAULT_MEMORY
    hindsight: bool = True  # False drops whatever only a report needs
    absent_is_missing: bool = False  # for a key that a single round's x lacks
    last: Last | None = None  # the end of the run that a report also scores alone

    def __post_init__(self) -> None:
        if not isinstance(self.warmup, int | np.integer) or not 0 <= self.warmup < 2**62:
            raise ModelError(f"warmup must be a whole number from 0, not {self.warmup!r}")
        if not 2**20 <= self.memory <= limits.MOST_MEMORY:
            raise LimitError(f"the memory limit must lie between 1 MiB and {limits.MOST_MEMORY >> 30} GiB")
