"""Rules in words: that they are true, and that they read as a person would write them."""

import json
import operator
import random
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import dgprune
from dgprune.integrations.sklearn import PrunedTreeClassifier

import naive_rules
from helpers import EXAMPLES

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBERS, COLOURS = [0, 0.25, 1, 2, 3.5], ["red", "green", "blue", "pink"]


def random_test(draw, symbols, depth=0):
    if depth < 2 and draw.random() < 0.3:
        word = draw.choice([" and ", " or "])
        return f"{draw.choice(['', 'not '])}({word.join(random_test(draw, symbols, depth + 1) for _ in range(2))})"
    operand = draw.choice(
        ["a", "a", "b", "b[-1]", "a[-2]", "c", "c[-1]", "y[-1]", "y[-2]", "t % 3", "t", "(a - b[-1])"]
    )
    values = {"c": [f'"{name}"' for name in COLOURS[:3]], "y": list(map(str, range(symbols))), "t": ["0", "1", "2"]}
    values = values.get(operand[0], ["0", "1", "2", "0.2500000089", "1.499999999"])
    compared = f"{operand} {draw.choice([*ORDERS, '==', '!='])} {draw.choice(values)}"
    if operand[0] in "ab" and draw.random() < 0.3:
        return draw.choice([f"a {draw.choice([*ORDERS, '==', '!='])} b[-1]", f"0 < {operand} <= 2"])
    listed = f"{operand} {draw.choice(['in', 'not in'])} {{{', '.join(draw.sample(values, 2))}}}"
    others = [f"missing({operand})"] * (operand[0] != "t") + [operand] * (operand[0] != "c")
    return draw.choice(["", "", "not "]) + draw.choice([compared, compared, compared, listed, draw.choice(others)])


def random_graph(draw, symbols):
    """No node above the leaves predicts, so that every test is kept."""
    count, lines = draw.randint(1, 7), [f"alphabet {', '.join(map(str, range(symbols)))}"]
    reached = {"n0"}
    for number in range(count):
        if f"n{number}" not in reached:
            continue
        below = [f"n{other}" for other in range(number + 1, min(number + 3, count))] * 3
        targets = draw.choices([*below, "leaf", "markov(1)", "markov(3)", "markov(2, a, b)"], k=3)
        if draw.random() < 0.2:
            case = draw.choice(
                [
                    'c { "red": %s, "blue": %s',
                    "t %% 3 { 0: %s, 2: %s",
                    "b[-1] { 1: %s, 2: %s",
                    "a { < 1: %s, <= 2.00000001: %s",
                ]
            )
            branches = f"match {case}, else: %s }}" % tuple(targets)
        else:
            branches = f"if {random_test(draw, symbols)} then {targets[0]} else {targets[1]}"
        reached |= set(re.findall(r"n\d|leaf", branches))
        lines.append(
            f"node n{number} = none {branches}" + " at start learn" * ("[" in branches and draw.random() < 0.4)
        )
    return dgprune.parse("\n".join(lines + ["node leaf = learn"] * ("leaf" in reached)))


@pytest.mark.parametrize("seed", range(150))
def test_a_rule_read_as_a_test_selects_the_rounds_that_took_it(seed):
    draw = random.Random(seed)
    symbols, warmup, gaps = draw.choice([2, 3]), draw.choice([0, 0, 2]), draw.choice([0, 0, 1])
    graph, cells = (
        random_graph(draw, symbols),
        {"a": NUMBERS + [None] * gaps, "b": [*NUMBERS, None], "c": [*COLOURS, None]},
    )
    rows = [{name: draw.choice(values) for name, values in cells.items()} for _ in range(80)]
    ys, starts = [draw.choice([*range(symbols)] * 4 + [None]) for _ in rows], set(draw.sample(range(1, 80), 6))
    groups = np.cumsum([number in starts for number in range(80)])
    report = dgprune.evaluate(graph, ys, rows, groups=groups, warmup=warmup)
    taken = []
    for rule in report.best.rules() + report.best.rules(stepwise=True)[:3]:
        when = " and ".join(rule.when)
        taken.append(naive_rules.rounds_selected(when, ys, rows, starts, warmup))
        counts = [sum(ys[number] == symbol for number in taken[-1]) for symbol in range(symbols)]
        assert counts == pytest.approx([rate * rule.rounds for rate in rule.rates]), f"{when}\n{graph}"
    assert len(set().union(*taken)) == report.rounds


