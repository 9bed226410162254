"""Which of a table's columns are known before the outcome of their row, for models that choose their own columns."""

from collections.abc import Iterable, Sequence
from typing import Literal

from dgprune import text
from dgprune.errors import ModelError, quoted

Known = tuple[str, ...] | Literal["all"]


def checked_known(known: str | Iterable[str] | None) -> Known:
    """From "all", one name, several, or None."""
    if known is None or isinstance(known, str):
        return "all" if known == "all" else () if known is None else (known,)
    if not isinstance(known, Iterable):
        raise ModelError(f'known must be "all" or the names of columns, not {quoted(known)}')
    return tuple(dict.fromkeys(map(str, known)))


def leak_notes(known: Sequence[str], gives_away: Sequence[str], any_asked_for: bool) -> list[str]:
    """What a reader must know about leaks, given the columns that were read in their own row."""
    if not known:
        advice = "" if any_asked_for else " --known lifts that."
        return [f"It reads columns from earlier rows only, so nothing can leak.{advice}"]
    notes, one = [f"Assumed known in advance: {text.some(known, 20)}."], len(gives_away) == 1
    if gives_away:
        notes.append(
            f"{', '.join(gives_away)} all but {'gives' if one else 'each give'} the answer away."
            f" Check that {'it is' if one else 'they are'} really known before the outcome."
        )
    return notes
