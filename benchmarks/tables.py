"""auto on tables, with every column known: its loss against three stream learners, and its speed against one."""

import sys
import tempfile
import time
from functools import partial

import numpy as np
from samlb._samlb_core import ARFClassifier
from sample_tables import synthetic, table
from table_peers import adaptive_forest, boosting, forest_rows, regression

import dgprune
from dgprune.integrations.river import AutoClassifier

from timing import data_folder, run, seconds


def block(frame):
    return dgprune.evaluate("auto", X=frame, known="all")


def single_rounds(rows, y):
    predictor = dgprune.Predictor("auto", known="all")
    for row, outcome in zip(rows, y, strict=True):
        predictor.predict(row)
        predictor.update(outcome, row)


def as_in_river(kind, rows, y):
    learner = kind()
    for row, outcome in zip(rows, y, strict=True):
        learner.predict_proba_one(row)
        learner.learn_one(row, outcome)


def accuracy(frames):
    print("table: mean loss of auto; the regression, the adaptive forest and boosting; auto's over the least")
    ratios = []
    for name, frame in frames.items():
        ours, peers = block(frame).loss / len(frame), [peer(frame) for peer in (regression, adaptive_forest, boosting)]
        ratios.append(ours / min(peers))
        print(f"{name}: {ours:.4f}; {' '.join(f'{loss:.4f}' for loss in peers)}; {ratios[-1]:.3f}", flush=True)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.3f}")


def speed(frames):
    print("table: the adaptive forest's rows a second; times as fast in a block, in single rounds and as a classifier")
    for name, frame in frames.items():
        rows, y, numbers = frame.drop(columns="y").to_dict("records"), frame.y.tolist(), forest_rows(frame)[0]
        theirs, *ours = seconds(
            partial(as_in_river, ARFClassifier, numbers, y),
            partial(block, frame),
            partial(single_rounds, rows, y),
            partial(as_in_river, AutoClassifier, rows, y),
            repeats=5,
            clock=time.process_time,
        )
        print(f"{name}: {len(y) / theirs:,.0f}; {' '.join(f'{theirs / each:.1f}' for each in ours)}", flush=True)


def scaling():
    for rows, columns in ((20_000, 30), (200_000, 30), (20_000, 300)):
        frame = synthetic(rows, columns)
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            frame.to_csv(file.name, index=False, float_format="%.5g")
            command = partial(run, sys.executable, "-m", "dgprune", "report", "auto", file.name, "--known", "all")
            times = seconds(partial(block, frame), command, repeats=2)
        print(f"{rows:,} rows, {columns} columns: evaluate {times[0]:.2f} s; report {times[1]:.2f} s", flush=True)


if __name__ == "__main__":
    tables = {path.name.split(".")[0]: table(path) for path in sorted((data_folder() / "tables").glob("*.csv.gz"))}
    accuracy(tables)
    speed(tables)
    scaling()
