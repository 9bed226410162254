"""Alphabets of thousands of symbols, and the models that suit them."""

import pickle
import tracemalloc
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune
from dgprune import limits

import naive


def zipf(symbols, rounds, seed=0):
    """A few symbols are common, and they lie all over the alphabet. A symbol often settles the next."""
    random = np.random.default_rng(seed)
    y = random.permutation(symbols)[random.zipf(1.3, rounds) % symbols]
    return np.where(random.random(rounds) < 0.4, np.roll(y, 1) * 7 % symbols, y)


@settings(max_examples=60)
@given(
    st.sampled_from([2, 3, 13, 300]),
    st.integers(0, 9),
    st.lists(st.lists(st.sampled_from([0, 0, 1, 1, 2, 6, 299]), min_size=1, max_size=25), min_size=1, max_size=4),
)
def test_kn_equals_its_naive_twin(symbols, depth, sequences):
    sequences, twin, expected = [[y % symbols for y in ys] for ys in sequences], naive.KneserNey(depth, symbols), []
    for ys in sequences:
        for t, y in enumerate(ys):
            expected.append([twin.chance(ys[:t], symbol) for symbol in range(symbols)])
            twin.learn(ys[:t], y)
    report, expected = dgprune.evaluate(f"kn:{depth}", sequences=sequences, alphabet=range(symbols)), np.array(expected)
    assert expected.sum(axis=1) == pytest.approx(1)
    assert report.p == pytest.approx(expected[:, 1] if symbols == 2 else expected, rel=1e-7, abs=1e-15)
    chances = expected[np.arange(len(expected)), np.concatenate(sequences)]
    assert report.losses == pytest.approx(-np.log(chances), rel=1e-7, abs=1e-12)


@pytest.mark.parametrize(
    ("line", "message"),
    [("kn:2,alpha=1", "alpha"), ("kn:2,rain", "outcomes alone")],
)
def test_kn_takes_no_settings_or_columns(line, message):
    with pytest.raises(dgprune.ModelError, match=message):
        dgprune.model(line)


def test_kn_has_no_written_form_and_corrects_no_baseline():
    with pytest.raises(dgprune.ModelError, match="no written form"):
        dgprune.evaluate("kn:1", "ABAB").best.graph()
    with pytest.raises(dgprune.ModelError, match="baseline"):
        dgprune.parse("baseline p\nstart kn(2)")


@pytest.mark.parametrize("discount", [1, 0.99, 0.3])
def test_long_lists_of_counts_equal_a_count_by_hand(discount):
    y, symbols = zipf(limits.SYMBOLS, 6000).tolist(), limits.SYMBOLS
    counts, expected = defaultdict(Counter), []
    for before, symbol in zip([None, *y], y, strict=False):
        expected.append((counts[before][symbol] + 0.01) / (counts[before].total() + 0.01 * symbols))
        counts[before] = Counter({other: count * discount for other, count in counts[before].items()})
        counts[before][symbol] += 1
    report = dgprune.evaluate(dgprune.markov(1, alpha=0.01, discount=discount), y, alphabet=range(symbols))
    assert max(map(len, counts.values())) > 200
    assert report.losses == pytest.approx(-np.log(expected), rel=1e-9)


@pytest.mark.parametrize("name", ["vlmm:9", "vlmm:5,discount=0.9,share=0.01", "ctw:6", "kn:9", "markov:5"])
def test_renaming_the_symbols_changes_no_loss_and_no_pruning(name):
    y, renamed = zipf(5000, 4000), np.random.default_rng(1).permutation(5000)
    one, other = (dgprune.evaluate(name, ys, alphabet=range(5000)) for ys in (y, renamed[y]))
    assert one.losses == pytest.approx(other.losses, rel=1e-9)
    assert (one.best.loss, one.within_bound) == (pytest.approx(other.best.loss, rel=1e-9), True)


@pytest.mark.parametrize("name", ["auto", "kn:9", "vlmm:9,discount=0.5"])
def test_a_large_alphabet_resumes_bit_for_bit_and_its_forecasts_give_its_losses(name, tmp_path):
    y = zipf(2000, 3000)
    whole = dgprune.evaluate(name, y, alphabet=range(2000))
    dgprune.train(name, y[:2500], alphabet=range(2000)).save(tmp_path / "state")
    predictor = dgprune.Predictor.load(tmp_path / "state")
    p = predictor.run(y[2500:2900])
    for symbol in y[2900:].tolist():
        predictor.update(symbol)
    assert predictor.report().loss == whole.loss
    assert p.min() > 0
    assert p.sum(axis=1) == pytest.approx(1)
    assert -np.log(p[np.arange(400), y[2500:2900]]) == pytest.approx(whole.losses[2500:2900], rel=1e-9)


