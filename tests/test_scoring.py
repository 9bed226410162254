"""Scoring with what has been learned, from Python."""

import math
import pickle
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import naive_scoring
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune
from dgprune.data.arrays import as_table
from dgprune.frozen.engines import loss_name
from dgprune.starting import start

from helpers import close, losses_of
from zoo import MODELS, data_for

every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def trained(model, seed=0, **options):
    predictor = dgprune.Predictor(model, **options)
    predictor.run(*data_for(model, seed))
    return predictor


def chain(order=1, training=("ABABABAB", "ABAB"), alphabet="AB", **options):
    return dgprune.train(f"markov:{order}", sequences=list(map(list, training)), alphabet=alphabet, **options)


def round_losses(predictor, *data, **options):
    scores = dgprune.score(predictor, *data, window=1, **options)
    return np.where(scores["rounds"], scores["loss"], np.nan)


def losses_of_predict(predictor, ys, rows):
    """From the forecasts of a copy whose warmup never ends, and which therefore learns nothing."""
    twin = dgprune.Predictor("markov:0")
    twin.engine = start(predictor.model, replace(predictor.engine.options, warmup=10**9))
    twin.engine.restore(predictor.engine.arrays())
    twin.restart()
    p, outcomes = twin.run(ys, rows), np.array(ys, float)
    if p.ndim == 1:
        losses = losses_of(loss_name(predictor.model), p, outcomes)
    else:
        losses = -np.log(p[np.arange(len(p)), np.nan_to_num(outcomes).astype(int)])
    return np.where(np.isnan(outcomes) | (np.arange(len(p)) < predictor.engine.options.warmup), np.nan, losses)


def same(scores, others):
    return pd.DataFrame(scores).equals(pd.DataFrame(others))


@every_model
@pytest.mark.parametrize("warmup", [0, 2])
def test_a_round_loses_what_the_forecast_of_predict_would(model, warmup):
    predictor, data = trained(model, warmup=warmup), data_for(model, 1)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(round_losses(predictor, *data), losses_of_predict(predictor, *data), rtol=1e-9)


