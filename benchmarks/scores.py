"""How near a report's AUC is to the exact one, and how often the intervals of compare cover the truth."""

import numpy as np
from sklearn.metrics import roc_auc_score

import dgprune

RUNS, ROUNDS = 2000, 2000
random = np.random.default_rng(0)


def hard_forecasts(rounds):
    """Forecasts that are spread in many ways, each with its outcomes."""
    u, coin, draw = random.random((3, rounds))
    y, time = draw < u, np.arange(rounds) / rounds
    return {
        "even": (u, y),
        "rare ones": (u, draw < u**200),
        "all below 1e-9": (1e-9 * u, y),
        "over 100 orders of magnitude": (10 ** (-100 * (1 - u)), y),
        "within 1e-9 of a half": (0.5 + 1e-9 * u, y),
        "the same, but for a tenth": (np.where(coin < 0.1, u, 0.5 + 1e-9 * u), y),
        "ever narrower": (0.5 + (u - 0.5) * 10 ** (-12 * time), y),
        "rising": (time, draw < time),
        "more and more ties": (np.where(coin < time, 0.5, u), y),
        "four decimals": (u.round(4), y),
        "ones only in a late bunch": (np.where(time < 0.7, u, 0.3 + 1e-7 * u), (time > 0.7) & y),
    }


for rounds in (20_000, 200_000, 5_000_000):
    for name, (p, y) in hard_forecasts(rounds).items():
        report = dgprune.evaluate("bayes", y, {"p": p})
        print(f"AUC of {rounds:,} forecasts, {name}: off by {abs(report.auc - roc_auc_score(y, report.p)):.1e}")


def regimes(length):
    """Ones at a rate of 0.2 or 0.8, which is drawn again once in `length` rounds on average."""
    rates = random.choice([0.2, 0.8], ROUNDS + 1)[np.cumsum(random.random(ROUNDS) < 1 / length)]
    return random.random(ROUNDS) < rates


def fixed(*rates):
    return [dgprune.parse(f"node n = {rate}", name=str(rate)) for rate in rates]


for name, models, sample in [
    ("independent rounds", fixed(0.4, 0.6), lambda: regimes(1)),
    ("50 independent rounds", fixed(0.4, 0.6), lambda: regimes(1)[:50]),
    ("10 ones in all", fixed(0.003, 0.008), lambda: random.random(ROUNDS) < 10 / ROUNDS),
    *((f"regimes of {n}", fixed(0.4, 0.6), lambda n=n: regimes(n)) for n in (20, 100, 400)),
    ("learning, independent rounds", [dgprune.markov(0), dgprune.markov(3)], lambda: regimes(1)),
    ("learning, regimes of 100", [dgprune.markov(1), dgprune.model("auto")], lambda: regimes(100)),
]:
    differences, margins, plain = [], [], []
    for _ in range(RUNS):
        y = sample()
        _, second = dgprune.compare({name: y}, models, jobs=1)
        paired = np.subtract(*(dgprune.evaluate(model, y).losses for model in models))
        differences.append(paired.sum())
        margins.append(second.interval[1] - second.behind)
        plain.append(1.96 * paired.std(ddof=1) * np.sqrt(len(y)))
    errors = np.abs(differences - np.mean(differences))  # the mean of all the runs stands for the expected difference
    print(
        f"{name}: covers {np.mean(errors <= margins):.1%}, at {np.mean(margins) / np.quantile(errors, 0.95):.2f} times"
        f" the width needed; taking rounds as independent covers {np.mean(errors <= plain):.1%}",
        flush=True,
    )
