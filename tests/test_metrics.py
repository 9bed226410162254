"""Brier score, accuracy and AUC, of a whole run and of its end."""

import json
import math
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, brier_score_loss, roc_auc_score

import dgprune
from dgprune.runs import scorer
from dgprune.runs.tallies import PAGE

import naive
from helpers import DGPRUNE, EXAMPLES, close
from zoo import MANY, MODELS, data_for

SPARSE = {
    "a tree of 20 symbols": dgprune.parse(MANY + "set discount = 0.9\nstart vlmm(2)"),
    "ctw of 20 symbols": dgprune.parse(MANY + "start ctw(2)"),
    "a fixed row of 20 symbols": dgprune.parse(
        f"{MANY}node n = learn if a > 0.5 then m else markov(1)\nnode m = {[0.0] * 2 + [0.5] * 2 + [0.0] * 16}"
    ),
    "three symbols": dgprune.parse("alphabet 0, 1, 2\nstart vlmm(2)"),
}
LONG = 5 * PAGE + 77  # more than the kernel's ring holds


def expected_metrics(report, ys, last=0):
    rows = np.flatnonzero(~np.isnan(report.losses))[-last:]
    has_scores = 0 < len(report.alphabet or ()) <= 100
    scores = naive.metrics(report.p[rows].tolist(), [ys[row] for row in rows]) if has_scores else [None] * 3
    return (len(rows), close(report.losses[rows].sum()), *map(close, scores))


@pytest.mark.parametrize("model", (MODELS | SPARSE).values(), ids=MODELS | SPARSE)
def test_every_model_has_the_metrics_of_its_scored_forecasts_by_any_route(model, tmp_path):
    ys, rows = data_for(model, 0, 70)
    report = dgprune.evaluate(model, ys, rows, warmup=2, last=15)
    assert (report.rounds, report.loss, report.brier, report.accuracy, report.auc) == expected_metrics(report, ys)
    assert report.last == expected_metrics(report, ys, 15)
    assert dgprune.evaluate(model, ys, rows, warmup=2).metrics == report.metrics
    predictor = dgprune.Predictor(model, warmup=2, last=15)
    predictor.run(ys[:62], rows[:62])
    early = predictor.report()
    predictor.save(tmp_path / "state")
    for each in (predictor, dgprune.Predictor.load(tmp_path / "state", model), pickle.loads(pickle.dumps(predictor))):
        for y, row in zip(ys[62:], rows[62:], strict=True):
            each.predict(row)
            each.update(y, row)
        assert (each.report().metrics, each.report().last) == (report.metrics, report.last)
    assert early.last == dgprune.evaluate(model, ys[:62], rows[:62], warmup=2, last=15).last


@pytest.mark.parametrize(
    ("model", "symbols"), [("vlmm:4", 2), ("streaks.dg", 2), ("sbayes", 2), ("bayes:over=markov:0..1", 3)]
)
def test_a_long_run_has_the_same_bits_however_it_is_cut(model, symbols, tmp_path):
    random, model = np.random.default_rng(0), EXAMPLES / model if model.endswith(".dg") else model
    ys, a, options = (
        random.integers(symbols, size=LONG),
        random.random(LONG),
        {"alphabet": range(symbols), "last": "30%"},
    )
    whole, predictor = dgprune.evaluate(model, ys, {"a": a}, **options), dgprune.Predictor(model, **options)
    # Single rounds on both sides of a block that all but fills the ring, and then past its end.
    for first, last in ((0, 5), (5, 4 * PAGE - 9), (4 * PAGE - 9, 4 * PAGE + 9), (4 * PAGE + 9, LONG - 99)):
        if last - first > 20:
            predictor.run(ys[first:last], {"a": a[first:last]})
            continue
        for row in range(first, last):
            predictor.update(ys[row], {"a": a[row]})
    predictor.save(tmp_path / "state")
    predictor = dgprune.Predictor.load(tmp_path / "state")
    predictor.run(ys[-99:], {"a": a[-99:]})
    assert (predictor.report().metrics, predictor.report().last) == (whole.metrics, whole.last)
    assert whole.last.rounds == math.ceil(0.3 * LONG)
    for metrics in (whole.metrics, whole.last):
        y, p = ys[-metrics.rounds :], whole.p[-metrics.rounds :]
        assert metrics.loss == close(whole.losses[-metrics.rounds :].sum())
        assert metrics.brier == close(brier_score_loss(y, p))
        assert metrics.accuracy == accuracy_score(y, p.argmax(axis=1) if symbols > 2 else p > 0.5)
        assert metrics.auc == (None if symbols > 2 else pytest.approx(roc_auc_score(y, p), abs=1e-4))