@every_model
@pytest.mark.parametrize("delay", [2, "day"])
def test_a_model_that_was_trained_under_a_delay_sees_its_history_as_late(model, delay):
    def data(seed):
        ys, rows = data_for(model, seed)
        days = [{"day": t // 4} if delay == "day" else {} for t in range(len(ys))]
        return [*ys[:-4], *[None] * 4], [row | day for row, day in zip(rows, days, strict=True)]

    predictor = dgprune.Predictor(model, delay=delay, warmup=1)
    predictor.run(*data(0))
    before, expected = pickle.dumps(predictor), losses_of_predict(predictor, *data(1))
    ys, rows = data(2)
    after_another = round_losses(
        predictor, ys[:9] + data(1)[0], rows[:9] + data(1)[1], groups=[0] * 9 + [1] * 40, keep_order=True
    )
    np.testing.assert_allclose(after_another[9:], expected, rtol=1e-9)
    assert pickle.dumps(predictor) == before


@every_model
def test_scoring_changes_nothing(model):
    scorer, left_alone = trained(model), trained(model)
    ys, rows = data_for(model, 1)
    for predictor in (scorer, left_alone):
        predictor.update(ys[0], rows[0])
    before = pickle.dumps(scorer)
    dgprune.score(scorer, ys, rows, groups=np.arange(40) % 3)
    assert pickle.dumps(scorer) == before
    for predictor in (scorer, left_alone):
        predictor.update(ys[1], rows[1])
    assert np.array_equal(scorer.run(ys, rows), left_alone.run(ys, rows), equal_nan=True)
    assert scorer.report().to_dict() == left_alone.report().to_dict()


@every_model
@pytest.mark.parametrize("group", [None, "user"])
def test_a_score_depends_neither_on_other_sequences_nor_on_how_training_ended(model, group):
    ys, rows = data_for(model, 0)
    users = np.random.default_rng(0).integers(0, 3, 40).tolist()
    predictor = dgprune.Predictor(model, group=group, warmup=1)
    predictor.run(ys, [row | {"user": user} for row, user in zip(rows, users, strict=True)] if group else rows)
    ys, rows = data_for(model, 1)
    together = dgprune.score(
        predictor, ys, [row | {"user": u} for row, u in zip(rows, users, strict=True)], groups="user"
    )
    assert together["id"] == list(dict.fromkeys(users))
    predictor.restart()
    for user, loss in zip(together["id"], together["loss"], strict=True):
        own = [t for t in range(40) if users[t] == user]
        alone = dgprune.score(predictor, [ys[t] for t in own], [rows[t] | {"user": user} for t in own], groups="user")
        assert alone["loss"].tolist() == [loss]


@every_model
def test_threads_may_score_with_one_predictor(model):
    predictor = trained(model)
    jobs = [data_for(model, seed, rounds=400) for seed in range(1, 9)]
    jobs = [(ys * 10, {name: np.tile([row[name] for row in rows], 10) for name in rows[0]}) for ys, rows in jobs]

    def work(job):
        predictor.predict_many(job[1])
        return dgprune.score(predictor, *job, window=100)

    with ThreadPoolExecutor(4) as pool:
        for job, scores in zip(jobs, list(pool.map(work, jobs)), strict=True):
            assert same(scores, work(job))


@pytest.mark.parametrize(("name", "symbols"), [("vlmm:100", 2), ("ctw:20", 30), ("auto", 30), ("auto:bytes", 2)])
def test_frozen_engines_that_take_turns_do_not_disturb_each_other(name, symbols):
    random, predictor = np.random.default_rng(0), dgprune.Predictor(name, alphabet=range(symbols))
    pattern = random.integers(0, symbols, 150)
    predictor.run(np.tile(pattern, 5))
    sequences = [np.tile(np.roll(pattern, shift), 2) for shift in range(40)]  # more than there is room for at first
    losses = np.empty((len(sequences), 300))
    with ExitStack() as stack:
        engines = [stack.enter_context(predictor.frozen()) for _ in sequences]
        for first in range(0, 300, 50):
            for engine, sequence, row in zip(engines, sequences, losses, strict=True):
                out = engine.forecasts(0)._replace(losses=row[first : first + 50])
                engine.feed(engine.read(as_table(sequence[first : first + 50])), out)
    assert np.array_equal(losses.ravel(), round_losses(predictor, sequences=sequences))


def test_a_deep_tree_scores_more_rounds_than_its_history_has_room_for():
    pattern, predictor = np.random.default_rng(0).integers(0, 2, 1000), dgprune.Predictor("vlmm:200,decay=1")
    predictor.run(np.tile(pattern, 3))
    laps = dgprune.score(predictor, np.tile(pattern, 300), window=1000)["loss"]
    assert len(laps) == 300
    assert set(laps[1:]) == {laps[1]}


@pytest.mark.parametrize("name", ["vlmm:100", "auto"])
def test_scoring_does_not_copy_the_model(name):
    predictor = dgprune.Predictor(name, alphabet="ACGT")
    predictor.run(np.random.default_rng(0).choice(list("ACGT"), 100_000))
    dgprune.score(predictor, "GATTACA")
    tracemalloc.start()
    dgprune.score(predictor, "GATTACA")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(pickle.dumps(predictor)) / 4


def sequences_of(symbols):
    return st.lists(st.lists(st.sampled_from(symbols), min_size=1, max_size=12), min_size=1, max_size=5)


@given(st.integers(0, 3), sequences_of("ABC"), sequences_of([*"ABCAZ", None]), st.none() | st.integers(1, 5))
def test_a_chain_scores_as_its_definition_says(order, training, sequences, window):
    scores, expected = dgprune.score(chain(order, training, "ABC"), sequences=sequences, window=window), []
    for number, sequence in enumerate(sequences):
        losses = naive_scoring.markov_losses(training, order, list("ABC"), sequence)
        for first in range(0, len(sequence), window or 99):
            stretch = slice(first, first + (window or 99))
            expected.append(
                (number, first, sequence[stretch].count("Z"), losses, naive_scoring.summary(losses[stretch]))
            )
    rows = pd.DataFrame(scores).itertuples()
    for row, (number, first, unseen, losses, (rounds, loss, worst)) in zip(rows, expected, strict=True):
        assert (row.id, getattr(row, "start", 0), row.unseen) == (number, first, unseen)
        assert (row.rounds, row.loss) == (rounds, close(loss))
        if rounds:
            assert row.bits_per_symbol == close(loss / rounds / math.log(2))
            assert row.worst_loss == close(worst) == losses[row.worst_position]
            assert row.worst_symbol == sequences[number][row.worst_position]
        else:
            assert row.worst_position == -1
            assert pd.isna([row.worst_symbol, row.worst_loss, row.bits_per_symbol]).all()


def test_unseen_symbols_are_counted_and_named():
    scores = dgprune.score({"mine": chain(warmup=1)}, sequences=["XAZBZ", "ABY"])
    assert scores["unseen"].tolist() == [2, 1]
    assert scores.unseen_symbols == {"mine": {"Z": 2, "Y": 1}}  # X is in a warmup
    assert scores.notes == ["mine never saw 'Z' (2), 'Y' (1); each such round, 3 in all, is charged a loss of 30.00"]


@every_model
def test_every_model_of_symbols_goes_on_past_one_that_it_never_saw(model):
    predictor, (ys, rows) = trained(model), data_for(model, 1)
    if getattr(model, "real", False):
        with pytest.raises(dgprune.DataError, match="what"):
            dgprune.score(predictor, ["what", *ys[1:]], rows)
        return
    expected = round_losses(predictor, [*ys[:5], None, *ys[6:]], rows)
    expected[5] = 30 if loss_name(predictor.model) == "log" else 1
    assert np.array_equal(round_losses(predictor, [*ys[:5], "what", *ys[6:]], rows), expected, equal_nan=True)


def test_another_fault_is_still_refused_beside_an_unseen_symbol():
    predictor = dgprune.Predictor(dgprune.parse("node n = learn if a > 1 then vlmm(1) else vlmm(2)"))
    with pytest.raises(dgprune.DataError, match="row 1, column 'a'"):
        dgprune.score(predictor, ["what", 1], {"a": [1, "windy"]})


def test_several_models_make_a_classifier_whatever_their_alphabets():
    models = {"turns": chain(), "runs": chain(training=["CCCCCCBBBBBB"], alphabet="BC")}
    sequences = {"first": "ABAB", "second": "CCBB", "third": [None]}
    scores = dgprune.score(models, sequences=sequences)
    assert (scores["id"], scores["best"]) == (list(sequences), ["turns", "runs", None])
    alone = {name: dgprune.score(model, sequences=sequences) for name, model in models.items()}
    for row, name in enumerate(models):
        assert np.array_equal(scores[f"loss_{name}"], alone[name]["loss"])
        assert all(scores[column][row] == alone[name][column][row] for column in alone[name])
    assert scores.unseen_symbols == {"turns": {"C": 2}, "runs": {"A": 2}}
    assert dgprune.score([chain(), chain()], "AB")["best"] == ["0"]


def test_a_model_that_learned_little_does_not_win_by_knowing_no_symbol():
    random = np.random.default_rng(0)
    large = dgprune.train("markov:0", random.integers(0, 100, 5000))
    scores = dgprune.score({"small": chain(), "large": large}, random.integers(0, 100, 50))
    assert scores["best"] == ["large"]
    assert scores["loss_small"][0] == close(50 * 30)


@pytest.mark.parametrize("known", [None, "all"])
def test_auto_scores_with_the_columns_that_it_learned_from(known):
    def table(seed):
        random = np.random.default_rng(seed)
        x, kind = random.random(1500), random.choice(["up", "down"], 1500)
        y = (x > 0.5) ^ (kind == "up")
        return {"x": x, "kind": kind, "y": y if known else np.roll(y, 1)}

    predictor, new = dgprune.train("auto", X=table(0), known=known), table(1)
    losses = round_losses(predictor, X=new)
    assert losses.mean() < 0.3
    np.testing.assert_allclose(losses, losses_of_predict(predictor, new["y"], new), rtol=1e-9)
    assert np.array_equal(losses, round_losses(predictor, X=new | {"never seen": new["y"]}))
    with ThreadPoolExecutor(4) as pool:
        assert all(
            np.array_equal(losses, each) for each in pool.map(lambda _: round_losses(predictor, X=new), range(8))
        )


def test_a_full_tree_scores_without_a_warning():
    ys = np.random.default_rng(0).integers(0, 4, 20_000)
    with pytest.warns(dgprune.errors.DgpruneWarning, match="stopped growing"):
        predictor = dgprune.train("auto", ys, memory="1M")
    before = pickle.dumps(predictor)
    with warnings.catch_warnings(action="error"):
        assert dgprune.score(predictor, ys[::-1])["bits_per_symbol"][0] == pytest.approx(2, abs=0.05)
        assert len(dgprune.simulate(predictor, 3000, seed=0)) == 3000
    assert pickle.dumps(predictor) == before


def test_ids_come_from_the_data():
    frame = pd.DataFrame({"ID": ["ann", "bo"], "mon": ["A", "B"], "tue": ["B", "B"]})
    assert dgprune.score(chain(), sequences=frame)["id"] == ["ann", "bo"]
    assert dgprune.score(chain(), sequences=frame.drop(columns="ID"))["id"] == [0, 1]
    assert dgprune.score(chain(), sequences=pd.Series(["AB", "BA"], ["x", "y"]))["id"] == ["x", "y"]
    assert dgprune.score(chain(), sequences=["AB", "", "BA"])["id"] == [0, 2]
    assert dgprune.score(chain(), "ABAB", groups=["x", "y", "y", "x"])["id"] == ["x", "y"]


def test_the_groups_are_those_of_the_training():
    log = {"user": ["ann", "bo", "ann", "bo"], "y": [0, 0, 1, 1]}
    predictor = dgprune.Predictor("markov:1", group="user")
    predictor.run(X=log)
    scores = dgprune.score(predictor, X=log)
    assert scores["id"] == ["ann", "bo"]
    assert scores["loss"].tolist() == dgprune.score(predictor, sequences=["01", "01"])["loss"].tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dgprune.score([], "AB"), "no model"),
        (lambda: dgprune.score(dgprune.markov(1), "AB"), "takes a predictor"),
        (lambda: dgprune.score("absent.state", "AB"), "cannot read absent.state"),
        (lambda: dgprune.score(chain(), "AB", window=0), "window must be"),
        (lambda: dgprune.score(chain(), []), "empty"),
        (lambda: dgprune.score(chain(), X={"y": ["A", "B"]}, groups="y"), "give the answer away"),
        (lambda: dgprune.score(chain(), "AB", groups=["x", None]), "row 1 has no group"),
        (lambda: dgprune.score([chain(), chain(warmup=1)], "AB"), "differ in their warmup"),
        (lambda: dgprune.score([chain(), chain(delay=1)], "AB"), "differ in their delay"),
        (lambda: dgprune.score(dgprune.Predictor("markov:1", group="who"), X={"y": [0, 1]}), "unknown column 'who'"),
        (lambda: dgprune.train("auto", []), "empty"),
        (lambda: dgprune.score([chain(), dgprune.Predictor("vlmm:1,loss=square")], "AB"), "differ in their loss"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        call()
