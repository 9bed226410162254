"""Graphs that correct a baseline."""

import math
import re

import naive_baseline
import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune

import naive
from helpers import close
from strategies import graph_settings, graphs, losses, tables

THREE = 'alphabet "A", "D", "H"\nbaseline p\nnode n = learn'
SPLIT = "baseline p\nnode n = learn if a then yes else no\nnode yes = learn\nnode no = learn"


def with_baselines(rows, symbols, seed):
    """Some are missing, some are certain, and those of more than two symbols do not quite sum to 1."""
    random, found = np.random.default_rng(seed), []
    for row in rows:
        chances = random.dirichlet(np.ones(symbols)) if random.random() < 0.9 else np.eye(symbols)[-1]
        chances = [1 - chances[1], chances[1]] if symbols == 2 else (chances * 0.98).tolist()
        names = ["unread", "p"] if symbols == 2 else [f"p_{symbol}" for symbol in range(symbols)]
        chances = chances if random.random() < 0.9 else None
        found.append(row | dict(zip(names, chances or [None] * symbols, strict=True)) | {"chances": chances})
    return found


def evaluated(text, ys, rows, **options):
    columns = [{name: cell for name, cell in row.items() if name != "chances"} for row in rows]
    return dgprune.evaluate(dgprune.parse(text) if isinstance(text, str) else text, ys, columns, **options)


def alphabet(symbols):
    return f"alphabet {', '.join(map(str, range(symbols)))}\n"


def biased(rounds, seed=0):
    """The baseline is right unless `a` holds, where the odds are three times what it says."""
    random = np.random.default_rng(seed)
    p, a = random.uniform(0.2, 0.6, rounds), random.random(rounds) < 0.4
    odds = p / (1 - p) * np.where(a, 3, 1)
    return {"y": (random.random(rounds) < odds / (1 + odds)).astype(int), "p": p, "a": a}


@given(st.data(), st.sampled_from([2, 2, 3, 14]), graph_settings, st.integers(0, 99), st.sampled_from([0, 0, 2]))
def test_a_written_graph_equals_its_naive_twin(data, symbols, chosen, seed, delay):
    (text, twin), (ys, rows) = data.draw(graphs(symbols)), data.draw(tables(symbols))
    chosen, rows = chosen | (data.draw(losses) if symbols == 2 else {}), with_baselines(rows, symbols, seed)
    if seed % 2:  # make the last node a fixed correction
        name, factors = [*twin][-1], [1, *range(2, symbols + 1)]
        text = re.sub(f"node {name} = .*", f"node {name} = odds * {2 if symbols == 2 else factors}", text)
        twin[name] = (("odds", factors), None, [])
    report = evaluated(dgprune.parse(f"baseline p\n{text}").with_settings(**chosen), ys, rows, delay=delay, warmup=1)
    arrived = [max(number - delay, 0) for number in range(len(ys))]
    run = naive_baseline.Run(twin, ys, rows, symbols, warmup=1, arrived=arrived, **chosen)
    np.testing.assert_allclose(report.p, run.p, rtol=1e-8, atol=1e-9)
    loss, _, bound = run.pruning(interior := set(report.best.interior))
    assert (report.loss, report.best.loss) == (close(run.loss), close(loss))
    assert loss == close(min(loss for loss, _, _ in run.prunings().values()))
    assert report.best.bound == (None if delay else close(bound))
    ends = [edge for edge in run.terminal_edges(interior) if run.scored[edge]]
    assert report.baseline_loss == close(run.baseline_loss(ends))
    assert report.baseline_missing == sum(
        y is not None and not r["chances"] for y, r in zip(ys[1:], rows[1:], strict=True)
    )
    found = sorted((rule.baseline_loss, rule.rounds * rule.expected[0]) for rule in report.best.rules())
    wanted = sorted((run.baseline_loss([edge]), float(sum(b[0] for b, _ in run.scored[edge]))) for edge in ends)
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(wanted, axis=0), atol=1e-8)


