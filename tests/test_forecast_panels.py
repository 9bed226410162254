"""Experts on more than two symbols, auto on experts, the plain mean, and states that keep only totals."""

import io
import math
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest

import dgprune
from dgprune.experts.history import History, Pages
from dgprune.experts.methods import METHODS, method_class

import naive
import naive_auto
from helpers import close

LOG_LOSS = [name for name in METHODS if method_class(name).loss == "log"]
PRIORS = [name for name in LOG_LOSS if name != "soft-bayes"]


def panel(symbols, rounds=60, experts=3, asleep=0.2, seed=0):
    """The outcomes' numbers, and said[round, expert, symbol] with NaN for a sleeper."""
    random = np.random.default_rng(seed)
    said = random.dirichlet(np.ones(symbols), (rounds, experts))
    said[random.random((rounds, experts)) < asleep] = np.nan
    return random.integers(symbols, size=rounds), said


def frame_of(y, said, symbols="ADH"):
    columns = {f"e{e}_{symbol}": said[:, e, s] for e in range(said.shape[1]) for s, symbol in enumerate(symbols)}
    return pd.DataFrame({"y": np.array(list(symbols))[y]} | columns)


@pytest.mark.parametrize("name", LOG_LOSS)
def test_three_symbols_are_the_same_as_bets_on_the_outcome(name):
    y, said = panel(3)
    said[:, 0] = np.nan_to_num(said[:, 0], nan=1 / 3)
    report, chances = dgprune.evaluate(name, X=frame_of(y, said)), said[np.arange(len(y)), :, y]
    bets = dgprune.evaluate(name, np.ones(len(y)), {f"e{e}": chances[:, e] for e in range(3)})
    assert (report.alphabet, report.read.left_out) == (("A", "D", "H"), [])
    assert report.losses == pytest.approx(bets.losses)
    assert report.p == pytest.approx(np.einsum("te,tes->ts", bets.weights, np.nan_to_num(said)))
    assert (report.best.loss, report.best.bound) == (close(bets.best.loss), close(bets.best.bound))
    assert (report.best_mixture.loss, report.mean.loss) == (close(bets.best_mixture.loss), close(bets.mean.loss))
    assert report.within_bound is not False


def test_with_nobody_awake_each_symbol_is_as_likely():
    y, said = panel(3, asleep=1)
    report = dgprune.evaluate("switching", X=frame_of(y, said))
    assert report.p.tolist() == [[1 / 3] * 3] * len(y)
    assert (report.loss, report.mean.lead) == (close(len(y) * math.log(3)), 0)


def test_what_predict_writes_can_be_combined(command, report):
    first, second = (
        pd.read_csv(io.StringIO(command(f"predict markov:{order} s.txt", s_txt="GATTACA" * 9).out)) for order in (0, 2)
    )
    both = pd.concat(
        [first.y, first.filter(like="p_").add_prefix("a"), second.filter(like="p_").add_prefix("b")], axis=1
    )
    combined = report("bayes both.csv", both_csv=both.to_csv(index=False))
    assert combined["loss"] == close(report("bayes:over=markov:0+markov:2 s.txt")["loss"])


def test_rounded_probabilities_are_normalised():
    report = dgprune.evaluate("bayes", X={"y": ["x"], "a_x": [0.33], "a_y": [0.33], "a_z": [0.33]})
    assert report.p[0] == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("0.5,0.3,0.3", "line 3: the probabilities of expert 'a' sum to 1.1, not 1"),
        ("0.5,,0.5", "line 3: the probabilities of expert 'a' have none for 'D'"),
        ("2.1,3.3,3.9", "odds are not probabilities"),
    ],
)
def test_a_row_that_is_no_distribution_is_refused(cells, message, command):
    assert message in command("report bayes d.csv", 2, d_csv=f"y,a_A,a_D,a_H\nH,.2,.3,.5\nD,{cells}\n").err
    predictor = dgprune.Predictor("bayes", alphabet="ADH")
    with pytest.raises(dgprune.DataError, match=message.rpartition(": ")[2]):
        predictor.update("D", dict(zip(["a_A", "a_D", "a_H"], cells.split(","), strict=True)))
    assert predictor.rows == 0


