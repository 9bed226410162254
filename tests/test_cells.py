"""One value means one thing, whatever it came from."""

import datetime
import json
import math
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import dgprune
from dgprune.data import date_columns, keys
from dgprune.data.arrow import iso_moments
from dgprune.data.cells import Ranks
from dgprune.data.columns import Moments, Strings, doubles, factorised
from dgprune.data.dates import moment
from dgprune.files import cells

TOKYO = datetime.timezone(datetime.timedelta(hours=9))
NOON = datetime.datetime(2013, 1, 31, 12)
HOURS = [NOON + datetime.timedelta(hours=hours) for hours in (-36, -12, -6, 0, 0.001, 11, 12, 15, 40)]
# Each column's type, the values that it takes, and tests on it beside their plain meaning.
COLUMNS = {
    "single": (pa.float32(), [0.1, 0.35, 0.3, 7.0, 1e-9], {"> 0.1": lambda v: v > 0.1, "== 0.35": lambda v: v == 0.35}),
    "money": (
        pa.decimal128(9, 2),
        list(map(Decimal, ["0.35", "0.57", "7.00", "1.10"])),
        {"> 0.35": lambda v: v > Decimal("0.35"), 'in {"7", "1.1"}': lambda v: v > 1},
    ),
    "route": (pa.float64(), [7.0, 8.0, 7.5], {'in {"7"}': lambda v: v == 7, '== "7.50"': lambda v: v == 7.5}),
    "big": (pa.int64(), [10**18 + 1, 10**18 + 2], {'== "1000000000000000001"': lambda v: v % 2}),
    "flag": (pa.bool_(), [True, False], {"": bool, '== "true"': bool}),
    "sky": (pa.string(), ["grey", "dark grey", "blue"], {'< "c"': lambda v: v == "blue"}),
    "born": (
        pa.date32(),
        [hour.date() for hour in HOURS],
        {'>= "2013/1/31"': lambda v: v >= NOON.date(), '< "2013-02"': lambda v: v.month == 1},
    ),
    "seen": (
        pa.timestamp("us"),
        HOURS,
        {'>= "2013-01-31 12:00:00"': lambda v: v >= NOON, '== "2013-01-31"': lambda v: v == HOURS[1]},
    ),
    "local": (
        pa.timestamp("us", "Asia/Tokyo"),
        [hour.replace(tzinfo=TOKYO) for hour in HOURS],
        {"month": lambda v: v.month == 2, '> "2013-01-31T12:00"': lambda v: v.replace(tzinfo=None) > NOON},
    ),
    "sent": (
        pa.timestamp("ns", "Asia/Tokyo"),
        [hour.replace(tzinfo=TOKYO) for hour in HOURS],
        {'<= "2013-01-31T03:00:00Z"': lambda v: v.replace(tzinfo=None) <= NOON},
    ),
}


def two_way(test):
    return f"node s = none if {test} then yes else no\nnode yes = 0.75\nnode no = 0.25"


def in_single_rounds(graph, rows):
    predictor, p = dgprune.Predictor(graph), []
    for row in rows:
        p.append(predictor.predict(row))
        predictor.update(row["y"], row)
    return p


def through_every_interface(command, graph, table):
    """Each interface's forecasts for an Arrow table."""
    Path("g.dg").write_text(graph)
    model, frame = dgprune.parse(graph), pl.from_arrow(table)
    rows = table.to_pylist()
    if "single" in table.column_names:
        rows = [row | {"single": row["single"] and np.float32(row["single"])} for row in rows]
    parquet.write_table(table, "d.parquet", row_group_size=7)
    frame.write_csv("polars.csv")
    frame.write_ndjson("d.jsonl")
    own_types = table.to_pandas(types_mapper=pd.ArrowDtype)
    usual = table.to_pandas(integer_object_nulls=True)
    usual.to_csv("pandas.csv", index=False)
    tables = {
        "Arrow": table,
        "polars": frame,
        "lazy polars": frame.lazy(),
        "pandas": usual,
        "pandas on Arrow": own_types,
        "rows": rows,
        "columns": {name: [row[name] for row in rows] for name in table.column_names},
    }
    results = {name: dgprune.evaluate(model, X=x, keep_order=True).p.tolist() for name, x in tables.items()}
    for file in ("d.parquet", "polars.csv", "pandas.csv", "d.jsonl"):
        lines = command(f"predict g.dg {file} --keep-order").out.splitlines()[1:]
        results[file] = [float(line.split(",")[1]) for line in lines]
    results["single rounds"] = in_single_rounds(model, rows)
    series = {name: usual[name].array for name in usual}
    results["pandas's scalars"] = in_single_rounds(
        model, [{k: v[i] for k, v in series.items()} for i in range(len(usual))]
    )
    return results