FORECASTS = {
    "spread": (lambda u, coin: u, 1e-5),
    "tiny": (lambda u, coin: 1e-30 * u, 1e-5),
    "bunched, but for a tenth": (lambda u, coin: np.where(coin < 0.1, u, 0.3 + 1e-10 * u), 1e-4),
    "half of them tied": (lambda u, coin: np.where(coin < 0.5, 0.4, u), 1e-5),
    "2,001 values": (lambda u, coin: np.round(2000 * u) / 2000, 1e-14),
}


@pytest.mark.parametrize(("forecasts", "error"), FORECASTS.values(), ids=FORECASTS)
def test_auc_is_near_the_exact_one(forecasts, error):
    u, coin, draw = np.random.default_rng(0).random((3, LONG))
    report = dgprune.evaluate("bayes", draw < u, {"a": forecasts(u, coin)})
    assert report.auc == pytest.approx(roc_auc_score(draw < u, report.p), abs=error)


def test_a_state_stops_growing():
    predictor = dgprune.Predictor("markov:0,discount=0.99")
    predictor.run(np.random.default_rng(0).integers(2, size=20 * PAGE - 1))
    assert sum(array.nbytes for array in predictor.engine.arrays().values()) < 250_000


def test_ties_and_runs_with_nothing_to_rank():
    coin, die = dgprune.parse("node n = 0.5"), dgprune.parse("alphabet 0, 1, 2\nnode n = [0.2, 0.4, 0.4]")
    assert dgprune.evaluate(coin, [0, 0, 0, 1]).metrics[2:] == (0.25, 0.75, 0.5)
    assert dgprune.evaluate(die, [1, 1, 1, 2]).accuracy == 0.75
    assert dgprune.evaluate(coin, [1, 1]).metrics[2:] == (0.25, 0.0, None)
    assert dgprune.evaluate(coin, [1], warmup=1, last=5).last == (0, 0.0, None, None, None)
    certain = dgprune.evaluate(dgprune.parse("node n = 0"), [1, 0, 1, 0], last=2)
    assert certain.to_dict()["last"] == {"rounds": 2, "loss": "inf", "brier": 0.5, "accuracy": 0.5, "auc": 0.5}


@pytest.mark.parametrize(("last", "rounds"), [(7, 7), ("7", 7), ("7%", 7), ("0.1%", 1), ("100%", 100), (10**30, 100)])
def test_last_counts_scored_rounds(last, rounds):
    report = dgprune.evaluate("markov:1", [0, 1, None] * 50, last=last)
    assert (report.last.rounds, report.last == report.metrics) == (rounds, rounds == 100)


@pytest.mark.parametrize("last", [0, -1, 0.2, True, "", "1.5", "0%", "101%", "nan%", "many"])
def test_a_bad_last_is_refused(last):
    with pytest.raises(dgprune.ModelError, match="whole number of rounds from 1, or a percentage"):
        dgprune.evaluate("markov:1", "0110", last=last)


def test_last_needs_hindsight():
    with pytest.raises(dgprune.ModelError, match="hindsight=False"):
        dgprune.Predictor("markov:1", hindsight=False, last=5)


