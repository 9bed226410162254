"""Looking ahead undoes each branch in place. It must agree with a fresh copy for each, and change nothing."""

import pickle
from itertools import product

import numpy as np
import pytest

import dgprune

LAGS = "node s = learn if y[-1] and mean(y, 3) > 0.5 or t % 3 == 0 then vlmm(3) else x\nnode x = learn"
CASES = [
    *(
        (name, 2, {})
        for name in ("vlmm:12", "vlmm:70,discount=0.9,share=0.1", "ctw:9", "markov:3", "lookup:2", "bytes:9")
    ),
    *((name, 2, {}) for name in ("auto", "auto:bytes", "universal-share:over=vlmm:5+markov:1", dgprune.parse(LAGS))),
    *((name, 3, {}) for name in ("vlmm:8", "markov:2", "kn:4", "auto")),
    ("auto", 14, {}),
    ("vlmm:4", 2, {"warmup": 3}),
    ("auto", 2, {"delay": 2}),
    ("auto", 3, {"memory": "1M"}),
]


def by_copies(predictor, word):
    twin, chance = pickle.loads(pickle.dumps(predictor)), 1.0
    for symbol in word:
        p = twin.predict()
        chance *= p[int(symbol)] if np.ndim(p) else abs(1 - int(symbol) - p)
        twin.update(symbol)
    return chance


@pytest.mark.filterwarnings("ignore::dgprune.errors.DgpruneWarning")
@pytest.mark.parametrize("since_start", [0, 1, 90])
@pytest.mark.parametrize(("model", "symbols", "options"), CASES)
def test_it_gives_the_joint_probability_of_each_continuation(model, symbols, options, since_start):
    ys, steps = (
        np.random.default_rng(0).integers(0, symbols, 9000 if "memory" in options else 200),
        {2: 5, 3: 3, 14: 2}[symbols],
    )
    predictor = dgprune.Predictor(model, alphabet=range(symbols), **options)
    predictor.run(ys[since_start:])
    predictor.restart()
    predictor.run(ys[:since_start])
    assert ("memory" in options) == bool(getattr(predictor.report(), "stopped_growing", None))
    before = {name: array.copy() for name, array in predictor.engine.arrays().items()}
    ahead = predictor.ahead(steps)
    np.testing.assert_equal(predictor.engine.arrays(), before)
    assert list(ahead) == list(product(predictor.alphabet, repeat=steps))
    assert sum(ahead.values()) == pytest.approx(1)
    for word in list(ahead)[:: 1 + len(ahead) // 40]:
        assert ahead[word] == pytest.approx(by_copies(predictor, word), rel=1e-9)