def random_table(source, names, rows):
    columns = {
        name: pa.array([source.choice([*COLUMNS[name][1], None]) for _ in range(rows)], COLUMNS[name][0])
        for name in names
    }
    return pa.table(columns | {"y": [source.randrange(2) for _ in range(rows)]})


def written(name, test):
    return f"month({name}) == 2" if test == "month" else f"{name} {test}"


@pytest.fixture(params=["cell by cell", "in bulk"])
def _either_way(request, monkeypatch):
    if request.param == "in bulk":
        for module in (date_columns, keys, cells):
            monkeypatch.setattr(module, "FEW_ROWS", 0)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize(("name", "test"), [(name, test) for name in COLUMNS for test in COLUMNS[name][2]])
def test_each_test_has_its_plain_meaning_through_every_interface(command, name, test):
    kind, values, tests = COLUMNS[name]
    table = pa.table({name: pa.array([*values, None], kind), "y": [1] * (len(values) + 1)})
    expected = [0.75 if tests[test](value) else 0.25 for value in values] + [0.25]
    assert len(set(expected[:-1])) == 2
    results = through_every_interface(command, two_way(written(name, test)), table)
    assert results == dict.fromkeys(results, expected)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("seed", range(10))
def test_the_same_table_through_every_interface_gives_the_same_bits(command, seed):
    source = random.Random(seed)
    names = source.sample(sorted(COLUMNS), 5)
    tests = [written(name + source.choice(["", "[-1]"]), source.choice(sorted(COLUMNS[name][2]))) for name in names]
    lines = [f"node n{i} = learn if {test} then n{i + 1} else n{min(i + 2, 5)}" for i, test in enumerate(tests)]
    results = through_every_interface(command, "\n".join([*lines, "node n5 = learn"]), random_table(source, names, 40))
    assert results == dict.fromkeys(results, results["rows"])
    assert len(set(results["rows"])) > 20


def test_a_float32_among_other_numbers_is_its_decimal_in_a_single_round():
    predictor = dgprune.Predictor(dgprune.parse(two_way("a > 0.1 and b > 0")))
    assert [predictor.predict({"a": np.float32(0.1), "b": b}) for b in (1, 1.0, np.float64(1))] == [0.25] * 3
    experts = dgprune.Predictor("sbayes")
    experts.update(None, {"a": 0.5})
    assert experts.predict({"a": np.float32(0.1)}) == experts.predict_many(np.float32([[0.1]]))[0] == 0.1


def test_a_float32_widens_to_what_it_prints_as():
    source = np.random.default_rng(0)
    bits = np.concatenate([source.integers(0, 2**32, 5000), source.integers(0x37 << 24, 0x4C << 24, 50_000)])
    narrow = np.append(bits, np.arange(256) << 23).astype(np.uint32).view(np.float32)
    assert np.array_equal(doubles(narrow), [float(str(number)) for number in narrow], equal_nan=True)