def routing_graph(text):
    """The nodes that `text` leaves out are leaves."""
    lines = [f"node {line.replace(':', ' = none', 1)}" for line in text.split("; ")]
    leaves = sorted(set(re.findall(r"\b[A-Z]\b", text)))
    return dgprune.parse("\n".join(lines + [f"node {leaf} = learn" for leaf in leaves]))


def rules_of(text, X, **options):
    """By the node that each ends at."""
    report = dgprune.evaluate(routing_graph(text), [0] * len(next(iter(X.values()))), X, **options)
    return {rule.node: " and ".join(rule.when) for rule in report.best.rules()}


GRID = {name: [cell[place] for cell in np.ndindex(12, 2, 2)] for place, name in enumerate("wpq")}
SKIES = {"sky": ["grey", "blue", "red", "black"]}


@pytest.mark.parametrize(
    ("text", "X", "expected"),
    [
        (
            "s: if w > 5 then n else A; n: if w > 9 then B else C",
            GRID,
            {"A": "w <= 5", "B": "w > 9", "C": "5 < w <= 9"},
        ),
        ("s: if w > 5 then A else B", {"w": [1, 9, None]}, {"A": "w > 5", "B": "w <= 5 or missing(w)"}),
        # The missing value went elsewhere before it could meet the test.
        ("s: if p then A else n; n: if w > 5 then B else C", {"p": [1, 0], "w": [None, 1]}, {"C": "not p and w <= 5"}),
        ("s: if missing(w) then A else n; n: if w > 5 then B else C", {"w": [None, 1]}, {"C": "w <= 5"}),
        ("s: if not (w < 2 or w >= 8) and w != 4 then A else B", GRID, {"A": "2 <= w < 8 and w != 4"}),
        ("s: if w >= 2 and w < 8 then A else B", GRID, {"B": "w < 2 or w >= 8"}),
        ("s: if w in {1, 2, 7} then n else A; n: if w > 5 then B else C", GRID, {"B": "w == 7", "C": "w in {1, 2}"}),
        ("s: if p and w > 3 then A else n; n: if p then B else C", GRID, {"B": "w <= 3 and p", "C": "not p"}),
        (
            's: if sky == "red" then A else n; n: if sky != "grey" then B else C',
            SKIES,
            {"B": 'sky not in {"grey", "red"}'},
        ),
        ("s: match t % 3 { 0: A, 1: B, else: C }", GRID, {"C": "t % 3 == 2"}),
        ("s: if y[-1] then A else B at start learn", GRID, {"B": "y[-1] == 0", None: "at the start"}),
        ("s: if w[-2] > 5 then A else B at start learn", GRID, {"B": "w[-2] <= 5", None: "t < 2"}),
        ('s: if c == "NA" then A else B', {"c": ["NA", "EU", None]}, {"B": 'not c == "NA"'}),
        ("s: match w { < 2: A, 5: B, <= 9: C, else: D }", GRID, {"C": "2 <= w <= 9 and w != 5", "D": "w > 9"}),
        ("s: if w > p then A else n; n: if w < p then B else C", GRID, {"B": "w < p", "C": "w == p"}),
        ("s: if w > p then A else B", {"w": [1], "p": [None]}, {"B": "w <= p or missing(w) or missing(p)"}),
        (
            "s: if mean(w, 2) by p > 5 then n else A; n: if mean(w, 2) by p > 9 then B else C",
            GRID,
            {"C": "5 < mean(w, 2) by p <= 9"},
        ),
        (
            "s: if y[-1] by p then A else B at start learn",
            GRID,
            {"B": "y[-1] by p == 0", None: "y[-1] by p is before the start"},
        ),
        # Shared nodes.
        ("s: if p then m else n; n: if q then m else A; m: if w > 5 then B else C", GRID, {"B": "(p or q) and w > 5"}),
        ("s: if p and q then m else m; m: if w > 5 then B else C", GRID, {"B": "w > 5"}),
        (
            "s: if w > 9 then A else n; n: if p then u else v; u: if q then m else B; v: if q then m else C;"
            " m: if w > 5 then D else E",
            GRID,
            {"D": "5 < w <= 9 and q"},
        ),
    ],
)
def test_a_rule_reads_as_a_person_would_write_it(text, X, expected):
    found = rules_of(text, X)
    assert {node: found[node] for node in expected} == expected


