from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune
from dgprune.conditions.spelling import name_text, value_text
from dgprune.errors import DgpruneWarning

from strategies import graph_settings, graphs

EVERYTHING = """# A comment
alphabet "A", "C", 7
outcome `next base`
set decay = 0.75
start sky
node leaf = [0.2, 0.3, 0.5]
node sky = learn match y[-1] { "A": damp, "C": vlmm(2), else: leaf } at start [0.5, 0.5, 0]
node damp = none if not (`wind speed` > 1e1 or missing(wind[-2])) and month(date) in {1, 2} then x else markov(1)
node x = learn if t % 7 == 5 or weekday(date[-1]) != 0 or s == "a \\"b\\"" or `t` then w else vlmm(1, a, `y`)
node w = learn if -(a - a[-1]) * 2 > mean(s == "A", 3) by a or a not in {1} then m else each(s, since(wind > 0) by a)
node m = learn match wind / 2 { < 1: leaf, 3: leaf, else: leaf }
"""


@given(graphs() | graphs(3), graph_settings)
def test_printing_and_parsing_round_trip(graph, chosen):
    model = dgprune.parse(graph[0]).with_settings(**chosen)
    assert dgprune.parse(str(model)) == model


def test_every_construct_round_trips_in_any_order():
    model = dgprune.parse(EVERYTHING)
    assert dgprune.parse(str(model)) == model == dgprune.parse("\r\n".join(reversed(EVERYTHING.splitlines())))
    assert dgprune.from_networkx(dgprune.to_networkx(model)) == model


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1), st.text(st.characters(codec="utf-8"))
)
def test_any_name_and_string_round_trips(name, text):
    written, other = name_text(name, ("t", "y")), name_text(name + "!")
    model = dgprune.parse(
        f"outcome {other}\nnode {written} = 1 if {written} == {value_text(text)} then vlmm(1) else vlmm(2)"
    )
    assert (model.start, model.columns, model.nodes[name].tests[0].value) == (name, [name], text)


def test_keywords_are_names_where_no_keyword_fits():
    model = dgprune.parse(
        "node start = learn if month > 1 and notes or android then node else learn\nnode node = 0\nnode learn = 1"
    )
    assert model.columns == ["month", "notes", "android"]
    words = ["by", "mean", "sum", "min", "max", "since", "each", "hour", "at"]
    tests = " and ".join(f"{word} and {word}[-1] > -1 and not missing({word})" for word in words)
    model = dgprune.parse(f"node by = 1 if {tests} or missing(not) then each else vlmm(1, not, by)\nnode each = 0")
    assert model.columns == [*words, "not"]


