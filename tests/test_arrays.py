import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dgprune

YS = [1, 0, 0, 1, 1, 0, 1]
GAPS = [1, None, 0, 1, None, 0, 1]


@pytest.mark.parametrize(
    "y",
    [
        tuple(YS),
        np.array(YS, bool),
        np.array(YS, np.float32),
        np.array(YS, ">i4"),
        np.array(YS, np.uint64),
        np.array(YS)[:, None],
        np.repeat(YS, 2)[::2],
        [[y] for y in YS],
        [float(y) for y in YS],
        [np.bool_(y) for y in YS],
        list(map(str, YS)),
        [f"{y}.0" for y in YS],
        ["Yes" if y else "NO" for y in YS],
        "1001101",
        "1, 0, 0, 1,\n1, 0, 1",
        "TRUE false false true true false true",
        pd.Series(YS, index=range(7, 0, -1)),
        pd.Series(YS, dtype="category"),
        pd.DataFrame({"rain": YS}),
        pl.Series(YS),
    ],
    ids=lambda y: type(y).__name__,
)
def test_every_form_of_y_gives_the_same_result(y):
    assert np.array_equal(dgprune.evaluate("vlmm:2", y).p, dgprune.evaluate("vlmm:2", YS).p)


@pytest.mark.parametrize(
    "y",
    [
        np.array(GAPS, float),
        np.ma.masked_equal([1, 9, 0, 1, 9, 0, 1], 9),
        pd.Series(GAPS, dtype="Int64"),
        pd.Series(GAPS, dtype="boolean"),
        pl.Series(GAPS),
        ["1", "NA", "0", "1", "", "0", "1"],
        "1 NaN 0 1 NA 0 1",
        "1,,0,1,,0,1",
    ],
    ids=lambda y: type(y).__name__,
)
def test_a_missing_outcome_is_never_a_symbol(y):
    report = dgprune.evaluate("vlmm:2", y)
    assert (report.alphabet, report.rounds, report.unscored) == (("0", "1"), 5, 2)
    assert report.loss == dgprune.evaluate("vlmm:2", [1, 0, 1, 0, 1]).loss


