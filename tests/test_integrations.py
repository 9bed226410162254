import pickle
from concurrent.futures import ThreadPoolExecutor

import networkx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, metrics
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import dgprune
from dgprune.integrations.river import AutoClassifier as AutoForRiver
from dgprune.integrations.river import DecisionGraphClassifier
from dgprune.integrations.sklearn import AutoClassifier, PrunedTreeClassifier


def leaves(graph, frame):
    """The number of the leaf that each row reaches, once the graph has been printed and read back."""
    exported = dgprune.to_networkx(dgprune.parse(str(graph)))
    for name, node in exported.nodes.items():
        node["prediction"] = "none" if "test" in node else int(name[1:]) / 1024
    return dgprune.Predictor(dgprune.from_networkx(exported)).predict_many(frame) * 1024


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_an_imported_tree_routes_every_row_as_scikit_learn_does(gaps):
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3)) * [1, 1e-3, 1e6]
    x[random.random(x.shape) < gaps] = np.nan
    names = ["y", "t", "wind speed"]
    tree = DecisionTreeClassifier(random_state=0).fit(
        pd.DataFrame(x, columns=names), np.isnan(x[:, 0]) | (random.random(400) < 0.3)
    )
    rows = [x, np.where(random.random(x.shape) < 0.3, np.nan, x)]
    for feature, threshold, path in zip(
        tree.tree_.feature,
        tree.tree_.threshold,
        tree.decision_path(pd.DataFrame(x, columns=names)).T.toarray(),
        strict=True,
    ):
        if feature >= 0 and np.isfinite(threshold):
            nearest, step = float(np.float32(threshold)), float(np.spacing(np.float32(threshold)))
            edges = np.array([threshold, *(nearest + step * half / 2 for half in range(-3, 4))])
            rows.append(near := np.repeat(x[[path.argmax()]], 24, axis=0))
            near[:, feature] = [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
    frame = pd.DataFrame(np.concatenate(rows), columns=names)
    assert np.array_equal(leaves(dgprune.from_sklearn(tree), frame), tree.apply(frame))


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs scikit-learn 1.10"
)
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_an_imported_tree_routes_known_unseen_and_missing_categories_as_scikit_learn_does(kind, gaps):
    random = np.random.default_rng(0)

    def table(colours, shops, gaps):
        frame = pd.DataFrame(
            {
                "size": random.normal(size=500),
                "colour": random.choice(colours, 500),
                "shop": random.choice(shops, 500).astype(float),
                "note": pd.Series(random.choice(["new", "used", None], 500), dtype=object),
            }
        )
        for column in ("size", "colour", "shop"):
            frame.loc[random.random(500) < gaps, column] = np.nan
        return frame

    colours, shops = ["red", "Red", "green", "NA", "blue"], [-3, 0.5, 7, 1000, 12]
    tree = kind(categorical_features=["colour", "shop", "note"], random_state=0)
    tree.fit(table(colours, shops, gaps), random.integers(0, 2, 500))
    frame = table([*colours, "mauve"], [*shops, 1], 0.15)
    assert np.array_equal(leaves(dgprune.from_sklearn(tree), frame), tree.apply(frame))


def test_an_imported_tree_counts_a_weight_as_so_many_rows():
    x, y, weights = np.array([[0], [0], [1], [1]]), np.array([0, 1, 1, 1]), np.array([30, 10, 50, 50])

    def rates(x, y, class_weight=None, sample_weight=None):
        tree = DecisionTreeClassifier(class_weight=class_weight).fit(x, y, sample_weight)
        return [node.prediction for node in dgprune.from_sklearn(tree).nodes.values()]

    assert rates(x, y, sample_weight=weights) == pytest.approx([110.5 / 141, 10.5 / 41, 100.5 / 101])
    assert rates(x, y, sample_weight=weights) == pytest.approx(rates(x.repeat(weights, 0), y.repeat(weights)))
    assert rates(x, y, class_weight={0: 3, 1: 1}) == pytest.approx(rates(x, y, sample_weight=[3, 1, 1, 1]))
    assert rates(x, y, sample_weight=np.full(4, 0.25)) == pytest.approx(rates(x, y))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("columns", [[0, 1, 2], [2020, 1, 0]])