@given(
    st.lists(st.datetimes(datetime.datetime(1000, 1, 1)) | st.none(), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S-03:30"]),
)
def test_dates_read_in_bulk_equal_dates_read_one_by_one(times, form):
    texts = ["NA" if time is None else time.strftime(form) for time in times]
    assert iso_moments(Strings.of(texts)).tolist() == [None if t == "NA" else moment(t).text for t in texts]


@given(st.lists(st.integers(-50, 50), min_size=1))
def test_keys_rank_alike_in_every_form(numbers):
    expected = [sorted(set(numbers)).index(number) for number in numbers]
    times = np.datetime64("2024-01-01", "ns") + np.array(numbers) * 400_000_001
    for column in (np.array(numbers), factorised([f"{n}.0" for n in numbers]), Moments.of(times)):
        assert keys.ranking(column).ranks.tolist() == expected
    assert keys.ranking(factorised(Moments.of(times).tolist())).ranks.tolist() == expected


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ("2012/01/31 2014/01/05 2014/06/01", ""),
        ("20120131 20140105 20140601", ""),
        ("31/01/2012 05/01/2014 01/06/2014", ""),
        ("1/31/2012 1/5/2014 6/1/2014", ""),
        ("1/31/12 1/5/14 6/1/14", ""),
        ("31.01.2012 05.01.2014 01.06.2014", ""),
        ("31-Jan-12 5-Jan-14 1-Jun-14", ""),
        ("03/01/2012 05/01/2014 01/06/2014", "--dates dmy"),
        ("31/01/12 05/01/14 01/06/14", "--dates dmy"),
    ],
)
def test_dates_compare_as_dates(command, texts, options):
    files = {"g_dg": two_way('date >= "2014-06-01"'), "d_csv": "date,y\n" + ",1\n".join([*texts.split(), ""])}
    if options:
        assert "--dates" in command("predict g.dg d.csv", 2, **files).err
    lines = command(f"predict g.dg d.csv {options}", **files).out.splitlines()[1:]
    assert [line.split(",")[1] for line in lines] == ["0.25", "0.25", "0.75"]


def test_a_later_block_settles_the_order_of_day_and_month(command, monkeypatch):
    monkeypatch.setattr("dgprune.files.sources.BLOCK", 16)
    days = "".join(f"{day:02}/02/2024,1\n" for day in range(1, 15))
    lines = command("predict g.dg d.csv", g_dg=two_way("month(d) == 2"), d_csv=f"d,y\n{days}").out.splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == ["0.75"] * 14


@pytest.mark.parametrize(
    ("test", "value", "message"),
    [
        ("month(d) == 1", "01/02/2024", "day or the month first"),
        ('d >= "2014-06-01"', "soon", "not a date"),
        ('d >= "2014-06-01T00:00Z"', "2014-06-01", "no time zone"),
        ('d == "007"', 7, "nearly the graph's '007'"),
        ("d > 1", "1,234", "decimal or thousands"),
    ],
)
def test_a_cell_that_could_mean_two_things_is_refused(test, value, message):
    predictor = dgprune.Predictor(dgprune.parse(two_way(test)))
    for refused in (lambda: predictor.predict({"d": value}), lambda: predictor.run([1], {"d": [value]})):
        with pytest.raises(dgprune.DataError, match=message):
            refused()


def test_a_date_with_an_open_order_in_a_graph_is_matched_as_spelled_and_never_ordered():
    assert dgprune.Predictor(dgprune.parse(two_way('d == "01/02/2024"'))).predict({"d": "01/02/2024"}) == 0.75
    with pytest.raises(dgprune.ModelError, match="year first"):
        dgprune.Predictor(dgprune.parse(two_way('d >= "01/02/2024"')))


@pytest.mark.parametrize("kind", [pa.decimal128(20, 0), pa.int64(), pa.uint64()])
def test_large_ids_stay_apart(report, kind):
    table = pa.table({"g": pa.array([10**18 + 1] * 2 + [10**18 + 2] * 2, kind), "y": [1, 0, 1, 0]})
    parquet.write_table(table, "d.parquet")
    assert report("markov:1 d.parquet --group g")["read"]["sequences"] == 2
    for x in (table, pl.from_arrow(table), table.to_pandas(), table.to_pylist()):
        assert dgprune.evaluate("markov:1", X=x, groups="g").read.sequences == 2


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_a_point_that_may_mark_thousands_is_refused_until_the_decimal_mark_is_given(command, delimiter):
    text = "y;a;b\n1.510;1.500;1.530\n995;990;1.020".replace(";", delimiter)
    assert "--decimal" in command("predict seg d.csv", 2, d_csv=text).err
    for mark, first in ((",", "1510"), (".", "1.51")):
        assert command(f"predict seg d.csv --decimal {mark}").out.splitlines()[1].split(",")[2] == first
    assert command("predict seg d.csv", d_csv=text.replace("990", "0.99")).out.splitlines()[1].split(",")[2] == "1.51"


