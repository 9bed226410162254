"""Written graphs against scikit-learn and river, and the minimum cut against the parser."""

import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
from river import datasets, forest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dgprune
from dgprune.integrations.river import DecisionGraphClassifier
from dgprune.integrations.sklearn_trees import tree_graph

from timing import seconds, show

random = np.random.default_rng(0)
x = random.random((10**6, 10), np.float32)
y = random.random(len(x)) < x.mean(axis=1)
columns = {f"x{number}": column.copy() for number, column in enumerate(x.T)}
tree = DecisionTreeRegressor(max_depth=10, random_state=0).fit(x[:100_000], x[:100_000].sum(axis=1))
graph = tree_graph(tree, list(columns), None, ("0", "1"))
for name, table in (("columns", columns), ("a matrix", x)):
    times = seconds(lambda table=table: dgprune.evaluate(replace(graph), y, table), lambda: tree.apply(x))
    show(f"{len(graph.nodes):,} learning nodes on 10^6 rows, as {name}", *times, "apply")


def matching(cases):
    """A job that runs a new graph of one match, on text."""
    branches = ", ".join(f'"v{case}": n{case}' for case in range(cases))
    leaves = "".join(f"node n{case} = learn\n" for case in range(cases + 1))
    match = dgprune.parse(f"node s = learn match c {{ {branches}, else: n{cases} }}\n{leaves}")
    table = pa.table({"c": [f"v{case}" for case in random.integers(cases, size=len(y))]})
    return lambda: dgprune.evaluate(replace(match), y, table)


show("a match of 3,000 cases on 10^6 rows", *seconds(matching(3000), matching(30)), "one of 30")

rows, labels = zip(*datasets.Phishing(), strict=True)
fitted = DecisionTreeClassifier(max_depth=8, random_state=0).fit([list(row.values()) for row in rows], labels)
phishing = dgprune.from_sklearn(fitted, list(rows[0]), learn=True)


def ours(model):
    predictor = dgprune.Predictor(model)
    for row, label in stream:
        predictor.predict(row)
        predictor.update(label, row)


def in_river(classifier):
    for row, label in stream:
        classifier.predict_proba_one(row)
        classifier.learn_one(row, label)


stream = list(zip(rows, labels, strict=True)) * 8
for name, job in {
    f"a graph of {len(phishing.nodes)} nodes": lambda: ours(phishing),
    "that graph as a river classifier": lambda: in_river(DecisionGraphClassifier(phishing)),
    "vlmm:16": lambda: ours("vlmm:16"),
}.items():
    times = seconds(job, lambda: in_river(forest.AMFClassifier(n_estimators=1, seed=0)), repeats=15)
    show(f"10,000 single rounds of {name}", *times, "AMFClassifier")

for layers, width in ((25, 4000), (200, 500)):
    lines = [f"node n{i} = learn if x{i % 10} > 0.5 then n{2 * i + 1} else n{2 * i + 2}" for i in range(width - 1)]
    for i in range(width - 1, layers * width):
        below = (i + 1) // width * width + width - 1
        yes, no = below + i % width, below + random.integers(width)
        test = f" if x{random.integers(10)} > {random.uniform(0.2, 0.8):.2f} then n{yes} else n{no}"
        lines.append(f"node n{i} = learn{test if i < (layers - 1) * width - 1 else ''}")
    start = time.perf_counter()
    dag = dgprune.parse("\n".join(lines[:-1]))
    parsing = time.perf_counter() - start
    report = dgprune.evaluate(dag, y[:200_000], x[:200_000])
    show(
        f"best pruning of {len(dag.distances):,} nodes, {layers} deep",
        *seconds(lambda r=report: r.best, repeats=1),
        parsing,
        "parsing",
    )
