"""States of format 2, one for each kind of model, open whole and go on as they did when they were saved.

states/format-2.zip holds each state, with its next rounds and what it said of them. Run this file to add one for a new
kind of model. Those that are there must never be made again.
"""

import json
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dgprune

from zoo import MODELS, data_for

ARCHIVE = Path(__file__).parent / "states" / "format-2.zip"
OPTIONS = {
    "groups": {"group": "g", "warmup": 1},
    "delay": {"delay": 3, "last": 9},
    "days": {"delay": "day"},
    "totals": {"keep_rounds": False},
    "no hindsight": {"hindsight": False},
}
VARIED = ("graph with windows", "vlmm:6", "fixed-share", "auto with known columns", "auto:bytes")
KINDS = {name: (model, {}) for name, model in MODELS.items()}
KINDS |= {f"{name}, {variant}": (MODELS[name], options) for name in VARIED for variant, options in OPTIONS.items()}
KINDS["auto of real experts"] = replace(dgprune.combine("auto"), experts=("a", "b")), {}
HOLD_FUNCTIONS = ("plug-in", "hmm of functions")
JOB = "daily job"
JOB_YS = [day % 3 % 2 for day in range(30)]


def stem(name):
    return name.replace(":", " ")


def run_job(ys, first, state):
    data = state.with_suffix(".csv")
    data.write_text("day,y\n" + "".join(f"{day},{y}\n" for day, y in enumerate(ys) if day >= first))
    dgprune.predict("vlmm:3", data, key="day", state=state)


def going_on(predictor, ys, rows):
    """The next forecasts, and then the figures that also depend on the rounds before."""
    figures = np.ravel(predictor.run(ys, rows))[:: max(len(predictor.alphabet) // 4, 1)].tolist()
    if predictor.engine.options.hindsight:
        report = predictor.report()
        figures += [report.loss, report.best.loss, report.rounds, report.brier or 0.0]
    return figures


@pytest.mark.parametrize("name", KINDS)
def test_a_saved_state_goes_on_as_it_did(name, tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        file, then = archive.extract(f"{stem(name)}.state", tmp_path), json.loads(archive.read(f"{stem(name)}.json"))
    predictor = dgprune.Predictor.load(file, MODELS[name] if name in HOLD_FUNCTIONS else None)
    assert predictor.rows == 60
    assert going_on(predictor, then["ys"], then["rows"]) == pytest.approx(then["figures"], rel=1e-9, nan_ok=True)


def test_a_saved_job_takes_a_correction(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        file = archive.extract(f"{JOB}.state", tmp_path)
    ys = [*JOB_YS[:25], 0, *JOB_YS[26:], 1]
    run_job(ys, 20, Path(file))
    assert dgprune.Predictor.load(file).predict() == pytest.approx(dgprune.evaluate("vlmm:3", ys).next)


def add_missing_states():
    with zipfile.ZipFile(ARCHIVE, "a", zipfile.ZIP_LZMA) as archive, tempfile.TemporaryDirectory() as folder:
        for name, (model, options) in KINDS.items():
            if (file := f"{stem(name)}.state") in archive.namelist():
                continue
            ys, rows = data_for(model, 2, 70)
            ys = [None if y is None else 2.5 * y + 0.25 for y in ys] if "real" in name else ys
            labels = [{"g": t % 3, "day": t // 4} for t in range(70)]
            rows = [
                row | {key: label[key] for key in label if key in options.values()}
                for row, label in zip(rows, labels, strict=True)
            ]
            predictor = dgprune.Predictor(model, **options)
            predictor.run(ys[:60], rows[:60])
            predictor.save(Path(folder) / file)
            archive.write(Path(folder) / file, file)
            then = {"ys": ys[60:], "rows": rows[60:], "figures": going_on(predictor, ys[60:], rows[60:])}
            archive.writestr(f"{stem(name)}.json", json.dumps(then))
        if (file := f"{JOB}.state") not in archive.namelist():
            run_job(JOB_YS, 0, Path(folder) / file)
            archive.write(Path(folder) / file, file)


if __name__ == "__main__":
    add_missing_states()
