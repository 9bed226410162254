"""The interval around a model's deficit in a comparison."""

import json
from pathlib import Path

import numpy as np
import pytest

import dgprune
from dgprune.runs.intervals import LossBlocks, margin

import naive
from helpers import close


def fixed(p):
    return dgprune.parse(f"node n = {p}", name=str(p))


def blocks(*parts, skipped=0):
    summed = LossBlocks(skipped)
    for part in parts:
        summed.add(part)
    return summed


@pytest.mark.parametrize(("rounds", "last", "error"), [(400, None, 1e-9), (900, 400, 1e-9), (5001, None, 0.02)])
def test_the_interval_is_that_of_the_paired_differences(rounds, last, error):
    random = np.random.default_rng(0)
    ys = np.where(random.random(rounds) < 0.1, np.nan, random.random(rounds) < 0.3)
    leader, other = dgprune.compare({"ys": ys}, ["markov:0", "markov:4"], last=last)
    differences = dgprune.evaluate(other.model, ys).losses - dgprune.evaluate(leader.model, ys).losses
    differences = differences[~np.isnan(ys)][-(last or 0) :]
    assert (leader.behind, leader.interval, leader.told_apart) == (0, None, None)
    assert (other.rounds, other.behind) == (len(differences), close(differences.sum()))
    low, high = other.interval
    assert (other.behind - low, high - other.behind) == pytest.approx([naive.margin(differences)] * 2, rel=error)


def test_batching_changes_no_bit():
    losses = np.random.default_rng(0).random(5000)
    losses[::7] = np.nan
    whole, cut = blocks(losses, skipped=99), blocks(*np.split(losses, [0, 3, 110, 1500, 1501]), skipped=99)
    assert (whole.sums.tolist(), whole.rounds, whole.pattern) == (cut.sums.tolist(), cut.rounds, cut.pattern)


@pytest.mark.parametrize("regime", [1, 50])
def test_it_covers_the_expected_difference_when_rounds_come_in_regimes(regime):
    random, covered = np.random.default_rng(0), []
    for _ in range(600):
        means = random.choice([-1.0, 1.0], 2000)[np.cumsum(random.random(2000) < 1 / regime) - 1]
        differences = means + random.normal(size=2000)
        covered.append(abs(differences.sum()) <= margin(blocks(differences), blocks(np.zeros(2000))))
    assert 0.92 < np.mean(covered) < 0.975


def test_a_long_lead_from_one_regime_is_noise_and_a_short_steady_one_is_not():
    regimes = [1] * 400 + [0] * 600
    _, swung = scores = dgprune.compare({"regimes": regimes}, [fixed(0.4), fixed(0.6)])
    assert swung.behind > 61
    assert (swung.told_apart, str(scores).splitlines()[2].endswith("cannot be told apart")) == (False, True)
    _, steady = scores = dgprune.compare({"steady": [1, 0, 0, 1, 0] * 20}, [fixed(0.4), fixed(0.6)])
    assert steady.behind < 9
    assert (steady.told_apart, "told apart" in str(scores)) == (True, False)


SLEEPING = {"y": [0.0, 1.0] * 20, "a": [None] + [0.5] * 39, "b": [0.4] * 39 + [None]}


@pytest.mark.parametrize(
    ("data", "models", "interval", "words"),
    [
        ("011" * 20, ["vlmm:2", "vlmm:2"], (0, 0), "cannot be told apart"),
        ("1" * 60, [fixed(0.5), fixed(0.5 + 1e-14)], close((0, 0)), "cannot be told apart"),
        ("011" * 9, ["markov:0", "markov:2"], None, "too few rounds to tell"),
        ("011" * 20, [fixed(0.5), fixed(1)], None, "infinite loss"),
        ("011" * 20, [fixed(0), fixed(1)], None, "infinite loss"),
        (SLEEPING, [dgprune.combine("seg", experts=[name]) for name in "ab"], None, "scored other rounds"),
    ],
)
def test_the_table_says_why_two_cannot_be_ranked(data, models, interval, words):
    scores = dgprune.compare({"data": data}, models)
    assert (scores[1].interval, bool(scores[1].told_apart)) == (interval, False)
    assert str(scores).endswith(words)
    assert "nan" not in str(scores)


def test_each_kind_of_loss_has_its_own_leader():
    scores = dgprune.compare(
        {"beat": "001" * 50}, [f"markov:{k},loss={loss}" for k in (0, 2) for loss in ("log", "square")]
    )
    assert [score.told_apart for score in scores] == [None, True, None, True]


def test_the_command_gives_what_python_does(command):
    printed = command("compare d.txt markov:0 markov:2 --last 50% --json", d_txt="001" * 50).out
    scores = dgprune.compare([Path("d.txt")], ["markov:0", "markov:2"], last=75)
    assert json.loads(printed) == json.loads(json.dumps([score._asdict() for score in scores]))
    assert scores[0].loss == close(dgprune.evaluate("markov:2", "001" * 50, last=75).last.loss)
