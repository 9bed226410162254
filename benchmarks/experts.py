"""Combining experts, against river."""

from functools import partial

import numpy as np
import pandas as pd
from river import base, ensemble

import dgprune

from timing import data_folder, seconds, show


class Column(base.Regressor):
    """An expert that costs river as little as one can."""

    def __init__(self, name):
        self.name = name

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.name]


def peer(rows, ys):
    model = ensemble.EWARegressor([Column(name) for name in rows[0]])
    for row, y in zip(rows, ys, strict=True):
        model.predict_one(row)
        model.learn_one(row, y)


def one_at_a_time(rows, ys):
    predictor = dgprune.Predictor("fixed-share")
    for row, y in zip(rows, ys, strict=True):
        predictor.predict(row)
        predictor.update(y, row)


load = pd.read_csv(data_folder() / "experts" / "electric_load.csv")
print(
    f"seg with no settings on electric_load.csv: RMSE {(dgprune.evaluate('seg', X=load).loss / len(load)) ** 0.5:.1f}"
)

random = np.random.default_rng(0)
for experts in (10, 100):
    truth = random.uniform(0.2, 0.8, 10**5)
    advice = np.clip(
        truth[:, None] + random.normal(size=(10**5, experts)) * random.uniform(0.02, 0.2, experts), 0.01, 0.99
    )
    y = (random.random(10**5) < truth).astype(int)
    frame = pd.DataFrame(advice).add_prefix("e")
    rows, ys = frame[:5000].to_dict("records"), y[:5000].tolist()
    for method in ("sbayes", "fixed-share", "switch-distribution"):
        for name, table in (("matrix", advice), ("frame", frame)):
            ours, theirs = seconds(partial(dgprune.evaluate, method, y, table), partial(peer, rows, ys))
            show(f"{method}, {experts} experts in a {name}", ours, 20 * theirs, "EWARegressor (20 x 5,000 rounds)")
    show(
        f"5,000 single rounds, {experts} experts",
        *seconds(partial(one_at_a_time, rows, ys), partial(peer, rows, ys)),
        "EWARegressor",
    )
    if experts == 10:
        report = dgprune.evaluate("fixed-share", ys, advice[:5000])
        times = seconds(lambda r=report: (r.losses_by_switches(100), r.best_sequence(100)), partial(peer, rows, ys))
        show("best sequences with up to 100 switches", *times, "EWARegressor")
