"""auto on panels of probabilities, against switching and the plain mean; and reports on 10^7 rows of advice."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from panels import model_panels, simulated

import dgprune

from timing import data_folder, run, seconds, show

TUNED_SEEDS = 60


def losses(frame):
    report = dgprune.evaluate(dgprune.combine("auto"), X=frame)
    return report.loss, report.parts[0].loss, report.mean.loss


def accuracy():
    odds = {name: pd.read_csv(data_folder() / "experts" / f"{name}.csv") for name in ("football", "serie_a")}
    print("panel: loss of auto, switching and the plain mean")
    for name, frame in (odds | model_panels(data_folder())).items():
        print(f"{name}: {' '.join(f'{loss:,.1f}' for loss in losses(frame))}", flush=True)
    auto, switching, mean = np.array([losses(simulated(TUNED_SEEDS + seed)) for seed in range(300)]).T
    print(
        f"300 fresh simulations: at most {max(auto - switching):.2f} behind switching,"
        f" and {max(auto - mean):.2f} behind the mean"
    )
    print(f"on average {1 - np.mean(auto / switching):.1%} and {1 - np.mean(auto / mean):.1%} less loss")


def reports():
    noises = [f"(random() - 0.5) * (0.1 + 0.3 * ((range // 1500000 + {expert}) % 4))" for expert in range(4)]
    chances = ", ".join(f"round(least(greatest(q + {noise}, 0.01), 0.99), 4) e{e}" for e, noise in enumerate(noises))
    numbers = ", ".join(f"round(500 + 100 * (q + {noise}), 2) e{e}" for e, noise in enumerate(noises))
    tables = {
        "fixed-share": f"(random() < q)::int y, {chances}",
        "auto": f"(random() < q)::int y, {chances}",
        "seg": f"round(500 + 100 * q + 10 * random(), 2) y, {numbers}",
    }
    duckdb.sql("set enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "advice.csv"
        for method, columns in tables.items():
            duckdb.sql(
                f"copy (select {columns} from (select range, 0.1 + 0.8 * random() q from range(10000000))) to '{file}'"
            )
            report = partial(run, sys.executable, "-m", "dgprune", "report", method, file, "--experts", "all")
            read = partial(duckdb.sql, f"create or replace table advice as from '{file}'")
            show(f"report {method} on 10^7 rows of 4 experts", *seconds(report, read, repeats=4), "duckdb reading")


if __name__ == "__main__":
    accuracy()
    reports()
