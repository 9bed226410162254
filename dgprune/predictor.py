"""A model that learns as it goes."""

import os
import threading
from collections.abc import Iterable
from typing import Any

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.data.arranging import named_for
from dgprune.data.arrays import as_table
from dgprune.data.tables import Array, Table
from dgprune.errors import DgpruneError
from dgprune.runs.continuations import continuations
from dgprune.runs.engine import Engine, Forecasts, Rounds
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.options import Options
from dgprune.runs.report import Report
from dgprune.saving import files
from dgprune.sizes import byte_count
from dgprune.starting import start


class Predictor:
    """Takes single rounds or blocks of them, with the same numbers either way.

    The first `warmup` rounds of each sequence are history only. `memory` limits a growing tree: bytes, or "500M".
    Without `hindsight` it keeps nothing that only `report` needs. A column that one round's `x` lacks is
    an error unless `absent_is_missing`.

    >>> import dgprune
    >>> predictor = dgprune.Predictor(dgprune.markov(1))
    >>> predictor.run([1, 1, 1]).tolist()
    [0.5, 0.5, 0.75]
    >>> predictor.update(0)
    >>> predictor.predict()
    0.5
    """

    def __init__(
        self,
        model: Model | str,
        *,
        alphabet: Iterable[object] | None = None,
        warmup: int = 0,
        memory: int | str = limits.DEFAULT_MEMORY,
        hindsight: bool = True,
        absent_is_missing: bool = False,
    ) -> None:
        self.engine: Engine = start(
            with_alphabet(named_model(model), alphabet),
            Options(warmup, byte_count(memory), hindsight, absent_is_missing),
        )
        self.consumed: dict[str, Any] = {}  # what a job has recorded of its input
        self.revisions: dict[str, str] = {}  # of each file that this predictor came from or went to
        self._peeking = threading.Lock()

    @property
    def model(self) -> Model:
        return self.engine.model

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self.engine.alphabet.symbols

    @property
    def rows(self) -> int:
        """How many rounds have gone by, scored or not."""
        return self.engine.rows

    def predict(self, x: Any = None) -> Any:
        """The probability of the second symbol, or an array for a larger alphabet. Changes nothing."""
        return self._shortcut("predict")(x)

    def update(self, outcome: Any, x: Any = None) -> None:
        """Learn one round. An outcome of None moves on without learning."""
        self._shortcut("update")(outcome, x)

    def _shortcut(self, name: str) -> Any:
        """Later calls go straight to the engine, which saves a tenth of a round's time."""
        method = getattr(self.engine.steps, name)
        if type(self) is Predictor:
            setattr(self, name, method)
        return method

    def run(self, y: Any = None, X: Any = None) -> Array:
        """Predict and learn a block of rounds. Bad input is refused before anything is learned."""
        return self._squeezed(self.feed(self.read(named_for(as_table(y, X, self.alphabet), self.model.needs))))

    def predict_many(self, X: Any) -> Array:
        """What `predict` says for each row of X, as if each came next. Changes nothing, so threads may share it."""
        table = named_for(as_table(None, X), self.model.needs)
        with self._peeking:  # the engine's scratch space is for one at a time
            return self._squeezed(self.engine.peek(table))

    def restart(self) -> None:
        """Begin another sequence: learning carries over and the history starts again."""
        self.engine.restart()

    def ahead(self, steps: int) -> dict[tuple[str, ...], float]:
        """The probability of each way that the next `steps` symbols can go."""
        return continuations(self.engine, steps)

    def report(self) -> Report:
        """The report so far. Later rounds do not change it."""
        if not self.engine.options.hindsight:
            raise DgpruneError("this predictor was made with hindsight=False, so it cannot report")
        return self.engine.copy().report()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replace `path` in one step. Refuses if another run has changed the file since this one read it."""
        files.save(files.State(self.engine, self.consumed, self.revisions), path)

    @staticmethod
    def load(
        path: str | os.PathLike[str], model: Model | str | None = None, *, memory: int | str = limits.DEFAULT_MEMORY
    ) -> "Predictor":
        """Resume a saved predictor. If given, `model` must be the saved one; it is needed if that holds functions."""
        return Predictor.resumed(files.load(path, None if model is None else named_model(model), byte_count(memory)))

    @staticmethod
    def resumed(state: files.State) -> "Predictor":
        """The predictor that goes on from a state that has been read."""
        predictor = Predictor.__new__(Predictor)
        predictor.__setstate__((state.engine, state.consumed))
        predictor.revisions = state.revisions
        return predictor

    def read(self, table: Table) -> Rounds:
        return self.engine.read(table)

    def feed(self, rounds: Rounds, p: bool = True, losses: bool = False, weights: bool = False) -> Forecasts:
        self.engine.admit(rounds)
        out = self.engine.forecasts(len(rounds), p, losses, weights)
        self.engine.feed(rounds, out)
        return out

    @staticmethod
    def _squeezed(out: Forecasts) -> Array:
        return out.p[:, 0] if out.p.shape[1] == 1 else out.p

    def __getstate__(self) -> tuple[Any, ...]:
        return self.engine, self.consumed

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.engine, self.consumed = state
        self.revisions, self._peeking = {}, threading.Lock()

    def __repr__(self) -> str:
        return f"<dgprune predictor of {self.model.name!r} after {self.rows:,} rounds>"
