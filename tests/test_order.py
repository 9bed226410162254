"""No table is learned from its future."""

import numpy as np
import pandas as pd
import pytest

import dgprune
from dgprune.files import sources

from helpers import EXAMPLES

RAIN = EXAMPLES / "rain.dg"
WEATHER = pd.read_csv(EXAMPLES / "seattle-weather.csv")
DAYS = pd.to_datetime(WEATHER["date"])
DISORDERS = {
    "newest first": WEATHER[::-1],
    "day first": WEATHER.assign(date=DAYS.dt.strftime("%d/%m/%Y"))[::-1],
    "as Excel writes them": WEATHER.assign(date=DAYS.dt.strftime("%m/%d/%y"))[::-1],
    "digits": WEATHER.assign(date=DAYS.dt.strftime("%Y%m%d"))[::-1],
    "the last year first": pd.concat([WEATHER[1096:], WEATHER[:1096]]),
    "newest month first": WEATHER.iloc[np.argsort(-(12 * DAYS.dt.year + DAYS.dt.month), kind="stable")],
    "shuffled": WEATHER.sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("frame", DISORDERS.values(), ids=DISORDERS)
def test_rows_out_of_order_are_refused_until_sorted(command, report, frame):
    for verb in (f"report {RAIN} d.csv", f"predict {RAIN} d.csv", f"compare d.csv {RAIN}"):
        refused = command(verb, 2, d_csv=frame.to_csv(index=False))
        assert ("--order-by date" in refused.err, "--keep-order" in refused.err, refused.out) == (True, True, "")
    assert round(report(f"{RAIN} d.csv --order-by date")["loss"], 2) == 841.05
    with pytest.raises(dgprune.DataError, match="learn from the future"):
        dgprune.evaluate(RAIN, X=frame)
    assert round(dgprune.evaluate(RAIN, X=frame, order_by="date").loss, 2) == 841.05


def test_the_order_can_be_kept(report):
    WEATHER[::-1].assign(date=DAYS).to_parquet("d.parquet")
    kept = report(f"{RAIN} d.parquet --keep-order")["loss"]
    assert kept == dgprune.evaluate(RAIN, X=WEATHER[::-1], keep_order=True).loss
    assert round(kept, 2) == 798.65


@pytest.mark.parametrize("block", [64, 2**17])
@pytest.mark.parametrize(("name", "options"), [("timestamp", ""), ("year", ""), ("k", "--key k")])
def test_numbers_that_tell_the_time_are_checked_too(command, monkeypatch, block, name, options):
    monkeypatch.setattr(sources, "BLOCK", block)
    text = f"{name},y\n" + "".join(f"{2024 - row},{row % 2}\n" for row in range(60))
    assert f"--order-by {name}" in command(f"predict markov:1 d.csv {options}", 2, d_csv=text).err


def test_each_group_is_checked_and_sorted_by_itself(command, report):
    rows = [f"{group},2024-01-0{day},{day % 3 % 2}" for group in "ab" for day in range(1, 6)]
    expected = report("markov:1 d.csv --group g", d_csv="\n".join(["g,d,y", *rows]))["loss"]
    backwards = "\n".join(["g,d,y", *rows[4::-1], *rows[:4:-1]])
    assert "newer to older" in command("report markov:1 d.csv --group g", 2, d_csv=backwards).err
    assert report("markov:1 d.csv --group g --order-by d")["loss"] == expected


def test_sorting_is_stable_and_compares_numbers_as_numbers(command):
    lines = command("predict markov:0 d.csv --order-by n --key k", d_csv="k,n,y\na,10,1\nb,9,1\nc,10,0\nd,9.0,1\n").out
    assert [line[0] for line in lines.splitlines()[1:]] == list("bdac")


@pytest.mark.parametrize(
    ("cells", "message"),
    [("1,,2", "has no 'n'"), ("Mar,Apr,May", "cannot be ordered"), ("1/2/2024,2/1/2024", "--dates")],
)
def test_a_column_that_gives_no_order_is_refused(command, cells, message):
    text = "n,y\n" + "".join(f"{cell},1\n" for cell in cells.split(","))
    assert message in command("report markov:0 d.csv --order-by n", 2, d_csv=text).err


@pytest.mark.parametrize("seed", range(5))
def test_dates_of_birth_and_a_little_jitter_are_no_disorder(seed):
    random = np.random.default_rng(seed)
    born = np.datetime64("1950-01-01") + random.integers(0, 20_000, 300)
    logged = np.datetime64("2024-01-01T00:00:00") + np.arange(300) + random.integers(0, 4, 300)
    for name, times in (("born", born), ("logged", logged)):
        assert dgprune.evaluate("markov:0", [1] * 300, {name: times}).read.note == f"not in order of {name}"


def test_a_row_of_units_is_no_round(command):
    text = "time,y\nlocal,page\n" + "".join(f"2024-01-0{day},{page}\n" for day, page in enumerate("abab", 1))
    assert "line 2, column 'time'" in command("report markov:0 d.csv", 2, d_csv=text).err


def test_one_column_in_order_is_enough():
    frame = WEATHER.assign(expires=DAYS[::-1].to_numpy())
    assert dgprune.evaluate(RAIN, X=frame).read.note == "in order of date"


MONTHS = pd.period_range("2019-11", periods=60, freq="M")
PERIODS = {
    "month": MONTHS.strftime("%b-%y"),
    "named": MONTHS.strftime("%B %Y"),
    "quarter": pd.period_range("2010", periods=60, freq="Q").astype(str),
    "week": pd.date_range("2023-12-18", periods=60, freq="7D").strftime("%G-W%V"),
    "created_at": 1_700_000_000 + 3600 * np.arange(60),
    "updatedAt": 1_700_000_000_000 + 1000 * np.arange(60),
}


@pytest.mark.parametrize("rows", [3, 60])
@pytest.mark.parametrize("name", PERIODS)
def test_months_quarters_weeks_and_epoch_times_tell_the_order(command, name, rows):
    frame = pd.DataFrame({name: PERIODS[name], "y": np.arange(60) ** 2 % 7 % 2})[:rows]
    expected = command("predict markov:1 d.csv", d_csv=frame.to_csv(index=False)).out
    assert f"--order-by {name}" in command("predict markov:1 d.csv", 2, d_csv=frame[::-1].to_csv(index=False)).err
    assert command(f"predict markov:1 d.csv --order-by {name}").out == expected


def test_days_without_a_year_are_not_taken_for_months(command):
    frame = pd.DataFrame({"d": pd.date_range("2024-03-10", periods=25).strftime("%b-%d"), "y": 1})
    command("report markov:0 d.csv", d_csv=frame.to_csv(index=False))
    assert "cannot be ordered" in command("report markov:0 d.csv --order-by d", 2).err


@pytest.mark.parametrize("days", [DAYS, WEATHER["date"], DAYS.dt.date, DAYS.dt.to_period("D")])
def test_a_pandas_index_is_read_and_checked_like_a_column(days):
    frame = WEATHER.assign(date=days).set_index("date")
    assert round(dgprune.evaluate(RAIN, X=frame).loss, 2) == 841.05
    assert round(dgprune.evaluate(RAIN, X=frame[::-1], order_by="date").loss, 2) == 841.05
    unnamed = frame[::-1].rename_axis(None)
    for model, data in ((RAIN, {"X": frame[::-1]}), ("markov:1", {"y": unnamed["weather"]})):
        with pytest.raises(dgprune.DataError, match="learn from the future"):
            dgprune.evaluate(model, **data)
    expected = dgprune.evaluate("markov:1", frame["weather"]).loss
    assert dgprune.evaluate("markov:1", unnamed["weather"], order_by="index").loss == expected
