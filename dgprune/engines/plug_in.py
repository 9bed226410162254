"""A user's always-awake algorithm, run on the awake experts alone. This engine is plain Python."""

import math
from collections.abc import Sequence

import numpy as np

from dgprune.data.advice import Advice
from dgprune.data.tables import Array
from dgprune.engines.experts import ExpertEngine
from dgprune.errors import ModelError
from dgprune.hindsight.losses import losses_of
from dgprune.kernels.expert_rounds import ALL_ASLEEP, FIRST_INFINITE, POSITION, ROWS, SCORED
from dgprune.kernels.switches import FIRST_STATE, PRIOR, STATE_WIDTH
from dgprune.kernels.wide import stored_from_logs, stored_nats, total_loss
from dgprune.models.methods import PlugIn


class PlugInEngine(ExpertEngine):
    method: PlugIn

    def _run(
        self, outcomes: Array, advice: Advice, first: int, p: Array, losses: Array, weights: Array, peek: bool
    ) -> None:
        for row, outcome in enumerate(outcomes.tolist()):
            values, who, _ = advice.rows(first + row, first + row + 1).sparse()
            p[row : row + 1] = self._one_round(outcome, who.tolist(), values.tolist(), peek)
            losses[row : row + 1] = self._loss[0]
            weights[row : row + 1, who] = self._shares

    def _one_round(self, outcome: float, who: Sequence[int], values: Sequence[float], peek: bool) -> float:
        clock, says = self.machine.clock, np.array(values, np.float64)
        learn = not (peek or math.isnan(outcome) or clock[POSITION] < self.options.warmup)
        forecast, self._shares = (
            self._combine(np.array(who, np.int64), says, outcome if learn else None) if who else (0.5, says)
        )
        loss = float(losses_of(self.method.loss, np.array(forecast), np.array(outcome))) if learn else math.nan
        self._loss = np.array([loss]).data
        if learn:
            pool, log_loss = self.machine.pool, self.method.loss == "log"
            total = total_loss(pool, log_loss) + loss
            pool[:2] = stored_from_logs(np.array([-total]))[0] if log_loss else (1.0, total)
            clock[[SCORED, ALL_ASLEEP]] += 1, not who
            if loss == math.inf and clock[FIRST_INFINITE] < 0:
                clock[FIRST_INFINITE] = clock[ROWS]
        clock[[ROWS, POSITION]] += not peek
        return forecast

    def _combine(self, who: Array, says: Array, outcome: float | None) -> tuple[float, Array]:
        states = self.machine.pool[FIRST_STATE:].reshape(-1, STATE_WIDTH)
        logs = -stored_nats(*states[who, :PRIOR].T)
        if refuted := logs.max() == -np.inf:
            logs = -stored_nats(*states[who, PRIOR:].T)
        total = np.logaddexp.reduce(logs)
        shares = np.exp(logs - total)
        forecast = float(self.method.predict(shares.copy(), says.copy()))
        if not self._low <= forecast <= self._high:
            if not self._low - 1e-12 <= forecast <= self._high + 1e-12:
                raise ModelError(f"the plug-in's forecast {forecast} {self._reason}")
            forecast = float(round(forecast))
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
