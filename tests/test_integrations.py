import networkx
import numpy as np
import pandas as pd
import pytest
from river import checks, datasets, evaluate, metrics
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import dgprune
from dgprune.integrations.river import DecisionGraphClassifier
from dgprune.integrations.sklearn import PrunedTreeClassifier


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
    exported = dgprune.parse(str(dgprune.from_sklearn(tree))).to_networkx()
    for name, node in exported.nodes.items():
        node["prediction"] = "none" if "test" in node else int(name[1:]) / 1024
    assert np.array_equal(
        dgprune.Predictor(dgprune.from_networkx(exported)).predict_many(frame) * 1024, tree.apply(frame)
    )


def test_an_imported_tree_keeps_its_class_labels():
    tree = DecisionTreeClassifier().fit([[0], [1], [2]], ["a", "b", "c"])
    assert dgprune.evaluate(dgprune.from_sklearn(tree), ["c", "a"], [[2], [0]]).p.argmax(axis=1).tolist() == [2, 0]


def test_a_wrong_networkx_graph_is_named():
    graph = networkx.DiGraph([("a", "b")])
    with pytest.raises(dgprune.ModelError, match="node 'a' needs a test"):
        dgprune.from_networkx(graph)


@parametrize_with_checks([PrunedTreeClassifier()])
def test_the_classifier_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_classifier_weighs_edges_on_rows_that_the_tree_never_saw_and_goes_on_learning():
    x, y = load_breast_cancer(return_X_y=True)
    model = PrunedTreeClassifier(random_state=0).fit(x[::2], y[::2])
    assert model.estimator_.tree_.n_node_samples[0] + model.predictor_.rows == len(y[::2])
    before = log_loss(y[1::2], model.predict_proba(x[1::2]))
    assert log_loss(y[1::2], model.partial_fit(x[1::2], y[1::2]).predict_proba(x[1::2])) < before < 0.4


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
