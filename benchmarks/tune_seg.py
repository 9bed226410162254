"""Chooses the two constants of seg with no settings, on forecasts of series that ship with this project and river."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from river import datasets

import dgprune
from dgprune.engines import panels


def simple_forecasts(values, season):
    series = pd.Series(values, dtype=float)
    past = series.shift()
    experts = {
        "last": past,
        "season": series.shift(season),
        "season and drift": series.shift(season) + past - series.shift(season + 1),
        "fast": past.ewm(alpha=0.4).mean(),
        "slow": past.ewm(alpha=0.05).mean(),
    }
    return pd.DataFrame(experts | {"y": series}).dropna()


weather = pd.read_csv(Path(__file__).parent.parent / "examples" / "seattle-weather.csv")
tables = [simple_forecasts(weather[name], 365) for name in ("temp_max", "temp_min", "wind", "precipitation")]
tables += [simple_forecasts(weather[name].groupby(weather.index // 7).mean(), 52) for name in ("temp_max", "wind")]
tables += [simple_forecasts([y for _, y in stream], season) for stream, season in ((datasets.AirlinePassengers(), 12), (datasets.WaterFlow(), 24))]
tables.append(pd.DataFrame([x | {"y": y} for x, y in datasets.TrumpApproval()]).drop(columns="ordinal_date"))

mixtures = np.array([dgprune.evaluate("seg", X=table).best.loss for table in tables])
scores = {}
for constants in itertools.product((0.5, 1.0, 2.0, 4.0, 8.0), (0.0, 0.001, 0.003, 0.01, 0.03)):
    panels.SELF_TUNING_ETA, panels.SELF_TUNING_RATE = constants
    scores[constants] = np.median(np.sqrt([dgprune.evaluate("seg", X=table).loss for table in tables] / mixtures))
for (eta, rate), score in sorted(scores.items(), key=lambda item: item[1])[:5]:
    print(f"eta {eta}, rate {rate}: the median RMSE is {score:.4f} of the best fixed mixture's")