def test_a_warmup_spares_a_rule_the_missing_lag_of_the_first_round():
    assert [rules_of("s: if w[-1] > 5 then A else B", GRID, warmup=warmup)["B"] for warmup in (0, 1)] == [
        "w[-1] <= 5 or missing(w[-1])",
        "w[-1] <= 5",
    ]


def test_under_a_delay_the_round_number_does_not_tell_where_a_late_column_starts():
    graph = dgprune.parse("outcome w > 5\nnode s = none if w[-1] > 20 then a else a at start learn\nnode a = learn")
    rules = dgprune.evaluate(graph, X=GRID, delay=3).best.rules()
    assert [(rule.when, rule.rounds) for rule in rules] == [(("w[-1] <= 20",), 44), (("w[-1] is before the start",), 4)]


def test_the_other_symbol_is_named():
    graph = dgprune.parse('alphabet "rain", "sun"\nnode s = none if y[-1] != "rain" then a else a\nnode a = learn')
    rules = dgprune.evaluate(graph, ["sun", "sun", "sun", "rain", "rain"]).best.rules()
    assert [rule.when for rule in rules] == [('y[-1] == "sun"',), ('y[-1] == "rain" or missing(y[-1])',)]


def test_a_padded_history_is_worded_as_it_ran():
    assert {rule.when for rule in dgprune.evaluate("lookup:1", [1, 0, 1]).best.rules()} == {("y[-1]",), ("not y[-1]",)}


def ladder(levels, crossed):
    """Two nodes a level, each with both of the level above as parents."""
    lines = ["node a0 = none if x0 then a1 else b1"]
    for level in range(1, levels):
        lines.append(f"node a{level} = none if x{level} then a{level + 1} else b{level + 1}")
        yes, no = "ba" if crossed else "ab"
        lines.append(f"node b{level} = none if x{level} then {yes}{level + 1} else {no}{level + 1}")
    graph = dgprune.parse("\n".join([*lines, f"node a{levels} = learn", f"node b{levels} = learn"]))
    X = np.random.default_rng(0).integers(0, 2, (40, levels))
    return {" and ".join(rule.when) for rule in dgprune.evaluate(graph, X[:, 0].tolist(), X).best.rules()}


def test_exponentially_many_routes_are_merged_if_they_can_be_and_else_named():
    assert ladder(1500, crossed=False) == {f"{a}x1498 and {b}x1499" for a in ("", "not ") for b in ("", "not ")}
    assert ladder(1500, crossed=True) == {f"any route to {a}1499 and {b}x1499" for a in "ab" for b in ("", "not ")}
    assert "((x0 and x1) or (not x0 and not x1)) and x2" in ladder(3, crossed=True)


