"""Growing a graph from data."""

import json
import os
import re
import subprocess
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import dgprune
from dgprune.conditions.printing import condition_text
from dgprune.data.alphabet import SYMBOL
from dgprune.errors import DgpruneWarning
from dgprune.growing.kernels.binning import fill_bins, round_thresholds
from dgprune.growing.kernels.splitting import Prices, best_tests, count_outcomes

import naive_grow
from helpers import DGPRUNE, EXAMPLES, close

WEATHER = EXAMPLES / "seattle-weather.csv"


def noisy(truth, random, flips=0.05):
    return (np.asarray(truth) ^ (random.random(len(truth)) < flips)).astype(int)


def asked(grown):
    return [condition_text(node.tests[0]) for node in grown.graph.nodes.values() if node.tests]


def assert_comments_are_what_the_graph_routes(grown, y, x, **options):
    """Each terminal node is given a forecast of its own, which then shows where each round ended."""
    graph = dgprune.parse(grown.text)
    assert graph == grown.graph
    symbols, leaves = graph.alphabet or ("0", "1"), [name for name, node in graph.nodes.items() if not node.tests]
    marks = {name: (number + 1) / 1024 for number, name in enumerate(leaves)}
    says = {name: (1 - mark, mark, *[0.0] * (len(symbols) - 2)) for name, mark in marks.items()}
    nodes = {name: replace(node, prediction=says.get(name, "none")) for name, node in graph.nodes.items()}
    report = dgprune.evaluate(replace(graph, nodes=nodes), y, x, **options)
    scored = ~np.isnan(report.losses)
    ends = Counter(np.round(1024 * (report.p if len(symbols) == 2 else report.p[:, 1]))[scored].astype(int).tolist())
    noted = {name: int(n.replace(",", "")) for name, n in re.findall(r"node (\w+) .*# ([\d,]+) round", grown.text)}
    assert {name: noted[name] for name in leaves} == {name: ends[1024 * mark] for name, mark in marks.items()}
    assert noted["all_rows"] == report.rounds


@pytest.mark.parametrize("seed", range(40))
def test_each_candidates_best_test_is_the_naive_one(seed):
    random = np.random.default_rng(seed)
    rows, symbols, widths = int(random.integers(5, 200)), int(random.integers(2, 5)), random.integers(3, 12, 3)
    bins = np.array([random.integers(0, width - seed % 2, rows) for width in widths], np.uint8)
    outcomes = ((bins[seed % 3] % 3 + (random.random(rows) < 0.3)) % symbols).astype(SYMBOL)
    firsts, are_sets = np.append(0, widths.cumsum()), np.array([False, True, False])
    prices = Prices(random.random(3), random.random(firsts[-1]), 0.5, 1.0, 2, 4)
    counts, scores, holds = np.zeros((firsts[-1], symbols), np.int32), np.empty(3), np.zeros(firsts[-1], np.bool_)
    count_outcomes(bins, firsts, np.arange(rows), outcomes, counts)
    n_log_n, totals = np.arange(rows + 1) * np.log(np.maximum(np.arange(rows + 1), 1)), counts[: widths[0]].sum(axis=0)
    room, picks = np.empty((2, symbols), np.int64), np.empty(4, np.int64)
    best_tests(counts, firsts, are_sets, totals, n_log_n, prices, room, picks, scores, holds)
    scores += prices.of_candidates
    assert scores[1] == close(naive_grow.best_set_score(bins[1].tolist(), outcomes.tolist(), widths[1] - 2, 0.5, 2, 4))
    for number in (0, 2):
        own = slice(firsts[number], firsts[number + 1])
        costs = prices.of_thresholds[own]
        every = naive_grow.threshold_scores(bins[number].tolist(), outcomes.tolist(), widths[number] - 1, costs, 1, 2)
        assert scores[number] == close(max(every.values()))
        assert every[tuple(np.flatnonzero(holds[own]))] == close(scores[number])


