"""What auto makes of a table's columns."""

import json
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dgprune
from dgprune import limits

from helpers import DGPRUNE, EXAMPLES

ROWS = 1500
SEATTLE = EXAMPLES / "seattle-weather.csv"


def coins(seed=0, rows=ROWS):
    return np.random.default_rng(seed).random(rows) < 0.5


def forecasts(y, X, **options):
    return dgprune.Predictor("auto", **options).run(y, X)


def late_accuracy(y, X, **options):
    p = forecasts(y, X, **options)
    return np.mean(((p > 0.5) == y)[len(y) // 2 :])


def on_seattle(*options):
    command = [*DGPRUNE, "report", "auto", SEATTLE, "--outcome", "precipitation > 0", *options]
    return subprocess.run(command, capture_output=True, text=True)


def mixed_table(rows=400):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).cumsum().round(2)),
            "town": random.choice(["Ely", "Rye", "Wem", None], rows),
            "day": pd.date_range("2024-01-01", periods=rows),
            "note": random.choice(["3", "7.5", "late", "12:30", "2024-05-01"], rows),
        }
    )
    return ((frame.town == "Rye") ^ (frame["size"].diff() > 0)).to_numpy(), frame


def test_by_default_even_a_copy_of_the_outcome_cannot_leak():
    y = coins()
    report = dgprune.evaluate("auto", y, {"copy": y})
    assert report.loss > 0.68 * ROWS
    assert report.found.known == report.found.rules == []
    assert "from earlier rows only" in str(report)


def test_by_default_it_learns_from_the_row_before():
    y = coins()
    assert late_accuracy(y, {"tomorrow": np.roll(y, -1)}) == 1


def test_under_a_delay_a_column_that_is_not_known_comes_as_late_as_the_outcome():
    y = coins()
    assert late_accuracy(y, {"early": np.roll(y, -2)}, delay=2) < 0.56
    assert late_accuracy(y, {"early": np.roll(y, -3)}, delay=2) == 1


@pytest.mark.parametrize("known", [None, "all"])
def test_no_forecast_depends_on_a_later_row(known):
    y, frame = mixed_table()
    changed = frame.astype({"size": object})
    changed.loc[200:, ["size", "town", "note"]] = "other"
    first = 200 if known else 201
    before, after = forecasts(y, frame, known=known), forecasts(np.r_[y[:200], ~y[200:]], changed, known=known)
    assert np.array_equal(before[:first], after[:first])
    assert before[first] != after[first]


def test_the_columns_behind_the_outcome_are_never_known():
    weather = pd.read_csv(SEATTLE)
    report = dgprune.evaluate("auto", weather.precipitation > 0, weather, known="all")
    assert report.found.known == ["date", "temp_max", "temp_min", "wind", "weather"]
    refused = on_seattle("--known", "precipitation")
    assert refused.returncode == 2
    assert "'precipitation'" in refused.stderr


GIVEAWAYS = {
    "number": lambda y, random: y * 5 + random.random(ROWS),
    "label": lambda y, random: np.where(y, "paid", random.choice(["open", "void"], ROWS)),
    "gap": lambda y, random: np.where(y, random.random(ROWS), np.nan),
}


@pytest.mark.parametrize("make", GIVEAWAYS.values(), ids=GIVEAWAYS)
def test_a_known_column_that_gives_the_answer_away_is_pointed_out(make):
    y, random = coins(), np.random.default_rng(1)
    report = dgprune.evaluate("auto", y, {"fair": y + random.normal(size=ROWS), "tell": make(y, random)}, known="all")
    assert report.found.gives_away == ["tell"]
    assert "tell all but gives the answer away" in str(report)


