"""A run over time, thinned to what a chart can show. It comes from running the data again."""

from dataclasses import dataclass

import numpy as np

from dgprune.data.tables import Array
from dgprune.engines.base import Forecasts, Rounds
from dgprune.reports.base import Report
from dgprune.reports.experts import ExpertReport

_CHECKPOINTS = 30
_CALIBRATION_BINS = 10
_WEIGHT_BINS = 300
_MOST_EXPERTS = 9
_CELLS = 2**22


@dataclass
class Trace:
    regrets: list[tuple[int, float, float]]  # rounds so far, the regret to the best so far, and its bound
    calibration: Array  # by bin of forecast: how many, their sum, and how many came true
    experts: list[str]
    weights: Array  # the mean in each stretch of rounds, for those experts


def trace(report: Report) -> Trace:
    assert report.replay is not None
    predictor, rows = report.fresh_predictor(), report.rounds + report.unscored
    engine, shown = predictor.engine, _leaders(report)
    slow = len(getattr(report.model, "nodes", ())) > 5000
    stops = np.unique(np.linspace(0, rows, (5 if slow else _CHECKPOINTS) + 1).round().astype(int))[1:].tolist()
    bins = min(rows, _WEIGHT_BINS)
    result = Trace(
        [], np.zeros((3, _CALIBRATION_BINS)), [engine.experts[i] for i in shown], np.zeros((len(shown), bins))
    )
    sizes, step = np.zeros(bins), max(_CELLS // max(len(engine.experts), len(engine.alphabet)), 1)
    for block in report.replay(predictor):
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
                if isinstance(report, ExpertReport) and isinstance(so_far, ExpertReport):
                    so_far.switches = report.switches
                regret, bound = (np.nan if value is None else value for value in (so_far.regret, so_far.best.bound))
                result.regrets.append((stops.pop(0), regret, bound))
            first = last
    result.weights /= np.maximum(sizes, 1)
    return result


def _leaders(report: Report) -> list[int]:
    if not isinstance(report, ExpertReport):
        return []
    followed = {segment.expert for segment in getattr(report.best, "segments", ())}
    ranked = sorted(enumerate(report.experts), key=lambda pair: (pair[1].name not in followed, pair[1].loss))
    return sorted(number for number, _ in ranked[:_MOST_EXPERTS])


def _add_calibration(totals: Array, rounds: Rounds, out: Forecasts) -> None:
    scored = ~np.isnan(out.losses)
    p = out.p[scored]
    came_true = rounds.outcomes[scored, None] == (np.arange(p.shape[1]) if p.shape[1] > 1 else 1)
    bins = np.minimum(p.ravel() * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    totals += [np.bincount(bins, values, _CALIBRATION_BINS) for values in (None, p.ravel(), came_true.ravel())]
