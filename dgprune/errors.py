"""The errors that dgprune raises for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class DgpruneError(ValueError):
    """Bad input. The message names the cause."""


class ModelError(DgpruneError):
    """A graph, model name or setting is wrong."""


class DataError(DgpruneError):
    """The data is wrong, or does not fit the model."""

    row: int = 0  # within its block, if one row is to blame


class LimitError(DgpruneError):
    """The job is past a stated limit."""


class MemoryLimitError(LimitError):
    """A growing tree is full. The predictor is whole, and holds every round before this one."""


class StateError(DgpruneError):
    """A saved state cannot be read or written."""


class MissingExtraError(DgpruneError, ImportError):
    """An optional library is not installed."""

    def __init__(self, extra: str) -> None:
        super().__init__(f'this needs the {extra} extra: in the dgprune folder, run  pip install ".[{extra}]"')


class DgpruneWarning(UserWarning):
    """Input that is legal but probably not meant."""


def quoted(value: object) -> str:
    """A user's value for a message: short, and with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Users' names for a message, quoted, and no more than `most` of them."""
    every = tuple(names)
    return ", ".join(map(quoted, every[:most])) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest known name, or else the choices."""
    by_folded = {other.casefold(): other for other in known}
    if nearest := get_close_matches(name.casefold()[:100], by_folded, n=1):
        return f"did you mean {quoted(by_folded[nearest[0]])}?"
    return f"the choices are {listed(by_folded.values(), 20)}" if by_folded else "there are none"