@pytest.mark.parametrize("seed", range(30))
def test_thresholds_are_the_roundest_between_values_and_bins_count_them(seed):
    random = np.random.default_rng(seed)
    digits = np.unique(random.integers(-9999 if seed % 2 else 1, 9999, [2, 4, 9, 200][seed % 4]))
    texts = [f"{number}e{seed - 18}" for number in digits]
    values, thresholds = np.array([*map(float, texts), np.nan]), np.full(256, np.inf)
    count = round_thresholds(values, np.linspace(0, 1, 255), thresholds, np.zeros(256))
    assert count == len(texts) - 1
    for low, threshold, high in zip(map(Fraction, texts), thresholds.tolist(), map(Fraction, texts[1:]), strict=False):
        assert low <= Fraction(repr(threshold)) < high
        assert Fraction(repr(threshold)) % naive_grow.roundest_step(low, high) == 0
    values = random.choice([*values, *thresholds[:count], np.inf, -np.inf], 1100)
    fill_bins(values, thresholds, count, bins := np.empty(len(values), np.uint8))
    assert bins.tolist() == [count + 1 if np.isnan(value) else sum(thresholds[:count] < value) for value in values]


def messy_table(random, rows):
    x = pd.DataFrame(
        {
            "day": np.arange(rows) // 7,
            "when": pd.date_range("2020-01-01", periods=rows, freq="5h"),
            "unit": random.choice(list("abcde"), rows),
            "if": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows).cumsum() % 9) * 1e-7,
            "t": random.integers(0, 2, rows),
            "a `b` #c": random.choice(["Red", "red", "red.", 'say "x"\n# y', "007", "7", "8:30", None, "NA"], rows),
            "user": [f"u{number}" for number in random.integers(0, 60, rows)],
        }
    )
    odds = (
        2 * x["a `b` #c"].isin(["red", "007", None, 'say "x"\n# y']) + 2 * x["if"].isna() + 2 * x.t.shift(2).fillna(0)
    )
    odds += np.sin(np.arange(rows) / 40) * 2 + x.when.dt.day_of_week.isin([0, 4]) + x.user.str[1:].astype(int) % 3 - 4
    return x, (odds + random.logistic(size=rows)).to_numpy()


@pytest.mark.parametrize("known", [None, "all"])
@pytest.mark.parametrize("symbols", [[0, 1], ["dry", "wet"], ["a\nb", "c", "7"]], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"groups": "unit"}, {"delay": 3}, {"delay": "day"}, {"groups": "unit", "delay": 700}], ids=str
)
def test_the_written_graph_routes_what_its_comments_say(known, symbols, options, monkeypatch):
    monkeypatch.setattr("dgprune.conditions.programs._BLOCK_CELLS", 2**15)
    random = np.random.default_rng(0)
    x, odds = messy_table(random, 2500)
    y = np.array(symbols, object)[np.searchsorted([0, 2][: len(symbols) - 1], odds)]
    y[random.random(len(y)) < 0.05] = None
    grown = dgprune.grow(y, x, known=known, tests=25, **options)
    assert grown.tests >= 3
    assert known or not grown.graph.own_row
    assert_comments_are_what_the_graph_routes(grown, y, x, **options)


@pytest.mark.parametrize("outcome", ["label", "amount > 0", "y > 0"])
def test_a_column_called_y_need_not_be_the_outcome(outcome):
    x, odds = messy_table(np.random.default_rng(1), 2000)
    x = x.assign(y=odds + 1, amount=odds, label=np.where(odds > 0, "yes", "no"))
    grown = dgprune.grow(X=x, outcome=outcome, tests=15, delay=2)
    assert grown.tests
    assert_comments_are_what_the_graph_routes(grown, None, x, delay=2)


def test_nor_is_it_when_the_outcome_comes_apart_under_another_name():
    x = pd.DataFrame({"y": np.random.default_rng(1).integers(0, 10, 300)})
    grown = dgprune.grow(label := (x.y > 4).rename("label"), x, known="all")
    assert asked(grown) == ["`y` > 4"]
    assert_comments_are_what_the_graph_routes(grown, label, x)
    assert dgprune.grow(label, {"y": [f"text {row}" for row in range(300)]}).tests == 0


