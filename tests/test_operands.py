"""Arithmetic, lags, windows and by, against their definitions."""

import json
import math
import random
from itertools import pairwise

import naive_operands as slow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dgprune
from dgprune.conditions.operands import FUNCTIONS, CellFunction
from dgprune.data import cells
from dgprune.data.alphabet import Alphabet
from dgprune.data.arrays import as_column
from dgprune.data.columns import Strings
from dgprune.data.identities import group_identity, identities, identity
from dgprune.graphs.checked import CheckedGraph

OUTCOME = "outcome z > 0\n"


def random_operand(chance, depth, may_be_late=False):
    """Only within a window or since may it read the outcome, or the column z behind it, in its own row."""
    if not depth:
        lag = chance.choice([1, 1, 2, 7] + [0] * 4 * may_be_late)
        return chance.choice([("cell", chance.choice("ab"), chance.choice([0, 1, 3])), ("y", lag), ("cell", "z", lag)])
    kind = chance.choice(["+", "-", "*", "/", "holds", "since", "by", "by", "by", *slow.WINDOWS])
    if kind in slow.WINDOWS:
        return kind, random_operand(chance, depth - 1, True), chance.choice([1, 2, 3, 5, 9, 1000])
    if kind == "by":
        of_history = [("y", 2), ("t",), ("cell", "a", 1), ("mean", random_operand(chance, depth - 1, True), 3)]
        since = "since", (">", random_operand(chance, depth - 1, True), ("number", 0))
        return kind, chance.choice([*of_history, since]), chance.choice(["who", "b"])
    left = random_operand(chance, depth - 1, may_be_late or kind == "since")
    right = chance.choice([("number", 1), ("t",), random_operand(chance, chance.randrange(depth), may_be_late)])
    return (kind, left, right) if kind in slow.ARITHMETIC else (kind, (chance.choice([*slow.COMPARATORS]), left, right))


def random_rows(chance, count=50):
    choices = {"a": [0.1, 0.2, -3, 7, 1e9, None], "b": [0, 1, 2, None], "who": ["p", "q", "r", None]}
    choices |= {"z": [0, 0, 0.5, 4, None], "g": ["east", "west", "west"], "file": [0]}
    rows = [{name: chance.choice(values) for name, values in choices.items()} for _ in range(count)]
    days = np.cumsum([chance.random() < 0.3 for _ in rows]).tolist()
    return [row | {"y": row["z"] and 1, "day": day} for row, day in zip(rows, days, strict=True)]


def checker(operand):
    """A graph that says 0.9 where the operand equals the column `expected`, or is missing where that is."""
    test = f"{operand} == expected or missing({operand}) and missing(expected)"
    return dgprune.parse(f"{OUTCOME}node s = none if {test} then right else wrong\nnode right = 0.9\nnode wrong = 0.1")


def with_expected(rows, table, operand):
    hidden = ("y", "file")
    cells = ({name: cell for name, cell in row.items() if name not in hidden} for row in rows)
    return [row | {"expected": table.value(operand, number)} for number, row in enumerate(cells)]


@pytest.mark.parametrize("seed", range(300))
def test_any_operand_has_its_defined_value_in_blocks_single_rounds_and_saved_states(seed, tmp_path):
    chance = random.Random(seed)
    operand, rows = random_operand(chance, 1 + seed % 3), random_rows(chance)
    group, delay, restart = chance.choice([None, "g"]), chance.choice([0, 0, 1, 4, "day"]), chance.randrange(100)
    for row in rows[restart:]:
        row["file"] = 1
    table = slow.Table(rows, slow.arrivals(delay, rows), ["z"], ("file", *filter(None, [group])))
    graph, rows = checker(slow.text(operand)), with_expected(rows, table, operand)
    assert dgprune.parse(str(graph)) == graph
    predictor, p = dgprune.Predictor(graph, group=group, delay=delay), []
    cuts = sorted({0, 50, min(restart, 50), *chance.sample(range(50), 3)})
    for first, last in pairwise(cuts):
        if first == restart:
            predictor.restart()
        if chance.random() < 0.5:
            p += predictor.run(X=rows[first:last]).tolist()
        for row in rows[len(p) : last]:
            predictor.predict(row | {"who": "stranger", "g": "north", "day": -1})
            p.append(predictor.predict(row))
            predictor.update(None if row["z"] is None else row["z"] > 0, row)
        if chance.random() < 0.3:
            predictor.save(tmp_path / "state")
            predictor = dgprune.Predictor.load(tmp_path / "state")
    assert p == [0.9] * 50, slow.text(operand)


