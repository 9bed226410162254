"""The best fixed mixture in hindsight."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import nnls
from scipy.sparse import csr_array

import dgprune
from dgprune.experts.hindsight import curvature, simplex

import naive_experts as slow
from helpers import close, run
from strategies import panels

LOSSES = {"soft-bayes": "log", "seg": "square"}


def panel_for(kind, rounds, experts, asleep=0.0):
    random = np.random.default_rng(0)
    noise = random.normal(size=(rounds, experts)) * random.uniform(0.5, 2, experts)
    if kind == "seg":
        ys = random.normal(500, 50, rounds)
        rows = ys[:, None] + 10 * noise
    else:
        truth = random.uniform(0.1, 0.9, rounds)
        ys, rows = random.random(rounds) < truth, np.clip(truth[:, None] + 0.2 * noise, 0.01, 0.99)
    rows[random.random(rows.shape) < asleep] = np.nan
    return rows, ys.astype(float)


def certified(report):
    best, weights = report.best_mixture, list(report.best_mixture.weights.values())
    assert (min(weights) >= 0, sum(weights)) == (True, close(1))
    assert best.loss <= min(expert.loss for expert in report.experts)
    assert 0 <= best.gap <= 1e-8 * best.loss + 1e-12
    return best


@pytest.mark.parametrize("kind", LOSSES)
@settings(max_examples=25)
@given(panels(longest=8).filter(lambda panel: len(panel[0][0]) <= 3))
def test_it_equals_a_direct_search(kind, panel):
    rows, ys, _ = panel
    report = run(kind, rows, ys)
    least = slow.best_mixture_loss(LOSSES[kind], rows, ys, report.p.tolist())
    assert certified(report).loss == pytest.approx(least, rel=1e-7, abs=1e-7)


def test_one_zero_does_not_rule_an_expert_out():
    best = certified(run("soft-bayes", [[0, 0.5]] + [[0.99, 0.5]] * 9999, [1] * 10_000))
    share = 0.99 / (0.49 * 10_000)  # where the derivative is 0
    assert best.loss == close(-math.log(0.5 * share) - 9999 * math.log(0.99 - 0.49 * share))
    assert (round(best.loss, 2), best.weights["x1"]) == (110.69, pytest.approx(share, rel=1e-4))


@pytest.mark.parametrize(("cells", "factor"), [(7, 2000), (7, 1e10), (7, 1e100), (slice(None), 100)])
def test_an_expert_far_off_scale_does_not_spoil_it(cells, factor):
    rows, ys = panel_for("seg", 500, 4)
    rows[cells, 0] *= factor
    # The least square error over the simplex is a non-negative least squares problem, scaled to sum to 1.
    errors = rows - ys[:, None]
    norms = np.linalg.norm(errors, axis=0)
    weights = nnls(np.vstack([errors, np.full(4, norms.min())]) / norms, np.append(np.zeros(500), 1))[0] / norms
    assert certified(run("seg", rows, ys)).loss == close(((errors @ weights / weights.sum()) ** 2).sum())


@pytest.mark.parametrize("wild", [999_999, 1e13])
def test_a_wild_cell_does_not_swamp_a_sleepers_total(wild):
    rows, ys = panel_for("seg", 60, 3, asleep=0.3)
    rows[0] = wild, 500, np.nan
    report = run("seg", rows, ys)
    losses = np.where(np.isnan(rows), report.losses[:, None], (rows - ys[:, None]) ** 2)
    assert [expert.loss for expert in report.experts] == close(np.nansum(losses, axis=0))
    certified(report)


@pytest.mark.parametrize("kind", LOSSES)
@pytest.mark.parametrize("asleep", [0, 0.3])
def test_copies_of_experts_and_more_pages_change_nothing(kind, asleep, monkeypatch):
    rows, ys = panel_for(kind, 300, 3, asleep)
    alone = certified(run(kind, rows, ys))
    assert certified(run(kind, np.tile(rows, 3), ys)).loss == close(alone.loss)
    monkeypatch.setattr("dgprune.experts.history._PAGE", 16)
    assert certified(run(kind, rows, ys)).loss == close(alone.loss)


@pytest.mark.parametrize("kind", LOSSES)
@pytest.mark.parametrize("asleep", [0, 0.4, 0.97])
def test_hundreds_of_experts_dense_or_sparse_by_either_solver(kind, asleep, monkeypatch):
    rows, ys = panel_for(kind, 400, 200, asleep)
    report = run(kind, rows, ys)
    best, advice = certified(report), np.where(np.isnan(rows), None, rows).tolist()
    assert best.loss == close(slow.mixture_loss(LOSSES[kind], advice, ys, report.p, list(best.weights.values())))
    monkeypatch.setattr(curvature, "_MOST_DENSE", 0)
    awake = ~np.isnan(rows)
    sparse = dgprune.evaluate(kind, ys, csr_array((rows[awake], np.nonzero(awake)), rows.shape))
    assert certified(sparse).loss == pytest.approx(best.loss, rel=1e-8)


def test_an_expert_that_adds_nothing_gets_no_weight_at_all():
    assert run("seg", [[6, 8, 10], [8, 6, 14]] * 5, [5] * 10).best.weights["x2"] == 0
    assert run("soft-bayes", [[0.9, 0.6]] * 5, [1] * 5).best.weights == {"x0": 1, "x1": 0}


@pytest.mark.parametrize(("chance", "cost"), [(0, math.inf), (5e-324, -math.log(5e-324))])
def test_a_round_that_all_got_wrong_costs_every_mixture_alike(chance, cost):
    best = run("soft-bayes", [[chance, chance], [1, 0], [1, 0], [0, 1]], [1] * 4).best
    assert (best.loss, best.weights["x0"]) == (close(cost + math.log(27 / 4)), pytest.approx(2 / 3))


def test_a_search_that_stops_short_says_how_far_off_it_may_be(monkeypatch):
    rows, ys = panel_for("seg", 100, 5, asleep=0.2)
    exact = run("seg", rows, ys)
    assert "not exact" not in str(exact)
    monkeypatch.setattr(simplex, "_MOST_STEPS", 1)
    rough = run("seg", rows, ys)
    assert rough.best.loss - rough.best.gap < exact.best.loss < rough.best.loss
    assert "not exact" in str(rough)