def test_the_held_out_loss_is_that_of_the_last_rows_which_change_nothing_else():
    x, odds = messy_table(np.random.default_rng(2), 2000)
    y = (odds > 0).astype(int)
    grown = dgprune.grow(y, x, known="all", freeze=True)
    flipped = dgprune.grow(np.append(y[:1600], 1 - y[1600:]), x, known="all", freeze=True)
    assert asked(flipped) == asked(grown)
    assert grown.held_out.loss < grown.held_out.one_node_loss < flipped.held_out.loss
    assert "did not hold up" in str(flipped) and "did not hold up" not in str(grown)
    rate = (y[:1600].sum() + 0.5) / 1601
    assert grown.held_out.one_node_loss == close(-np.log(np.where(y[1600:], rate, 1 - rate)).sum())
    # The frozen rates count those rows too, so they do a little better on them.
    assert 0.9 < dgprune.evaluate(grown.graph, y, x).losses[1600:].sum() / grown.held_out.loss < 1


@pytest.mark.parametrize("seed", range(12))
def test_noise_gives_one_node(seed):
    random = np.random.default_rng(seed)
    x, _ = messy_table(random, rows := [60, 400, 3000][seed % 3])
    assert list(dgprune.grow(random.integers(0, 2 + seed % 2, rows), x, known="all").graph.nodes) == ["all_rows"]


def test_it_finds_a_threshold_a_set_a_lag_a_window_and_the_side_for_missing_values():
    random = np.random.default_rng(3)
    x = pd.DataFrame({"size": random.uniform(0, 1e6, 4000), "kind": random.choice(list("abcdefgh"), 4000)})
    x["gappy"] = np.where(random.random(4000) < 0.2, np.nan, random.integers(0, 10, 4000))
    x["tiny"] = random.uniform(0, 1e-29, 4000)
    x["date"] = pd.date_range("2000-01-01", periods=4000)
    for truth, test in [
        (x["size"] > 370_000, "size > 370000"),
        (x.tiny > 7e-30, "tiny > 7e-30"),
        (x.kind.isin(["b", "e", "g"]), 'kind in {"b", "e", "g"}'),
        (x["size"].shift(3) > 500_000, "size[-3] > 500000"),
        (x["size"].rolling(7).mean().shift() > 500_000, "mean(size, 7) > 500000"),
        (x.gappy > 6, "gappy > 6"),
        (x.gappy <= 3, "gappy <= 3"),
        (x.gappy.isna(), "missing(gappy)"),
        (x.date.dt.day_of_week >= 5, "weekday(date) in {5, 6}"),
    ]:
        assert asked(dgprune.grow(noisy(truth, random), x, known="all")) == [test]


def test_a_plain_sequence_gives_a_graph_on_its_lags():
    source = dgprune.parse('alphabet "A", "C", "G"\nnode n = none if y[-2] == "C" then a else b\n'
                           "node a = [0.8, 0.1, 0.1]\nnode b = [0.1, 0.5, 0.4]")  # fmt: skip
    sample = list(dgprune.simulate(source, 3000, seed=0))
    assert (
        asked(dgprune.grow(sample)) == asked(dgprune.grow(sequences=[sample[:900], sample[900:]])) == ['y[-2] == "C"']
    )


def test_branches_share_a_node_where_that_saves_tests():
    random = np.random.default_rng(4)
    x = pd.DataFrame(random.integers(0, 2, (5000, 6)), columns=list("abcdef"))
    grown = dgprune.grow(y := noisy((x.a & x.b | x.c & x.d | x.e & x.f) == 1, random), x, known="all")
    assert sorted(asked(grown)) == list("abcdef")  # a tree takes 14
    assert grown.text.count("shared by 2 branches") == 2
    assert_comments_are_what_the_graph_routes(grown, y, x)


def test_ids_and_clocks_are_not_tested_and_many_labels_are_asked_for_their_record():
    random, rows = np.random.default_rng(5), np.arange(20_000)
    users = random.integers(0, 1000, len(rows))
    x = {"row": rows, "stamp": 1.7e9 + 60 * rows, "ticket": [f"T{row}" for row in rows], "user_id": users}
    x |= {"batch": [f"b{row // 500}" for row in rows], "quarter": [f"2024Q{row // 5000 + 1}" for row in rows]}
    grown = dgprune.grow(noisy((users % 2 == 0) & (rows > 3000), random, 0.2), x, known="all", tests=10)
    assert any(re.fullmatch(r"mean\(y, \d+\) by user_id .*", test) for test in asked(grown))
    assert not [test for test in asked(grown) if re.match(r"(row|stamp|ticket|batch|quarter|user_id)\b", test)]