def test_an_imported_tree_reads_a_frame_with_integer_column_names(columns, named):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 3)), columns=columns)
    tree = DecisionTreeClassifier(random_state=0).fit(frame, random.integers(0, 2, 60))
    graph = dgprune.from_sklearn(tree, frame.columns if named else None)
    assert np.array_equal(leaves(graph, frame), tree.apply(frame))


def test_an_imported_tree_keeps_its_class_labels():
    tree = DecisionTreeClassifier().fit([[0], [1], [2]], ["a", "b", "c"])
    assert dgprune.evaluate(dgprune.from_sklearn(tree), ["c", "a"], [[2], [0]]).p.argmax(axis=1).tolist() == [2, 0]


def test_a_wrong_networkx_graph_is_named():
    graph = networkx.DiGraph([("a", "b")])
    with pytest.raises(dgprune.ModelError, match="node 'a' needs a test"):
        dgprune.from_networkx(graph)


@parametrize_with_checks([PrunedTreeClassifier(), AutoClassifier()])
def test_the_classifier_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_classifier_weighs_edges_on_rows_that_the_tree_never_saw_and_goes_on_learning():
    x, y = load_breast_cancer(return_X_y=True)
    model = PrunedTreeClassifier(random_state=0).fit(x[::2], y[::2])
    assert model.estimator_.tree_.n_node_samples[0] + model.predictor_.rows == len(y[::2])
    before = log_loss(y[1::2], model.predict_proba(x[1::2]))
    assert log_loss(y[1::2], model.partial_fit(x[1::2], y[1::2]).predict_proba(x[1::2])) < before < 0.4


def test_the_classifiers_rules_name_the_frames_columns_and_it_pickles_and_clones():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["t", "y", "wind speed"])
    y = (frame["wind speed"] > 0) & (frame["y"] > -1) & (frame["t"] < 1)
    model = PrunedTreeClassifier(random_state=0).fit(frame, y)
    assert sorted(model.predictor_.model.columns) == ["t", "wind speed", "y"]
    assert "`wind speed`" in str(model.predictor_.report())
    p = model.predict_proba(frame)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(frame), p)
    assert np.array_equal(clone(model).fit(frame.to_numpy(), y).predict_proba(frame.to_numpy(np.float32)), p)
    assert model.partial_fit(frame, y).score(frame, y) > 0.95


def test_the_classifier_answers_threads_as_it_answers_one():
    random = np.random.default_rng(0)
    model = PrunedTreeClassifier(random_state=0).fit(random.normal(size=(500, 4)), random.integers(0, 3, 500))
    blocks = random.normal(size=(16, 20_000, 4))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(model.predict_proba, blocks))
    assert np.array_equal(answers, list(map(model.predict_proba, blocks)))


PHISHING = dgprune.parse(
    "node s = learn if empty_server_form_handler > 0.25 then a else b\nnode a = learn\nnode b = learn"
)


@pytest.mark.parametrize("model", ["vlmm:16", PHISHING], ids=["default", "graph"])
def test_the_river_classifier_passes_rivers_checks(model):
    assert checks.check_estimator(DecisionGraphClassifier(model)) is None


def test_the_river_classifier_scores_as_dgprune_does():
    rows, ys = zip(*datasets.Phishing(), strict=True)
    score = evaluate.progressive_val_score(datasets.Phishing(), DecisionGraphClassifier(PHISHING), metrics.LogLoss())
    assert score.get() == pytest.approx(dgprune.evaluate(PHISHING, ys, list(rows)).loss / len(ys))


@pytest.mark.parametrize(
    ("alphabet", "labels"),
    [
        ("1, 2, 3", [1, 2, 3]),
        ("1, 2, 3", ["1", "2", "3"]),
        ('1, 2, "other"', [1, 2, "other"]),
        ("-1, 1", [-1, 1]),
        ('"False", "True"', [False, True]),
        ('"False", "True"', [0, 1]),
    ],
)
def test_the_river_classifier_predicts_the_labels_that_it_is_given(alphabet, labels):
    classifier = DecisionGraphClassifier(dgprune.parse(f"alphabet {alphabet}\nstart markov(1)"))
    stream = [({}, label) for label in labels * 30]
    assert evaluate.progressive_val_score(stream, classifier, metrics.Accuracy()).get() > 0.9
    assert list(classifier.predict_proba_one({})) == labels


