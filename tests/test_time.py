"""Groups that interleave, and outcomes that arrive late."""

import csv
import io
import pickle
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_operands import arrivals

import dgprune
from dgprune.experts.method import Method

import naive
from helpers import close
from strategies import graph_settings, graphs, tables
from zoo import MODELS, data_for

every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
TIMINGS = [{"group": "g"}, {"delay": 3}, {"delay": "day"}, {"group": "g", "delay": 1}, {"group": "g", "delay": "day"}]


def labelled(rows, seed):
    random = np.random.default_rng(seed)
    labels = zip(random.integers(0, 3, len(rows)).tolist(), np.cumsum(random.random(len(rows)) < 0.3), strict=True)
    return [row | {"g": f"group {group}", "day": f"day {day}"} for row, (group, day) in zip(rows, labels, strict=True)]


def evaluated(model, ys, rows, group=None, **options):
    return dgprune.evaluate(model, ys, rows, groups=group, **options)


def naive_run(graph, ys, rows, group=None, delay=0, **settings):
    groups = group and [row[group] for row in rows]
    for number, row in enumerate(rows):
        earlier = [other["b"] for other in rows[:number] if not group or other[group] == row[group]]
        row["b two back"] = naive.earlier(earlier, 2)
    return naive.Run(graph, ys, rows, groups=groups, arrived=arrivals(delay, rows), **settings)


@given(st.data(), st.sampled_from([2, 2, 20]), graph_settings, st.sampled_from(TIMINGS), st.integers(0, 2))
def test_a_graph_and_its_prunings_equal_the_naive_ones(data, symbols, settings, timing, warmup):
    (text, graph), (ys, rows) = data.draw(graphs(symbols)), data.draw(tables(symbols))
    rows = labelled(rows, len(rows))
    slow = naive_run(graph, ys, rows, symbols=symbols, warmup=warmup, **timing, **settings)
    report = evaluated(dgprune.parse(text).with_settings(**settings), ys, rows, warmup=warmup, **timing)
    assert (report.p, report.loss, report.rounds) == (close(np.array(slow.p)), close(slow.loss), slow.rounds)
    assert report.best.loss == close(slow.pruning(slow.cheapest(0))[0])


@given(st.data(), st.sampled_from([2, 3, 13]), st.sampled_from(["vlmm", "markov"]), st.sampled_from(TIMINGS))
def test_a_generated_tree_equals_the_naive_one(data, symbols, kind, timing):
    (ys, rows), depth = data.draw(tables(symbols)), data.draw(st.integers(0, 3 if symbols < 13 else 2))
    rows, tree = labelled(rows, depth), naive.full_tree(depth, symbols, "learn" if kind == "vlmm" else "none")
    slow = naive_run(tree, ys, rows, symbols=symbols, **timing)
    report = evaluated(f"{kind}:{depth}", ys, rows, alphabet=range(symbols), **timing)
    assert (report.p, report.best.loss) == (close(np.array(slow.p)), close(slow.cheapest_in_tree(0)))


@every_model
@pytest.mark.parametrize("timing", TIMINGS, ids=str)
def test_blocks_single_rounds_copies_and_saved_states_give_the_same_bits(model, timing, tmp_path):
    ys, rows = data_for(model, 5, 60)
    rows, warmup = labelled(rows, 5), len(timing) - 1
    whole, p = evaluated(model, ys, rows, warmup=warmup, **timing), []
    predictor = dgprune.Predictor(model, warmup=warmup, **timing)
    for number, (first, last) in enumerate(pairwise([0, 1, 9, 20, 22, 41, 50, 60])):
        if number % 2:
            p.extend(predictor.run(ys[first:last], rows[first:last]))
            predictor.save(tmp_path / "state")
            predictor = dgprune.Predictor.load(tmp_path / "state", model)
            continue
        for y, row in zip(ys[first:last], rows[first:last], strict=True):
            others = predictor.predict_many([row | {"g": "stranger", "day": "later"}, row])
            p.append(predictor.predict(row))
            assert np.array_equal(others[1], p[-1], equal_nan=True)
            predictor.update(y, row)
        predictor = pickle.loads(pickle.dumps(predictor))
    assert np.array_equal(p, whole.p, equal_nan=True)
    assert predictor.report().to_dict() | {"next": None} == whole.to_dict() | {"next": None}
    assert np.nansum(whole.losses) == close(whole.loss)
    assert ("does not cover a delay" in " ".join(str(whole).split())) == ("delay" in timing)
    assert "delay" not in timing or (whole.best.bound, whole.within_bound) == (None, None)


