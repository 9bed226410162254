"""Windows against pandas, many groups against one, and a delay against none and against river."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from river import dummy, evaluate, metrics

import dgprune

from timing import run, seconds, show

ROWS = 10**6
random = np.random.default_rng(0)
y = random.integers(0, 2, ROWS)


def labels(count):
    return pd.Series(random.integers(0, count, ROWS)).map("N{:05}".format)


frame = pd.DataFrame({"plane": labels(10**4), "a": random.random(ROWS), "b": random.random(ROWS), "y": y})
WINDOWS = [("mean", "y"), ("mean", "a"), ("sum", "b"), ("min", "a"), ("max", "b")]


def graph_of_windows(rows):
    lines = [
        f"node n{number} = learn if {function}({column}, {rows}) by plane > 0.5 then n{number + 1} else n{number + 1}"
        for number, (function, column) in enumerate(WINDOWS)
    ]
    return dgprune.parse("\n".join([*lines, f"node n{len(WINDOWS)} = learn"]))


def in_pandas(rows):
    planes = pd.factorize(frame["plane"])[0]
    earlier = frame[["a", "b", "y"]].groupby(planes).shift().groupby(planes)
    return [
        getattr(earlier[column].rolling(rows, min_periods=1), function)().droplevel(0).sort_index()
        for function, column in WINDOWS
    ]


def ours(rows):
    return dgprune.evaluate(graph_of_windows(rows), X=frame)


show("Five windows of 20 rows by 10^4 planes", *seconds(lambda: ours(20), lambda: in_pandas(20), repeats=3), "pandas")
show("Windows of 100,000 rows", *seconds(lambda: ours(100_000), lambda: ours(20), repeats=3), "of 20")

many, one = frame.assign(plane=labels(10**5)), frame.assign(plane=labels(1))
lagged = dgprune.parse("node s = learn if y[-1] and a[-2] > 0.5 then l else r\nnode l = learn\nnode r = learn", "lags")
for model in (lagged, *map(dgprune.model, ("markov:2", "vlmm:8", "ctw:16", "auto"))):
    jobs = [lambda table=table, model=model: dgprune.evaluate(model, X=table, groups="plane") for table in (many, one)]
    show(f"{model.name} on 10^5 interleaved groups", *seconds(*jobs, repeats=3), "one group")
with tempfile.TemporaryDirectory() as folder:
    paths = [Path(folder) / name for name in ("many.csv", "one.csv")]
    for table, path in zip((many, one), paths, strict=True):
        table[["plane", "y"]].to_csv(path, index=False)
    command = sys.executable, "-m", "dgprune", "report", "vlmm:8", "--group", "plane"
    show(
        "The report command on them", *seconds(*(lambda path=path: run(*command, path) for path in paths)), "one group"
    )

for model in (lagged, dgprune.model("vlmm:8"), dgprune.combine("fixed-share", experts=["a", "b"])):
    jobs = [lambda delay=delay, model=model: dgprune.evaluate(model, X=frame, delay=delay) for delay in (100, 0)]
    show(f"{model.name} with a delay of 100 rows", *seconds(*jobs, repeats=3), "none")

stream = list(zip(frame[["a", "b"]][:10_000].to_dict("records"), y.tolist(), strict=False))


def single_rounds():
    predictor = dgprune.Predictor(lagged, delay=100)
    for row, outcome in stream:
        predictor.predict(row)
        predictor.update(outcome, row)


def in_river():
    evaluate.progressive_val_score(stream, dummy.PriorClassifier(), metrics.LogLoss(), delay=100)


show("10,000 single rounds with that delay", *seconds(single_rounds, in_river), "river's simplest classifier")