@given(st.sampled_from(list(ORDERS)), st.integers(-90, 90), st.lists(st.integers(-100, 100), max_size=8))
def test_a_threshold_is_the_shortest_that_routes_every_round_alike(comparator, near, hundredths):
    threshold, values = near / 100 + 8.912345e-9, [-1, 1, *(number / 100 for number in hundredths)]
    short = rules_of(f"s: if x {comparator} {threshold!r} then A else B", {"x": values})["A"].split()[-1]
    holds = ORDERS[comparator]
    assert [holds(value, float(short)) for value in values] == [holds(value, threshold) for value in values]
    assert -Decimal(short).as_tuple().exponent == naive_rules.fewest_places(holds, threshold, values)


@pytest.mark.parametrize(
    ("threshold", "values", "short"),
    [
        ("0.3500000089", [0.34, 0.36], "0.35"),
        ("0.3500000089", [0.35000000889, 0.350000008901], "0.3500000089"),
        ("0.3500000089", [7], "0.4"),
        ("1013.25", [0, 5000], "1013.25"),
        ("1049.500001", [950, 1060], "1000"),
        ("-0.0000000007000001", [-1, 1], "0"),
        ("1.7976931e308", [1.7976931348e308], "1e+308"),
    ],
)
def test_only_a_long_threshold_is_shortened(threshold, values, short):
    assert rules_of(f"s: if x > {threshold} then A else B", {"x": values})["A"] == f"x > {short}"


@pytest.fixture(scope="module")
def imported():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(600, 2)).round(2)
    y = (X.sum(axis=1) + generator.normal(size=600) / 2 > 0).astype(int)
    X[generator.random(600) < 0.05, 0] = np.nan
    graph = dgprune.from_sklearn(DecisionTreeClassifier(max_depth=5, random_state=0).fit(X[:300], y[:300]))
    return graph, y[300:].tolist(), [{"x0": None if a != a else a, "x1": b} for a, b in X[300:].tolist()]


def test_an_imported_trees_rules_are_short_and_its_pruned_graph_is_exact(imported):
    graph, ys, rows = imported
    report = dgprune.evaluate(graph, ys, rows)
    for rule in report.best.rules():
        assert len(naive_rules.rounds_selected(" and ".join(rule.when), ys, rows)) == rule.rounds
    assert not re.search(r"[<>]=? -?\d\.\d{4}", str(report) + report.html().replace("&lt;", "<").replace("&gt;", ">"))
    pruned = dgprune.parse(str(report.best.graph()))
    assert [pruned.nodes[name].tests for name in report.best.interior] == [
        graph.nodes[name].tests for name in report.best.interior
    ]


def test_single_rounds_files_and_saved_states_give_the_same_rules(imported, command):
    graph, ys, rows = imported
    whole, predictor = dgprune.evaluate(graph, ys, rows).to_dict(), dgprune.Predictor(graph)
    for number, (y, row) in enumerate(zip(ys, rows, strict=True)):
        predictor.predict({"x0": random.Random(number).gauss(), "x1": None})  # a peek leaves no trace
        predictor.update(y, row)
        if number % 100 == 50:
            predictor.save("s")
            predictor = dgprune.Predictor.load("s")
    assert predictor.report().to_dict()["best"] == whole["best"]
    table = "x0,x1,y\n" + "".join(f"{row['x0']},{row['x1']},{y}\n" for y, row in zip(ys, rows, strict=True))
    printed = command("report g.dg d.csv --json", g_dg=str(graph), d_csv=table.replace("None", "")).out
    assert json.loads(printed)["best"] == whole["best"]


def test_a_format_1_state_shortens_nothing_and_assumes_that_missing_values_came(tmp_path):
    """Release 0.1.0 saved this after x = 0.31, 0.39, a missing x and 0.35, with outcomes 0, 1, 0 and 0."""
    predictor = dgprune.Predictor.load(Path(__file__).parent / "states" / "threshold.v1")
    predictor.save(tmp_path / "s")
    predictor = dgprune.Predictor.load(tmp_path / "s")
    predictor.run([0, 1], {"x": [0, 1]})
    rules = [rule.when for rule in predictor.report().best.rules()]
    assert rules == [("x <= 0.3500000089 or missing(x)",), ("x > 0.3500000089",)]


