"""A user's always-awake algorithm, run on the awake experts alone. This engine is plain Python."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dgprune.data.tables import Array
from dgprune.errors import ModelError
from dgprune.experts.advice import Advice
from dgprune.experts.engine import ExpertEngine
from dgprune.experts.kernels.rounds import ALL_ASLEEP, FIRST_INFINITE, POSITION, ROWS, SCORED
from dgprune.experts.kernels.switches import FIRST_STATE, PRIOR, STATE_WIDTH
from dgprune.experts.methods import PlugIn
from dgprune.experts.steps import ExpertSteps
from dgprune.specialists.losses import losses_of
from dgprune.specialists.wide import stored_from_logs, stored_nats, total_loss

_ROUNDING = 1e-12


class _PlugInSteps(ExpertSteps):
    _engine: "PlugInEngine"

    def _run(self, outcome: float, who: Sequence[int], values: Sequence[float], peek: bool) -> float:
        forecast, self._loss[0], _ = self._engine.one_round(outcome, who, values, peek)
        return forecast


class PlugInEngine(ExpertEngine):
    method: PlugIn

    @cached_property
    def steps(self) -> ExpertSteps:
        return _PlugInSteps(self)

    def _run(
        self, outcomes: Array, advice: Advice, first: int, p: Array, losses: Array, weights: Array, peek: bool
    ) -> None:
        for row, outcome in enumerate(outcomes.tolist()):
            values, who, _ = advice.rows(first + row, first + row + 1).sparse()
            results = self.one_round(outcome, who.tolist(), values.tolist(), peek)
            p[row : row + 1], losses[row : row + 1], weights[row : row + 1, who] = results

    def one_round(
        self, outcome: float, who: Sequence[int], values: Sequence[float], peek: bool
    ) -> tuple[float, float, Array]:
        """The forecast, its loss, and the awake experts' shares."""
        clock, says = self.machine.clock, np.array(values, np.float64)
        learn = not (peek or math.isnan(outcome) or clock[POSITION] < self.options.warmup)
        if who:
            forecast, shares = self._combine(np.array(who, np.int64), says, outcome if learn else None)
        else:
            forecast, shares = 0.5, says
            if learn:
                clock[ALL_ASLEEP] += 1
            if self.real:
                forecast, learn = math.nan, False
        loss = float(losses_of(self.method.loss, np.array(forecast), np.array(outcome))) if learn else math.nan
        if learn:
            pool, log_loss = self.machine.pool, self.method.loss == "log"
            total = total_loss(pool, log_loss) + loss
            pool[:2] = stored_from_logs(np.array([-total]))[0] if log_loss else (1.0, total)
            clock[SCORED] += 1
            if loss == math.inf and clock[FIRST_INFINITE] < 0:
                clock[FIRST_INFINITE] = clock[ROWS]
        if not peek:
            clock[[ROWS, POSITION]] += 1
        return forecast, loss, shares

    def _combine(self, who: Array, says: Array, outcome: float | None) -> tuple[float, Array]:
        states = self.machine.pool[FIRST_STATE:].reshape(-1, STATE_WIDTH)
        logs = -stored_nats(*states[who, :PRIOR].T)
        if refuted := logs.max() == -np.inf:
            logs = -stored_nats(*states[who, PRIOR:].T)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
        forecast = float(self.method.predict(shares.copy(), says.copy()))
        low, high, reason = self.allowed
        if not low - _ROUNDING <= forecast <= high + _ROUNDING:
            raise ModelError(f"the plug-in's forecast {forecast} {reason}")
        forecast = min(max(forecast, low), high)
        if outcome is not None and not refuted:
            # A weight too small for a double is shown at a floor, and then takes the factor that the floor got.
            shown = np.where(logs > -np.inf, np.maximum(shares, 1e-200), 0.0)
            updated = np.asarray(self.method.update(shown.copy(), says, outcome), np.float64)
            if updated.shape != shown.shape or not ((updated >= 0) & (updated < np.inf)).all():
                raise ModelError("the plug-in's update must return a weight from 0 upwards for each awake expert")
            if updated.any():
                with np.errstate(divide="ignore", invalid="ignore"):
                    logs = np.log(updated) + np.where(shown > shares, logs - total - np.log(shown), 0.0)
                states[who, :PRIOR] = stored_from_logs(logs - np.logaddexp.reduce(logs) + total)
        return forecast, shares
