"""What a state file holds for a combination of experts."""

import json
from pathlib import Path

import numpy as np
import pytest

import dgprune

from helpers import close
from zoo import MODELS, data_for

FIXTURES = Path(__file__).parent / "states" / "experts"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
WITH_FUNCTIONS = {"plug-in": MODELS["plug-in"], "hmm-of-functions": MODELS["hmm of functions"]}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_state_goes_on_as_it_did_and_so_does_its_next_save(name, tmp_path):
    """Each of the real-valued ones has scored two rounds with no advice, and keeps those scores."""
    expected, model = EXPECTED[name], WITH_FUNCTIONS.get(name)
    opened = dgprune.Predictor.load(FIXTURES / f"{name}.v1", model)
    opened.save(tmp_path / "state")
    for predictor in (opened, dgprune.Predictor.load(tmp_path / "state", model)):
        assert predictor.run(expected["y"], expected["X"]) == pytest.approx(np.array(expected["p"]), rel=1e-12, abs=0)
        if "loss" in expected:
            report = predictor.report()
            assert (report.rounds, report.all_asleep) == (expected["rounds"], expected["all_asleep"])
            assert (report.loss, report.best.loss) == (close(expected["loss"]), close(expected["best"]))
            assert report.verdict in " ".join(str(report).split())


def test_the_arrays_mean_what_the_manual_says():
    predictor = dgprune.Predictor("sbayes")
    predictor.run([1, 1, None, 0], {"a": [0.5, 0.5, 0.1, None], "b": [2.0**-600, 2.0**-600, None, None]})
    arrays = predictor.engine.arrays()
    (x, exponents), (likelihood, exponent) = arrays.pop("weights")[0].T, arrays.pop("likelihood")
    assert np.log2(x) + exponents == close(np.array([0, -1198]))
    assert likelihood * 2**exponent == close(0.25 * 0.5 * 0.5)
    assert json.loads(arrays.pop("experts").tobytes()) == ["a", "b"]
    expected = {
        "rounds": 4,
        "scored_rounds": 3,
        "updates": 2,
        "all_asleep_rounds": 1,
        "first_infinite_round": -1,
        "rounds_in_sequence": 4,
        "outcomes": [1, 1, np.nan, 0],
        "losses": -np.log([0.25, 0.5, np.nan, 0.5]),
        "awake_counts": [2, 2, 1, 0],
        "awake_experts": [0, 1, 0, 1, 0],
        "advice": [0.5, 2.0**-600, 0.5, 2.0**-600, 0.1],
        "scores_notes": [[-0.25, -0.5, 0.5]],
        "scores_counts": [0, 0],
        "scores_brier": 0,
        **{f"scores_{outcome}{part}": [] for outcome in ("zeros", "ones") for part in ("", "_sizes")},
    }
    assert arrays.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(arrays[name], values, err_msg=name)


@pytest.mark.parametrize("name", ["bayes", "fixed-share:rate=0", "share-grid", "universal-mixture", "universal-share"])
def test_weights_beyond_the_range_of_a_double_resume_bit_for_bit(name, tmp_path):
    ys, rows = [1] * 8 + [0] * 4, np.array([[0.5, 1e-120]] * 8 + [[1.0, 0.5]] * 4)
    predictor = dgprune.Predictor(name)
    predictor.run(ys[:8], rows[:8])
    predictor.save(tmp_path / "state")
    resumed = dgprune.Predictor.load(tmp_path / "state")
    assert np.array_equal(resumed.run(ys[8:], rows[8:]), predictor.run(ys[8:], rows[8:]))
    assert resumed.report().loss == predictor.report().loss < np.inf


@pytest.mark.parametrize(
    ("model", "name", "cell", "value", "message"),
    [
        ("sbayes", "weights", 0, -0.1, "weights"),
        ("sbayes", "weights", 0, np.nan, "weights"),
        ("sbayes", "weights", 1, 200, "weights"),
        ("sbayes", "weights", 1, -200, "weights"),
        ("sbayes", "likelihood", 1, -3, "likelihood"),
        ("sbayes", "updates", 0, 99, "count of rounds"),
        ("sbayes", "rounds_in_sequence", 0, -1, "count of rounds"),
        ("sbayes", "first_infinite_round", 0, 99, "count of rounds"),
        ("sbayes", "awake_experts", 0, 3, "record of advice"),
        ("sbayes", "awake_experts", 0, 2, "in order"),
        ("sbayes", "awake_counts", 0, 9, "awake_experts"),
        ("sbayes", "advice", 0, np.nan, "record of advice"),
        ("sabs", "loss", 0, -1, "loss"),
        ("seg", "gradient_norms", 0, np.nan, "gradient_norms"),
        ("seg", "copy_weights", 0, np.inf, "copy_weights"),
        ("fixed-share", "last_awake", 0, 99, "last_awake"),
        ("switch-distribution", "unstable_fractions", 0, 1.5, "unstable_fractions"),
        ("universal-mixture", "count_weights", 0, -1, "count_weights"),
        ("universal-share", "updates", 0, 1, "weights"),
    ],
)
def test_an_impossible_value_is_refused_by_name(model, name, cell, value, message):
    predictor = dgprune.Predictor(model)
    predictor.update(1, {"a": 0.1, "b": 0.5, "c": 0.9})
    predictor.run(*data_for(MODELS[model], 0, 10))
    arrays = predictor.engine.arrays()
    arrays[name].flat[cell] = value
    with pytest.raises(dgprune.StateError, match=message):
        dgprune.Predictor(model).engine.restore(arrays)
