import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

import dgprune
from dgprune.experts.methods import METHODS
from dgprune.experts.methods.learned_rate import GRID_RATES

import naive_experts as slow
from helpers import close, run
from strategies import panels
from zoo import mean, reweigh

TIMINGS = {
    "bayes": slow.at_rates(lambda t, redraws: 0),
    "mixture": slow.at_rates(lambda t, redraws: 1),
    "fixed-share": slow.at_rates(lambda t, redraws: 0.01),
    "switching": slow.at_rates(lambda t, redraws: 1 / (t + 1)),
    "universal-share": slow.at_rates(lambda t, redraws: (redraws + 0.5) / t),
    "switch-distribution": slow.settling,
    "share-grid": lambda redraws: np.mean([slow.at_rates(lambda *_, rate=rate: rate)(redraws) for rate in GRID_RATES]),
}


def close_or_absent(forecasts):
    return pytest.approx(np.array(forecasts), rel=1e-9, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("kind", ["sbayes", "sabs", "seg", "aggregating", "weighted-majority", "soft-bayes"])
@given(panels(longest=30))
def test_each_specialist_method_equals_its_definition(kind, panel):
    chosen = {"sbayes": {}, "weighted-majority": {"beta": math.exp(-0.4)}}.get(kind, {"eta": 0.4})
    assert run(kind, *panel, **chosen).p == close_or_absent(slow.specialists(kind, *panel, eta=0.4))


@pytest.mark.parametrize("kind", [*TIMINGS, "universal-mixture"])
@settings(max_examples=25)
@given(panels(longest=5))
def test_each_prior_equals_a_sum_over_all_expert_sequences(kind, panel):
    rows, ys, prior = panel
    sequence_prior = slow.redrawing(prior, TIMINGS[kind]) if kind in TIMINGS else slow.dirichlet(prior)
    assert run(kind, *panel).p == close(np.array(slow.over_all_sequences(sequence_prior, rows, ys)))


@given(panels(longest=8, sleepers=False))
def test_switching_equals_explicit_interval_specialists(panel):
    assert run("switching", *panel[:2]).p == close(np.array(slow.interval_specialists(*panel[:2])))


@pytest.mark.parametrize("kind", ["sbayes", "sabs", "aggregating"])
@given(panels(longest=7, certain=True), st.integers(0, 3))
def test_the_best_sequence_equals_brute_force(kind, panel, switches):
    rows, ys, _ = panel
    report, name = run(kind, rows, ys), dgprune.model(kind).loss
    assert report.losses_by_switches(3) == close(
        np.array([slow.best_sequence_loss(name, rows, ys, s) for s in range(4)])
    )
    best = report.best_sequence(switches)
    if best.loss < math.inf:
        said = list(ys) if name == "square" else [0.5] * len(ys)  # a real outcome with no advice costs nothing
        for expert, first, last in best.segments:
            for t in range(first, last + 1):
                if any(x is not None for x in rows[t]):
                    said[t] = rows[t][int(expert[1:])]
        assert (best.switches <= switches, best.loss) == (
            True,
            close(sum(map(slow.loss, [name] * len(ys), said, ys, strict=True))),
        )


@given(panels(longest=12))
def test_each_expert_is_compared_over_the_rounds_when_it_was_awake(panel):
    rows, ys, prior = panel
    report = run("sbayes", *panel)
    for number, expert in enumerate(report.experts):
        awake = [(row[number], p, y) for row, p, y in zip(rows, report.p, ys, strict=True) if row[number] is not None]
        assert expert.regret == close(sum(slow.loss("log", p, y) - slow.loss("log", x, y) for x, p, y in awake))
        assert (expert.awake_rounds, expert.bound) == (len(awake), close(-math.log(prior[number])))
        assert expert.loss == close(report.loss - expert.regret)


@pytest.mark.parametrize("kind", METHODS)
@settings(max_examples=30)
@given(panels(longest=30, certain=True), st.booleans())
def test_every_printed_bound_holds(kind, panel, adversary):
    rows, ys, prior = panel
    predictor = dgprune.Predictor(dgprune.combine(kind, prior=prior, **{"seg": {"eta": 1.2}}.get(kind, {})))
    for row, y in zip(rows, ys, strict=True):
        predictor.update(int(0 < (p := predictor.predict(row)) < 0.5 or p == 1) if adversary else y, row)
    report = predictor.report()
    for rival in [report.best, report.best_mixture, *report.experts, *map(report.best_sequence, range(4))]:
        assert not math.isnan(rival.loss)
        if rival.bound is not None:
            assert report.loss <= rival.loss + rival.bound + 1e-7
    assert (report.best.bound is None) == (kind == "mixture")


@pytest.mark.parametrize("kind", [kind for kind in TIMINGS if dgprune.model(kind).counts_switches])
def test_a_switching_bound_is_the_prior_cost_of_its_sequence(kind):
    rows, prior = [[0.9, 0.1]] * 7, [0.3, 0.7]
    best = run(kind, rows, [1, 1, 0, 0, 0, 1, 1], prior).best_sequence(2)
    assert best.segments == [("x0", 0, 1), ("x1", 2, 4), ("x0", 5, 6)]
    exact = -math.log(0.3 * 0.7 * 0.3 * TIMINGS[kind]([False, True, False, False, True, False]))
    assert best.bound == close(exact) or (
        kind == "share-grid" and exact < best.bound < exact + math.log(len(GRID_RATES))
    )


@pytest.mark.parametrize("kind", [kind for kind in METHODS if dgprune.model(kind).loss == "log"] + ["seg"])
def test_edge_cases_give_finite_right_answers(kind):
    ys = [1, 0, 1]
    assert run(kind, [[0.7]] * 3, ys).p == close(np.full(3, 0.7))
    assert run(kind, [[0.7, 0.7]] * 3, ys).p == close(np.full(3, 0.7))
    asleep = run(kind, [[None, None]] * 2, ys[:2])
    assert asleep.p == close_or_absent([math.nan if kind == "seg" else 0.5] * 2)
    assert (asleep.all_asleep, math.isfinite(asleep.best.loss)) == (2, True)
    assert run(kind, [[0.999, 0.001]] * 300 + [[None, 0.25]], [1] * 301).p[-1] == close(0.25)
    assert math.isfinite(run(kind, [[0.0, 1.0, 0.5]] * 3, ys).loss)


SQUARE_PLUG_IN = dgprune.specialist_version(mean, lambda w, x, y: w * np.exp(-abs(x - y) / 100), loss="square")


@pytest.mark.parametrize("model", ["seg", "seg:low=0,high=1000", "aggregating:low=0,high=1000", SQUARE_PLUG_IN])
def test_a_real_outcome_with_no_advice_gets_no_forecast_and_no_score(model):
    ys, rows = [505, 515, 700, 510, None], np.array([[None] * 2, [500, 510], [None] * 2, [520, 500], [None] * 2], float)
    report, advised = dgprune.evaluate(model, ys, rows), dgprune.evaluate(model, ys[1::2], rows[1::2])
    assert np.isnan([report.p[::2], report.losses[::2]]).all()
    assert np.array_equal(report.p[1::2], advised.p)
    assert (report.rounds, report.unscored, report.all_asleep, report.next) == (2, 3, 2, None)
    assert (report.loss, report.best, report.experts) == (advised.loss, advised.best, advised.experts)
    assert "no forecast and no score" in str(report)
    assert "Regret over time" in report.html()

    predictor, forecasts = dgprune.Predictor(model), []
    for y, row in zip(ys, rows, strict=True):
        forecasts.append(predictor.predict(row))
        predictor.update(y, row)
    assert np.array_equal(forecasts, report.p, equal_nan=True)
    assert np.isnan(predictor.predict_many(rows[:1])).all()
    assert predictor.report().to_dict() == report.to_dict()

    nothing = dgprune.evaluate(model, ys[::2], rows[::2])
    assert (nothing.rounds, nothing.loss, nothing.regret, nothing.best_sequence(1).loss) == (0, 0, 0, 0)
    assert "0 rounds" in nothing.html()


def test_a_round_with_no_advice_stays_out_of_the_rmse(command):
    report = command("report seg d.csv", d_csv="y,a,b\n505,,\n515,500,510\n510,520,500").out
    assert round(float(re.search(r"dgprune, online +\S+ +(\S+)", report)[1]), 2) == 9.40


@pytest.mark.parametrize("model", ["seg", "aggregating", SQUARE_PLUG_IN])
def test_a_probability_with_no_advice_is_a_half_and_is_scored(model):
    report = dgprune.evaluate(model, ["wet", "wet"], {"a": [1.0, None]}, alphabet=["dry", "wet"])
    assert (report.p[1], report.rounds, report.loss) == (0.5, 2, close(0.25))


def test_switches_can_be_set_after_the_report_was_read():
    report = run("sbayes", [[0.9, 0.1]] * 6, [1, 1, 0, 0, 1, 1])
    before = report.to_dict()
    for switches in (1, 2):
        report.switches = switches
        assert (report.best, len(report.curve)) == (report.best_sequence(switches), switches + 1)
        assert report.regret == close(report.loss - report.losses_by_switches(switches)[-1])
    report.switches = None
    assert report.to_dict() == before


@pytest.mark.parametrize(
    ("model", "switches", "message"),
    [("sbayes", -1, "whole number"), ("sbayes", 1.5, "whole number"), ("auto", 1, "over=")],
)
def test_switches_that_cannot_be_honoured_are_refused(model, switches, message):
    report = dgprune.evaluate(model, [1, 0], {"a": [0.4, 0.6]})
    with pytest.raises(dgprune.DgpruneError, match=message):
        report.switches = switches


def test_one_switch_can_pass_over_a_sleeper():
    rows = [[None, 0, 1], [None, 0, 1], [0, 1, 1], [0, 1, 1]]
    assert run("seg", rows, [0] * 4).losses_by_switches(1).tolist() == [2, 0]


def test_an_expert_comes_back_from_far_behind():
    assert run("bayes", [[0.99, 0.01]] * 4001, [1] * 2000 + [0] * 2001).p[-1] == close(0.5)


def test_a_probability_outside_the_unit_interval_names_its_row_and_column():
    with pytest.raises(dgprune.DataError, match=r"row 1, column 'b': '1\.2' is not a probability"):
        dgprune.evaluate("sbayes", [0, 1], {"a": [0.1, 0.2], "b": [0.3, 1.2]})


@pytest.mark.parametrize("kind", ["seg", "aggregating"])
@given(panels(longest=10))
def test_a_range_rescales_the_papers_algorithm_and_its_bound(kind, panel):
    rows, ys, _ = panel
    unit = run(kind, rows, ys, eta=1)
    wide = run(kind, np.array(rows, float) * 500 - 100, np.array(ys) * 500 - 100, eta=1, low=-100, high=400)
    assert (wide.p, wide.loss) == (close_or_absent(unit.p * 500 - 100), close(unit.loss * 500**2))
    assert wide.experts[0].bound == close(unit.experts[0].bound * 500**2)


def test_seg_with_no_settings_learns_at_any_scale_and_prints_no_bound():
    random = np.random.default_rng(0)
    ys = random.normal(size=400)
    rows = ys[:, None] + random.normal(size=(400, 3)) * [0.1, 1, 3]
    report = run("seg", rows, ys)
    assert report.loss < 0.1 * ((rows.mean(axis=1) - ys) ** 2).sum()
    assert report.best.bound is None
    assert run("seg", rows * 1e9 + 5e9, ys * 1e9 + 5e9).p == pytest.approx(report.p * 1e9 + 5e9, rel=1e-6)
    with pytest.raises(dgprune.DataError, match="low="):
        run("aggregating", rows, ys)


@pytest.mark.parametrize("kind", ["sbayes", "fixed-share", "switch-distribution"])
@given(panels(longest=12, certain=True))
def test_sparse_advice_equals_dense(kind, panel):
    dense = np.array(panel[0], float)
    awake = ~np.isnan(dense)
    sparse = csr_array((dense[awake], np.nonzero(awake)), dense.shape)
    assert np.array_equal(dgprune.evaluate(kind, panel[1], sparse).p, run(kind, *panel[:2]).p)


@given(panels(longest=12))
def test_the_weights_over_time_give_the_forecasts(panel):
    report, advice = run("switch-distribution", *panel), np.nan_to_num(np.array(panel[0], float))
    someone = report.weights.any(axis=1)
    assert (report.weights * advice).sum(axis=1)[someone] == close(report.p[someone])
    assert (~someone).sum() == report.all_asleep


@given(panels(longest=20))
def test_the_specialist_version_of_bayes_is_sbayes(panel):
    rows, ys, prior = panel
    report = dgprune.evaluate(dgprune.specialist_version(mean, reweigh, prior=prior), ys, np.array(rows, float))
    assert (report.p, report.loss) == (close(run("sbayes", *panel).p), close(run("sbayes", *panel).loss))


def test_a_plug_in_keeps_weights_beyond_the_range_of_a_double():
    advice = np.tile([0.99, 0.01], (801, 1))
    assert dgprune.evaluate(dgprune.specialist_version(mean, reweigh), [1] * 400 + [0] * 401, advice).p[-1] == close(
        0.5
    )


def test_models_as_experts_equal_a_table_of_their_forecasts():
    ys = [0, 1] * 100 + [0, 0, 0, 1] * 100
    table = {f"markov:{order}": dgprune.evaluate(dgprune.markov(order), ys).p for order in range(9)}
    report = dgprune.evaluate("fixed-share:rate=0.02,over=markov:0..8", ys)
    assert np.array_equal(report.p, dgprune.evaluate("fixed-share:rate=0.02", ys, table).p)
    assert report.best == dgprune.evaluate("fixed-share:rate=0.02", ys, table).best


@pytest.mark.parametrize(("kind", "relative"), [("universal-share", "share-grid"), ("universal-mixture", "soft-bayes")])
def test_exact_methods_refuse_large_jobs_and_name_their_relatives(kind, relative):
    predictor = dgprune.Predictor(kind)
    with pytest.raises(dgprune.LimitError, match=relative):
        predictor.run(np.ones(20_000), np.full((20_000, 10), 0.5))
    assert predictor.rows == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prior": {"a": 1, "c": 1}}, "unknown expert 'c'"),
        ({"prior": {"a": 1}}, "no weight to expert 'b'"),
        ({"prior": [1, 0]}, "positive"),
        ({"experts": ["a", "bb"]}, "did you mean 'b'"),
        ({"experts": ["a", "y"]}, "is the outcome"),
        ({"rat": 0.1}, "did you mean 'rate'"),
    ],
)
def test_a_wrong_panel_is_named(arguments, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.evaluate(dgprune.combine("fixed-share", **arguments), [1], {"a": [0.5], "b": [0.5]})
