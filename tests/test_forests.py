"""A forest against its naive twin, its bound, and its limits."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dgprune
from dgprune.forests.kernels import layout
from dgprune.forests.model import Forest, Settings
from dgprune.forests.state import recent_inputs

import naive_forest

# So little room that trees are soon planted afresh.
CRAMPED = Settings(trees=2, tests=3)


def predictor_with(settings, symbols=2):
    auto = replace(dgprune.model("auto"), forest=Forest("all", settings))
    return dgprune.Predictor(auto, alphabet=list(map(str, range(symbols))))


class Twinned:
    """A predictor, with a naive forest that learns beside it."""

    def __init__(self, settings, symbols=2):
        self.predictor, self.twin = predictor_with(settings, symbols), naive_forest.Forest(symbols, settings)
        self.member, self.settings, self.symbols = self.predictor.engine.forest, settings, symbols
        self.promises, self.plantings = [], 0

    def update(self, outcome, x):
        """Returns the forest's forecast, and the twin's."""
        self.predictor.predict(x)
        fast, state, scratch = self.member.steps.p[0].copy(), self.member.state, self.member.scratch[0]
        values, terms = {}, {"intercept": (1.0, 1.0, self.settings.drift)}
        for number in range(state.status["inputs"][0]):
            values[number], kind = scratch.values[number], state.sources["kind"][state.inputs["source"][number]]
            if scratch.keys[number]:
                variance = self.settings.value_variance / (2 if kind == layout.VALUE else 1)
                terms[number, scratch.keys[number]] = 1.0, variance, self.settings.drift / 10
            else:
                terms[number] = scratch.scaled[number], state.weights[number + 1, 1, 1], self.settings.drift
        naive = self.twin.run(values, terms, outcome)
        self.predictor.update(outcome, x)
        for tree, root in zip(self.twin.trees, self.member.state.trees["root"], strict=True):
            self._follow(tree, root, values)
        # A new label gets its code once its round is learned.
        state = self.member.state
        values |= enumerate(recent_inputs(state, list(values), state.status["learned"] - 1).ravel() if values else [])
        return fast, naive[-len(fast) :]

    def _follow(self, tree, root, values):
        nodes, node = self.member.state.nodes, root
        if tree.root.test and nodes["input"][root] < 0:
            tree.root, self.plantings = naive_forest.Node(self.symbols), self.plantings + 1
            return
        for above in tree.path[:-1]:
            node = nodes["child"][node] + naive_forest.holds(above.test, values)
        if nodes["input"][node] >= 0:
            self.promises.append(tree.split(nodes[["input", "low", "high", "codes"]][node].item()))


@pytest.mark.parametrize(("symbols", "settings"), [(2, Settings()), (2, CRAMPED), (3, CRAMPED)])
def test_a_forest_equals_its_naive_twin_and_each_test_is_worth_its_price(symbols, settings):
    random, pair = np.random.default_rng(symbols), Twinned(settings, symbols)
    for _ in range(500):
        x = {
            "a": random.normal(),
            "b": random.choice([0, 1, 2, math.nan]),
            "town": random.choice(["Ely", "Rye", "Wem"]),
        }
        score = int(x["a"] > 0.3) + (x["town"] == "Rye") + (x["b"] == 1) + (random.random() < 0.1)
        fast, naive = pair.update(int(score) % symbols, x)
        assert fast == pytest.approx(naive, rel=1e-7)
    assert len(pair.promises) > 20
    assert min(pair.promises) > settings.price - 1e-3
    assert (pair.plantings > 0) == (settings == CRAMPED)


def test_a_path_whose_weights_have_sunk_past_any_double_forecasts_as_before():
    x = np.random.default_rng(0).normal(size=600)
    usual, sunk = predictor_with(Settings()), predictor_with(Settings())
    for predictor in (usual, sunk):
        predictor.run(x[:300] > 0, {"x": x[:300]})
        predictor.engine.forest.state.nodes["rounds"] = 1000  # so that no tree grows
    state = sunk.engine.forest.state
    edges = state.pool.reshape(-1, layout.COUNTS + 4)[: len(state.nodes)]
    edges[:, 0], edges[:, 1] = edges[:, 0] * 2.0**-600, 3.0
    assert sunk.run(x[300:] > 1, {"x": x[300:]}) == pytest.approx(usual.run(x[300:] > 1, {"x": x[300:]}), rel=1e-9)


def best_pruning(node, losses, price):
    """The least loss, plus the price of each node, of any pruning. A node stands in until its children are grown."""
    always, as_leaf = losses.get(node, (0.0, 0.0))
    below = sum(best_pruning(child, losses, price) for child in node.children)
    return price + min(always, as_leaf + below if node.children else math.inf)


def size(node):
    return 1 + sum(map(size, node.children))


ADVERSARIES = {
    "always the less likely": lambda t, x, p: p < 0.5,
    "a rule, and then the less likely": lambda t, x, p: x["a"] > 0 if t < 300 else p < 0.5,
    "a rule that keeps reversing": lambda t, x, p: (x["a"] > 0) ^ (t // 75 % 2),
    "a rule, broken whenever it is trusted": lambda t, x, p: (x["a"] > x["b"]) ^ (abs(p - 0.5) > 0.45),
    "a rule that no line can follow": lambda t, x, p: abs(x["a"]) < 0.6,
}


@pytest.mark.parametrize("adversary", ADVERSARIES.values(), ids=ADVERSARIES)
def test_the_bound_holds_against_an_adversary(adversary):
    random, pair, rounds = np.random.default_rng(0), Twinned(Settings()), 600
    forest_loss, tree_losses, node_losses = 0.0, np.zeros(len(pair.twin.trees)), {}
    for t in range(rounds):
        x = {"a": random.normal(), "b": random.normal() * 10.0 ** random.choice([0, 0, 0, 200])}
        outcome = int(adversary(t, x, pair.predictor.predict(x)))
        forest_loss -= math.log(abs(1 - outcome - pair.update(outcome, x)[0][0]))
        tree_losses -= np.log(pair.member.scratch[0].tree_said[:-1, outcome])
        for tree in pair.twin.trees:
            for node, said in zip(tree.path, tree.said, strict=True):
                added = -math.log(said[outcome]) * np.array([1, node is tree.path[-1]])
                node_losses[node] = node_losses.get(node, 0.0) + added
    assert pair.predictor.report().loss <= forest_loss + 1.39
    assert forest_loss <= tree_losses.min() + 4.16
    for tree, loss in zip(pair.twin.trees, tree_losses, strict=True):
        assert loss <= best_pruning(tree.root, node_losses, math.log(size(tree.root))) + math.ceil(rounds / 8) / 199


def drifting(rows, seed):
    """Every row has a new id, and the rule changes every 10,000 rows."""
    random, t = np.random.default_rng(seed), np.arange(rows)
    x = random.normal(size=(rows, 3))
    y = (abs(x[t, t // 10_000 % 3]) < 0.6) ^ (random.random(rows) < 0.05)
    return y, pd.DataFrame(x).add_prefix("x").assign(id=[f"n{seed}_{number}" for number in t])


def test_at_its_bound_a_forest_takes_no_more_memory_and_goes_on_adapting():
    predictor, sizes = predictor_with(Settings(trees=2, tests=16)), []
    for seed in range(4):
        y, frame = drifting(30_000, seed)
        p = predictor.run(y, frame)
        sizes.append(sum(array.nbytes for array in predictor.engine.forest.state))
        assert ((p > 0.5) == y).reshape(3, -1)[:, 5000:].mean(axis=1).min() > 0.9
    assert len(set(sizes)) == 1
    assert np.count_nonzero(predictor.engine.forest.state.keys) > 0.9 * len(predictor.engine.forest.state.keys)
    assert np.array_equal(
        pickle.loads(pickle.dumps(predictor)).run(y[:99], frame[:99]), predictor.run(y[:99], frame[:99])
    )


def test_a_test_that_saves_thousands_of_nats_is_saved_and_reported():
    x = np.random.default_rng(0).normal(size=20_000)
    predictor = dgprune.Predictor("auto", known="all")
    predictor.run(x > 0, {"x": x})
    assert list(pickle.loads(pickle.dumps(predictor)).report().found.columns) == ["x"]