@pytest.mark.parametrize(
    ("text", "value"),
    [("90%", 0.9), ("12,5 %", 0.125), ("57%", 0.57), ("1.234,5", 1234.5), ("1,234,567", 1234567), ("1'234", 1234)],
)
def test_numbers_as_people_write_them(command, text, value):
    assert dgprune.Predictor("seg").predict({"a": text}) == value
    line = command("predict seg d.csv", d_csv=f"y,a\n1,{json.dumps(text)}\n").out.splitlines()[1]
    assert float(line.split(",")[1]) == value


def test_keys_of_a_single_round_are_named_as_a_tables_columns_are():
    graph = dgprune.parse(two_way("`0` > 0 and wind > 0"))
    row = {0: 1.0, "Wind": 1.0}
    assert dgprune.Predictor(graph).predict(row) == dgprune.evaluate(graph, [1], [row]).p[0] == 0.75
    assert dgprune.Predictor(graph, absent_is_missing=True).predict(row) == 0.75


def test_a_name_in_another_case_never_leads_to_the_outcome():
    with pytest.raises(dgprune.DataError, match="unknown column 'RAIN'"):
        dgprune.evaluate(dgprune.parse("outcome rain\n" + two_way("RAIN")), X={"rain": [1, 0]})
    frame = pd.DataFrame({"rain": [1, 0, math.nan]})
    with pytest.raises(dgprune.DataError, match="leak"):
        dgprune.evaluate(dgprune.parse(two_way("rain")), frame.rain, frame)


def test_times_of_day_compare_as_times():
    ranks = Ranks(["09:00"], ordered=True)
    assert [ranks(time) for time in ("8:30", "12:15 AM", "08:59:59.5")] == [0, 0, 0]
    assert [ranks(time) for time in ("9:00", datetime.time(9), "9 am")] == [1, 1, 1]
    assert [ranks(time) for time in ("9:00:01", "1:00 PM", "25:10")] == [2, 2, 2]
    with pytest.raises(ValueError, match="not a time of day"):
        ranks("2024-01-31 08:30")


@pytest.mark.parametrize(
    ("spelling", "odd_one"),
    [
        *((spelling, None) for spelling in ("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S.5", "%d/%m/%Y %H:%M +05:30")),
        *(("%d/%m/%Y %H:%M", cell) for cell in ("", "NA", " 20/01/2024", "20/01/2024 noon", "Jan 5, 2024 10:00")),
    ],
)
def test_times_with_the_year_last_mean_the_same_in_bulk(monkeypatch, spelling, odd_one):
    times = [f"{datetime.datetime(2024, 1, 1) + datetime.timedelta(minutes=197 * n):{spelling}}" for n in range(150)]
    times[70] = times[70] if odd_one is None else odd_one
    table = pa.table({"when": times, "y": [n % 3 % 2 for n in range(150)]})
    test = "weekday(when) > 2" if odd_one else 'weekday(when) > 2 and hour(when) > 9 or when < "2024-01-03 10:00"'
    graph = dgprune.parse(f"node s = learn if {test} then a else b\nnode a = 0.2\nnode b = 0.7")
    splits, split = [], date_columns.days_and_clocks
    monkeypatch.setattr(date_columns, "days_and_clocks", lambda column: splits.append(1) or split(column))
    in_bulk = dgprune.evaluate(graph, X=table, keep_order=True).p
    monkeypatch.setattr(date_columns, "FEW_ROWS", 1000)
    assert splits
    assert in_bulk.tolist() == dgprune.evaluate(graph, X=table, keep_order=True).p.tolist()
