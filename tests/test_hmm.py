import itertools
import math

import numpy as np
import pytest
from hypothesis import given

import dgprune

import naive_experts as slow
from helpers import close, run
from strategies import panels


def redrawing(prior, rate):
    edges = [("draw", i, weight) for i, weight in enumerate(prior)]
    edges += [edge for i in range(len(prior)) for edge in ((i, i, 1 - rate), (i, "draw", rate))]
    return dgprune.hmm("draw", {i: f"x{i}" for i in range(len(prior))}, edges)


def switch_distribution(prior):
    edges, emits = [("toss", "stable", 0.5), ("toss", "unstable", 0.5)], {}
    for i, weight in enumerate(prior):
        emits |= {("stable", i): f"x{i}", ("unstable", i): f"x{i}"}
        edges += [(band, (band, i), weight) for band in ("stable", "unstable")]
        edges += [(("stable", i), ("stable", i), 1), (("unstable", i), "toss", lambda t: 1 / (t + 1))]
        edges += [(("unstable", i), ("unstable", i), lambda t: t / (t + 1))]
    return dgprune.hmm("toss", emits, edges)


@given(panels(longest=20))
def test_the_built_in_priors_can_be_written_as_hmms(panel):
    rows, ys, prior = panel
    written = {
        "bayes": redrawing(prior, 0),
        "fixed-share": redrawing(prior, 0.01),
        "switch-distribution": switch_distribution(prior),
    }
    for kind, model in written.items():
        report = dgprune.evaluate(model, ys, np.array(rows, float))
        assert report.p == close(run(kind, *panel).p)
        assert report.within_bound


@given(panels(longest=5))
def test_smoothing_and_the_likeliest_path_equal_enumeration(panel):
    rows, ys, prior = panel
    report = dgprune.evaluate(redrawing(prior, 0.3), ys, np.array(rows, float))
    played = [t for t, row in enumerate(rows) if any(x is not None for x in row)]
    if not played:
        return
    sequence_prior = slow.redrawing(prior, slow.at_rates(lambda t, redraws: 0.3))
    posterior, likeliest = np.zeros((len(played), len(prior))), 0.0
    for experts in itertools.product(range(len(prior)), repeat=len(played)):
        said = [report.p[t] if rows[t][e] is None else rows[t][e] for t, e in zip(played, experts, strict=True)]
        likelihood = math.prod(slow.chance(p, ys[t]) for p, t in zip(said, played, strict=True))
        posterior[range(len(played)), experts] += sequence_prior(experts) * likelihood
        steps = math.prod(max(0.7 * (a == b), 0.3 * prior[b]) for a, b in itertools.pairwise(experts))
        likeliest = max(likeliest, prior[experts[0]] * steps * likelihood)
    assert report.posterior[played] == close(posterior / posterior.sum(axis=1, keepdims=True))
    assert report.best.loss + report.best.bound == close(-math.log(likeliest / 2 ** (len(ys) - len(played))))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("s", "A", 1)], "none from 'A'"),
        ([("s", "A", 0.5), ("A", "A", 1)], "from state 's' are not probabilities"),
        ([("s", "u", 1), ("u", "s", 1), ("A", "A", 1)], "cycle"),
        ([("s", "A", 1), ("A", "A", lambda t: 1 if t < 2 else 2)], "after round 2"),
    ],
)
def test_a_wrong_hmm_is_named(edges, message):
    with pytest.raises(dgprune.ModelError, match=message):
        dgprune.evaluate(dgprune.hmm("s", {"A": "a"}, edges), [1, 1], {"a": [0.5, 0.5]})
