"""Running a report's data again, for the figures of each round, which the first run did not keep."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgprune.data.tables import Array
from dgprune.pictures.traces import Trace
from dgprune.predictor import Predictor
from dgprune.runs.engine import Forecasts, Rounds, check_forecast_cells
from dgprune.runs.metrics import Metrics
from dgprune.runs.report import Report

_CHECKPOINTS = 30
_CALIBRATION_BINS = 10
_WEIGHT_BINS = 300
_CELLS = 2**22


@dataclass(frozen=True)
class Rerun:
    """A report's `Replay`."""

    blocks: Callable[[Predictor], Iterator[Rounds]]  # reads the data for a fresh predictor

    def results(self, report: Report, what: str) -> Array:
        """Each round's p, losses or weights."""
        if what == "p":
            check_forecast_cells(report.rounds + report.unscored, len(report.alphabet or ()))
        predictor, wanted = _fresh_predictor(report), {"p": False, what: True}
        return np.concatenate([getattr(predictor.feed(rounds, **wanted), what) for rounds in self.blocks(predictor)])

    def trace(self, report: Report) -> Trace:
        """The run over time."""
        predictor = _fresh_predictor(report)
        return _traced(report, predictor, self.blocks(predictor))

    def end(self, report: Report, rounds: int) -> Metrics:
        """The metrics of so many scored rounds at the end. Now that their start is known, none need be kept."""
        predictor = _fresh_predictor(report, last=rounds)
        tally = predictor.engine.scorer.tally_end_from(report.rounds - rounds)
        for block in self.blocks(predictor):
            predictor.feed(block, p=False)
        predictor.engine.scorer.collect()
        return tally.metrics()


def _fresh_predictor(report: Report, last: int | None = None) -> Predictor:
    options: dict[str, Any] = vars(report.options) | {"hindsight": True, "last": last}
    return Predictor(report.settled_model(), **options)


def _traced(report: Report, predictor: Predictor, blocks: Iterator[Rounds]) -> Trace:
    engine, shown, rows = predictor.engine, report.leading_experts(), report.rounds + report.unscored
    slow = len(getattr(report.model, "nodes", ())) > 5000
    stops = np.unique(np.linspace(0, rows, (5 if slow else _CHECKPOINTS) + 1).round().astype(int))[1:].tolist()
    bins = min(rows, _WEIGHT_BINS)
    result = Trace(
        [], np.zeros((3, _CALIBRATION_BINS)), [engine.experts[i] for i in shown], np.zeros((len(shown), bins))
    )
    sizes, step = np.zeros(bins), max(_CELLS // max(len(engine.experts), len(engine.alphabet)), 1)
    for block in blocks:
        first = 0
        while first < len(block) and stops:
            last = min(len(block), first + step, first + stops[0] - engine.rows)
            part, stretch = (
                engine.part(block, first, last),
                np.arange(engine.rows, engine.rows + last - first) * bins // rows,
            )
            out = predictor.feed(part, losses=True, weights=bool(shown))
            if report.alphabet is not None:
                _add_calibration(result.calibration, part, out)
            sizes += np.bincount(stretch, minlength=bins)
            for sums, expert in zip(result.weights, shown, strict=True):
                sums += np.bincount(stretch, out.weights[:, expert], bins)
            if engine.rows == stops[0]:
                so_far = engine.report()
                so_far.compare_as(report)
                regret, bound = (np.nan if value is None else value for value in (so_far.regret, so_far.best.bound))
                result.regrets.append((stops.pop(0), regret, bound))
            first = last
    result.weights /= np.maximum(sizes, 1)
    return result


def _add_calibration(totals: Array, rounds: Rounds, out: Forecasts) -> None:
    scored = ~np.isnan(out.losses)
    p = out.p[scored]
    came_true = rounds.outcomes[scored, None] == (np.arange(p.shape[1]) if p.shape[1] > 1 else 1)
    bins = np.minimum(p.ravel() * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    totals += [np.bincount(bins, values, _CALIBRATION_BINS) for values in (None, p.ravel(), came_true.ravel())]