def test_the_checker_notices_a_wrong_value():
    table = {"z": [1, 1, 1], "a": [1, 2, 3], "expected": [None, 2, None]}
    assert dgprune.evaluate(checker("a[-1]"), X=table).p.tolist() == [0.9, 0.1, 0.1]


def holds(test, columns, ys=None, preamble=""):
    """Whether the test holds in each row, which single rounds must agree on."""
    graph = dgprune.parse(f"{preamble}\nnode s = none if {test} then yes else no\nnode yes = 0.9\nnode no = 0.1")
    frame = pd.DataFrame(columns)
    ys = [0] * len(frame) if ys is None else ys
    found, predictor = (
        (dgprune.evaluate(graph, ys, columns, keep_order=True).p > 0.5).tolist(),
        dgprune.Predictor(graph),
    )
    for y, row, expected in zip(ys, frame.astype(object).to_dict("records"), found, strict=True):
        assert (predictor.predict(row) > 0.5) == expected
        predictor.update(y, row)
    return [int(each) for each in found]


@pytest.mark.parametrize(
    ("test", "columns", "expected"),
    [
        ("a -1 > 2 * -b", {"a": [0, 0], "b": [1, 0]}, [1, 0]),
        ("a - b - 1 == 0 and a / b / 2 == 1", {"a": [2, 3], "b": [1, 2]}, [1, 0]),
        ("missing(a / b)", {"a": [1, 0, 1, None], "b": [0, 0, 2, 2]}, [1, 1, 0, 1]),
        ("5 < a <= 9", {"a": [5, 6, 9, 10, None]}, [0, 1, 1, 0, 0]),
        ("a > 1/4", {"a": [0.25, 0.26]}, [0, 1]),
        ('"x" == a', {"a": ["x", "z"]}, [1, 0]),
        ("(a > 1) + (b > 1) >= 2", {"a": [2, 2], "b": [2, 0]}, [1, 0]),
        ('a not in {"x", "w"}', {"a": ["x", "z", None]}, [0, 1, 0]),
        ("a == b", {"a": ["x", "x", None, "TRUE"], "b": ["x", "z", None, "true"]}, [1, 0, 0, 1]),
        ("a == b", {"a": ["1.10", "7", "x"], "b": ["1.1", "7.0", "7"]}, [1, 1, 0]),
        ("a != a[-1]", {"a": [10**18, 10**18 + 1, 10**18 + 1]}, [0, 1, 0]),
        ("a == b", {"a": ["2024/01/31", "2024/01/30"], "b": ["2024-01-31"] * 2}, [1, 0]),
        ("a < b", {"a": ["2024-01-31 09:00", "2024-02-01"], "b": ["2024-01-31 10:00"] * 2}, [1, 0]),
        ("a < b", {"a": pd.to_datetime(["2024-01-30", "2024-02-01", None]), "b": ["2024/1/31"] * 3}, [1, 0, 0]),
        ("a < b", {"a": ["9:30", "11:00"], "b": ["10:00"] * 2}, [1, 0]),
        ("hour(a) == 15", {"a": ["2024-01-31T15:59", "3:30 PM", "01/02/2024 15:00", None]}, [1, 1, 1, 0]),
        ("hour(a) == 23", {"a": pd.date_range("1969-12-31 22:30", periods=4, freq="30min", tz="CET")}, [0, 1, 1, 0]),
        ('a[-1] by b == "x"', {"a": ["x", "z", "z", "z"], "b": [1, 2, 1.0, 2]}, [0, 0, 1, 0]),
        ("(a - a[-1]) by b > 0", {"a": [5, 0, 4, 1], "b": ["p", "q", "p", "q"]}, [0, 0, 0, 1]),
        ('since(a == "x") == 2', {"a": ["x", "z", "z", "z"]}, [0, 0, 1, 0]),
        ('mean(a == "x", 3) == 0.5', {"a": ["x", None, "z", "z"]}, [0, 0, 0, 1]),
        ("a == mean(a, 3)", {"a": [0.1] * 5}, [0, 1, 1, 1, 1]),
        ("sum(a, 2) == 0.5", {"a": [1e300, math.inf, 0.25, 0.25, 0]}, [0, 0, 0, 0, 1]),
        ("sum(a, 2) > 1e308", {"a": [math.inf, 1, 1, 1]}, [0, 1, 1, 0]),
        ("by[-1] by by == by and max > min", {"by": [1, 1], "max": [2, 2], "min": [1, 1]}, [0, 1]),
    ],
)  # fmt: skip
def test_a_test_holds_where_users_expect(test, columns, expected):
    assert holds(test, columns) == expected


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ("2024-02-01 08:00", "9:00", "'a' holds a date and 'b' holds a time of day"),
        (20240301, "2024-02-01", "'a' holds a number and 'b' holds a date"),
    ],
)
def test_cells_of_two_kinds_are_not_ordered(a, b, message):
    graph = dgprune.parse("node s = learn if a > b then x else x\nnode x = learn")
    with pytest.raises(dgprune.DataError, match=message):
        dgprune.evaluate(graph, [1, 1], {"a": [None, a], "b": [b, b]})
    with pytest.raises(dgprune.DataError, match=message):
        dgprune.Predictor(graph).predict({"a": a, "B": b})
    assert dgprune.Predictor(graph).predict({"a": None, "b": b}) == 0.5


