"""The end of a run, as `--last` names it."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import NamedTuple

from dgprune.errors import ModelError, quoted


class Last(NamedTuple):
    """A number of scored rounds, or a percentage of them. `str` gives it as it is typed."""

    number: Decimal
    percent: bool

    def of(self, rounds: int) -> int:
        """How many of a run's scored rounds that is. A part of one counts as one."""
        return math.ceil(Fraction(self.number) * rounds / 100) if self.percent else min(int(self.number), rounds)

    def __str__(self) -> str:
        return f"{self.number:f}{'%' if self.percent else ''}"


def checked_last(last: int | str | Last | None) -> Last | None:
    """From a whole number, or a text such as "500" or "20%"."""
    if last is None or isinstance(last, Last):
        return last
    text = str(last).strip() if isinstance(last, str | Integral) else ""
    if re.fullmatch("[0-9]{1,100}", text) and int(text):
        return Last(Decimal(text), percent=False)
    if (found := re.fullmatch(r"([0-9]{0,3}\.?[0-9]{1,30}) ?%", text)) and 0 < Decimal(found[1]) <= 100:
        return Last(Decimal(found[1]), percent=True)
    raise ModelError(
        "--last (last= in Python) must be a whole number of rounds from 1, or a percentage above 0 and up to 100"
        f" such as '20%', not {quoted(last)}"
    )
