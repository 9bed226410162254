"""The kernels give the same bits as plain Python."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import dgprune

from zoo import MODELS, data_for

SCRIPT = "import pickle, sys, test_without_jit as t; sys.stdout.buffer.write(pickle.dumps(t.answers()))"


def answers():
    found = {}
    for name, model in MODELS.items():
        ys, rows = data_for(model, 0)
        report = dgprune.evaluate(model, ys, rows, last=9)
        found[name] = [
            *np.ravel(report.p),
            *report.losses,
            report.loss,
            report.best.loss,
            *report.metrics,
            *report.last,
        ]
    return found


def test_every_model_gives_the_same_answers_without_the_compiler():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=Path(__file__).parent, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    np.testing.assert_equal(pickle.loads(done.stdout), answers())
