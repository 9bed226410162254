"""Stream learners that auto is set against. Each takes a frame with a column y, and forecasts each row in turn."""

import lightgbm
import numpy as np
import pandas as pd
from river import linear_model, optim
from samlb._samlb_core import ARFClassifier

CLIP = 0.001


def with_history(frame):
    """The inputs, with two earlier outcomes and two running rates; and the outcomes, numbered."""
    y = pd.Series(pd.factorize(frame.y, sort=True)[0])
    last = y.shift(fill_value=0)
    rates = {f"rate{rows}": last.ewm(alpha=1 / rows).mean() for rows in (8, 64)}
    return frame.drop(columns="y").assign(y1=last, y2=last.shift(fill_value=0), **rates), y.to_numpy()


def as_numbers(x, y):
    """Text becomes its value's mean residual so far, shrunk by 8 rows."""
    residuals = pd.Series(y - pd.Series(y).expanding().mean().shift(fill_value=0.5))
    x = x.copy()
    for name in x.select_dtypes(exclude="number"):
        earlier = residuals.groupby(x[name].astype(str).fillna("").to_numpy())
        x[name] = (earlier.cumsum() - residuals) / (earlier.cumcount() + 8)
    return x.astype(float)


def mean_loss(p, y):
    p = np.clip(p, CLIP / (p.shape[1] - 1), 1 - CLIP)
    return -np.log(p[np.arange(len(y)), y] / p.sum(axis=1)).mean()


def one_at_a_time(learner, rows, y):
    p = np.zeros((len(y), y.max() + 1))
    for t, (row, outcome) in enumerate(zip(rows, y.tolist(), strict=True)):
        for symbol, chance in learner.predict_proba_one(row).items():
            p[t, int(symbol)] = chance
        learner.learn_one(row, outcome)
    return p


def regression(frame):
    """river's, on scaled numbers, with a weight for each value of a text."""
    x, y = with_history(frame)
    numbers, texts = x.select_dtypes("number"), x.select_dtypes(exclude="number").astype(str)
    earlier = numbers.shift().expanding()
    scaled = ((numbers - earlier.mean()) / earlier.std()).replace([np.inf, -np.inf], 0).fillna(0).clip(-5, 5)
    rows = scaled.to_dict("records")
    for name in texts:
        for row, value in zip(rows, texts[name], strict=True):
            row[f"{name}={value}"] = 1.0
    kind = linear_model.LogisticRegression if y.max() == 1 else linear_model.SoftmaxRegression
    return mean_loss(one_at_a_time(kind(optim.AdaGrad(0.15)), rows, y), y)


def forest_rows(frame):
    x, y = with_history(frame)
    return as_numbers(x, y).fillna(0).to_dict("records"), y


def adaptive_forest(frame):
    """samlb's, of 10 trees, in C++."""
    rows, y = forest_rows(frame)
    return mean_loss(one_at_a_time(ARFClassifier(), rows, y), y)


def boosting(frame):
    """LightGBM, fitted again each time the rows grow by a fifth. It stops early on the latest fifth."""
    x, y = with_history(frame)
    x, symbols, first = as_numbers(x, y).to_numpy(), y.max() + 1, 100
    counts = np.cumsum(np.eye(symbols)[y], axis=0) - np.eye(symbols)[y] + 0.5
    p = counts / counts.sum(axis=1, keepdims=True)
    kind = {"objective": "binary"} if symbols == 2 else {"objective": "multiclass", "num_class": symbols}
    while first < len(y):
        split, last = first * 4 // 5, first * 6 // 5
        model = lightgbm.train(
            kind | {"verbose": -1, "num_threads": 1},
            lightgbm.Dataset(x[:split], y[:split]),
            300,
            [lightgbm.Dataset(x[split:first], y[split:first])],
            callbacks=[lightgbm.early_stopping(10, verbose=False)],
        )
        said = model.predict(x[first:last])
        p[first:last], first = np.column_stack([1 - said, said]) if symbols == 2 else said, last
    return mean_loss(p, y)
