"""`score`, for data in Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dgprune.data import columns
from dgprune.data.arranging import arranged
from dgprune.errors import ModelError, quoted
from dgprune.evaluation import given_data
from dgprune.predictor import Predictor
from dgprune.scoring.passes import Scoring

Trained = Predictor | str | os.PathLike[str]


class Scores(dict[str, Any]):
    """The columns of the score command, by name, ready to be made a frame. Numbers are arrays, and labels are lists.

    Attributes:
        unseen_symbols: For each model by name, how often it met each symbol that is not in its alphabet.
        notes: The same in words, with the loss that such a symbol is charged.
    """

    unseen_symbols: dict[str, dict[str, int]]
    notes: list[str]


def by_name(trained: Trained | Sequence[Trained] | Mapping[Any, Trained]) -> dict[str, Predictor]:
    """Unless they come with names, a file has its own without the ending, and a predictor in a list has its place."""
    if isinstance(trained, Mapping):
        names, items = list(map(str, trained)), list(trained.values())
    elif isinstance(trained, Predictor):
        names, items = [trained.model.name], [trained]
    else:
        items = list(trained) if isinstance(trained, Sequence) and not isinstance(trained, str) else [trained]
        names = [str(item if isinstance(item, str | os.PathLike) else place) for place, item in enumerate(items)]
        if len(set(stems := [Path(name).stem for name in names])) == len(names):
            names = stems
    for name in (name for place, name in enumerate(names) if name in names[:place]):
        raise ModelError(f"{quoted(name)} is given twice")
    return dict(zip(names, map(_predictor, items), strict=True))


def _predictor(trained: Any) -> Predictor:
    if not isinstance(trained, Predictor | str | os.PathLike):
        raise ModelError(f"scoring takes a predictor or the file of a saved one, not {quoted(trained)}")
    return trained if isinstance(trained, Predictor) else Predictor.load(trained)


def score(
    trained: Trained | Sequence[Trained] | Mapping[Any, Trained],
    y: Any = None,
    X: Any = None,
    *,
    sequences: Iterable[Any] | None = None,
    groups: Any = None,
    window: int | None = None,
    order_by: str | None = None,
    keep_order: bool = False,
) -> Scores:
    """Score each sequence with what has been learned. Changes nothing, so threads may share a predictor.

    Args:
        trained: A predictor or a state file. Several, in a list or in a dict by name, make a classifier.
        y: The outcomes of one sequence, as for `evaluate`.
        X: The table, as for `evaluate`.
        sequences: Several sequences, in place of y. The keys of a dict, or a series' index, are their ids.
        groups: A column's name, or a label for each row. Default: the column that training had.
        window: Give a row for each stretch of so many rounds. The history runs on from one to the next.
        order_by: A column to sort the rows by.
        keep_order: Take the rows as they come. Otherwise a table whose dates run backwards is refused.

    Returns:
        A dict of columns, with a row for each sequence that is not empty.

    >>> import dgprune
    >>> predictor = dgprune.train("markov:1", "AB" * 50)
    >>> scores = dgprune.score(predictor, sequences={"usual": "ABAB", "odd": "ABBA"})
    >>> scores["id"], scores["loss"].round(2).tolist(), scores["worst_position"].tolist()
    (['usual', 'odd'], [0.32, 4.91], [0, 2])
    """
    scoring = Scoring(by_name(trained), window)
    table, roles = given_data(scoring.reader, y, X, sequences, groups, 0, order_by, keep_order)
    roles = scoring.roles(roles, is_table=bool(table.names) and not table.unrolled)
    blocks = list(scoring.blocks(arranged([table], scoring.needs, roles), roles.group, first_id=0))
    scores = Scores()
    for name in blocks[0]:
        column = columns.joined([block[name] for block in blocks])
        scores[name] = column if isinstance(column, np.ndarray) and name != "id" else columns.values_of(column)
    scores.unseen_symbols, scores.notes = scoring.unseen, scoring.notes
    return scores
