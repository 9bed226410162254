"""What a model asks of its data. This is all that the readers know of models."""

from collections.abc import Sequence
from typing import NamedTuple


class Needs(NamedTuple):
    """The columns and symbols that a model reads."""

    outcome_columns: Sequence[str]
    names_outcome: bool  # if not, the outcome is a column y or a plain sequence
    outcome_is_y: bool  # as it stands, whether named or not
    columns: Sequence[str] | None  # beside the outcome's; None for all of them
    takes_any_column: bool  # whether it reads all the others too, if there are any
    declared_alphabet: tuple[str, ...] | None
    known_alphabet: tuple[str, ...] | None  # None if only the data can tell
