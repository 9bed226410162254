"""Random graphs, as .dg text and in the form that naive.py runs, and random data."""

from hypothesis import strategies as st

import naive


def above(value, limit):
    return value is not None and value > limit


TESTS = {
    "a": lambda row, history, t: bool(row["a"]),
    "b > 0.5": lambda row, history, t: above(row["b"], 0.5),
    "not b > 0.5 and a": lambda row, history, t: not above(row["b"], 0.5) and bool(row["a"]),
    "b != 1 or missing(a)": lambda row, history, t: row["b"] not in (None, 1) or row["a"] is None,
    'c in {"red", "blue"}': lambda row, history, t: row["c"] in ("red", "blue"),
    'c < "green"': lambda row, history, t: row["c"] == "blue",
    "y[-1] == 1": lambda row, history, t: naive.earlier(history, 1) == 1,
    "not (y[-3] != 0 or a)": lambda row, history, t: not (naive.earlier(history, 3) or row["a"]),
    "b[-2] > 0": lambda row, history, t: t >= 2 and above(row["b two back"], 0),
    "t % 3 == 1": lambda row, history, t: t % 3 == 1,
    "missing(y[-2])": lambda row, history, t: len(history) < 2,
    "y[-1] != 1 or b[-2] > 0": lambda row, history, t: (
        naive.earlier(history, 1) not in (None, 1) or (t >= 2 and above(row["b two back"], 0))
    ),
}
# When the tests that may have a start leaf reach before the start.
BEFORE_START = {
    "y[-1] == 1": lambda history, t: not history,
    "not (y[-3] != 0 or a)": lambda history, t: len(history) < 3,
    "b[-2] > 0": lambda history, t: t < 2,
    "y[-1] != 1 or b[-2] > 0": lambda history, t: not history or t < 2,
}


def chooser(test, has_start_leaf):
    def choose(row, history, t):
        return 2 if has_start_leaf and BEFORE_START[test](history, t) else int(not TESTS[test](row, history, t))

    return choose


graph_settings = st.fixed_dictionaries(
    {},
    optional={
        "decay": st.sampled_from([1e-200, 0.5, 0.9, 3, 1e150]),
        "alpha": st.sampled_from([0.01, 2]),
        "discount": st.sampled_from([0, 0.8]),
        "share": st.sampled_from([0.01, 0.5]),
    },
)
losses = st.sampled_from([{}, {}, {"loss": "absolute", "eta": 0.7}, {"loss": "square", "eta": 2}])


@st.composite
def graphs(draw, symbols=2, most_nodes=8):
    """(text, naive graph), with every node reachable."""
    count = draw(st.integers(1, most_nodes))
    lists = [[0.5, 0.5] + [0] * (symbols - 2), [0] * (symbols - 2) + [0.25, 0.75]]
    says = st.sampled_from(["learn"] * 4 + ([0, 1, 0.5, 0.25, 0.9, 0.1] if symbols == 2 else lists))
    lines, graph, reached = [f"alphabet {', '.join(map(str, range(symbols)))}"] * (symbols > 2), {}, {0}
    for number in range(count):
        if number not in reached:
            continue
        if number == count - 1 or (number > 1 and not draw(st.integers(0, 3))):
            graph[f"n{number}"] = (prediction := draw(says), None, [])
            lines.append(f"node n{number} = {prediction}")
            continue
        prediction, test = draw(says | st.just("none") | says), draw(st.sampled_from(list(TESTS)))
        yes, no = (draw(st.integers(number + 1, min(number + 3, count - 1))) for _ in range(2))
        reached |= {yes, no}
        has_start_leaf, targets = test in BEFORE_START and draw(st.booleans()), [f"n{yes}", f"n{no}"]
        graph[f"n{number}"] = (prediction, chooser(test, has_start_leaf), targets)
        lines.append(f"node n{number} = {prediction} if {test} then n{yes} else n{no}")
        if has_start_leaf:
            targets.append((number, naive.START))
            graph[targets[-1]] = (at_start := draw(says), None, [])
            lines[-1] += f" at start {at_start}"
    return "\n".join(lines), graph


@st.composite
def tables(draw, symbols=2):
    """(outcomes, rows), both with gaps."""
    random, count = draw(st.randoms(use_true_random=True)), draw(st.integers(1, 60))
    cells = {"a": [0, 1, 1, None], "b": [0, 0.25, 1, 2, None], "c": ["red", "green", "blue", None]}
    rows = [{name: random.choice(values) for name, values in cells.items()} for _ in range(count)]
    for number, row in enumerate(rows):
        row["b two back"] = rows[number - 2]["b"] if number >= 2 else None
    noise = draw(st.sampled_from([0, 0.2, 1]))
    ys = [random.choice([*range(symbols), None]) if random.random() < noise else int(bool(row["a"])) for row in rows]
    return ys, rows


@st.composite
def sequences(draw, symbols=2, longest=120):
    """With repeats, so that deep contexts recur."""
    pieces = draw(st.lists(st.lists(st.integers(0, symbols - 1), min_size=1, max_size=25), min_size=1, max_size=3))
    return [y for piece in draw(st.lists(st.sampled_from(pieces), min_size=1, max_size=12)) for y in piece][:longest]


@st.composite
def several_sequences(draw, symbols=2, longest=120):
    """Stretches of one sequence, so that contexts that are cut short lie along longer ones."""
    ys = draw(sequences(symbols, longest))
    places = st.tuples(st.sampled_from([0, 0, 1, 2, 7]), st.integers(1, longest))
    stretches = [ys[first : first + length] for first, length in draw(st.lists(places, max_size=3))]
    return draw(st.permutations([ys, *filter(None, stretches)]))


@st.composite
def panels(draw, longest=6, sleepers=True, certain=False):
    """(advice rows, outcomes, prior)."""
    experts = draw(st.integers(1, 3))
    cell = st.sampled_from([0.03, 0.2, 0.41, 0.6, 0.77, 0.99] + [None] * (2 * sleepers) + [0.0, 1.0] * certain)
    rounds = draw(st.integers(1, longest))
    rows = [[draw(cell) for _ in range(experts)] for _ in range(rounds)]
    prior = [draw(st.sampled_from([1, 1, 3, 20])) for _ in range(experts)]
    return rows, [draw(st.integers(0, 1)) for _ in rows], [weight / sum(prior) for weight in prior]