@pytest.mark.parametrize("labels", [None, [False, True], (False, True), [True, False], np.array([False, True])])
@pytest.mark.parametrize("y", [True, 1, 1.0, np.True_])
def test_the_river_classifier_takes_1_for_true(labels, y):
    classifier = DecisionGraphClassifier("markov:0", labels)
    classifier.learn_one({}, y)
    assert classifier.predict_proba_one({}) == {False: 0.25, True: 0.75}


def test_the_river_classifier_reads_integer_feature_keys():
    classifier = DecisionGraphClassifier(
        dgprune.parse("node s = none if `0` > 0 then a else b\nnode a = 1\nnode b = 0")
    )
    assert [classifier.predict_one({0: value, 1: 5}) for value in (1, -1)] == [True, False]


def raw_frame(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "y": random.normal(size=rows) * 1e9,
            "town": pd.Categorical(random.choice(["Ely", "Rye", "Wem", None], rows)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 999, rows), "D"),
            "note": [f"n{number}" for number in random.integers(0, 10**6, rows)],
        }
    )
    classes = np.where(
        frame.day.dt.day_of_week > 4, "shut", np.where((frame.y > 0) ^ (frame.town == "Rye"), "up", "down")
    )
    return frame, classes


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, lambda frame: frame.to_numpy()])
def test_auto_classifies_a_raw_frame_even_if_it_is_sorted_by_class(convert):
    (frame, classes), (test, truth) = raw_frame(3000, 0), raw_frame(500, 1)
    order = np.argsort(classes)
    model = AutoClassifier().fit(convert(frame.iloc[order]), classes[order])
    assert model.score(convert(test), truth) > 0.95
    assert model.predictor_.report().found.earlier_outcomes == 0
    assert np.array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(convert(test)), model.predict_proba(convert(test))
    )


def test_auto_never_takes_a_frames_index_for_a_feature():
    frame, classes = raw_frame(200, 0)
    model = AutoClassifier().fit(frame.set_index(pd.Index(classes, name="answer")), classes)
    assert model.predictor_.report().found.known == list(frame)


def test_auto_on_ordered_rows_learns_as_a_predictor_does_however_they_are_batched():
    frame, classes = raw_frame(300, 0)
    frame, model = frame.rename(columns={"y": "size"}), AutoClassifier(ordered=True)
    for first in (0, 100, 200):
        model.partial_fit(frame[first : first + 100], classes[first : first + 100], ["down", "shut", "up"])
    predictor = dgprune.Predictor("auto", alphabet=["down", "shut", "up"], known="all")
    predictor.run(classes, frame)
    assert np.array_equal(model.predict_proba(frame), predictor.predict_many(frame))


def test_auto_passes_rivers_checks(monkeypatch):
    monkeypatch.setattr(checks, "_yield_datasets", lambda model, **_: [list(datasets.Phishing().take(150))])
    assert checks.check_estimator(AutoForRiver()) is None


@pytest.mark.parametrize("labels", [["up", "shut", "down"], [1, 2, 3], [0, 1, 2]])
def test_auto_for_river_meets_labels_as_they_come_and_loses_nothing_by_it(labels):
    frame, classes = raw_frame(400, 0)
    rows, ys = [{}, *frame.to_dict("records")], [labels[0], *(labels[code] for code in pd.factorize(classes)[0])]
    met, told = AutoForRiver(), AutoForRiver(labels)
    assert met.predict_proba_one({}) == {}
    for row, y in zip(rows, ys, strict=True):
        met.learn_one(row, y)
        told.learn_one(row, y)
    assert met.predict_proba_one(rows[1]) == told.predict_proba_one(rows[1])
    assert np.mean([met.predict_one(row) == y for row, y in zip(rows, ys, strict=True)]) > 0.9
    with pytest.raises(dgprune.DataError, match="not among the labels"):
        told.learn_one(rows[1], "other")


def test_auto_for_river_gives_both_truth_values_a_chance_from_the_first_round():
    classifier = AutoForRiver()
    classifier.learn_one({"x": 1}, True)
    assert 0.5 < classifier.predict_proba_one({"x": 1})[True] < 1