def test_symbols_are_compared_and_calculated_with_as_they_are_spelled():
    numbers, words = "alphabet 10, 2", 'alphabet "sun", "fog"'
    assert holds("mean(y, 2) == 6", {"a": [0] * 3}, [10, 2, 2], numbers) == [0, 0, 1]
    assert holds("y[-1] == a", {"a": ["sun", "sun", "sun"]}, ["sun", "fog", "fog"], words) == [0, 1, 0]
    assert holds("y[-1] != y[-2]", {"a": [0] * 4}, ["sun", "fog", "fog", "fog"], words) == [0, 0, 1, 0]
    with pytest.raises(dgprune.ModelError, match=r'2:18: the symbol .sun. is not a number.*y == "sun"'):
        holds("mean(y, 2) > 0", {"a": [0]}, ["sun"], words)


def test_a_match_takes_the_first_case_that_holds():
    graph = dgprune.parse("""node s = none match wind * 2 {
        0: calm  # a line end does for a comma
        < 10: light,

        >= 18: gale
        else: fresh,
    }
    node calm = 0\nnode light = 0.1\nnode fresh = 0.2\nnode gale = 0.3""")
    assert dgprune.evaluate(graph, [0] * 5, {"wind": [0, 4, 5, 9, None]}).p.tolist() == [0, 0.1, 0.2, 0.3, 0.2]
    assert dgprune.parse(str(graph)) == graph == dgprune.from_networkx(dgprune.to_networkx(graph))


@pytest.mark.parametrize("spelled", [float, "shop {}".format])
def test_a_long_match_finds_each_case_in_few_comparisons(spelled):
    random = np.random.default_rng(0)
    named, drawn = random.permutation(300)[:200].tolist(), random.integers(0, 300, 2000).tolist()
    cases = "".join(f"{json.dumps(spelled(value))}: n{value}\n" for value in named)
    nodes = "".join(f"node n{value} = {(value + 1) / 512}\n" for value in named)
    graph = dgprune.parse(f"node s = none match a {{\n{cases}else: other }}\nnode other = 0.75\n{nodes}")
    report = dgprune.evaluate(graph, np.ones(2002), {"a": [*map(spelled, drawn), None, None]})
    assert report.p.tolist() == pytest.approx([(v + 1) / 512 if v in named else 0.75 for v in drawn] + [0.75] * 2)
    assert report.missing == {"a": 2}
    assert "missing(a)" in report.best.rules(1)[0].when[0]
    checked = CheckedGraph(graph, Alphabet())

    def longest(jump):
        test = checked.comparisons.rows[jump] if jump >= 0 else None
        return 1 + max(longest(test.inside), longest(test.outside)) if test else 0

    assert longest(checked.jumps["s"]) < 16