def test_the_command_gives_the_same_from_a_file_a_pipe_and_a_second_pass(command, report, monkeypatch):
    text = "".join(map(str, np.random.default_rng(0).integers(2, size=LONG)))
    expected = dgprune.evaluate("vlmm:3", text, last="90%")
    assert "last" not in report("vlmm:3 d.txt", d_txt=text)
    assert (
        f"AUC {expected.auc:.4f}.\nLast {expected.last.rounds:,} rounds"
        in command("report vlmm:3 d.txt --last 90%").out
    )
    assert "not '0'" in command("report vlmm:3 d.txt --last 0", 2).err
    piped = subprocess.check_output([*DGPRUNE, "report", "vlmm:3", "-", "--last", "90%", "--json"], input=text.encode())
    kept = report("vlmm:3 d.txt --last 90%")
    monkeypatch.setattr(scorer, "_MOST_WAITING", 1000)
    for found in (kept, json.loads(piped), report("vlmm:3 d.txt --last 90%")):
        assert (found["auc"], found["last"]) == (expected.auc, expected.last._asdict())


def test_a_daily_job_keeps_last_when_it_learns_its_rows_again(folder):
    dgprune.Predictor("markov:1", last=4).save("state")
    for ys in ("011011011", "001011011"):
        Path("d.csv").write_text("day,y\n" + "".join(f"{day},{y}\n" for day, y in enumerate(ys)))
        dgprune.predict("markov:1", "d.csv", key="day", state="state")
        report, expected = dgprune.Predictor.load("state").report(), dgprune.evaluate("markov:1", ys, last=4)
        assert (report.metrics, report.last) == (expected.metrics, expected.last)


@pytest.mark.parametrize("name", ["binary-tree", "auto"])
def test_a_format_1_state_has_no_metrics_for_rounds_that_it_did_not_keep(name, tmp_path):
    predictor = dgprune.Predictor.load(Path(__file__).parent / "states" / f"{name}.v1")
    predictor.run(list(predictor.alphabet) * 5)
    predictor.save(tmp_path / "state")
    for report in (predictor.report(), dgprune.Predictor.load(tmp_path / "state").report()):
        assert (report.brier, report.accuracy, report.auc, "Brier" in str(report)) == (None, None, None, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scores_counts", -1),
        ("scores_brier", np.nan),
        ("scores_ones_sizes", 0),
        ("scores_ones", 2),
        ("scores_last", np.nan),
    ],
)
def test_impossible_sums_are_refused(name, value):
    predictor = dgprune.Predictor("markov:0", last=3)
    predictor.run([0, 1] * PAGE)
    arrays = predictor.engine.arrays()
    arrays[name].flat[0] = value
    with pytest.raises(dgprune.StateError, match="brier, accuracy and auc"):
        dgprune.Predictor("markov:0", last=3).engine.restore(arrays)


@pytest.mark.parametrize("model", (MODELS | SPARSE).values(), ids=MODELS | SPARSE)
def test_a_late_outcome_counts_once_against_the_forecast_that_was_made(model):
    ys, rows = data_for(model, 0, 70)
    rows, options = [row | {"g": t % 3} for t, row in enumerate(rows)], {"warmup": 1, "delay": 4, "last": 15}
    report = dgprune.evaluate(model, ys, rows, groups="g", **options)
    assert (report.metrics, report.last) == (expected_metrics(report, ys), expected_metrics(report, ys, 15))
    predictor = dgprune.Predictor(model, group="g", **options)
    for y, row in zip(ys, rows, strict=True):
        predictor.update(y, row)
    again = pickle.loads(pickle.dumps(predictor)).report()
    assert (again.metrics, again.last) == (report.metrics, report.last)


@pytest.mark.parametrize(("model", "symbols"), [("vlmm:3", 2), ("vlmm:3", 3), ("auto", 3)])
def test_a_long_delayed_run_has_its_metrics_and_its_comparison(model, symbols):
    ys = np.random.default_rng(0).integers(symbols, size=LONG)
    report = dgprune.evaluate(model, ys, delay=20_000)
    assert report.brier == close(brier_score_loss(ys, report.p))
    (score,) = dgprune.compare({"ys": ys}, [model], delay=20_000, last=500)
    assert score.loss == close(report.losses[-500:].sum())