@settings(max_examples=30)
@given(st.data(), st.sampled_from([(2, 4), (3, 2), (14, 1)]), st.sampled_from(["vlmm", "markov"]), graph_settings)
def test_a_generated_tree_equals_its_naive_twin(data, shape, kind, chosen):
    (symbols, depth), (ys, rows) = shape, data.draw(tables(shape[0]))
    rows, graph = with_baselines(rows, symbols, 0), f"{alphabet(symbols)}baseline p\nstart {kind}({depth})"
    report = evaluated(dgprune.parse(graph).with_settings(**chosen), ys, rows)
    twin = naive.full_tree(depth, symbols, "learn" if kind == "vlmm" else "none")
    run = naive_baseline.Run(twin, ys, rows, symbols, **chosen)
    np.testing.assert_allclose(report.p, run.p, rtol=1e-8, atol=1e-9)
    assert report.best.loss == close(run.cheapest_in_tree(0))
    assert report.baseline_loss == close(
        run.baseline_loss(run.terminal_edges([node for node in twin if twin[node][2]]))
    )
    if scored := [(p, y) for p, y in zip(run.p, ys, strict=True) if y is not None]:
        assert report.brier == close(naive.metrics(*zip(*scored, strict=True))[0])


@pytest.mark.parametrize("symbols", [2, 3, 14])
@pytest.mark.parametrize(
    "start", ["vlmm(70)", "ctw(3)", "each(c, y[-1])", "n\nnode n = learn if c then markov(1) else vlmm(2)"]
)
def test_a_uniform_baseline_changes_nothing(symbols, start):
    random, text = np.random.default_rng(0), f"{alphabet(symbols)}set alpha = 0.5\nstart {start}"
    ys, names = random.integers(0, symbols, 200), ["p", *(f"p_{symbol}" for symbol in range(symbols))]
    table = {"c": random.integers(0, 3, 200)} | dict.fromkeys(names, np.full(200, 1 / symbols))
    plain, corrected = (dgprune.evaluate(dgprune.parse(head + text), ys, table) for head in ("", "baseline p\n"))
    np.testing.assert_allclose(corrected.p, plain.p, rtol=1e-10)
    assert (corrected.best.loss, corrected.best.bound) == (close(plain.best.loss), close(plain.best.bound))
    assert corrected.baseline_loss == close(200 * math.log(symbols))
    assert plain.baseline_loss is None


@pytest.mark.parametrize("loss", ["log", "absolute", "square"])
@pytest.mark.parametrize("says", ["learn", "baseline"])
def test_the_bound_holds_against_an_adversary(loss, says):
    graph = dgprune.parse(f"baseline p\nset loss = {loss}\nnode n = {says} if a then vlmm(3) else each(b)")
    predictor, random = dgprune.Predictor(graph), np.random.default_rng(0)
    for _ in range(600):
        row = {"a": random.random() < 0.5, "b": random.integers(3), "p": random.choice([0, 0.3, 0.5, 0.9, 1])}
        predictor.update(int(predictor.predict(row) < 0.5), row)
    report = predictor.report()
    for pruning in map(report.pruning, (0, 1, 10, 1e9)):
        assert report.loss <= pruning.loss + pruning.bound + 1e-9
    assert (report.start_loss == close(report.baseline_loss)) == (says == "baseline")


def test_the_rules_show_where_the_baseline_is_wrong_and_by_how_much():
    table = biased(6000)
    report = dgprune.evaluate(dgprune.parse(SPLIT), X=table)
    right, wrong = report.compact.rules()
    assert (wrong.when, wrong.expected[1]) == (("a",), close(table["p"][table["a"]].mean()))
    assert 2.4 < wrong.correction < 3.3
    assert 0.8 < right.correction < 1.2
    assert wrong.frozen[1] == pytest.approx(wrong.rates[1], abs=0.01)
    assert report.loss < report.baseline_loss - 200
    assert report.known_in_advance == ["p", "a"]
    assert report.compact.savings == {"a": close(report.start_loss - report.compact.loss)}
    figures = rf"{wrong.rates[1]:.3f} +{wrong.expected[1]:.3f} +{wrong.correction:.3f} +a -> yes"
    assert re.search(rf"baseline alone +{report.baseline_loss:,.2f}.*{figures}", str(report), re.DOTALL)
    as_json = report.to_dict()
    assert (as_json["baseline_loss"], as_json["baseline_missing"]) == (report.baseline_loss, 0)
    assert as_json["compact"]["rules"][1]["correction"] == wrong.correction