def test_a_start_leaf_takes_each_keys_first_rounds():
    graph = dgprune.parse("node s = none if a[-2] by who > 0 then x else x at start 0.9\nnode x = 0.1")
    table = {"who": ["p", "q", "p", "p", None, "q"], "a": [None] * 6}
    assert dgprune.evaluate(graph, [0] * 6, table).p.tolist() == [0.9, 0.9, 0.9, 0.1, 0.1, 0.9]


def test_windows_equal_those_of_pandas_over_many_blocks_and_keys():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"who": random.zipf(1.3, 100_000) % 3000, "a": random.integers(0, 50, 100_000), "z": 1})
    frame["who"] = "id_" + frame["who"].astype(str)
    for function, rows in (("max", 700), ("sum", 5)):
        rolling = frame.groupby("who")["a"].shift().groupby(frame["who"]).rolling(rows, min_periods=1)
        expected = frame.assign(expected=getattr(rolling, function)().droplevel(0))
        assert dgprune.evaluate(checker(f"{function}(a, {rows}) by who"), X=expected).p.min() == 0.9


def test_the_report_names_what_is_missing_and_what_is_known_in_advance():
    graph = dgprune.parse("node s = learn if mean(a, 2) by who > b then x else x\nnode x = learn")
    report = dgprune.evaluate(graph, [0, 1, 1], {"a": [1, 2, 3], "b": [0, 0, 0], "who": ["p", "q", "p"]})
    assert (report.missing, report.known_in_advance, report.next) == ({"mean(a, 2) by who > b": 2}, ["who", "b"], None)


def test_a_sample_feeds_its_own_draws_to_its_windows():
    graph = dgprune.parse("node s = none if sum(y, 3) >= 2 then off else on\nnode off = 0\nnode on = 1")
    assert dgprune.simulate(graph, 9).tolist() == [1, 1, 0, 0, 1, 1, 0, 0, 1]


def test_an_outcome_may_be_calculated_and_a_column_may_look_so(report):
    table = "due,came,km/h,by day\n1,30,1,0\n5,6,1,0\n7,,1,1\n"
    assert report("markov:0 d.csv --outcome 'came - due > 15'", d_csv=table)["loss"] == pytest.approx(math.log(8))
    assert report("markov:0 d.csv --outcome km/h")["rounds"] == report("markov:0 d.csv --outcome 'by day'")["rounds"]


def test_a_history_past_the_memory_limit_is_refused():
    graph, rows = dgprune.parse("node s = 0.5 if mean(a, 9) by a > 0 then x else x\nnode x = 0.5"), 200_000
    with pytest.raises(dgprune.MemoryLimitError, match="shorter windows"):
        dgprune.evaluate(graph, np.zeros(rows), {"a": np.arange(rows)}, memory="1M")


LABELS = """07|7.0|-7|+7|0|00|1e3|1E+3|1.10|1.1|.5|1,5|N123AB|n|na|NA|nan|N/A|null|TRUE|true|False|t|f|x_1|_x|1_0|a@b.c
2024-01-31|2024/1/31|20240131|2024-01|31-Jan-2024|2024-01-31T10:00Z|10:30|12345678901234567890|é|inf| x |New York
123e4567-e89b-12d3-a456-426614174000|999999999999999|1000000000000000|Jan 5, 2024|""".replace("\n", "|").split("|")


def test_labels_have_one_identity_in_bulk_and_one_by_one():
    expected = np.tile([identity(label) for label in LABELS], 20)
    assert np.array_equal(identities(Strings.of(LABELS * 20)), expected, equal_nan=True)
    assert identity("7.0") == identity(7) == identities(np.array([7]))[0] != identity("07")
    assert identity(1e-7) == identities(np.array([1e-7]))[0] == identity("0.0000001")
    assert identity(str(2**62)) == identities(np.array([2**62]))[0] != identity(2**62 + 1)
    ids = [f"{prefix}{number}" for prefix in ("a", "b_", "customer_number_") for number in range(30_000)]
    assert len(np.unique(identities(Strings.of(ids)))) == len(ids)


