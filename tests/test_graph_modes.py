"""A round that is only scored moves the history on and counts its loss, but teaches a graph nothing."""

import numpy as np
import pytest

import dgprune
from dgprune.data.arrays import as_table
from dgprune.graphs.graph import Graph
from dgprune.specialists.rounds import SCORE

from helpers import close, losses_of
from zoo import MODELS, data_for

GRAPHS = {name: model for name, model in MODELS.items() if isinstance(model, Graph)}
LEARNED = ("discounts", "node_", "edge_", "chain_", "short_contexts", "column_contexts", "history_contexts")


def trained(model):
    predictor = dgprune.Predictor(model)
    predictor.run(*data_for(model, 0, 150))
    return predictor


def score(predictor, ys, rows):
    engine = predictor.engine
    rounds, out = engine.read(as_table(ys, rows, predictor.alphabet)), engine.forecasts(len(ys), losses=True)
    assert engine.make_room(len(ys)) == len(ys)
    engine.run(rounds, 0, len(ys), out, SCORE)
    return out


@pytest.mark.parametrize("model", GRAPHS.values(), ids=GRAPHS)
def test_scored_rounds_forecast_as_predict_does_and_learn_nothing(model):
    (ys, rows), block, single = data_for(model, 1), trained(model), trained(model)
    before, earlier = block.engine.arrays(), block.report()
    out = score(block, ys, rows)
    for y, row, p, loss in zip(ys, rows, out.p, out.losses, strict=True):
        assert np.array_equal(np.ravel(single.predict(row)), p)
        score(single, [y], [row])
        if y is None:
            assert np.isnan(loss)
        else:
            assert loss == close(-np.log(p[y]) if len(p) > 1 else losses_of(model.loss, p, y)[0])
    after, report = block.engine.arrays(), block.report()
    assert all(np.array_equal(after[name], before[name]) for name in before if name.startswith(LEARNED))
    assert (block.rows, report.rounds) == (190, earlier.rounds + sum(y is not None for y in ys))
    assert report.loss == close(earlier.loss + np.nansum(out.losses))


@pytest.mark.parametrize("model", GRAPHS.values(), ids=GRAPHS)
def test_scored_rounds_leave_the_history_that_learned_ones_do(model):
    (ys, rows), scoring, learning = data_for(model, 1), trained(model), trained(model)
    score(scoring, ys, rows)
    learning.run(ys, rows)
    scored, learned = scoring.engine.arrays(), learning.engine.arrays()
    for name in learned:
        if name not in ("loss", "scores_notes") and not name.startswith(LEARNED):
            assert np.array_equal(scored[name], learned[name], equal_nan=True), name
