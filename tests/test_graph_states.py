"""The saved arrays of graphs and ensembles, and their migration from format 1."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune

from helpers import PROJECT, close
from zoo import MODELS, data_for

FIXTURES = Path(__file__).parent / "states"
# What release 0.1.0 forecast after loading each file: the last symbol's probability, in three more sequences.
PADDED = json.loads((FIXTURES / "padded.json").read_text())
GRAPHS = {
    **{name: MODELS[name] for name in ("graph", "graph of 20 symbols", "vlmm:40,y,c", "auto", "lookup:2")},
    **{name: dgprune.model(name) for name in ("vlmm:70,discount=0.9,share=0.1", "markov:3", "ctw:70", "bytes:70")},
    "deep tree of 20 symbols": dgprune.parse(f"alphabet {', '.join(map(str, range(20)))}\nstart vlmm(12)"),
}


def given_model(name):
    if name == "renamed-members":
        return dgprune.combine("bayes", over=[dgprune.vlmm(2).with_settings(decay=2), "markov:1"])
    return PADDED[name]["model"] or FIXTURES / "match.dg"


@pytest.mark.parametrize("name", PADDED)
@pytest.mark.parametrize("give_model", [False, True])
def test_a_format_1_state_stays_padded_after_restarts_and_saves(name, give_model, tmp_path):
    expected, model = PADDED[name], given_model(name) if give_model else None
    predictor = dgprune.Predictor.load(FIXTURES / f"{name}.v1", model)
    for sequence in expected["sequences"]:
        p = predictor.run(sequence["y"], {"a": sequence["a"]})
        assert (p if p.ndim == 1 else p[:, -1]) == pytest.approx(sequence["p"], rel=1e-12)
        predictor.restart()
        predictor.save(tmp_path / "state")
        predictor = dgprune.Predictor.load(tmp_path / "state", model)
    report = predictor.report()
    assert [report.loss, report.best.loss, report.best.bound] == close([expected[k] for k in ("loss", "best", "bound")])


def test_an_unchanged_file_matches_its_format_1_state_and_a_changed_one_does_not(command):
    shutil.copy(FIXTURES / "match.v1", "s")
    text = (FIXTURES / "match.dg").read_text()
    for _ in range(2):
        command("predict match.dg d.txt --state s --append", match_dg=text, d_txt="ACG")
    assert dgprune.Predictor.load("s").rows == 22
    for changed in (text.replace("other }", "other } at start [0, 0, 1]"), text.replace("[-3]", "[-2]")):
        assert "before a change" in command("predict match.dg d.txt --state s --append", 2, match_dg=changed).err


def trained(model, lengths=(9, 100, 3, 90)):
    predictor = dgprune.Predictor(model)
    for seed, length in enumerate(lengths):
        predictor.restart()
        predictor.run(*data_for(model, seed % 2, length))
    return predictor


@pytest.mark.parametrize("model", GRAPHS.values(), ids=GRAPHS)
def test_trees_with_start_leaves_resume_bit_for_bit(model, tmp_path):
    predictor = trained(model)
    predictor.save(tmp_path / "state")
    resumed = dgprune.Predictor.load(tmp_path / "state")
    for seed in range(3):
        ys, rows = data_for(model, seed, 100)
        assert np.array_equal(resumed.run(ys, rows), predictor.run(ys, rows))
        resumed.restart()
        predictor.restart()
    assert resumed.report().to_dict() == predictor.report().to_dict()


def test_the_arrays_hold_a_tree_as_the_manual_says():
    predictor = dgprune.Predictor("markov:2", alphabet="abc")
    predictor.run("cacb")
    arrays = {name: array.tolist() for name, array in predictor.engine.arrays().items()}
    # The root; the contexts that end in a or c; the first start leaf; ac and c; and then ca and c's start leaf.
    assert arrays["chain_bits"] == [0, 1, -1, 4, 2, 4, -1]
    assert arrays["chain_children"] == [1, 2, 0, 0, 1, 0, 0]
    assert arrays["chain_start_leaves"] == [True, False, False, False, True, False, False]
    assert [arrays["chain_counts"][chain] for chain in (2, 3, 5, 6)] == [[0, 0, 1], [0, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert [context & 0b1111 for context in arrays["short_contexts"]] == [0, 0b1000, 0b0010, 0b10]


def test_every_array_is_in_the_manual():
    documented = set(re.findall(r"`(\w+)`", (PROJECT / "docs" / "format.md").read_text()))
    names = {name for model in GRAPHS.values() for name in trained(model, [1]).engine.arrays()}
    plain = {re.sub(r"^member\d+\.|^forest\.", "", name) for name in names if "panel." not in name} - documented
    stems = {re.sub(r"_(totals|sizes|symbols)$", "", re.sub(r"(?<=[ms])\d+", "0", name)) for name in plain}
    assert stems <= documented


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", GRAPHS.values(), ids=GRAPHS)
@settings(max_examples=60)
@given(st.randoms(use_true_random=False))
def test_wrong_arrays_are_refused_or_safe_to_run(model, random):
    """Run with NUMBA_BOUNDSCHECK=1, this shows that no arrays take a kernel out of bounds."""
    arrays = {name: array.copy() for name, array in trained(model, [4, 14]).engine.arrays().items()}
    whole = [name for name, array in arrays.items() if array.size and array.dtype.kind != "f" and "panel" not in name]
    cells = arrays[random.choice(whole)].reshape(-1)
    if cells.dtype.names:
        cells = cells.view(np.int32)
    one, other = random.randrange(len(cells)), random.randrange(len(cells))
    if random.random() < 0.3:
        cells[[one, other]] = cells[[other, one]]
    else:
        wrong = random.choice([-1, 0, 2**31 - 1, 2**62, int(cells[one]) + 1, int(cells[one]) - 1])
        cells[one] = np.array(wrong).astype(cells.dtype)
    predictor = dgprune.Predictor(model)
    with suppress(dgprune.StateError):
        predictor.engine.restore(arrays)
        for seed in range(2):
            assert len(predictor.run(*data_for(model, seed, 14))) == 14
            predictor.restart()
        assert predictor.report().to_dict()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("chain_weights", np.nan, "chain_weights"),
        ("chain_counts", -1, "chain_counts"),
        ("chain_bits", 4, "trees"),
        ("chain_children", 0, "trees"),
        ("chain_trees", 1, "trees"),
        ("scored_rounds", 10**6, "counts of rounds"),
    ],
)
def test_impossible_arrays_are_refused_by_name(name, value, message):
    arrays = trained(dgprune.vlmm(3)).engine.arrays()
    arrays[name][0] = value
    with pytest.raises(dgprune.StateError, match=message):
        dgprune.Predictor("vlmm:3").engine.restore(arrays)