@pytest.mark.parametrize(
    "spellings",
    [
        ["2024-01-31", "2024/01/31", "2024-01-31T00:00", "2024-01-31 10:20:00", "0987-06-05 04:03:02", "NA", "", "ann"],
        ["2024-01-31 00:00:00.000", "2024-01-31 00:00:00.50", "1969-12-31T23:59:50.000000001", "2024-01-31 10:00:00"],
        ["2024-01-31T01:00:00+01:00", "2024-01-31T10:00:00.25Z", "2024-01-31 23:30:00-0530"],
    ],
)
def test_times_have_their_identities_without_being_read_one_by_one(spellings, monkeypatch):
    expected = {role: np.tile(list(map(role, spellings)), 200) for role in (identity, group_identity)}
    read = []
    monkeypatch.setattr("dgprune.data.identities.identity", lambda value: read.append(value) or math.nan)
    assert np.array_equal(identities(Strings.of(spellings * 200)), expected[identity], equal_nan=True)
    assert set(read) <= {"NA", "", None}
    monkeypatch.undo()
    assert np.array_equal(identities(Strings.of(spellings * 200), True), expected[group_identity], equal_nan=True)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_a_frames_times_have_the_identities_of_their_texts(zone):
    times = pd.Series(pd.date_range("1969-12-30", periods=900, freq="337500ms", tz=zone)).mask(np.arange(900) == 5)
    expected = [identity(str(time)) for time in times]
    assert np.array_equal(identities(as_column(times, "times", "key")), expected, equal_nan=True)


def test_a_files_many_times_are_not_read_one_by_one(report, monkeypatch):
    times, read = pd.date_range("2024-01-01", periods=6000, freq="7s"), []
    table = pd.DataFrame({"time": times, "y": times.hour > 2}).to_csv(index=False)
    monkeypatch.setattr(FUNCTIONS["hour"], "of_cell", staticmethod(lambda cell: read.append(cell) or cells.hour(cell)))
    text = "node s = none if hour(time) > 2 then a else b\nnode a = 1\nnode b = 0"
    assert report("g.dg d.csv", g_dg=text, d_csv=table)["loss"] == 0
    assert 0 < len(read) < 100


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns, dtype=object)])
def test_a_key_means_the_same_from_any_library_or_file(library, report):
    random = np.random.default_rng(0)
    columns = {"who": [LABELS[i] for i in random.integers(0, len(LABELS), 6000)], "y": random.integers(0, 2, 6000)}
    text = "node s = learn if y[-1] by who then a else b\nnode a = learn\nnode b = learn"
    from_file = report("g.dg d.csv --keep-order", g_dg=text, d_csv=pd.DataFrame(columns).to_csv(index=False))
    assert dgprune.evaluate(dgprune.parse(text), X=library(columns), keep_order=True).loss == from_file["loss"]


def test_a_blanked_key_is_missing_whatever_text_arrow_keeps_beneath_it():
    rows = 1000
    blank = np.arange(rows) % 3 == 0
    texts = pa.array(["ann", "bo"] * (rows // 2), pa.large_string())
    who = pa.Array.from_buffers(texts.type, rows, [pa.array(~blank).buffers()[1], *texts.buffers()[1:]])
    graph = dgprune.parse("node s = none if t by who >= 0 then a else b\nnode a = 0.75\nnode b = 0.25")
    assert np.array_equal(dgprune.evaluate(graph, np.ones(rows), pa.table({"who": who})).p < 0.5, blank)
    with pytest.raises(dgprune.DataError, match="row 0 has no group"):
        dgprune.evaluate("markov:1", np.ones(rows), pa.table({"who": who}), groups="who")


class Quarter(CellFunction):
    function = "quarter"

    @staticmethod
    def of_cell(value):
        return (cells.month(value) + 2) // 3


def test_a_function_of_a_date_is_one_class_and_its_entry_in_the_registry(monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "quarter", Quarter)
    assert holds("quarter(a) == 2", {"a": ["2024-03-31", "2024-04-01"]}) == [0, 1]
