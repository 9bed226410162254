"""A combination of experts, one round at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dgprune.conditions.features import Label
from dgprune.conditions.lookback import NO_STARTS
from dgprune.data import cells
from dgprune.data.alphabet import Alphabet
from dgprune.data.arrays import as_table
from dgprune.data.symbols import BINARY
from dgprune.data.tables import respelled_names
from dgprune.errors import DataError, quoted
from dgprune.experts.advice import from_rounds
from dgprune.experts.columns import holds_forecasts, sum_to_one, twin_of
from dgprune.experts.combination import Combination
from dgprune.experts.distributions import experts_with_columns, normalised
from dgprune.runs.engine import Engine, Rounds
from dgprune.runs.groups import group_in
from dgprune.runs.outcomes import one_symbol
from dgprune.runs.packing import NOT_PLAIN, are_doubles
from dgprune.runs.waiting import ONE_DEFERRED
from dgprune.specialists.rounds import ARRIVE, LEARN, PEEK


class ExpertSteps:
    """Reads one round's outcome and advice, as a user gives them, and runs the round."""

    def __init__(self, combination: Combination, alphabet: Alphabet) -> None:
        self._combination, self._alphabet, method = combination, alphabet, combination.method
        self._grows, self._real = method.grows, method.real
        has_bits = not method.real and method.alphabet in (None, BINARY)
        self._outcomes = {0: 0.0, 1: 1.0} if has_bits else {}  # those that need no reading

    def predict(self, x: Any = None) -> Any:
        """The forecast from the advice in `x`, a dict of the awake or a list with a place for each expert."""
        if not self._combination.experts:
            return self._try(self._first_experts(x) or ("nobody",), x)
        return self._round(math.nan, x, PEEK)[0]

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it. Bad input is refused before anything changes."""
        combination = self._combination
        try:
            number = self._outcomes[outcome]
        except KeyError, TypeError:
            number = self._outcome(outcome)
        if not combination.experts:
            self._settle(x)
        if self._grows:
            self._awake(x)  # so that bad advice is refused before a limit is
            combination.make_room(1)
        _, who, values = self._round(number, x, mode)
        if mode != LEARN:
            combination.waiting.steps.append((number, who, values))
        if combination.history is not None:
            combination.history.add_step(number, combination.latest_loss[0], who, values)

    def arrive(self) -> None:
        """Learn the round that has waited longest."""
        if self._grows:
            self._combination.make_room(1)
        self._combination.run_one(*self._combination.waiting.take_one(), ARRIVE)

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked. If it is the first, it settles the experts."""
        number = self._outcome(outcome)
        if not self._combination.experts:
            self._settle(x)
        who, values = self._awake(x)
        return Rounds(np.array([number]), from_rounds([who], [values]), groups=np.full(1, np.nan))

    def _first_experts(self, x: Any) -> tuple[str, ...]:
        """Those in x, and any others that the prior names."""
        hidden, prior = self._combination.hidden, self._combination.method.prior
        row = self._named(x)
        names = [name for name, value in row.items() if name not in hidden and holds_forecasts(name, [value])]
        table = as_table(None, [{name: row[name] for name in names}]) if any(map(self._twin_of, names)) else None
        names = [
            n for n in names if not (table and self._twin_of(n) in names and sum_to_one(table, [n, self._twin_of(n)]))
        ]
        return tuple(dict.fromkeys([*names, *(prior if isinstance(prior, Mapping) else ())]))

    def _twin_of(self, name: str) -> str:
        return "" if self._real else twin_of(name, self._alphabet.symbols) or ""

    def _try(self, experts: tuple[str, ...], x: Any) -> Any:
        """The forecast, if these were the experts."""
        return type(self)(self._combination.trial(experts), self._alphabet).predict(x)

    def _settle(self, x: Any) -> None:
        if not (names := self._first_experts(x)):
            raise DataError("the first round must name the experts, unless combine(..., experts=[...]) does")
        self._try(names, x)  # so that bad advice settles nothing
        self._combination.settle(names)

    def _round(self, outcome: float, x: Any, mode: int) -> tuple[float, Sequence[int], Sequence[float]]:
        """The forecast, who was awake, and what they said."""
        combination = self._combination
        # The quick way, for a dict of every expert in order. If a value needs reading, the round is not run.
        if x.__class__ is dict and tuple(x) == combination.experts:
            values = tuple(x.values())
            try:
                plain = sum(values, 0.0).__class__ is float or are_doubles(values)
            except NOT_PLAIN:
                plain = False
            if plain and not math.isnan(p := combination.run_one(outcome, combination.everyone, values, mode)):
                return p, combination.everyone, values
        awake = self._awake(x)
        return combination.run_one(outcome, *awake, mode), *awake

    def _outcome(self, outcome: Any) -> float:
        if self._real:
            return self._number("the outcome", outcome)
        return math.nan if (symbol := one_symbol(self._alphabet, outcome)) < 0 else float(symbol)

    def _number(self, what: str, value: Any) -> float:
        try:
            number = value if value.__class__ is float else cells.number(value)
        except ValueError as error:
            raise DataError(f"{what} {quoted(value)} {error}") from None
        low, high, reason = self._combination.allowed
        if number < low or number > high:
            raise DataError(f"{what} {quoted(value)} {reason}")
        return number

    def _named(self, x: Any) -> dict[str, Any]:
        """One round's advice by name, spelled as the model spells it."""
        combination, experts = self._combination, self._combination.experts
        if not hasattr(x, "items"):
            if np.ndim(x) != 1 or len(x) != len(experts or x):
                raise DataError("x must be a dict of the awake experts' forecasts, or a list with one for each expert")
            return dict(zip(experts or [f"x{i}" for i in range(len(x))], x, strict=True))
        row = {str(name): value for name, value in x.items()}
        if not row.keys() <= combination.numbers.keys():
            for name, given in respelled_names(list(row), dict.fromkeys([*combination.hidden, *experts])).items():
                row[name] = row.pop(given)
        return row

    def _awake(self, x: Any) -> tuple[Sequence[int], Sequence[float]]:
        """The awake experts, in order, and what they say."""
        combination, said = self._combination, []
        for name, value in self._named(x).items():
            if name not in combination.numbers:
                other = combination.method.experts or name in combination.hidden or cells.is_missing(value)
                if other or self._twin_of(name) in combination.numbers or not holds_forecasts(name, [value]):
                    continue
            expert, forecast = combination.number_of(name), self._number(f"expert {name!r}:", value)
            if not math.isnan(forecast):
                said.append((expert, forecast))
        said.sort()
        return [expert for expert, _ in said], [value for _, value in said]