def test_a_known_column_that_gives_the_answer_away_is_pointed_out_and_the_outcome_is_never_known():
    weather = pd.read_csv(WEATHER).assign(wet=lambda frame: frame.precipitation > 0)
    grown = dgprune.grow(weather.wet, weather, known="all")
    assert grown.gives_away == ["precipitation"] and "wet" not in grown.known
    assert "precipitation all but gives the answer away" in str(grown) and "all but gives" in grown.text
    assert dgprune.grow(weather.wet, weather, known=["wind", "DATE"]).gives_away == []
    assert "earlier rows only" in str(dgprune.grow(weather.wet, weather))


def test_a_column_that_cannot_be_read_is_left_out_with_a_warning():
    amounts = [str(number * 7 % 101) for number in range(200)]
    with pytest.warns(DgpruneWarning, match=r"'amount' is left out: row 150, column 'amount': '\?' is not a number"):
        dgprune.grow([0, 1] * 100, {"amount": [*amounts[:150], "?", *amounts[151:]], "two\nlines": amounts})


def test_extreme_numbers_and_empty_columns_do_no_harm():
    random = np.random.default_rng(6)
    wild = random.choice([-np.inf, -1.7e308, -1e-320, 0, 5e-324, 0.1 + 0.2, 0.3, 1e300, 1.7e308, np.inf], 500)
    x = {"wild": wild, "empty": [None] * 500, "same": [3] * 500, "late": [None] * 490 + ["x"] * 10}
    grown = dgprune.grow(wild > 1, x, known="all", freeze=True)
    assert grown.tests == 1 and grown.held_out.loss < 3
    assert_comments_are_what_the_graph_routes(grown, wild > 1, x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tests": -1}, "whole number from 0"),
        ({"tests": 201}, "at most 200 tests"),
        ({"known": "wnd"}, "did you mean 'wind'"),
        ({"known": "y"}, "behind the outcome"),
        ({"groups": "y"}, "would give the answer away"),
        ({"outcome": "wind > 99", "X": {"wind": [1, 2, None]}}, "at least 10 known outcomes, not 2"),
        ({"X": {"y": []}}, "the data is empty"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.grow(**{"X": {"y": [0, 1] * 9, "wind": range(18)}} | arguments)


def test_the_command_writes_a_graph_that_runs_as_it_is(command, report, folder):
    line = f"grow {WEATHER} --outcome weather --known date --tests 6 --freeze"
    printed, written = command(line), command(f"{line} -o found.dg")
    assert (printed.out, printed.err) == ((folder / "found.dg").read_text(), written.out)
    found = json.loads(command(f"{line} --json").out)
    assert (found["text"], found["tests"], found["held_out"]["rounds"]) == (printed.out, 6, 292)
    assert (
        found["text"]
        == dgprune.grow(X=pd.read_csv(WEATHER), outcome="weather", known="date", tests=6, freeze=True).text
    )
    assert report(f"found.dg {WEATHER}")["loss"] < 0.9 * report(f"markov:0 {WEATHER} --outcome weather")["loss"]


def test_the_command_reads_sequences_and_spares_other_files(command):
    assert "if y[-1]" in command("grow a.txt b.txt", a_txt="01" * 50, b_txt="10" * 50).out
    assert "would overwrite" in command("grow a.txt -o a.txt", code=2).err
    assert "not a .dg file" in command("grow a.txt -o b.txt", code=2).err


def test_a_pipe_without_the_compiler_gives_the_same_graph(command):
    rows = "".join(WEATHER.read_text().splitlines(keepends=True)[:200])
    options = ["--outcome", "weather", "--tests", "4", "--known", "wind"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [*DGPRUNE, "grow", "-", *options], input=rows, env=environment, capture_output=True, text=True
    )
    assert done.stdout == command(f"grow rows.csv {' '.join(options)}", rows_csv=rows).out, done.stderr