def test_other_faults_in_distributions_are_named(command):
    assert "'b_H'" in command("report bayes d.csv", 2, d_csv="y,a_A,a_D,a_H,b_A,b_D\nH,.2,.3,.5,.5,.5\n").err
    assert "such as 'ann_A'" in command("report bayes d.csv --alphabet ADH", 2, d_csv="y,a,b\nH,.2,.3\n").err
    assert "two symbols" in command("report sabs d.csv --alphabet ADH", 2).err


def test_the_columns_tell_the_symbols_by_every_route(command, report):
    frame = frame_of(*panel(3, asleep=0), ["away_win", "draw", "home_win"]).assign(e0_margin=7.5, date="2024-01-01")
    expected = dgprune.evaluate("bayes", X=frame, alphabet=["away_win", "draw", "home_win"])
    assert np.array_equal(dgprune.evaluate("bayes", X=frame[:1]).p, expected.p[:1])
    assert np.array_equal(dgprune.Predictor("bayes").run(X=frame), expected.p)
    predictor = dgprune.Predictor("bayes")
    for row in frame.to_dict("records"):
        predictor.update(row["y"], row)
    assert predictor.report().loss == expected.loss
    listed = report("bayes d.csv --experts e2,e0", d_csv=frame.to_csv(index=False))
    assert [expert["name"] for expert in listed["experts"]] == ["e2", "e0"]
    assert predictor.predict({"e1": [0.2, 0.3, 0.5]}) == pytest.approx([0.2, 0.3, 0.5])
    assert dgprune.Predictor("bayes").predict({"a_x": 0.2, "a_y": 0.3, "a_z": 0.5}) == pytest.approx([0.2, 0.3, 0.5])


def test_numbered_experts_are_no_symbols():
    advice = {"model_0": [0.9] * 4, "model_1": [0.8] * 4, "model_2": [0.3] * 4}
    assert dgprune.evaluate("bayes", [0, 1, 1, 1], advice).names == tuple(advice)
    assert dgprune.evaluate(dgprune.combine("auto"), [0, 1, 2, 2], advice).loss_name == "square"


def test_of_a_column_for_each_of_two_symbols_the_second_is_the_expert():
    frame = frame_of(*panel(2), ["lose", "win"])
    report, predictor = dgprune.evaluate("bayes", X=frame), dgprune.Predictor("bayes", alphabet=["lose", "win"])
    for row in frame.dropna().to_dict("records"):
        predictor.update(row["y"], row)
    assert report.names == predictor.report().names == ("e0_win", "e1_win", "e2_win")
    assert report.loss == dgprune.evaluate("bayes", frame.y == "win", frame.filter(like="_win")).loss


@pytest.mark.parametrize(("symbols", "experts"), [(2, 3), (3, 4), (9, 2), (2, 30)])
def test_auto_equals_its_naive_twin(symbols, experts):
    y, said = panel(symbols, experts=experts)
    frame = frame_of(y, said, "ABCDEFGHI"[:symbols])
    report, (p, losses) = dgprune.evaluate(dgprune.combine("auto"), X=frame), naive_auto.run(y, said)
    assert report.p == pytest.approx(p if symbols > 2 else p[:, 1], rel=1e-7)
    assert [part.loss for part in report.parts] == pytest.approx(losses, rel=1e-7)
    assert report.parts[0].loss == close(dgprune.evaluate("switching", X=frame).loss)
    assert report.parts[1].loss == close(report.mean.loss)