@every_model
@pytest.mark.parametrize("delay", [1, 7, "day"])
def test_a_forecast_never_depends_on_an_outcome_that_has_not_arrived(model, delay):
    ys, rows = data_for(model, 6)
    rows = labelled(rows, 6)
    p, arrived = evaluated(model, ys, rows, delay=delay).p, arrivals(delay, rows)
    for t in (9, 20, 38):
        changed = [y if number < arrived[t] or y is None else int(not y) for number, y in enumerate(ys)]
        assert np.array_equal(evaluated(model, changed, rows, delay=delay).p[: t + 1], p[: t + 1], equal_nan=True)


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if isinstance(model, Method)])
@pytest.mark.parametrize("delay", [4, "day"])
def test_experts_forecast_as_if_they_had_learned_just_the_rows_that_have_arrived(name, delay):
    ys, rows = data_for(MODELS[name], 7)
    late, prompt = labelled(rows, 7), dgprune.Predictor(MODELS[name])
    table = [row | ({"day": labels["day"]} if delay == "day" else {}) for row, labels in zip(rows, late, strict=True)]
    report = evaluated(MODELS[name], ys, table, delay=delay)
    for row, p, count in zip(rows, report.p, arrivals(delay, late), strict=True):
        for learned in range(prompt.rows, count):
            prompt.update(ys[learned], rows[learned])
        assert p == pytest.approx(prompt.predict(row), rel=1e-12, nan_ok=True)


@pytest.mark.parametrize("timing", TIMINGS, ids=str)
def test_an_ensemble_combines_the_forecasts_that_its_members_made(timing):
    members = [MODELS["graph"], dgprune.ctw(3)]
    ys, rows = data_for(members[0], 8, 200)
    rows = labelled(rows, 8)
    advice = {f"m{number}": evaluated(member, ys, rows, **timing).p for number, member in enumerate(members)}
    table = pd.DataFrame(rows).assign(**advice)
    expected = evaluated(dgprune.combine("switching", experts=list(advice)), ys, table, **timing)
    report = evaluated(dgprune.combine("switching", over=members), ys, rows, **timing)
    assert np.array_equal(report.p, expected.p)
    assert np.array_equal(report.weights, expected.weights)
    assert (report.weights * np.column_stack(list(advice.values()))).sum(axis=1) == close(report.p)


@pytest.mark.parametrize("name", ["ctw:70", "ctw:5", "markov:130"])
def test_a_bayesian_model_loses_the_same_however_its_groups_interleave(name):
    random = np.random.default_rng(0)
    groups, pattern = random.integers(0, 4, 1200), random.integers(0, 3, 37)
    ys = pattern[pd.Series(groups).groupby(groups).cumcount() % 37]
    apart = dgprune.evaluate(name, sequences=[ys[groups == group] for group in range(4)])
    report = dgprune.evaluate(name, ys, groups=groups)
    assert (report.loss, report.compact.contexts) == (close(apart.loss), apart.compact.contexts)
    assert report.read.sequences == 4


@pytest.mark.parametrize("name", ["bytes:100", "vlmm:12"])
def test_many_long_groups_equal_their_sequences_bit_for_bit(name):
    ys = np.unpackbits(np.frombuffer(b"the cat sat on the mat with the rat " * 700, np.uint8)).reshape(7, -1)
    grouped = dgprune.evaluate(name, ys.ravel(), groups=np.arange(ys.size) // ys.shape[1])
    assert np.array_equal(grouped.p, dgprune.evaluate(name, sequences=ys).p)


@pytest.mark.filterwarnings("ignore::dgprune.errors.DgpruneWarning")
@pytest.mark.parametrize("delay", [50, "day"])
def test_auto_meets_its_memory_limit_at_the_same_round_in_any_batches(delay):
    ys, days = np.random.default_rng(0).integers(0, 40, 3000), np.arange(3000) * 2 // 3
    options = {"alphabet": range(40), "memory": "1M", "delay": delay}
    whole, predictor = dgprune.evaluate("auto", ys, {"day": days}, **options), dgprune.Predictor("auto", **options)
    p = [predictor.run(ys[first : first + 77], {"day": days[first : first + 77]}) for first in range(0, 3000, 77)]
    assert np.array_equal(np.concatenate(p), whole.p)
    assert predictor.report().stopped_growing == whole.stopped_growing > 0


GRAPH = "outcome late > 5\nnode s = learn if late[-1] > 5 or mean(y, 3) by gate > 0.5 then vlmm(2) else each(gate)"


@pytest.fixture
def departures():
    random = np.random.default_rng(0)
    columns = {"id": range(300), "plane": random.choice(["N1", "N2", "NA"], 300), "gate": random.integers(0, 5, 300)}
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(np.arange(300) // 17, "D")
    return pd.DataFrame(columns | {"date": days.strftime("%Y-%m-%d"), "late": random.integers(0, 12, 300)})


@pytest.mark.parametrize("delay", [0, 5, "date"])
@pytest.mark.parametrize("key", ["", "--key id"])
def test_files_pipes_and_daily_jobs_agree_with_python(command, monkeypatch, departures, delay, key):
    def p(line, rows):
        out = command(f"predict g.dg {line} --group plane --delay {delay} {key}", d_csv=rows.to_csv(index=False)).out
        return [float(row["p"]) for row in csv.DictReader(out.splitlines())]

    command("check g.dg", g_dg=GRAPH)
    expected = dgprune.evaluate(dgprune.parse(GRAPH), X=departures, groups="plane", delay=delay).p.tolist()
    assert p("d.csv", departures) == expected
    assert [each for first in (0, 100, 200) for each in p("d.csv --state s", departures[first:][:100])] == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(departures.to_csv(index=False).encode())))
    assert p("-", departures) == expected


