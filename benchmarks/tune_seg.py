"""Chooses the rates of seg with no settings, on simulated panels and on series from this project and river."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from river import datasets
from scipy.signal import lfilter
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import dgprune
from dgprune.experts.methods import self_tuning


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


def fitted_forecasts(values, season):
    table = simple_forecasts(values, season)
    x, half = table.drop(columns="y"), len(table) // 2
    models = Ridge(), GradientBoostingRegressor(random_state=0), KNeighborsRegressor()
    experts = {type(model).__name__: model.fit(x[:half], table.y[:half]).predict(x[half:]) for model in models}
    return pd.DataFrame(experts | {"y": table.y[half:].to_numpy()})


def drifting_forecasts(seed):
    """Experts whose biases wander."""
    random = np.random.default_rng(seed)
    shape, keep = ((100, 300, 1000)[seed % 3], int(random.integers(2, 9))), (0.8, 0.95, 0.99)[seed // 3]
    bias = lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=shape), axis=0) * random.uniform(
        0.2, 1, shape[1]
    )
    experts = bias + random.normal(size=shape) * random.uniform(0.3, 1, shape[1])
    return pd.DataFrame(experts).add_prefix("e").assign(y=random.normal(size=shape[0]))


def polynomial_weights_loss(table):
    """ML-Poly (Gaillard, Stoltz and van Erven, 2014) on gradients, as a yardstick."""
    advice = table.drop(columns="y").to_numpy(float)
    regrets, squares, steepest, loss = np.zeros(advice.shape[1]), np.zeros(advice.shape[1]), 1e-300, 0.0
    for says, y in zip(advice, table.y, strict=True):
        forecast = np.average(says, weights=np.maximum(regrets, 0) / (squares + steepest) + 1e-300)
        gains = (says - forecast) * (y - forecast)
        regrets, squares, steepest = regrets + gains, squares + gains**2, max(steepest, (gains**2).max())
        loss += (forecast - y) ** 2
    return loss


SERIES = [([y for _, y in datasets.AirlinePassengers()], 12), ([y for _, y in datasets.WaterFlow()], 24)]
weather = pd.read_csv(Path(__file__).parent.parent / "examples" / "seattle-weather.csv")
tables = [simple_forecasts(weather[name], 365) for name in ("temp_max", "temp_min", "wind", "precipitation")]
tables += [simple_forecasts(weather[name].groupby(weather.index // 7).mean(), 52) for name in ("temp_max", "wind")]
tables += [simple_forecasts(values, season) for values, season in SERIES]
tables.append(pd.DataFrame([x | {"y": y} for x, y in datasets.TrumpApproval()]).drop(columns="ordinal_date"))

tables += [fitted_forecasts(weather[name], 365) for name in ("temp_max", "temp_min", "wind")]
tables += [fitted_forecasts(values, season) for values, season in SERIES]
tables += [drifting_forecasts(seed) for seed in range(9)]

# A table counts once whole, and once as stretches of 100 rounds.
parts = [[table, *(table[i : i + 100] for i in range(0, len(table) - 100, 200))] for table in tables]
baselines = [list(map(polynomial_weights_loss, each)) for each in parts]
candidates = [[(eta, share)] for eta in (0.5, 1, 2, 4, 8) for share in (0, 0.001, 0.003, 0.01, 0.03)]
for etas, shares in (((0.5, 2, 8), (0, 0.01)), ((1, 4), (0, 0.01)), ((1, 2, 4, 8), (0, 0.003, 0.03))):
    candidates.append(list(itertools.product(etas, shares)))
scores = []
for rates in candidates:
    self_tuning.RATES = np.array(rates, float)
    logs = [
        np.log([dgprune.evaluate("seg", X=part).loss for part in each]) - np.log(base)
        for each, base in zip(parts, baselines, strict=True)
    ]
    scores.append(np.exp(np.mean([(each[0] + each[-max(len(each) - 1, 1) :].mean()) / 4 for each in logs])))
for score, rates in sorted(zip(scores, candidates, strict=True))[:5]:
    print(f"RMSE {score:.4f} of ML-Poly's: {rates}")
