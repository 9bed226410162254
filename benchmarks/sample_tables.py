"""The tables that auto and grow are measured on."""

import numpy as np
import pandas as pd


def table(path):
    """Among flights due at one time the late ones come last, which would give the answer away, so they are shuffled."""
    frame = pd.read_csv(path)
    if "sched_dep_time" not in frame:
        return frame
    times = (frame.sched_dep_time.diff() != 0).cumsum()
    return frame.iloc[np.lexsort((np.random.default_rng(0).random(len(frame)), times))].reset_index(drop=True)


def synthetic(rows, columns):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    y = random.random(rows) < 1 / (1 + np.exp(-x[:, :5].sum(axis=1) - x[:, 0] * x[:, 1]))
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))