class DistributionSteps(ExpertSteps):
    """For more than two symbols. `x` has NAME_SYMBOL for each, or a list of an expert's probabilities under NAME."""

    def predict(self, x: Any = None) -> Any:
        if not self._combination.experts:
            return super().predict(x)
        self._round(math.nan, x, PEEK)
        return self._combination.latest_forecast.copy()

    def _first_experts(self, x: Any) -> tuple[str, ...]:
        prior, names = self._combination.method.prior, experts_with_columns(self._flat(x), self._alphabet.symbols)
        return tuple(dict.fromkeys([*names, *(prior if isinstance(prior, Mapping) else ())]))

    def _round(self, outcome: float, x: Any, mode: int) -> tuple[float, Sequence[int], Sequence[float]]:
        awake = self._awake(x)
        return self._combination.run_one(outcome, *awake, mode), *awake

    def _flat(self, x: Any) -> dict[str, Any]:
        if not hasattr(x, "items"):
            raise DataError("x must be a dict, with the probability of each expert and symbol as NAME_SYMBOL")
        symbols, row = self._alphabet.symbols, dict[str, Any]()
        for name, value in x.items():
            if not isinstance(value, list | tuple | np.ndarray):
                row[str(name)] = value
            elif len(value) == len(symbols):
                row |= zip((f"{name}_{symbol}" for symbol in symbols), value, strict=True)
            else:
                raise DataError(f"expert {quoted(name)} gives {len(value)} probabilities for {len(symbols)} symbols")
        return row

    @cached_property
    def _columns(self) -> dict[str, None]:
        return dict.fromkeys(replace(self._combination.method, experts=self._combination.experts).columns or ())

    def _awake(self, x: Any) -> tuple[Sequence[int], Sequence[float]]:
        """The columns of the awake, in order, and what they hold."""
        combination, symbols, row = self._combination, self._alphabet.symbols, self._flat(x)
        if not row.keys() <= self._columns.keys():
            for name, given in respelled_names(list(row), self._columns).items():
                row[name] = row.pop(given)
            others = [name for name, value in row.items() if name not in self._columns and not cells.is_missing(value)]
            for name in () if combination.method.experts else experts_with_columns(others, symbols):
                combination.number_of(name)
        values = np.array([[self._number(f"column {name!r}:", row.get(name)) for name in self._columns]])
        values = normalised(values, combination.experts, symbols, lambda row: "")[0]
        return np.flatnonzero(values == values).tolist(), values[values == values].tolist()


class CountedSteps:
    """Each round goes to the engine as a block, to be counted in its group's warmup."""

    def __init__(self, engine: Engine, groups: Label | None, plain: ExpertSteps) -> None:
        self._engine, self._groups, self._plain = engine, groups, plain

    def predict(self, x: Any = None) -> Any:
        """As without groups."""
        return self._plain.predict(x)

    def update(self, outcome: Any, x: Any = None, mode: int = LEARN) -> None:
        """Learn one round or, under a delay, DEFER it."""
        rounds, engine = self.as_block(outcome, x), self._engine
        engine.make_room(1)
        if mode == LEARN:
            engine.run(rounds, 0, 1, engine.forecasts(0))
        else:
            engine.run_late(rounds, 0, 1, engine.forecasts(0), ONE_DEFERRED, NO_STARTS)

    def arrive(self) -> None:
        """As without groups."""
        self._plain.arrive()

    def as_block(self, outcome: Any, x: Any) -> Rounds:
        """One round, checked, with its group."""
        groups = np.array([group_in(x, self._groups)] if self._groups else [])
        return replace(self._plain.as_block(outcome, x), groups=groups)