@pytest.mark.parametrize("start", ["n\nnode n = none if a then m else m\nnode m = learn", "markov(1, a, y)"])
def test_the_baseline_stands_in_for_a_node_that_predicts_nothing(start):
    report = dgprune.evaluate(dgprune.parse(f"baseline p\nstart {start}"), X=biased(500))
    assert sum(report.best.savings.values()) == close(report.baseline_loss - report.best.loss)


@pytest.mark.parametrize("symbols", [2, 3, 14])
@pytest.mark.parametrize("start", ["n\nnode n = learn if a then vlmm(1) else m\nnode m = learn", "each(a)"])
def test_a_frozen_pruning_applies_each_rules_correction(symbols, start):
    random = np.random.default_rng(1)
    ys = np.where(a := random.random(400) < 0.5, random.integers(0, symbols, 400), 0).tolist()
    rows = with_baselines([{"a": int(each)} for each in a], symbols, 0)
    best = evaluated(f"{alphabet(symbols)}baseline p\nstart {start}", ys, rows).best
    assert dgprune.parse(str(best.graph())).baseline.name == "p"
    frozen = dgprune.parse(str(best.graph(freeze=True)))
    assert "learn" not in str(frozen)
    baselines = np.array([naive_baseline.as_read(row["chances"], symbols) for row in rows], float)[~a]
    factors = (np.bincount(np.array(ys)[~a], minlength=symbols) + 4) / (baselines.sum(axis=0) + 4)
    wanted = baselines * factors / (baselines @ factors)[:, None]
    np.testing.assert_allclose(evaluated(frozen, ys, rows).p[~a], wanted[:, 1] if symbols == 2 else wanted)


def test_under_a_discount_the_latest_correction_is_frozen():
    table, graph = biased(300), dgprune.parse("baseline p\nset discount = 0.9\nnode n = learn")
    (predictor := dgprune.Predictor(graph)).run(table["y"], table)
    frozen = dgprune.Predictor(predictor.report().best.graph(freeze=True))
    assert frozen.predict({"p": 0.3}) == close(predictor.predict({"p": 0.3}))


@pytest.mark.parametrize("symbols", [3, 14])
@pytest.mark.parametrize("delay", [0, 3])
def test_many_symbols_give_the_same_bits_in_single_rounds_and_from_a_state(symbols, delay, tmp_path):
    graph = dgprune.parse(
        f"{alphabet(symbols)}baseline p\nnode n = learn if y[-1] == 0 then m else vlmm(2)\nnode m = learn"
    )
    ys = np.random.default_rng(0).integers(0, 3, 60).tolist()
    rows = [row | {"chances": 0} for row in with_baselines([{}] * 60, symbols, 0)]
    whole, predictor, p = dgprune.evaluate(graph, ys, rows, delay=delay), dgprune.Predictor(graph, delay=delay), []
    for y, row in zip(ys[:30], rows, strict=False):
        p.append(predictor.predict(row))
        predictor.update(y, row)
    predictor.save(tmp_path / "state")
    predictor = dgprune.Predictor.load(tmp_path / "state")
    assert np.array_equal([*p, *predictor.run(ys[30:], rows[30:])], whole.p)
    assert predictor.report().to_dict() == whole.to_dict()


