"""Panels of probability forecasts, for tuning auto and for measuring it. Each is a frame with the outcome in y."""

import numpy as np
import pandas as pd
from sample_tables import table
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def frame_of(y, said):
    """`said` has each expert's probabilities, with a column for each symbol."""
    symbols = next(iter(said.values())).shape[1]
    if symbols == 2:
        return pd.DataFrame({"y": y} | {name: p[:, 1] for name, p in said.items()})
    return pd.DataFrame({"y": y} | {f"{name}_{s}": p[:, s] for name, p in said.items() for s in range(symbols)})


def softmax(scores):
    p = np.exp(scores - scores.max(axis=1, keepdims=True))
    return p / p.sum(axis=1, keepdims=True)


def simulated(seed):
    """Experts whose skill drifts and who sleep now and then, and one who is confident and knows nothing."""
    random = np.random.default_rng(seed)
    rounds, experts, symbols = (
        random.choice([300, 2000, 10_000]),
        random.choice([2, 4, 10, 30]),
        random.choice([2, 2, 3, 5]),
    )
    truth = random.normal(size=(rounds, symbols)) * random.choice([0.3, 1]) + random.normal(
        size=symbols
    ) * random.choice([0, 2])
    y = (softmax(truth).cumsum(axis=1) < random.random((rounds, 1))).sum(axis=1)
    spells, noise, asleep = random.choice([1, 3, 10]), random.choice([0.1, 0.4, 1]), random.choice([0, 0.1, 0.5])
    shared = random.normal(size=truth.shape) * random.choice([0, 0.3])
    said = {"bad": softmax(2 * random.normal(size=truth.shape))}
    for expert in range(experts):
        error = noise * np.exp(random.normal(size=spells))[np.arange(rounds) * spells // rounds, None]
        scores = random.uniform(0.7, 1.2) * (truth + shared + error * random.normal(size=truth.shape))
        said[f"e{expert}"] = np.where(random.random((rounds, 1)) < asleep, np.nan, softmax(scores))
    return frame_of(y, said)


def of_models(x, y):
    """Five classifiers that were fitted to the first third of the rows, forecasting the rest."""
    models = {
        "linear": make_pipeline(StandardScaler(), LogisticRegression(max_iter=500)),
        "bayes": GaussianNB(),
        "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
        "forest": RandomForestClassifier(50, random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=50, random_state=0),
    }
    cut = len(y) // 3
    return frame_of(
        y[cut:], {name: model.fit(x[:cut], y[:cut]).predict_proba(x[cut:]) for name, model in models.items()}
    )


def model_panels(folder):
    panels = {"digits": of_models(*load_digits(return_X_y=True))}
    for path in sorted((folder / "tables").glob("*.csv.gz")):
        frame = table(path)[:12_000]
        x = frame.drop(columns="y").apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c, sort=True)[0])
        panels[path.name.split(".")[0]] = of_models(x.fillna(0).to_numpy(float), frame.y.to_numpy())
    return panels
