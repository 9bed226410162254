"""Chooses the default `alpha` under a baseline: the nats that each value saves, on real forecasts."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

import dgprune

ALPHAS = (0.5, 1, 2, 4, 8, 16, 32, 128)
TABLES = ("phishing", "bananas", "nebraska", "crashes", "elec", "flights", "ratings")
BANDS = "node n = learn match {} {{ < 0.2: a, < 0.35: b, < 0.5: c, < 0.65: d, else: e }}\n"
LEAVES = "".join(f"node {name} = learn\n" for name in "abcde")

Job = tuple[str, str, pd.DataFrame]


def bookmakers(data: Path) -> Iterator[Job]:
    """Their own probabilities, corrected in five bands."""
    football, serie_a = (pd.read_csv(data / "experts" / f"{name}.csv") for name in ("football", "serie_a"))
    mean = football.assign(p=football.drop(columns="y").mean(axis=1))
    yield "football, mean", "baseline p\n" + BANDS.format("p") + LEAVES, mean
    yield "football, IW", "baseline IW\n" + BANDS.format("IW") + LEAVES, football.dropna(subset="IW")
    yield "serie_a, IW", 'alphabet "A", "D", "H"\nbaseline IW\n' + BANDS.format("IW_H") + LEAVES, serie_a


def fitted(data: Path) -> Iterator[Job]:
    """Cross-validated models, corrected by up to two text columns and then the quartiles of numbers: three in all."""
    for name in TABLES:
        table = pd.read_csv(data / "tables" / f"{name}.csv.gz")
        numbers, texts = table.drop(columns="y").select_dtypes("number"), table.select_dtypes(exclude="number")
        filled = numbers.fillna(0)
        dummies = (pd.get_dummies(column) for _, column in texts.items() if column.nunique() < 30)
        x = pd.concat([(filled - filled.mean()) / (filled.std() + 1e-9), *dummies], axis=1).to_numpy(float)
        quartiles = numbers.rank(method="min").apply(pd.qcut, q=4, labels=False, duplicates="drop")
        asked = pd.concat([texts.iloc[:, :2], quartiles], axis=1).iloc[:, :3].add_prefix("by_")
        graph, folds = f"baseline p\nstart each({', '.join(asked)})", KFold(3, shuffle=True, random_state=0)
        boosted = HistGradientBoostingClassifier(max_iter=40, random_state=0)
        for kind, model in (("logistic", LogisticRegression()), ("boosted", boosted)):
            p = cross_val_predict(model, x, table.y, cv=folds, method="predict_proba")[:, 1]
            yield f"{name}, {kind}", graph, asked.assign(p=p, y=table.y)


def main() -> None:
    """Print a row for each forecast, and then how far each value is behind the best on average."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with experts/ and tables/")
    data, behind = parser.parse_args().data, []
    print(f"{'alpha':20}", *(f"{alpha:8}" for alpha in ALPHAS))
    for name, text, table in (*bookmakers(data), *fitted(data)):
        reports = [dgprune.evaluate(dgprune.parse(text).with_settings(alpha=alpha), X=table) for alpha in ALPHAS]
        saved = np.array([report.baseline_loss - report.loss for report in reports])
        behind.append(saved.max() - saved)
        print(f"{name:20}", *(f"{nats:8.1f}" for nats in saved))
    print(f"{'mean behind':20}", *(f"{nats:8.1f}" for nats in np.mean(behind, axis=0)))


if __name__ == "__main__":
    main()
