"""The manual's worked example: one file and one line in the registry make a whole method."""

import math
from pathlib import Path

import numpy as np
import pytest

import dgprune
from dgprune.experts.kernels.rounds import kernels_for
from dgprune.experts.method import Method, Setting
from dgprune.experts.methods import METHODS, method_class
from dgprune.specialists.losses import SQUARE_LOSS

import naive_experts as slow

RANDOM = np.random.default_rng(0)
YS = RANDOM.random(60).tolist()
ROWS = [[None if RANDOM.random() < 0.3 else x for x in (RANDOM.random(), y / 2, 0.9 * y)] for y in YS]
NAMED = [dict(zip("abc", row, strict=True)) for row in ROWS]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples")
    monkeypatch.setitem(METHODS, "prod", "new_method:Prod")


def test_it_equals_its_definition_by_either_name():
    wanted = slow.specialists("prod", ROWS, YS, [1, 1, 1], eta=0.2)
    for model in ("prod:eta=0.2", dgprune.combine("prod", eta=0.2)):
        assert dgprune.evaluate(model, YS, NAMED).p == pytest.approx(wanted, nan_ok=True)


def test_single_rounds_go_on_from_a_saved_state(tmp_path):
    predictor, forecasts = dgprune.Predictor("prod:eta=0.2"), []
    for number, (y, row) in enumerate(zip(YS, NAMED, strict=True)):
        if number == 30:
            predictor.save(tmp_path / "prod.state")
            predictor = dgprune.Predictor.load(tmp_path / "prod.state")
        forecasts.append(predictor.predict(row))
        predictor.update(y, row)
    np.testing.assert_array_equal(forecasts, dgprune.evaluate("prod:eta=0.2", YS, NAMED).p)


def test_it_gives_its_own_bound():
    report = dgprune.evaluate("prod:eta=0.2,low=0,high=2", YS, NAMED)
    assert report.best.name == "c"
    assert report.best.bound == pytest.approx(4 * (math.log(3) / 0.2 + 0.8 * (report.rounds - report.all_asleep)))
    assert report.within_bound
    assert (report.best_mixture.bound, report.best_sequence(1).bound) == (None, None)


def test_a_method_owns_its_settings_and_their_ranges():
    with pytest.raises(dgprune.ModelError, match=r"eta must be a number from 1e-06 to 0\.25"):
        dgprune.model("prod:eta=0.5")
    novel = type("Novel", (method_class("prod"),), {"takes": {"patience": Setting(3.0, 1.0, 9.0)}})
    assert novel(kind="novel").with_settings(patience="4").values["patience"] == 4


def test_its_kernel_is_kept_under_a_name_of_its_own():
    def name(model):
        return kernels_for.__wrapped__(dgprune.model(model).update(), SQUARE_LOSS, False).run_block.__qualname__

    assert name("prod") == name("prod:eta=0.2") != name("seg:eta=0.2")


@pytest.mark.parametrize("missing", ["loss", "update", "comparator", "expert_bound"])
def test_nothing_essential_has_a_default(missing):
    parts = {name: part for name, part in vars(method_class("prod")).items() if name != missing and name[0] != "_"}
    with pytest.raises(TypeError, match=missing):
        type("Partial", (Method,), parts)(kind="partial")