def test_autos_mixture_follows_soft_bayes():
    y = zipf(500, 800)
    report = dgprune.evaluate("auto", y, alphabet=range(500))
    members = report.model.members
    chances = np.exp([-dgprune.evaluate(member, y, alphabet=range(500)).losses for member in members]).T
    weights, loss = np.full(len(members), 1 / len(members)), 0.0
    for t, row in enumerate(chances):
        mixed, step = weights @ row, 0.001 + 0.2 / np.sqrt(t + 30)
        weights, loss = weights * (1 - step + step * row / mixed), loss - np.log(mixed)
    assert {expert.name: expert.loss for expert in report.experts}["blend"] == pytest.approx(loss, rel=1e-6)
    assert report.loss <= min(loss + 1.80, -np.log(chances[:, 0]).sum() + 1.51)


@pytest.mark.parametrize("symbols", [8, 70, 3000])
def test_auto_keeps_its_bound_against_ctw_on_noise(symbols):
    y = np.random.default_rng(0).integers(symbols, size=5000)
    auto, ctw = (dgprune.evaluate(name, y, alphabet=range(symbols)) for name in ("auto", "ctw:16"))
    assert auto.loss <= ctw.loss + 1.51


def test_a_state_grows_with_the_data_and_not_with_the_alphabet():
    y, sizes = zipf(300, 20_000), []
    for symbols in (300, 60_000):
        arrays = dgprune.train("auto", y, alphabet=range(symbols)).engine.arrays()
        sizes.append(sum(array.nbytes for array in arrays.values()))
    assert sizes[1] < 1.1 * sizes[0]


def test_a_last_row_with_no_outcome_takes_one_forecast_and_not_all():
    y = [*zipf(10_000, 50_000).tolist(), None]
    tracemalloc.start()
    report = dgprune.evaluate("markov:0", y, alphabet=range(10_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500e6
    assert report.next.argmax() == np.bincount(y[:-1]).argmax()
    with pytest.raises(dgprune.LimitError, match="268,435,456 probabilities"):
        _ = report.p


def test_a_full_auto_goes_on_with_a_large_alphabet():
    y = zipf(1000, 20_000)
    with pytest.warns(UserWarning, match="stopped growing"):
        predictor = dgprune.train("auto", y, alphabet=range(1000), memory="2M")
    assert predictor.predict().sum() == pytest.approx(1)
    assert pickle.loads(pickle.dumps(predictor)).predict().tolist() == predictor.predict().tolist()
    assert predictor.report().bits_per_symbol < 8


def test_past_a_hundred_symbols_the_only_score_is_the_loss():
    for symbols, has_scores in ((100, True), (101, False)):
        for name in ("auto", "markov:1"):
            report = dgprune.evaluate(name, zipf(symbols, 500), alphabet=range(symbols), last=100)
            assert report.last.loss == pytest.approx(report.losses[-100:].sum())
            assert (report.accuracy is not None) == (report.last.brier is not None) == has_scores
            if has_scores:
                assert report.accuracy == (report.p.argmax(axis=1) == zipf(symbols, 500)).mean()


def test_the_command_reads_words_that_look_alike_or_are_numbers(report):
    words = [f"w{number}" for number in zipf(3000, 9000)] + ["The", "the", "3.5"]
    result = report("auto words.txt", words_txt="\n".join(words))
    assert (result["rounds"], result["alphabet"]) == (len(words), sorted(set(words)))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([f"id{number}" for number in range(1000)], "as ids would"),
        ([f"id{number}" for number in range(70_000)] * 2, "65,536 distinct"),
        (np.arange(1000).repeat(3) / 7, "measurement"),
        (np.arange(70_000) / 7, "measurement"),
    ],
    ids=["ids", "too many", "measurements", "many measurements"],
)
def test_what_is_no_alphabet_is_refused(y, message):
    with pytest.raises(dgprune.DgpruneError, match=message):
        dgprune.evaluate("auto", X={"y": y})