DAYS = pd.Series(pd.Timestamp("2001-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 9000, ROWS), "D"))
WEEKENDS = (DAYS.dt.day_of_week > 4).to_numpy()
NOISE = np.random.default_rng(1).random(ROWS)
HOURS = (NOISE * 24).astype(int)
KINDS = {
    "tiny numbers": (WEEKENDS + NOISE) * 1e-30,
    "huge numbers": (WEEKENDS + NOISE) * 1e200,
    "far from 0": 1e12 + WEEKENDS + NOISE,
    "with outliers": np.where(NOISE < 0.01, np.inf, WEEKENDS + NOISE),
    "dates": DAYS,
    "dates as text": DAYS.dt.strftime("%Y-%m-%d"),
    "dates with the day first": DAYS.dt.strftime("%d/%m/%Y"),
    "dates as whole numbers": DAYS.dt.strftime("%Y%m%d").astype(int),
    "times of day": [f"{hour % 12 + 12 * late}:30" for hour, late in zip(HOURS, WEEKENDS, strict=True)],
    "many labels": [f"k{int(noise * 70) * 2 + late}" for noise, late in zip(NOISE, WEEKENDS, strict=True)],
    "gaps": np.where(WEEKENDS, np.nan, NOISE),
    "text among numbers": np.where(WEEKENDS, "shut", NOISE.astype(str)),
}


@pytest.mark.parametrize("column", KINDS.values(), ids=KINDS)
def test_any_kind_of_column_is_learned_from(column):
    assert late_accuracy(WEEKENDS, {"x": column, "noise": NOISE[::-1]}, known="all") > 0.96


@pytest.mark.parametrize("known", [None, "all", ["town", "day"]])
def test_a_table_gives_the_same_bits_however_it_is_given(known, tmp_path):
    y, frame = mixed_table()
    expected = forecasts(y, frame, known=known)
    for same in (pl.from_pandas(frame), frame[frame.columns[::-1]], frame.to_dict("records")):
        assert np.array_equal(forecasts(y, same, known=known), expected)
    frame.assign(y=y.astype(int)).to_csv(tmp_path / "table.csv", index=False)
    assert np.array_equal(dgprune.predict("auto", tmp_path / "table.csv", known=known).p, expected)


def test_a_column_that_comes_late_is_as_good_as_one_that_was_empty():
    y, frame = mixed_table()
    frame.loc[:149, "town"] = None
    late = dgprune.Predictor("auto", known="all")
    p = np.r_[late.run(y[:150], frame[:150].drop(columns="town")), late.run(y[150:], frame[150:])]
    assert np.array_equal(p, forecasts(y, frame, known="all"))


def test_a_daily_job_goes_on_as_one_run_would(tmp_path):
    y, frame = mixed_table()
    frame, path = frame.assign(y=y.astype(int)), tmp_path / "table.csv"
    days = []
    for rows in (150, 151, 400):
        frame[:rows].to_csv(path, index=False)
        days.append(dgprune.predict("auto", path, state=tmp_path / "state", key="day", known="town").p)
    assert np.array_equal(np.concatenate(days), forecasts(y, frame.drop(columns="y"), known="town"))


def test_the_findings_name_the_columns_that_matter_and_their_rule():
    random = np.random.default_rng(0)
    frame = (
        pd.DataFrame(random.random((4000, 8))).add_prefix("x").assign(town=random.choice(["Ely", "Rye", "Wem"], 4000))
    )
    y = random.random(4000) < np.where((frame.x3 >= 0.5) & (frame.town == "Rye"), 0.9, 0.1)
    found = dgprune.evaluate("auto", y, frame, known="all").found
    assert set(list(found.columns)[:2]) == {"x3", "town"}
    assert sum(found.columns.values()) + found.earlier_outcomes == pytest.approx(1)
    wettest = max(found.rules, key=lambda rule: rule.rates[1])
    assert sorted(wettest.when) == ['town == "Rye"', "x3 >= 0.5"]
    assert wettest.rates[1] == pytest.approx(0.9, abs=0.03)


def test_on_noise_it_finds_nothing_and_loses_little():
    y, X = coins(), np.random.default_rng(1).normal(size=(ROWS, 20))
    report = dgprune.evaluate("auto", y, X, known="all")
    assert (report.found.columns, report.found.rules) == ({}, [])
    assert report.loss <= dgprune.evaluate("ctw:16", y).loss + 2.20


def test_a_plain_sequence_has_no_forest():
    report = dgprune.evaluate("auto", coins())
    assert report.found is None
    assert "forest" not in report.names


def test_a_column_of_groups_alone_calls_for_no_forest():
    predictor = dgprune.Predictor("auto", group="shop")
    predictor.update(1, {"shop": "north"})
    assert predictor.report().found is None
    assert dgprune.evaluate("auto", X={"y": [0, 1], "shop": ["north", "south"]}, groups="shop").found is None


def test_past_its_limits_it_refuses_known_columns():
    with pytest.raises(dgprune.LimitError, match="2,000 columns"):
        dgprune.evaluate("auto", [0, 1], np.zeros((2, limits.AUTO_COLUMNS + 1)), known="all")
    with pytest.raises(dgprune.LimitError, match="60 symbols"):
        dgprune.evaluate("auto", list(range(limits.AUTO_SYMBOLS + 1)) * 9, {"x": [0] * 549}, known="all")


def test_the_command_beats_the_written_graph_on_seattles_rain():
    report = json.loads(on_seattle("--json").stdout)
    assert report["loss"] < 825
    assert report["found"]["known"] == []


@pytest.mark.parametrize("known", ["date", "all"])
def test_a_rule_holds_in_just_the_rounds_that_it_claims(known):
    rules, weather = json.loads(on_seattle("--json", "--known", known).stdout)["found"]["rules"], pd.read_csv(SEATTLE)
    latest = sum(rule["rounds"] for rule in rules)
    assert latest > 1000
    for rule in rules:
        graph = f"outcome precipitation > 0\nnode n = none if {' and '.join(rule['when'])} then a else b"
        holds = dgprune.evaluate(dgprune.parse(f"{graph}\nnode a = 0.9\nnode b = 0.1"), X=weather).p[-latest:] > 0.5
        assert holds.sum() == rule["rounds"]
        assert (weather.precipitation[-latest:] > 0)[holds].mean() == pytest.approx(rule["rates"][1])


def test_a_rule_names_each_column_of_labels_once():
    random = np.random.default_rng(0)
    speed = random.integers(5, size=6000)
    X = {"speed": np.array(["a", "b", "c", "d", "e"])[speed]}
    rules = dgprune.evaluate("auto", random.random(6000) < 0.04 + 0.23 * speed, X, known="all").found.rules
    assert len(rules) > 3
    for rule in rules:
        (test,) = rule.when
        graph = dgprune.parse(f"node n = none if {test} then a else b\nnode a = 0.9\nnode b = 0.1")
        assert (dgprune.Predictor(graph).predict_many(X)[-sum(r.rounds for r in rules) :] > 0.5).sum() == rule.rounds