def test_a_sample_is_drawn_from_the_corrected_baseline():
    graph = dgprune.parse("baseline p\nnode n = odds * 4")
    assert dgprune.simulate(graph, X={"p": np.full(4000, 0.2)}, seed=0).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    "text",
    [
        "baseline baseline\nnode baseline = baseline if odds > 1 then odds else vlmm(2)\nnode odds = odds * 0.25",
        "baseline `my p`\nset alpha = 0.5\nnode n = learn if y[-1] then m else m at start odds * 2\nnode m = 0.5",
        'alphabet "A", "B", "C"\nbaseline p\nnode n = odds * [1, 2, 0.5]',
        "node baseline = learn if baseline > odds * 2 then odds else odds\nnode odds = learn",
    ],
)
def test_a_graph_round_trips_through_text_and_networkx(text):
    graph = dgprune.parse(text)
    assert str(graph) == text
    assert dgprune.from_networkx(dgprune.to_networkx(graph)) == graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("baseline y\nnode n = learn", "1:10: 'y' gives the outcome away"),
        ("outcome rain > 0\nbaseline rain\nnode n = learn", "'rain' gives the outcome away"),
        ("baseline p\nbaseline q\nnode n = learn", "2:10: duplicate baseline"),
        ("baseline p\nstart lookup(2)", "no learning nodes"),
        ("node n = odds * 2", "needs a baseline"),
        ("node n = learn if y[-1] then m else m at start baseline\nnode m = learn", "needs a baseline"),
        ("baseline p\nnode n = odds * 0", "a factor on the odds"),
        ("baseline p\nnode n = odds 2", r"'odds \*'"),
        (THREE.replace("learn", "odds * 2"), "gives 2 factors, but the alphabet has 3"),
    ],
)
def test_a_bad_graph_is_refused(text, message):
    with pytest.raises(dgprune.ModelError, match=message):
        dgprune.Predictor(dgprune.parse(text))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("0.2,0.3,1.5", "'1.5' is not a probability"),
        ("-0.1,0.6,0.5", "'-0.1' is not a probability"),
        ("0.2,,0.8", "no value in 'p_D'"),
        ("0.2,0.3,0.4", "sum to 0.9,"),
    ],
)
def test_a_bad_baseline_is_refused_with_its_line_and_teaches_nothing(cells, message, command):
    data = f"y,p_A,p_D,p_H\nA,33%,33%,33%\nD,,,\nH,{cells}\n"
    assert re.search(f"line 4.*{message}", command("report g.dg d.csv", 2, g_dg=THREE, d_csv=data).err)
    predictor = dgprune.Predictor(dgprune.parse(THREE))
    with pytest.raises(dgprune.DataError, match=message):
        predictor.update("A", dict(zip(["p_A", "p_D", "p_H"], cells.split(","), strict=True)))
    assert predictor.report().rounds == 0


def test_the_outcome_is_no_baseline_under_another_name():
    frame = pandas.DataFrame({"p": [0, 1, 1]})
    with pytest.raises(dgprune.DataError, match="cannot be the baseline"):
        dgprune.evaluate(dgprune.parse("baseline p\nnode n = learn"), frame.p, frame)


def test_what_predict_writes_is_a_baseline(command, report):
    files = {"g_dg": "baseline p\nnode n = baseline", "d_txt": "ABCABCAABC" * 5}
    written = command("predict markov:1 d.txt", **files).out
    assert "--alphabet" in command("report g.dg p.csv", 2, p_csv=written).err
    assert "unknown column 'p_D'" in command("report g.dg p.csv --alphabet A,B,C,D", 2).err
    loss = close(report("markov:1 d.txt")["loss"])
    assert report("g.dg p.csv --alphabet A,B,C")["baseline_loss"] == loss
    assert report("bayes:over=g.dg+g.dg p.csv --alphabet A,B,C")["loss"] == loss


def test_a_daily_job_learns_a_revised_baseline_again(command):
    first = "day,p,a,y\n1,0.2,1,1\n2,0.4,0,0\n3,0.3,1,1\n4,,1,\n"
    revised = first.replace("2,0.4", "2,0.9").replace("4,,1,", "4,0.5,1,")
    command("predict g.dg d.csv --state s.state --key day", g_dg=SPLIT, d_csv=first)
    daily = command("predict g.dg d.csv --state s.state --key day", d_csv=revised).out
    assert daily.splitlines()[-1] == command("predict g.dg d.csv --key day").out.splitlines()[-1]


def test_check_and_draw_name_the_baseline(command):
    assert "baseline p; reads p_A, p_D, p_H" in command("check g.dg", g_dg=THREE).out
    assert re.search(
        r"odds \* 0.333.*baseline p", command("draw g.dg", g_dg="baseline p\nnode n = odds * 0.33333").out, re.S
    )