def test_an_error_shows_the_place_and_the_likely_fix():
    with pytest.raises(dgprune.ModelError) as caught:
        dgprune.parse("node dry = 0.1\nnode sky = 0.3 if a then dyr else dry", "rain.dg")
    assert str(caught.value).splitlines() == [
        "rain.dg:2:26: unknown node 'dyr'; did you mean 'dry'?",
        "    node sky = 0.3 if a then dyr else dry",
        "                             ^",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no nodes"),
        ("node a = 30", r"1:10: a probability lies in \[0, 1\]; for 30%, write 0.3"),
        ("node a = 0,3", "decimals with a point"),
        ("node a = 1\nnode a = 0", "2:6: duplicate node 'a', also on line 1"),
        ("node a = 1 if x then b else b\nnode b = 1 if x then a else a", "cycle: a -> b -> a"),
        ("node a = 1 if x then a else a", "cycle: a -> a"),
        ("node a = none", "must predict"),
        ("node a = 1 if x = 1 then b else b", "write =="),
        ("node a = 1 if x in {winter} then b else b", "double quotes"),
        ("node a = 1 if 1 < 2 then b else b", "two constants"),
        ("node a = 1 if 2020 then b else b", "this is a constant"),
        ("node a = 1 if x > 1 / 0 then b else b", "divided by 0"),
        ('node a = 1 if x + 1 == "w" then b else b', r"x \+ 1 is a number"),
        ("node a = 1 if mean(x) > 1 then b else b", "needs a number of rows"),
        ("node a = 1 if mean(x, 0) > 1 then b else b", "whole number of rows"),
        ("node a = 1 if since(x, 2) > 1 then b else b", "no number of rows"),
        ("node a = 1 if x by k > 1 then b else b", "by goes after a lag"),
        ("node a = 1 if x[-1] by mean(k, 2) then b else b", "by takes a column"),
        ("node a = 1 if " + "sum(" * 30 + "x" + ", 2)" * 30 + " then b else b", "nest at most 20"),
        ("node a = 1 if x + y > 1 then b else b\nnode b = 1", "1:19: .*leak"),
        ("node a = 1 if x < y then b else b\nnode b = 1", "leak"),
        ("node a = 1 if (y == 1) * 2 > 1 then b else b\nnode b = 1", "leak"),
        ("outcome z > 0\nnode a = 1 if mean(x, 2) by z > 1 then b else b\nnode b = 1", "leak"),
        ("node a = 1 if mean(x[-1] by y, 2) > 1 then b else b\nnode b = 1", "1:29: by y would leak"),
        ("outcome z > 0\nnode a = 1 if since(t by z > 1) < 3 then b else b\nnode b = 1", "by z would leak"),
        ("outcome z - w > 0\nstart each(x, w)", "leak"),
        ("outcome mean(z, 2) > 0\nnode a = 1", "its own row"),
        ("outcome z - w\nnode a = 1", "such as z - w > 0"),
        ("node a = 1 match x { < 9: b, < 5: b, else: b }", "this one never is"),
        ("node a = 1 match x { < 5: b, >= 5: b }\nnode b = 1", "the missing ones"),
        ("node a = 1 match x { else: b, 1: b }", "and then else"),
        ("start vlmm(2, x[-1])", r"use each\(x\[-1\]\)"),
        ("node a = 1 if x == 'w' then b else b", "straight double quotes"),
        ("node a = 1 if wind speed > 1 then b else b", "backticks"),
        ("node a = 1 if x then b", "expected .*'else', but the line ends"),
        ("node a = 1 if x[1] then b else b", "negative whole number"),
        ("node a = 1 if mnth(x) > 1 then b else b", "did you mean 'month'"),
        ("node a = 1 if y then b else b\nnode b = 1", "leak"),
        ("outcome rain > 0\nnode a = 1 if missing(rain) then b else b\nnode b = 1", "2:23: .*leak"),
        ("node a = [0.5, 0.6]", "sum to 1.1"),
        ("set decya = 1\nnode a = 1", "did you mean 'decay'"),
        ("set alpha = 0\nnode a = 1", "alpha must be a number"),
        ("start a\nstart a\nnode a = 1", "duplicate start"),
        ('alphabet "A", "A"\nnode a = learn', "twice"),
        ('alphabet "A", "B", "C"\nnode a = learn match y[-1] {"A": b, "B": b}\nnode b = learn', "else"),
        ("node a = 1 if x then b else b at start learn\nnode b = 1", "tests no earlier round"),
        ("node a = 1 if y[-1] then b else b at start none\nnode b = 1", "start leaf of 'a' must predict"),
        ("node a = 1 if missing(y) then b else b\nnode b = 1", "leak"),
        ("node a = 1 if month(y[-1]) > 1 then b else b", "month reads a column"),
        ("start vlmm(2, t)", "round number cannot be a context"),
        ("node a = 1 if x then ctw(3) else vlmm(1)", "whole model"),
        ("node a = 1 if y[-999999999999] then b else b", "lag may be at most"),
        ("node a = 1 if x then vlmm(5000) else vlmm(1)", "4,096"),
        ("node a = 1 if " + "(" * 10_000 + "x" + ")" * 10_000 + " then b else b", "nest at most 100"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.parse(text)


@pytest.mark.parametrize(
    ("test", "columns", "message"),
    [
        ("humdity > 1", {"humidity": [1]}, r"1:15: unknown column 'humdity'; did you mean 'humidity'"),
        ("a == winter", {"a": ["winter"]}, 'if it is text, write "winter"'),
        ("a < b", {"a": ["x"], "b": ["z"]}, "neither a number nor a date"),
        ("hour(a) > 1", {"a": [515]}, "is not a time"),
        ("a", {"a": ["maybe"]}, "row 0, column 'a': 'maybe' is not a number"),
        ("t > 1", {"t": [1]}, "quote it as `t`"),
        ("y[-1]", {"y": [1]}, "quote it as `y`"),
        ("y[-1] == 2", {"a": [1]}, "'2' is not in the alphabet"),
        ("month(d) > 1", {"d": ["01/02/2024"]}, "column 'd': '01/02/2024'"),
    ],
)
def test_a_test_that_does_not_fit_the_data_is_named(test, columns, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.evaluate(dgprune.parse(f"node a = 1 if {test} then b else b\nnode b = 1\noutcome rain"), [1], columns)


def test_changing_the_outcome_checks_for_leaks_again():
    model = dgprune.parse("node a = 1 if rain then b else b\nnode b = 1")
    with pytest.raises(dgprune.ModelError, match="leak"):
        replace(model, outcome=model.nodes["a"].tests[0])


def test_an_unreachable_node_gets_a_warning_and_no_specialist():
    with pytest.warns(DgpruneWarning, match="'lost'"):
        model = dgprune.parse("node a = 0.5\nnode lost = 0.1 if x then a else a")
    assert dgprune.evaluate(model, [1]).specialists == 1


def test_the_deepest_nesting_and_long_runs_of_words_need_little_recursion():
    test = "not " * 5000 + "a or not (a and not (" * 50 + "a" + "))" * 50 + " and a" * 5000
    model = dgprune.parse(f"node n = none if {test} then yes else no\nnode yes = 1\nnode no = 0")
    assert dgprune.parse(str(model)) == model
    assert dgprune.evaluate(model, [1, 0], {"a": [1, 0]}).loss == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("vlm:3", "did you mean 'vlmm'"),
        ("vlmm(3)", "write vlmm:3"),
        ("vlmm", "needs a depth"),
        ("vlmm:-1", "needs a depth"),
        ("vlmm:4097", "4,096"),
        ("vlmm:3,decai=0.5", "did you mean 'decay'"),
        ("vlmm:3,decay=nan", "must be a number"),
        ("vlmm:3,alpha=1,alpha=2", "twice"),
        ("vlmm:3,eta=1", "set the loss"),
        ("ctw:3,decay=0.5", "unknown setting"),
        ("fixed-share:0.1", r"takes rate=\.\.\."),
        ("seg:eta=2", "below 2"),
        ("seg:low=1", "both low and high"),
        ("bayes:over=markov:0..9999", "at most 256"),
        ("absent.dg", "cannot read absent.dg"),
    ],
)
def test_a_wrong_model_name_is_named(name, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.model(name)


PIECES = [
    *EVERYTHING.split(),
    "\n",
    "(",
    ")",
    "-1",
    "1e999",
    '"',
    "`",
    '""',
    "\0",
    "\ud800",
    "0",
    "y",
    "t",
    "bytes(1)",
    "loss",
]
NAME_WORDS = "vlmm markov ctw lookup bytes auto seg bayes sabs y a decay eta low high loss square .dg"
NAME_PIECES = [*NAME_WORDS.split(), *":,=+03", "..", "over=", "99999", "-1", "1e9"]
COLUMNS = {"next base": ["A", "7", None], "y": [0, 1, 1], "date": ["2024-01-05"] * 3} | {
    name: [1, 0, None] for name in ("wind speed", "wind", "s", "a")
}


@pytest.mark.filterwarnings("ignore::dgprune.errors.DgpruneWarning")
@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from(["", *PIECES]) | st.text(max_size=3)), max_size=3))
def test_a_mangled_file_raises_only_dgprune_errors(edits):
    words = EVERYTHING.replace("or `t`", "").replace("y[-1]", "`next base`[-1]").split(" ")
    for place, piece in edits:
        words[place % len(words)] = piece
    report = None
    with suppress(dgprune.DgpruneError):
        report = dgprune.evaluate(dgprune.parse(" ".join(words)), X=COLUMNS)
    assert report.within_bound if report else edits


@settings(max_examples=400)
@given(
    st.sampled_from(["", "vlmm:2,", "seg:", "bayes:over="]),
    st.lists(st.sampled_from(NAME_PIECES) | st.text(max_size=2), max_size=6),
)
def test_a_mangled_model_name_raises_only_dgprune_errors(start, pieces):
    with suppress(dgprune.DgpruneError):
        assert dgprune.evaluate(start + "".join(pieces), [0, 1], {"a": [0.5, 0.5]}).rounds == 2
