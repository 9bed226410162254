"""A panel's rounds one at a time."""

import math
import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dgprune.data import cells
from dgprune.data.tables import respelled_names
from dgprune.errors import DataError, quoted
from dgprune.experts.columns import holds_forecasts
from dgprune.experts.kernels.rounds import ExpertBatch
from dgprune.experts.kernels.stepping import expert_step
from dgprune.jit.compiling import bind
from dgprune.runs.outcomes import one_symbol
from dgprune.runs.packing import NOT_PLAIN, are_doubles

if TYPE_CHECKING:
    from dgprune.experts.engine import ExpertEngine

_GROWING = ("universal-share", "universal-mixture", "hmm")


class ExpertSteps:
    def __init__(self, engine: "ExpertEngine") -> None:
        self._engine, self._grows = engine, engine.method.kind in _GROWING
        self._outcomes = {} if engine.real or engine.method.alphabet else {0: 0.0, 1: 1.0}
        self._bound: object = None
        self._loss: Any = [math.nan]
        self._last_who: Sequence[int] = ()

    def predict(self, x: Any = None) -> Any:
        if self._engine.machine is None:
            return self._engine.trial(self._first_experts(x) or ("nobody",)).steps.predict(x)
        return self._round(math.nan, x, True)[0]

    def update(self, outcome: Any, x: Any = None) -> None:
        engine = self._engine
        try:
            number = self._outcomes[outcome]
        except (KeyError, TypeError):
            number = self._outcome(outcome)
        if engine.machine is None:
            self._settle(x)
        if self._grows:
            self._awake(x)
            engine.make_room(1)
        _, who, values = self._round(number, x, False)
        if engine.options.hindsight:
            engine.history.steps.append((number, self._loss[0], who, values))

    def _first_experts(self, x: Any) -> tuple[str, ...]:
        """Those in x, and any others that the prior names."""
        hidden, prior = self._engine.hidden, self._engine.method.prior
        row = self._named(x)
        names = [name for name, value in row.items() if name not in hidden and holds_forecasts(name, [value])]
        return tuple(dict.fromkeys([*names, *(prior if isinstance(prior, Mapping) else ())]))

    def _settle(self, x: Any) -> None:
        if not (names := self._first_experts(x)):
            raise DataError("the first round must name the experts, unless combine(..., experts=[...]) does")
        self._engine.trial(names).steps.predict(x)  # so that bad advice settles nothing
        self._engine.seat(names)

    def _round(self, outcome: float, x: Any, peek: bool) -> tuple[float, Sequence[int], Sequence[float]]:
        if x.__class__ is dict and self._bound is self._engine.machine and tuple(x) == self._engine.experts:
            values = tuple(x.values())
            try:
                plain = sum(values, 0.0).__class__ is float or are_doubles(values)
                if plain and not math.isnan(p := self._run(outcome, self._everyone, values, peek)):
                    return p, self._everyone, values
            except NOT_PLAIN:
                pass
        awake = self._awake(x)
        return self._run(outcome, *awake, peek), *awake

    def _run(self, outcome: float, who: Sequence[int], values: Sequence[float], peek: bool) -> float:
        """NaN, with nothing learned, if a value is NaN or out of range."""
        if self._bound is not self._engine.machine:
            self._bind()
        if who is not self._last_who:
            self._who[: len(who)] = self._last_who = who
        struct.pack_into(f"{len(who)}d", self._values, 0, *values)
        return self._step(self._box, outcome, len(who), self._low, self._high, peek)

    def _bind(self) -> None:
        engine, count = self._engine, len(self._engine.experts)
        batch = ExpertBatch(
            outcomes=np.zeros(1),
            advice=np.zeros(count),
            who=np.zeros(count, np.int32),
            starts=np.zeros(2, np.int64),
            row_step=0,
            expert_step=1,
            p=np.zeros(1),
            losses=np.zeros(1),
            weights=np.zeros((0, count)),
        )
        self._step, self._box, self._owners = bind(expert_step, (engine.machine, batch), 0.0, 0, 0.0, 0.0, False)
        self._values, self._loss, self._who = batch.advice.data, batch.losses.data, batch.who
        self._bound, self._everyone, (self._low, self._high, _) = engine.machine, range(count), engine.allowed
        self._last_who = ()

    def _outcome(self, outcome: Any) -> float:
        if self._engine.real:
            return self._number("the outcome", outcome)
        return math.nan if (symbol := one_symbol(self._engine.alphabet, outcome)) < 0 else float(symbol)

    def _number(self, what: str, value: Any) -> float:
        try:
            number = value if value.__class__ is float else cells.number(value)
        except ValueError as error:
            raise DataError(f"{what} {quoted(value)} {error}") from None
        low, high, reason = self._engine.allowed
        if number < low or number > high:
            raise DataError(f"{what} {quoted(value)} {reason}")
        return number

    def _named(self, x: Any) -> dict[str, Any]:
        """One round's advice by name, spelled as the model spells it."""
        engine, experts = self._engine, self._engine.experts
        if not hasattr(x, "items"):
            if np.ndim(x) != 1 or len(x) != len(experts or x):
                raise DataError("x must be a dict of the awake experts' forecasts, or a list with one for each expert")
            return dict(zip(experts or [f"x{i}" for i in range(len(x))], x, strict=True))
        row = {str(name): value for name, value in x.items()}
        if not row.keys() <= engine.numbers.keys():
            for name, given in respelled_names(list(row), dict.fromkeys([*engine.hidden, *experts])).items():
                row[name] = row.pop(given)
        return row

    def _awake(self, x: Any) -> tuple[Sequence[int], Sequence[float]]:
        """The awake experts, in order, and what they say."""
        engine, said = self._engine, []
        for name, value in self._named(x).items():
            if name not in engine.numbers:
                other = engine.method.experts or name in engine.hidden or cells.is_missing(value)
                if other or not holds_forecasts(name, [value]):
                    continue
            expert, forecast = engine.number_of(name), self._number(f"expert {name!r}:", value)
            if not math.isnan(forecast):
                said.append((expert, forecast))
        said.sort()
        return [expert for expert, _ in said], [value for _, value in said]
