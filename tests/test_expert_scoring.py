"""A round that is scored has its loss counted and moves the history on, but teaches nothing."""

import numpy as np
import pytest

import dgprune
from dgprune.data.arrays import as_table
from dgprune.ensembles.auto import Auto
from dgprune.ensembles.ensemble import Ensemble
from dgprune.experts.method import Method
from dgprune.specialists.rounds import SCORE

from helpers import losses_of
from zoo import MODELS, data_for

PROGRESS = {"rounds", "scored_rounds", "all_asleep_rounds", "first_infinite_round", "rounds_in_sequence"}
TOTALS = {"likelihood", "likelihoods", "loss", "scores_notes"}
HISTORY = {"outcomes", "losses", "awake_counts", "awake_experts", "advice"}


def score(predictor, ys, rows):
    engine = predictor.engine
    rounds = engine.read(as_table(ys, rows, predictor.alphabet))
    out = engine.forecasts(len(rounds), losses=True)
    assert engine.make_room(len(rounds)) == len(rounds)
    engine.run(rounds, 0, len(rounds), out, SCORE)
    return out


def learned(predictor):
    """The bytes of what the method, the blend and any forest have learned."""
    arrays = {name.removeprefix("panel."): array for name, array in predictor.engine.arrays().items()}
    moving = PROGRESS | TOTALS | HISTORY
    moving |= {
        name for name in arrays if name.startswith(("member", "forest.stream", "forest.status", "gate_histories"))
    }
    return {name: array.tobytes() for name, array in arrays.items() if name not in moving}


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if isinstance(model, Method)])
def test_a_method_scores_what_it_predicts_and_learns_nothing(name):
    predictor, (ys, rows) = dgprune.Predictor(MODELS[name]), data_for(MODELS[name], 1)
    predictor.run(ys[:20], rows[:20])
    before, so_far, wanted = learned(predictor), predictor.report().loss, predictor.predict_many(rows[20:])
    out = score(predictor, ys[20:], rows[20:])
    np.testing.assert_array_equal(out.p.squeeze(), wanted)
    outcomes = np.array(ys[20:], float)
    if wanted.ndim > 1:  # as forecasts of whether the outcome would come
        wanted, outcomes = wanted[np.arange(20), np.nan_to_num(outcomes).astype(int)], 0 * outcomes + 1
    losses = np.where(np.isnan(outcomes), np.nan, losses_of(predictor.model.loss, wanted, outcomes))
    assert out.losses == pytest.approx(losses, nan_ok=True)
    assert (learned(predictor), predictor.rows) == (before, 40)
    assert predictor.report().loss == pytest.approx(so_far + np.nansum(losses))


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if isinstance(model, Auto | Ensemble)])
def test_an_ensemble_scores_what_it_predicts_and_its_weights_stay(name):
    predictor, (ys, rows) = dgprune.Predictor(MODELS[name], warmup=1), data_for(MODELS[name], 1)
    predictor.run(ys[:20], rows[:20])
    before, so_far, total = learned(predictor), predictor.report().loss, 0.0
    for y, row in zip(ys[20:], rows[20:], strict=True):
        wanted = np.atleast_1d(predictor.predict(row))
        assert score(predictor, [y], [row]).p[0] == pytest.approx(wanted, rel=1e-12)
        if y is not None:
            total -= np.log(wanted[y] if len(wanted) > 1 else abs(1 - y - wanted[0]))
    assert (learned(predictor), predictor.rows) == (before, 40)
    assert predictor.report().loss == pytest.approx(so_far + total)


def test_a_score_stays_finite_when_only_a_sunken_weight_foresaw_the_outcome():
    predictor = dgprune.Predictor("bayes")
    predictor.run([1] * 400, {"a": [1.0] * 400, "b": [0.1] * 400})
    assert score(predictor, [0], [{"a": 1.0, "b": 0.1}]).losses == pytest.approx([400 * np.log(10) - np.log(0.9)])
