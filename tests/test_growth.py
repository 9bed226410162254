"""Ensembles at the memory limit."""

from itertools import pairwise

import numpy as np
import pytest

import dgprune
from dgprune.errors import DgpruneWarning

MIB = 2**20
pytestmark = pytest.mark.filterwarnings("ignore::dgprune.errors.DgpruneWarning")
# Bits; a tape of contexts that pass 64 bits, with lists of counts; and the trees for bytes.
CASES = [("auto", 2, 30_000), ("auto", 40, 4000), ("auto:bytes", 2, 12_000)]


def noise(symbols, rounds):
    return np.random.default_rng(0).integers(0, symbols, rounds)


def saved_bytes(predictor):
    """Without the scores, whose size has its own bound."""
    return sum(array.nbytes for name, array in predictor.engine.arrays().items() if "scores_" not in name)


def test_auto_stops_growing_says_so_and_finishes(command):
    ys = noise(2, 30_000)
    with pytest.warns(DgpruneWarning, match="auto reached its memory limit of 1 MiB") as caught:
        report = dgprune.evaluate("auto", ys, memory=MIB)
    stop = report.stopped_growing
    assert (len(caught), report.rounds, report.within_bound) == (1, 30_000, True)
    assert 0 < stop == report.to_dict()["stopped_growing"] < 30_000
    unlimited = dgprune.evaluate("auto", ys)
    assert unlimited.stopped_growing is None
    assert np.array_equal(report.p[:stop], unlimited.p[:stop])
    assert report.loss == pytest.approx(unlimited.loss, rel=1e-3)
    done = command("report auto d.txt --memory 1M", d_txt="".join(map(str, ys)))
    assert all(f"limit of 1 MiB after {stop:,} rounds" in said for said in (done.out, done.err))


@pytest.mark.parametrize(("name", "symbols", "rounds"), CASES)
def test_a_full_auto_keeps_to_the_limit_and_still_learns(name, symbols, rounds):
    predictor = dgprune.Predictor(name, alphabet=range(symbols), memory=MIB)
    predictor.run(noise(symbols, rounds))
    size = saved_bytes(predictor)
    p = predictor.run(np.ones(2 * rounds, int))
    predictor.update(1)  # the history of a block goes when the next begins
    assert MIB / 2 < size < MIB
    assert saved_bytes(predictor) <= size
    assert (p[-1] if symbols == 2 else p[-1, 1]) > 0.8
    assert symbols == 2 or p.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("name", "symbols", "rounds"), CASES)
def test_a_full_auto_gives_the_same_bits_in_any_batches_and_across_saves(name, symbols, rounds, tmp_path):
    ys, length = noise(symbols, rounds), rounds // 8
    ys[-length:] = ys[:length]  # so that long contexts from before the stop come back
    whole = dgprune.evaluate(name, sequences=ys.reshape(8, -1), alphabet=range(symbols), memory=MIB)
    stop, predictor, p = whole.stopped_growing, dgprune.Predictor(name, alphabet=range(symbols), memory=MIB), []
    cuts = sorted({*range(0, rounds + 1, length), *range(stop - 5, stop + 5), *range(77, rounds, rounds // 5)})
    for first, last in pairwise(cuts):
        if first % length == 0:
            predictor.restart()
        if last - first == 1:
            p.append(predictor.predict())
            predictor.update(ys[first])
            continue
        p.extend(predictor.run(ys[first:last]))
        predictor.save(tmp_path / "state")
        predictor = dgprune.Predictor.load(tmp_path / "state", memory=MIB)
    assert np.array_equal(p, whole.p)
    assert predictor.report().to_dict() == whole.to_dict()


def test_a_full_auto_grows_again_under_a_higher_limit(tmp_path):
    ys, predictor = noise(40, 6000), dgprune.Predictor("auto", alphabet=range(40), memory=MIB)
    predictor.run(ys[:3000])
    predictor.save(tmp_path / "state")
    roomy = dgprune.Predictor.load(tmp_path / "state", memory=100 * MIB)
    for each in (predictor, roomy):
        each.run(np.tile(ys[3000:], 3))
    assert roomy.report().loss < 0.9 * predictor.report().loss


def test_the_limit_is_that_of_a_whole_combination():
    model, ys = "bayes:over=vlmm:40+markov:0..6", noise(2, 30_000)
    assert dgprune.evaluate(model, ys, memory=4 * MIB).rounds == 30_000  # though one member takes most of it
    predictor = dgprune.Predictor(model, memory=2 * MIB)
    with pytest.raises(dgprune.MemoryLimitError, match="bayes over 8 models reached its memory limit of 2 MiB"):
        predictor.run(ys)
    assert predictor.report().loss == dgprune.evaluate(model, ys[: predictor.rows]).loss