def test_a_gap_that_is_the_wrong_way_round_is_refused(imported):
    predictor = dgprune.Predictor(imported[0])
    predictor.run(*imported[1:])
    arrays = predictor.engine.arrays()
    with pytest.raises(dgprune.StateError, match="threshold_gaps"):
        predictor.engine.restore(arrays | {"threshold_gaps": arrays["threshold_gaps"][:, ::-1]})


def test_the_classifiers_rules_are_short():
    X = np.arange(200)[:, None] % 10 / 10
    rules = PrunedTreeClassifier(random_state=0).fit(X, X[:, 0] > 0.35).predictor_.report().compact.rules()
    assert {rule.when for rule in rules} == {("x0 <= 0.3",), ("x0 > 0.3",)}


@pytest.mark.parametrize("symbols", [["0", "1"], ["no", "yes_" * 30], [f"symbol_{'long_' * 9}{n}" for n in range(3)]])
def test_long_rules_and_names_are_wrapped_and_never_cut(symbols):
    names = [f"column_{'of_a_long_name_' * (9 if number == 3 else 2)}{number}" for number in range(7)]
    lines = [f"node n{i} = none if {name} > 0 then n{i + 1} else end" for i, name in enumerate(names)]
    graph = dgprune.parse(
        "\n".join([*lines, "node n7 = learn", "node end = learn", f"alphabet {json.dumps(symbols)[1:-1]}"])
    )
    report = dgprune.evaluate(graph, symbols * 2, {name: [1] * 2 * len(symbols) for name in names})
    shown = str(report).splitlines()[1:]
    assert max(map(len, shown)) <= 100
    letters = "".join("".join(shown).split())
    assert "and".join(f"{name}>0" for name in names) + "->n7" in letters
    assert symbols[1] in letters.partition("Next")[0]
    assert not re.search(r"\w \.\.\. \w", str(report) + report.html())


def test_lines_break_outside_brackets_where_they_can(command):
    shown = command(f"report {EXAMPLES / 'rain.dg'} {EXAMPLES / 'seattle-weather.csv'}").out.splitlines()
    assert sum("(temp_max[-1] <= 20 or missing(temp_max[-1]))" in line for line in shown) == 3


@pytest.mark.parametrize("seed", range(12))
def test_a_rule_on_windows_and_keys_is_a_test_that_the_language_reads(seed):
    draw, generator = random.Random(seed), np.random.default_rng(seed)
    operands = ["mean(y, 3) by k", "since(a > 1)", "y[-1] by k", "-a[-1] * 2", "(a > 0) + y[-1]", "t % 2 by k", "a / k"]
    tests = [f"{draw.choice(operands)} {draw.choice([*ORDERS, '!='])} {draw.choice([0, 1, 'a'])}" for _ in range(6)]
    tests[0] = f"{draw.choice(operands)} > 0.49999999"
    text = "s: if {} or {} then n else m; n: if {} then m else A; m: if {} and not {} or {} then B else C".format(
        *tests
    )
    X = {name: [draw.choice([0, 1, 2, 2, None]) for _ in range(90)] for name in "ak"}
    y, options = generator.integers(0, 2, 90), {"groups": generator.integers(0, 2, 90), "delay": draw.choice([0, 2])}
    for rule in dgprune.evaluate(routing_graph(text), y, X, **options).best.rules():
        alone = routing_graph(f"s: if {' and '.join(rule.when)} then A else B")
        found = {each.node: (each.rounds, each.rates) for each in dgprune.evaluate(alone, y, X, **options).best.rules()}
        assert found["A"] == (rule.rounds, rule.rates)
