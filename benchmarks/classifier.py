"""The scikit-learn classifier against the same tree pruned by cross-validated ccp_alpha."""

import time

import numpy as np
import pandas as pd
from river import datasets as streams
from sklearn import datasets
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier

from dgprune.integrations.sklearn import PrunedTreeClassifier

SPLITS = 10


def searched(x, y, seed):
    """Five folds over at most 20 points of the pruning path."""
    tree = DecisionTreeClassifier(random_state=seed)
    path = np.maximum(tree.cost_complexity_pruning_path(x, y).ccp_alphas, 0)
    alphas = np.unique(
        np.concatenate([np.quantile(path, np.linspace(0, 1, 10)), np.sort(path)[-min(len(path), 31) :: 3][-10:]])
    )
    return GridSearchCV(tree, {"ccp_alpha": alphas}, scoring="neg_log_loss").fit(x, y)


def ours(x, y, seed):
    return PrunedTreeClassifier(random_state=seed).fit(x, y)


sets = {
    name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in ("breast_cancer", "digits", "wine", "iris")
}
for stream in (streams.Phishing(), streams.ImageSegments(), streams.Bananas()):
    rows, labels = zip(*stream, strict=True)
    sets[type(stream).__name__] = pd.DataFrame(rows).to_numpy(float), np.array(labels)

ours(*sets["iris"], 0)
for name, (x, y) in sets.items():
    losses, times = np.zeros(2), np.zeros(2)
    for seed in range(SPLITS):
        x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.3, stratify=y, random_state=seed)
        for number, fit in enumerate((ours, searched)):
            start = time.perf_counter()
            model = fit(x_train, y_train, seed)
            times[number] += time.perf_counter() - start
            losses[number] += log_loss(y_test, model.predict_proba(x_test)) / SPLITS
    print(
        f"{name}: log loss {losses[0]:.3f} against {losses[1]:.3f}, in 1/{times[1] / times[0]:.0f} of the time",
        flush=True,
    )
