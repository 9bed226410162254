"""A grown graph of 20 tests against scikit-learn's tree of 20, both fitted to the first 70% of each table."""

import time
from functools import partial

import numpy as np
from sample_tables import synthetic, table
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

import dgprune

from timing import data_folder, seconds

TESTS = 20


def with_history(frame):
    """The peer cannot look back, so it is given two lags and two running rates."""
    last = frame.y.shift(fill_value=0)
    return frame.assign(
        y1=last, y2=last.shift(fill_value=0), y10=last.rolling(10, 1).mean(), y100=last.rolling(100, 1).mean()
    )


def encoded(frame, split):
    """Text becomes its value's rate, cross-fitted in the rows that the tree is fitted to."""
    x = frame.drop(columns="y")
    text = x.select_dtypes(exclude="number")
    numbers = x.drop(columns=text.columns).to_numpy(float)
    if not text.shape[1]:
        return numbers
    encoder = TargetEncoder(cv=KFold(5, shuffle=True, random_state=0))
    rates = np.vstack([encoder.fit_transform(text[:split], frame.y[:split]), encoder.transform(text[split:])])
    return np.hstack([numbers, rates])


def fitted(x, y):
    return DecisionTreeClassifier(criterion="log_loss", max_leaf_nodes=TESTS + 1, random_state=0).fit(x, y)


def peer_loss(frame, split):
    """Each leaf's rate has one more of each outcome."""
    x, y = encoded(frame, split), frame.y.to_numpy()
    leaves = fitted(x[:split], y[:split]).apply(x)
    rates = (np.bincount(leaves[:split], y[:split]) + 1) / (np.bincount(leaves[:split]) + 2)
    return -np.log(np.where(y, rates[leaves], 1 - rates[leaves])[split:]).mean()


def grown(frame):
    return dgprune.grow(X=frame, known="all", tests=TESTS, freeze=True)


def main():
    ratios = []
    print("table: tests; loss going on, and on the rest alone; the tree's, and with history; ms for each")
    for path in sorted((data_folder() / "tables").glob("*.csv.gz")):
        frame = table(path)
        split = len(frame) * 7 // 10
        first, found = frame[:split], grown(frame[:split])
        ours = dgprune.evaluate(found.graph, X=frame).losses[split:].mean()
        alone = dgprune.evaluate(found.graph, X=frame[split:]).losses.mean()
        peers = peer_loss(frame, split), peer_loss(with_history(frame), split)
        fits = (partial(fitted, encoded(each, split)[:split], first.y) for each in (frame, with_history(frame)))
        times = seconds(partial(grown, first), *fits, clock=time.process_time)
        ratios.append([ours / peers[0], ours / peers[1], alone / peers[0]])
        losses = " ".join(f"{loss:.4f}" for loss in (ours, alone, *peers))
        print(f"{path.name}: {found.tests}; {losses}; {' '.join(f'{1e3 * each:.1f}' for each in times)}", flush=True)
    print("geometric mean against the tree, the tree with history, and on the rest alone against the tree:")
    print(np.exp(np.log(ratios).mean(axis=0)).round(3))
    for rows, columns in ((50_000, 10), (500_000, 10), (50_000, 100)):
        frame = synthetic(rows, columns)
        fit = partial(fitted, encoded(frame, rows), frame.y)
        ours, theirs = seconds(partial(grown, frame), fit, repeats=3, clock=time.process_time)
        print(f"{rows:,} rows, {columns} columns: {1e3 * ours:,.0f} ms; the tree {1e3 * theirs:,.0f} ms", flush=True)


if __name__ == "__main__":
    main()
