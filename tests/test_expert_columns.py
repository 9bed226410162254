"""Which columns are experts, and what the first round settles."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import dgprune

LOAD = pd.DataFrame({"y": [505, 515, 510, 520], "a": [500, 500, 520, 515], "b": [509, 510, 500, 530]})
LABELS = {
    "date": [20240101, 20240102, 20240103, 20240104],
    "ds": ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"],
    "cutoff": [20231231] * 4,
    "year": [2023, 2023, 2024, 2024],
    "week": [51, 52, 1, 2],
    "Unnamed: 0": [0, 1, 2, 3],
    "store": [17] * 4,
    "unique_id": [7] * 4,
    "timestamp": [1704067200 + 3600 * hour for hour in range(4)],
    "region": ["north"] * 4,
    "notes": [None, None, "holiday", None],
}


@pytest.mark.parametrize("name", LABELS)
def test_dates_labels_and_text_are_no_experts_and_are_named(command, report, name):
    frame, expected = LOAD.assign(**{name: LABELS[name]}), dgprune.evaluate("seg", X=LOAD)
    frame.to_parquet("d.parquet")
    for file in ("d.csv", "d.parquet"):
        summary = report(f"seg {file}", d_csv=frame.to_csv(index=False))
        assert (summary["loss"], summary["read"]["left_out"]) == (expected.loss, [name])
    assert f"used a, b; left out {name}." in command("report seg d.csv").out.splitlines()[0]
    assert name in command("predict seg d.csv").err
    assert np.array_equal(dgprune.evaluate("seg", X=frame).p, expected.p)
    assert dgprune.Predictor("seg").predict(frame.iloc[2].to_dict()) == 510


def test_a_stored_index_is_no_expert_but_can_be_the_key(command, report):
    LOAD.set_index(pd.Index([498.5, 507.5, 511.5, 530.5], name="sample")).to_parquet("d.parquet")
    assert report("seg d.parquet")["read"]["left_out"] == ["sample"]
    assert command("predict seg d.parquet --key sample").out.splitlines()[1].startswith("498.5,0,504.5,")


def test_an_expert_named_like_a_date_is_known_by_its_forecasts():
    assert dgprune.evaluate("seg", X=LOAD.rename(columns={"a": "day", "b": "week"})).read.used == ["day", "week"]


@pytest.mark.parametrize("values", [[1, 2, 3, 4], [2023, 2023, 2024, 2024]])
def test_another_column_that_seems_to_number_the_rows_is_refused_unless_listed(command, values):
    assert "--experts" in command("report seg d.csv", 2, d_csv=LOAD.assign(nr=values).to_csv(index=False)).err
    command("report seg d.csv --experts a,b,nr")


def test_a_slip_in_an_experts_column_is_an_error(command):
    assert "line 3, column 'a': 'o.4'" in command("report bayes d.csv", 2, d_csv="y,a\n1,0.5\n1,o.4\n0,0.2\n").err


@pytest.mark.parametrize(
    "outcome", [lambda f: f.rain, lambda f: f.rain > 0, lambda f: f[["rain"]], lambda f: f.rain.tolist()]
)
def test_the_outcomes_own_column_is_left_out(outcome):
    frame = pd.DataFrame({"rain": [1, 0, 0, 1] * 3, "a": [0.6, 0.3, 0.5, 0.8] * 3})
    report = dgprune.evaluate("sbayes", outcome(frame), frame)
    assert [expert.name for expert in report.experts] == ["a"]
    assert report.p.tolist() == frame.a.tolist()


def test_a_voter_who_is_always_right_stays_an_expert():
    ys = [1, 0, 0, 1] * 3
    assert dgprune.evaluate("weighted-majority", ys, {"sage": ys, "fool": [1] * 12}).best.name == "sage"


@pytest.mark.parametrize("model", ["seg", "sbayes"])
def test_odds_are_refused(command, model):
    error = command(f"report {model} d.csv", 2, d_csv="y,a,b\n1,1.9,1.95\n0,2.4,2.3\n").err
    assert "odds are not probabilities" in error.lower()


def refused(call, *arguments):
    with pytest.raises(dgprune.DataError):
        call(*arguments)


@pytest.mark.parametrize(
    "call",
    [
        lambda predictor: predictor.predict({"a": 0.9}),
        lambda predictor: predictor.predict({}),
        lambda predictor: predictor.predict([0.9]),
        lambda predictor: predictor.predict_many({"a": [0.9]}),
        lambda predictor: predictor.run([], {"a": []}),
        lambda predictor: refused(predictor.run, [1, 1], {"a": [0.9, 7]}),
        lambda predictor: refused(predictor.update, 1, {"a": 7}),
    ],
)
def test_only_a_round_that_goes_by_settles_the_experts(call):
    predictor = dgprune.Predictor("sbayes")
    before = pickle.dumps(predictor)
    call(predictor)
    assert pickle.dumps(predictor) == before
    predictor.update(1, {"a": 0.9, "b": 0.2})
    assert predictor.report().loss == pytest.approx(-math.log(0.55))


def test_a_forecast_before_the_first_round():
    assert dgprune.Predictor("sbayes").predict({}) == 0.5
    assert dgprune.Predictor(dgprune.combine("sbayes", prior={"a": 3, "b": 1})).predict({"a": 0.9}) == 0.9


@pytest.mark.parametrize("cells", [("-", "-", "510"), ("$480.4", "$500", "$1,020")])
def test_an_expert_that_cannot_be_read_is_refused_and_not_left_out(command, cells):
    rows = "".join(f'50{row},"{cell}",505\n' for row, cell in enumerate(cells))
    assert f"'{cells[0]}'" in command("report seg d.csv", 2, d_csv=f"y,a,b\n{rows}").err


def test_percentages_are_refused_even_if_some_could_be_probabilities(command):
    assert "90% for 90" in command("report seg d.csv", 2, d_csv="y,a,b\n1,80,60\n0,1,0\n1,90,70\n").err