@pytest.mark.parametrize("seed", range(6))
def test_auto_keeps_its_bounds_against_an_adversary(seed):
    random, predictor = np.random.default_rng(seed), dgprune.Predictor(dgprune.combine("auto", experts=list("abc")))
    for t in range(400):
        advice = random.choice([1e-9, 0.1, 0.5, 0.9, 1 - 1e-9, np.nan][: 5 + seed % 2], 3)
        x = dict(zip("abc", advice.tolist(), strict=True))
        predictor.update(int(predictor.predict(x) < 0.5 if t // (50 * seed + 1) % 2 else x["a"] > 0.3), x)
    report = predictor.report()
    assert [round(part.bound, 2) for part in report.parts] == [1.9, 2.3, 1.39]
    assert all(report.loss <= part.loss + part.bound for part in report.parts)
    assert report.within_bound or report.has_sleepers


def test_auto_survives_experts_who_rule_the_outcome_out():
    report = dgprune.evaluate(dgprune.combine("auto"), [1, 1, 0, 1], {"a": [0, 1, 1, 0], "b": [0, 0.5, 1, 1]})
    assert (math.isfinite(report.loss), report.mean.loss, report.mean.interval) == (True, math.inf, None)
    assert pickle.loads(pickle.dumps(report)).to_dict()["mean"]["lead"] == "inf"


def test_auto_takes_real_values_by_every_route(command, report):
    frame = pd.DataFrame({"day": range(40), "y": np.arange(40) % 7 * 10.5, "a": 30.0, "b": np.arange(40) % 7 * 9.0})
    expected = dgprune.evaluate("seg", X=frame)
    assert report("auto d.csv --experts all", d_csv=frame.to_csv(index=False))["loss"] == expected.loss
    predictor, p = dgprune.Predictor(dgprune.combine("auto", experts=["a", "b"])), []
    for row in frame.to_dict("records"):
        p.append(predictor.predict(row))
        predictor.update(row["y"], row)
    assert p == expected.p.tolist()
    for rows in (20, 40):
        out = command(
            "predict auto d.csv --experts a,b --key day --state s", d_csv=frame[:rows].to_csv(index=False)
        ).out
    assert pd.read_csv(io.StringIO(out)).p.tolist() == expected.p[20:].tolist()


def test_auto_refuses_what_it_cannot_combine(command):
    assert "Odds are not" in command("report auto d.csv --experts all", 2, d_csv="y,a,b\n1,1.9,2.2\n0,3.1,2.5\n").err
    assert "--known" in command("report auto d.csv --experts all --known a", 2).err
    with pytest.raises(dgprune.ModelError, match="auto combines columns"):
        dgprune.combine("auto", over=["markov:0..1"])


@pytest.mark.parametrize(("name", "power"), [("switching", None), ("sabs", 1), ("seg", 2)])
def test_the_plain_mean_and_the_interval_for_the_lead_over_it(name, power):
    y, said = panel(2, rounds=300)
    said[:, 0] = np.nan_to_num(said[:, 0], nan=0.5)
    report, mean = dgprune.evaluate(name, y, said[:, :, 1]), np.nanmean(said[:, :, 1], axis=1)
    losses = abs(y - mean) ** power if power else -np.log(abs(1 - y - mean))
    lead, half = losses.sum() - report.loss, naive.margin((losses - report.losses).tolist())
    assert report.mean == (close(losses.sum()), close(lead), pytest.approx((lead - half, lead + half)))
    assert "plain mean" in str(report)


def chain_prior(name, path, rate=0.01):
    """The prior probability of a sequence of two experts, summed over where it may have been redrawn."""
    if name == "universal-mixture":
        return math.prod((path[:t].count(path[t]) + 0.5) / (t + 1) for t in range(len(path)))
    if name == "share-grid":
        return np.mean([chain_prior("fixed-share", path, rate) for rate in (0, *(2.0**-n for n in range(1, 20)))])
    total = 0.0
    for redraws in product((0, 1), repeat=len(path) - 1):
        if any(path[t] != path[t + 1] and not redrawn for t, redrawn in enumerate(redraws)):
            continue
        for stable in (False, True) if name == "switch-distribution" else (False,):
            chance = 0.5 ** (1 + sum(redraws)) * (0.5 ** (1 + sum(redraws)) if name == "switch-distribution" else 1)
            for t, redrawn in enumerate(redraws, 1):
                rates = {"bayes": 0, "sbayes": 0, "mixture": 1, "fixed-share": rate}
                now = (sum(redraws[: t - 1]) + 0.5) / t if name == "universal-share" else rates.get(name, 1 / (t + 1))
                now = 0 if stable and not any(redraws[t - 1 :]) else now
                chance *= now if redrawn else 1 - now
            total += chance
    return total


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("symbols", [2, 3])
def test_the_posterior_equals_a_sum_over_every_sequence(name, symbols):
    y, said = panel(symbols, rounds=6, experts=2, asleep=0)
    report, rounds = dgprune.evaluate(name, X=frame_of(y, said, "ABC"[:symbols])), np.arange(6)
    joint = {path: chain_prior(name, path) * said[rounds, path, y].prod() for path in product((0, 1), repeat=6)}
    second = sum(np.array(path) * chance for path, chance in joint.items()) / sum(joint.values())
    assert report.loss == close(-math.log(sum(joint.values())))
    assert report.posterior[:, 1] == pytest.approx(second)
    likeliest = report.likeliest_sequence
    assert report.loss <= likeliest.loss + likeliest.bound + 1e-9


def test_who_was_right_when_among_models():
    y, edges = "01" * 100 + "0011" * 50, [("start", "A", 1), ("A", "A", 0.99), ("A", "B", 0.01), ("B", "B", 1)]
    by_name = dgprune.hmm("start", {"A": "markov:1", "B": "markov:2"}, edges, over=["markov:2", "markov:1"])
    assert by_name == dgprune.hmm("start", {"A": dgprune.markov(1), "B": dgprune.markov(2)}, edges)
    for model in (by_name, "fixed-share:over=markov:1..2"):
        report = dgprune.evaluate(model, y)
        assert report.likeliest_sequence.segments[-1].expert == "markov:2"
        assert report.posterior[300, 1] > 0.99
    with pytest.raises(dgprune.ModelError, match="'markov:3' must be both"):
        dgprune.hmm("start", {"A": "markov:1", "B": "markov:2"}, edges, over=["markov:1..3"])


def test_what_has_no_posterior_says_so():
    with pytest.raises(dgprune.ModelError, match="not a prior over sequences"):
        _ = dgprune.evaluate("soft-bayes", [1], {"a": [0.5]}).posterior
    with pytest.raises(dgprune.LimitError, match="rounds times states"):
        _ = dgprune.evaluate("universal-share", np.ones(5000), np.full((5000, 2), 0.5)).posterior


@pytest.mark.parametrize("name", ["switching", "auto", "seg"])
def test_a_run_that_keeps_only_totals_reports_the_same_on_each_expert(name, tmp_path):
    y, said = panel(2, rounds=3000, asleep=0.4)
    model, advice = dgprune.combine(name), said[:, :, 1]
    whole, predictor = dgprune.evaluate(model, y, advice), dgprune.Predictor(model, keep_rounds=False)
    predictor.run(y[:700], advice[:700])
    predictor.save(tmp_path / "state")
    predictor = dgprune.Predictor.load(tmp_path / "state")
    for outcome, row in zip(y[700:].tolist(), advice[700:].tolist(), strict=True):
        predictor.update(outcome, row)
    report = predictor.report()
    assert [each.to_dict() for each in report.experts] == [each.to_dict() for each in whole.experts]
    assert (report.mean, report.best.name) == (whole.mean, whole.best_expert.name)
    assert "plain mean" in str(report)
    with pytest.raises(dgprune.DgpruneError, match="--keep-rounds"):
        report.switches = 1


def test_a_jobs_state_grows_with_the_rounds_only_if_asked(command, report, folder):
    sizes = {}
    for rounds, option in product((2**15, 2**17), ("", "--keep-rounds")):
        text, state = (
            frame_of(*panel(3, rounds, asleep=0)).to_csv(index=False, float_format="%.4f"),
            f"s{rounds}{option}",
        )
        command(f"predict auto d.csv --experts all --state {state} {option}", d_csv=text)
        sizes[rounds, option] = (folder / state).stat().st_size
    assert sizes[2**17, ""] < 1.1 * sizes[2**15, ""]
    assert sizes[2**17, "--keep-rounds"] > 3 * sizes[2**15, "--keep-rounds"]
    assert (report("s32768")["best"]["kind"], report("s32768--keep-rounds")["best"]["kind"]) == ("expert", "sequence")
    assert "without --keep-rounds" in command("predict auto d.csv --experts all --state s32768 --keep-rounds", 2).err


@pytest.mark.parametrize("asleep", [0, 0.02, 0.3])
@pytest.mark.parametrize("page", [1, 7, 50])
def test_the_best_sequence_is_the_same_whatever_the_size_of_a_page(page, asleep, monkeypatch):
    y, said = panel(2, rounds=200, asleep=asleep)
    y, advice = np.where(np.arange(200) % 11, y, np.nan), said[:, :, 1]
    whole = dgprune.evaluate("fixed-share", y, advice)
    expected = [whole.best_sequence(switches) for switches in (0, 1, 5, 20, 70)]
    monkeypatch.setattr(History, "pages", lambda history: Pages(history._blocks, page))
    paged = dgprune.evaluate("fixed-share", y, advice)
    for switches, best in zip((0, 1, 5, 20, 70), expected, strict=True):
        assert (paged.best_sequence(switches).loss, paged.best_sequence(switches).segments) == (
            close(best.loss),
            best.segments,
        )
    assert expected[-1].switches > 20