@pytest.mark.parametrize(
    ("y", "alphabet"),
    [
        ("GATTACA", ("A", "C", "G", "T")),
        ("rain sun sun", ("rain", "sun")),
        (["rain", "sun", None, float("nan"), "fog", "sun"], ("fog", "rain", "sun")),
        ([10, 2, 2.0, 3], ("10", "2", "3")),
        (list("a b"), (" ", "a", "b")),
        ([-1, 1, 1], ("-1", "1")),
    ],
)
def test_a_built_in_model_infers_the_alphabet(y, alphabet):
    assert dgprune.evaluate("vlmm:1", y).alphabet == alphabet


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": []}, "empty"),
        ({"y": [0.0, 10.9]}, "measurement"),
        ({"y": "0110" * 20 + "O1"}, "0 and 1 but for 1 of 82: 'O'"),
        ({"y": [0, 1] * 50 + [2]}, "0 and 1 but for 1 of 101: '2'"),
        ({"y": ["rain", "sun", "Rain", "sun"]}, "look like one symbol"),
        ({"y": "AAAA"}, "every outcome is 'A'"),
        ({"y": np.arange(100_000)}, "65,536 distinct symbols"),
        ({"y": "ACX", "alphabet": "ACGT"}, "row 2, the outcome 'X' is not in the alphabet"),
        ({"y": "the cat sat"}, "characters or words"),
        ({"y": ["ACGTAC", "GGTACA"]}, "sequences="),
        ({"y": [[0, 1], [1]]}, "sequences="),
        ({"y": [[0, 1], [1, 1]]}, "sequences="),
        ({"sequences": ["A", "C", "A"]}, "pass it as y"),
        ({"sequences": ["rain", "sun", "sun"]}, "pass it as y"),
        ({"sequences": ["a > b", "b > a"]}, "'>' between its symbols"),
        ({"y": "1 3 2\n1 3 3 2\n1 2"}, "sequences="),
        ({"sequences": [0, 1]}, "pass it as y"),
        ({"y": [0, 1], "X": {"a": [1]}}, "2 rounds but X has 1"),
        ({"y": [0, 1], "X": {"a": [1, 2], "b": [1]}}, "differ in length"),
        ({"y": [0, 1, 1], "groups": ["a", None, "a"]}, "row 1 has no group"),
        ({"X": {"rain": [1]}}, "unknown column 'y'"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.evaluate("vlmm:2", **arguments)


def test_a_written_graph_and_a_predictor_infer_no_alphabet():
    with pytest.raises(dgprune.DataError, match="'2' is not 0 or 1"):
        dgprune.evaluate(dgprune.parse("node n = learn"), [0, 1, 2])
    with pytest.raises(dgprune.DataError, match="alphabet"):
        dgprune.Predictor("vlmm:1").run("ACGT")


@pytest.mark.parametrize(
    "frame",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: pd.DataFrame(x).to_dict("records"),
    ],
)
@pytest.mark.parametrize(
    "day", [lambda d: f"2024-03-0{d}", lambda d: datetime.date(2024, 3, d), lambda d: datetime.datetime(2024, 3, d, 9)]
)
def test_every_form_of_x_gives_the_same_result(frame, day):
    model = dgprune.parse(
        """outcome mm > 0
        node a = none if weekday(day) == 5 and month(day) == 3 then sat else b
        node b = none if sky == "grey" or dark then grey else c
        node c = none if mm[-1] > 2 then wet else dry
        node sat = 0.1\nnode grey = 0.2\nnode wet = 0.3\nnode dry = 0.4"""
    )
    columns = {
        "day": [day(1), day(2), day(3), None],
        "sky": ["grey", None, None, "blue"],
        "dark": [False, True, None, False],
    }
    report = dgprune.evaluate(model, X=frame(columns | {"mm": [0.0, 3.5, 1.0, None]}))
    assert (report.p.tolist(), report.rounds, report.next) == ([0.2, 0.1, 0.3, 0.4], 3, 0.4)


@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "parquet"])
def test_a_timestamp_has_the_date_of_its_own_time_zone(form, command):
    graph = "node a = none if weekday(when) == 5 then yes else no\nnode yes = 1\nnode no = 0"
    when = pd.date_range("2024-03-01", periods=6000, freq="37min", tz="Asia/Tokyo")
    frame = pd.DataFrame({"when": when, "y": when.day_of_week == 5})
    if form in ("pandas", "polars"):
        assert dgprune.evaluate(dgprune.parse(graph), X=frame if form == "pandas" else pl.from_pandas(frame)).loss == 0
    else:
        getattr(frame, f"to_{form}")(f"d.{form}")
        assert json.loads(command(f"report g.dg d.{form} --json", g_dg=graph).out)["loss"] == 0


def test_a_lag_on_the_outcomes_column_counts_rows_and_y_counts_known_outcomes():
    text = "outcome rain\nnode a = none if {} then yes else no\nnode yes = 0.9\nnode no = 0.1"
    assert dgprune.evaluate(dgprune.parse(text.format("rain[-1]")), [1, None, 1]).p.tolist() == [0.1, 0.9, 0.1]
    assert dgprune.evaluate(dgprune.parse(text.format("y[-1]")), [1, None, 1]).p.tolist() == [0.1, 0.9, 0.9]


def test_changing_the_input_afterwards_changes_no_report():
    y, advice = np.array([0, 1, 1]), np.array([[0.2, 0.6]] * 3)
    report, expected = dgprune.evaluate("bayes", y, advice), dgprune.evaluate("bayes", y, advice).to_dict()
    y[:], advice[:] = 0, 0.5
    assert report.to_dict() == expected


def test_the_name_of_a_file_is_no_sequence(folder):
    (folder / "genes.fasta").write_text(">g\nACGT\n")
    for name in ("genes.fasta", folder / "genes.fasta"):
        with pytest.raises(dgprune.DataError, match="name of a file"):
            dgprune.evaluate("markov:1", name)