def test_order_by_puts_all_groups_in_order_of_time(report, departures):
    by_plane = departures.sort_values("plane", kind="stable").to_csv(index=False)
    expected = report("g.dg a.csv --group plane", g_dg=GRAPH, a_csv=departures.to_csv(index=False))
    assert report("g.dg b.csv --group plane --order-by id", b_csv=by_plane)["loss"] == expected["loss"]


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ("--group plane", lambda rows: rows[::-1], "newer to older"),
        ("--group plane --delay date", lambda rows: rows.sort_values("plane", kind="stable"), "comes back in 'date'"),
        ("--delay gate", None, "--keep-order"),
        ("--delay date", lambda rows: rows.assign(date=rows["date"].mask(rows["id"] == 7)), "line 9 has no day"),
        ("--group plane", lambda rows: rows.assign(plane=rows["plane"].mask(rows["id"] == 7)), "line 9 has no group"),
        ("--delay dat", None, "did you mean 'date'"),
        ("--delay -1", None, "neither a whole number"),
        ("--delay 1.5", None, "neither a whole number"),
        ("--delay late --keep-order", None, "give the answer away"),
        ("--group late", None, "give the answer away"),
    ],
)
def test_bad_groups_and_delays_are_named(command, departures, options, change, message):
    text = (change(departures) if change else departures).to_csv(index=False)
    assert message in command(f"report g.dg d.csv {options}", 2, g_dg=GRAPH, d_csv=text).err


def test_a_job_refuses_a_new_row_of_an_earlier_day_until_it_is_put_in_its_place(command, departures):
    job, late = "predict g.dg d.csv --delay date --key id --state s", departures[40:41].assign(id=300)
    command(job, g_dg=GRAPH, d_csv=departures.to_csv(index=False))
    assert "d.csv, line 2: '2024-01-03' comes back" in command(job, 2, d_csv=late.to_csv(index=False)).err
    p = pd.read_csv(io.StringIO(command(f"{job} --order-by date").out))["p"].tolist()
    batch = dgprune.evaluate(dgprune.parse(GRAPH), X=pd.concat([departures, late]), delay="date", order_by="date")
    assert p == close(batch.p[51:].tolist())


def test_a_day_may_not_come_back_in_a_later_file(command, departures):
    parts = {"a": departures[:100], "b": departures[100:], "c": departures[50:]}
    files = {f"{name}_csv": rows.to_csv(index=False) for name, rows in parts.items()}
    command("report g.dg a.csv b.csv --delay date", g_dg=GRAPH, **files)
    assert "join the files" in command("report g.dg a.csv c.csv --delay date", 2).err
    command("report g.dg a.csv c.csv --delay date --keep-order")


def test_a_state_keeps_to_its_delay(command, departures):
    command("predict g.dg d.csv --delay 3 --state s", g_dg=GRAPH, d_csv=departures.to_csv(index=False))
    assert "made with --delay 3" in command("predict g.dg d.csv --state s --append", 2).err


def test_a_lag_of_a_column_that_is_given_as_the_outcome_is_refused_under_a_delay():
    graph, frame = (
        dgprune.parse("node s = learn if wet[-1] then a else a\nnode a = learn"),
        pd.DataFrame({"wet": [0, 1]}),
    )
    with pytest.raises(dgprune.DataError, match="outcome wet"):
        dgprune.evaluate(graph, frame["wet"], frame, delay=1)


@pytest.mark.parametrize("role", ["group", "delay"])
def test_a_column_that_is_given_as_the_outcome_is_no_group_and_no_day(role):
    frame = pd.DataFrame({"wet": [0, 0, 1, 1]})
    with pytest.raises(dgprune.ModelError, match="give the answer away"):
        evaluated("markov:1", frame["wet"], frame, **{role: "wet"})
    with pytest.raises(dgprune.ModelError, match="give the answer away"):
        dgprune.Predictor("markov:1", **{role: "wet"}).run(frame["wet"], frame)
    assert evaluated("markov:1", frame["wet"].shift(-1), frame, **{role: "wet"}).rounds == 3


@pytest.mark.parametrize("name", ["vlmm:70", "fixed-share", "auto"])
def test_a_predictor_from_python_can_start_a_job_with_groups(command, name):
    (ys, rows), predictor = (
        data_for(MODELS[name] if name in MODELS else dgprune.model(name), 9, 200),
        dgprune.Predictor(name),
    )
    predictor.run(ys[:150], rows[:150])
    predictor.save("s")
    table = pd.DataFrame(rows[150:]).assign(y=ys[150:], g="one").to_csv(index=False)
    out = command(f"predict {name} d.csv --group g --state s", d_csv=table).out
    predictor.restart()
    wanted = predictor.run(ys[150:], [row | {"g": "one"} if name == "auto" else row for row in rows[150:]])
    assert pd.read_csv(io.StringIO(out))["p"].tolist() == close(wanted.tolist())
