"""The laws that every model obeys."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune

from zoo import MODELS, data_for, with_distributions

every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@every_model
@settings(max_examples=5)
@given(st.integers(0, 99), st.sets(st.integers(1, 39), max_size=5), st.integers(0, 2))
def test_any_split_into_blocks_or_single_rounds_gives_the_same_bits(model, seed, cuts, warmup):
    ys, rows = data_for(model, seed)
    whole, predictor, p = dgprune.evaluate(model, ys, rows, warmup=warmup), dgprune.Predictor(model, warmup=warmup), []
    for number, (first, last) in enumerate(zip([0, *sorted(cuts)], [*sorted(cuts), len(ys)], strict=True)):
        if (number + seed) % 2:
            p.extend(predictor.run(ys[first:last], rows[first:last]))
            continue
        for y, row in zip(ys[first:last], rows[first:last], strict=True):
            predictor.predict(rows[0])
            p.append(predictor.predict(row))
            predictor.update(y, row)
    assert np.array_equal(p, whole.p)
    assert predictor.report().to_dict() | {"next": None} == whole.to_dict() | {"next": None}
    assert np.array_equal(dgprune.Predictor(model, warmup=warmup, hindsight=False).run(ys, rows), p)


@every_model
@settings(max_examples=5)
@given(st.integers(0, 99), st.integers(0, 39))
def test_a_prediction_never_depends_on_its_own_or_a_later_outcome(model, seed, t):
    (ys, rows), (other, _) = data_for(model, seed), data_for(model, seed + 1)
    changed = [*ys[:t], int(not ys[t]), *other[t + 1 :]]
    assert np.array_equal(
        dgprune.evaluate(model, ys, rows).p[: t + 1], dgprune.evaluate(model, changed, rows).p[: t + 1]
    )


@every_model
@pytest.mark.parametrize("cut", [0, 23])
def test_a_saved_or_pickled_run_resumes_bit_for_bit(model, cut, tmp_path):
    ys, rows = data_for(model, 0)
    whole, predictor = dgprune.evaluate(model, ys, rows), dgprune.Predictor(model)
    if cut:
        predictor.run(ys[:cut], rows[:cut])
    predictor.save(tmp_path / "state")
    resumed = [dgprune.Predictor.load(tmp_path / "state", model), pickle.loads(pickle.dumps(predictor))]
    if model not in (MODELS["plug-in"], MODELS["hmm of functions"]):
        resumed.append(dgprune.Predictor.load(tmp_path / "state"))
    for each in resumed:
        assert np.array_equal(each.run(ys[cut:], rows[cut:]), whole.p[cut:])
        assert each.report().to_dict() | {"next": None} == whole.to_dict() | {"next": None}


@every_model
def test_a_report_pickles(model):
    report = dgprune.evaluate(model, *data_for(model, 0))
    for again in (pickle.loads(pickle.dumps(report)), report.to_dict() and pickle.loads(pickle.dumps(report))):
        assert (again.to_dict(), str(again)) == (report.to_dict(), str(report))
        assert np.array_equal(again.losses, report.losses, equal_nan=True)


@every_model
def test_threads_may_share_predict_many(model):
    ys, rows = data_for(model, 1)
    predictor = dgprune.Predictor(model, memory="500M")
    predictor.run(ys, rows)
    columns = [{name: np.tile([row[name] for row in rows[first:]], 30) for name in rows[0]} for first in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for x, p in zip(columns, list(pool.map(predictor.predict_many, columns)), strict=True):
            assert np.array_equal(p, predictor.predict_many(x), equal_nan=True)


@every_model
def test_groups_equal_restarts(model):
    (ys, rows), predictor = data_for(model, 4), dgprune.Predictor(model, warmup=1)
    for first in (0, 10, 20, 30):
        predictor.restart()
        predictor.run(ys[first : first + 10], rows[first : first + 10])
    grouped = dgprune.evaluate(model, ys, rows, groups=np.arange(40) // 10, warmup=1)
    assert predictor.report().to_dict() | {"next": None} == grouped.to_dict() | {"next": None}


@every_model
@pytest.mark.parametrize("learned", [0, 1, 40])
def test_predicting_changes_nothing(model, learned):
    ys, rows = data_for(model, 1, rounds=60)
    asked, left_alone = dgprune.Predictor(model), dgprune.Predictor(model)
    for predictor in (asked, left_alone):
        for y, row in zip(ys[:learned], rows[:learned], strict=True):
            predictor.update(y, row)
    before = pickle.dumps(asked)
    assert np.array_equal(asked.predict_many(rows[:5]), [asked.predict(row) for row in rows[:5]], equal_nan=True)
    # Other columns in another order, which must not settle who the experts are.
    asked.predict(with_distributions(model, {"c": 0.5, "b": 0.5, "a": 0.5} | ({} if learned else {"d": 0.5})))
    assert pickle.dumps(asked) == before
    rest = ys[learned:], rows[learned:]
    assert np.array_equal(asked.run(*rest), left_alone.run(*rest), equal_nan=True)


@every_model
def test_bad_input_is_refused_before_anything_is_learned(model):
    ys, rows = data_for(model, 2)
    predictor = dgprune.Predictor(model)
    with pytest.raises(dgprune.DataError, match="row 39"):
        predictor.run([*ys[:-1], "what"], rows)
    with pytest.raises(dgprune.DataError, match="what"):
        predictor.update("what", rows[0])
    assert np.array_equal(predictor.run(ys, rows), dgprune.evaluate(model, ys, rows).p)


@every_model
def test_the_report_fits_a_screen_and_makes_a_page(model):
    report = dgprune.evaluate(model, *data_for(model, 3))
    lines = str(report).splitlines()
    assert len(lines) <= 40
    assert max(len(line) for line in lines if not line.startswith("Read ")) <= 110  # that sentence may wrap
    assert "nan" not in str(report)
    assert report.html().count("<svg") >= 2
