"""A model that learns as it goes."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from dgprune import limits
from dgprune.catalogue import model as named_model
from dgprune.data.arranging import named_for
from dgprune.data.arrays import as_table
from dgprune.data.tables import Array, Table
from dgprune.ensembles.auto import with_known
from dgprune.errors import DataError, DgpruneError, ModelError
from dgprune.experts.suiting import is_open, suited_method
from dgprune.runs.continuations import continuations
from dgprune.runs.engine import Engine, Forecasts, Rounds, check_forecast_cells
from dgprune.runs.last import Last, checked_last
from dgprune.runs.model import Model, with_alphabet
from dgprune.runs.options import Options
from dgprune.runs.report import Report, squeezed
from dgprune.sizes import byte_count
from dgprune.starting import start
lazy from dgprune.frozen.engines import frozen
lazy from dgprune.saving import files
lazy from dgprune.saving.files import State

_CELLS = 2**18  # of each member's forecasts at a time, in an ensemble


class Predictor:
    """Learns as it goes. It takes single rounds or blocks of them, with the same numbers either way.

    Args:
        model: A model, or its name.
        alphabet: The symbols, in order. Default: the model's, or else 0 and 1.
        warmup: How many rounds at the start of each sequence are history only.
        memory: The limit for a growing tree: bytes, or a size such as "500M".
        hindsight: False keeps nothing that only `report` needs.
        absent_is_missing: Whether one round's `x` may leave out columns. If not, that is an error.
        group: A column whose values each have a history of their own. Their rounds may come in any order.
        delay: Learn each outcome only after so many more rounds or, given a column, once its value changes.
        last: Have reports also score the latest rounds alone: a number of them, or a percentage such as "20%".
        known: For auto, the columns that are known before their row's outcome, or "all".
        keep_rounds: False keeps only the totals of experts' advice, so memory is bounded and a report says less.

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
        group: str | None = None,
        delay: int | str = 0,
        last: int | str | Last | None = None,
        known: str | Iterable[str] | None = None,
        keep_rounds: bool = True,
    ) -> None:
        if last is not None and not hindsight:
            raise ModelError("last= adds to a report, and a predictor with hindsight=False cannot report")
        self.engine: Engine = start(
            with_known(with_alphabet(named_model(model), alphabet), known),
            Options(
                warmup, byte_count(memory), hindsight, absent_is_missing, group, delay, checked_last(last), keep_rounds
            ),
        )
        self.consumed: dict[str, Any] = {}  # what a job has recorded of its input
        self.revisions: dict[str, str] = {}  # of each file that this predictor came from or went to
        self._peeking = threading.Lock()
        self._seats: set[int] = set()  # of the frozen engines that are in use

    @property
    def model(self) -> Model:
        """The model, with its alphabet."""
        return self.engine.model

    @property
    def alphabet(self) -> tuple[str, ...]:
        """The symbols, in the order of the forecasts."""
        return self.engine.alphabet.symbols

    @property
    def rows(self) -> int:
        """How many rounds have gone by, scored or not."""
        return self.engine.rows

    def predict(self, x: Any = None) -> Any:
        """Forecast the next round. Changes nothing.

        Args:
            x: The row's columns, as a dict.

        Returns:
            The probability of the second symbol, an array for a larger alphabet, or the forecast of a real outcome.

        >>> import dgprune
        >>> dgprune.Predictor("markov:0").predict()
        0.5
        """
        if self._is_open:
            return self._suited_to_round(None, x).steps.predict(x)
        return self._shortcut("predict")(x)

    def update(self, outcome: Any, x: Any = None) -> None:
        """Learn one round.

        Args:
            outcome: What happened. None moves on without learning.
            x: The row's columns, as a dict. It must also hold those that later rounds read with a lag.

        >>> import dgprune
        >>> predictor = dgprune.Predictor("markov:0")
        >>> predictor.update(1)
        >>> predictor.predict()
        0.75
        """
        if self._is_open:
            (engine := self._suited_to_round(outcome, x)).steps.update(outcome, x)
            self.engine = engine
        else:
            self._shortcut("update")(outcome, x)

    @property
    def _is_open(self) -> bool:
        """Whether the first round may yet tell a method its symbols, or auto that its outcomes are real."""
        return not self.rows and is_open(self.model)

    def _suited_to(self, table: Table) -> Engine:
        """The engine for a run that begins with this table."""
        model = suited_method(self.model, table) if self._is_open else self.model
        return self.engine if model is self.model else start(model, self.engine.options)

    def _suited_to_round(self, outcome: Any, x: Any) -> Engine:
        try:
            row = dict(x) if hasattr(x, "keys") else {f"x{place}": value for place, value in enumerate(x)}
            return self._suited_to(as_table(None if outcome is None else [outcome], [row]))
        except DataError, TypeError:  # the engine says better what is wrong
            return self.engine

    def _shortcut(self, name: str) -> Any:
        """Later calls go straight to the engine, which saves a tenth of a round's time."""
        method = getattr(self.engine.steps, name)
        if type(self) is Predictor:
            setattr(self, name, method)
        return method

    def run(self, y: Any = None, X: Any = None) -> Array:
        """Predict and learn a block of rounds. Bad input is refused before anything is learned.

        Args:
            y: The outcomes, as for `evaluate`.
            X: The table, as for `evaluate`.

        Returns:
            Each round's forecast, made before its outcome was learned.

        >>> import dgprune
        >>> dgprune.Predictor("markov:0").run([1, 0]).tolist()
        [0.5, 0.75]
        """
        return squeezed(self.feed(self.read(self._named(as_table(y, X, self.alphabet)))).p)

    def predict_many(self, X: Any) -> Array:
        """Forecast each row as if it came next. Changes nothing, so threads may share it.

        Args:
            X: The table, as for `evaluate`.

        Returns:
            What `predict` says for each row.

        >>> import dgprune
        >>> graph = dgprune.parse("node n = none if x > 1 then a else b\\nnode a = 0.9\\nnode b = 0.2")
        >>> dgprune.Predictor(graph).predict_many({"x": [0, 5]}).tolist()
        [0.2, 0.9]
        """
        table = self._named(as_table(None, X))
        check_forecast_cells(table.rows, len(self.alphabet))
        with self._peeking:  # the engine's scratch space is for one at a time
            return squeezed(self._suited_to(table).peek(table).p)

    def _named(self, table: Table) -> Table:
        return named_for(table, self.model.needs, self.engine.options.labels)

    def restart(self) -> None:
        """Begin another sequence: learning carries over and the history starts again, in every group.

        >>> import dgprune
        >>> predictor = dgprune.Predictor("markov:1")
        >>> _ = predictor.run([1, 0, 0, 0])
        >>> predictor.restart()
        >>> predictor.predict()  # the one sequence so far began with 1
        0.75
        """
        self.engine.restart()

    def ahead(self, steps: int) -> dict[tuple[str, ...], float]:
        """Look several rounds ahead. Changes nothing.

        Args:
            steps: How many symbols.

        Returns:
            The probability of each way that they can go.

        >>> import dgprune
        >>> dgprune.Predictor("markov:0").ahead(2)["1", "1"]
        0.375
        """
        return continuations(self.engine, steps)

    def report(self) -> Report:
        """The report so far. Later rounds do not change it.

        >>> import dgprune
        >>> predictor = dgprune.Predictor("markov:0")
        >>> predictor.update(1)
        >>> round(predictor.report().loss, 3)
        0.693
        """
        if not self.engine.options.hindsight:
            raise DgpruneError("this predictor was made with hindsight=False, so it cannot report")
        return self.engine.copy().report()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save all that has been learned. Refuses if another run has changed the file since this one read it.

        Args:
            path: The state file, which is replaced in one step.

        >>> import dgprune
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     dgprune.Predictor("auto").save(f"{folder}/new.state")
        """
        files.save(files.State(self.engine, self.consumed, self.revisions), path)

    @staticmethod
    def load(
        path: str | os.PathLike[str], model: Model | str | None = None, *, memory: int | str = limits.DEFAULT_MEMORY
    ) -> Predictor:
        """Resume a saved predictor.

        Args:
            path: The state file.
            model: If given, it must be the saved model. It is needed if that holds Python functions.
            memory: The limit for a growing tree: bytes, or a size such as "500M".

        Returns:
            A predictor that goes on as the saved one would have, bit for bit.

        >>> import dgprune
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     dgprune.Predictor("markov:2").save(f"{folder}/new.state")
        ...     dgprune.Predictor.load(f"{folder}/new.state").model.name
        'markov:2'
        """
        return Predictor.resumed(files.load(path, None if model is None else named_model(model), byte_count(memory)))

    @staticmethod
    def resumed(state: State) -> Predictor:
        """The predictor that goes on from a state that has been read."""
        predictor = Predictor.__new__(Predictor)
        predictor.__setstate__((state.engine, state.consumed))
        predictor.revisions = state.revisions
        return predictor

    def read(self, table: Table) -> Rounds:
        """Check and encode a block, learning nothing."""
        self.engine.options.refuse_outcome_as_label(table.holds_outcomes)
        rounds = (engine := self._suited_to(table)).read(table)
        self.engine = engine
        return rounds

    def feed(self, rounds: Rounds, p: bool = True, losses: bool = False, weights: bool = False) -> Forecasts:
        """Learn a block that has been read, and return the results that are asked for."""
        symbols = len(self.alphabet)
        if p:
            check_forecast_cells(len(rounds), symbols)
        self.engine.admit(rounds)
        out = self.engine.forecasts(len(rounds), p, losses, weights)
        if not p or symbols <= limits.FEW_SYMBOLS:
            self.engine.feed(rounds, out)
            return out
        for first in range(0, len(rounds), step := max(_CELLS // symbols, 1)):
            self.engine.feed(rounds, out, first, min(first + step, len(rounds)))
        return out

    @contextmanager
    def frozen(self, samples: bool = False) -> Iterator[Engine]:
        """An engine that scores, or else `samples`, with what has been learned. Each thread may have its own."""
        with self._peeking:  # making a seat may move the engine's arrays
            seat = min(set(range(len(self._seats) + 1)) - self._seats)
            engine = frozen(self.engine, seat, samples)
            self._seats.add(seat)
        try:
            yield engine
        finally:
            with self._peeking:
                self._seats.remove(seat)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.engine, self.consumed

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.engine, self.consumed = state
        self.revisions, self._peeking, self._seats = {}, threading.Lock(), set()

    def __repr__(self) -> str:
        return f"<dgprune predictor of {self.model.name!r} after {self.rows:,} rounds>"
