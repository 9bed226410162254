import math
import sys
from pathlib import Path

import numpy as np
import pytest

import dgprune

PROJECT = Path(__file__).parent.parent
EXAMPLES = PROJECT / "examples"
DGPRUNE = [sys.executable, "-m", "dgprune"]
PENALTY = 2 * math.log(2)


def close(value):
    return None if value is None else pytest.approx(value, rel=1e-9, abs=1e-9)


def run(kind, rows, ys, prior=None, **chosen):
    return dgprune.evaluate(dgprune.combine(kind, prior=prior, **chosen), ys, np.array(rows, float))


def losses_of(name, forecasts, outcomes):
    """Each forecast's loss, by its definition."""
    if name == "log":
        return -np.log(np.where(outcomes == 1, forecasts, 1 - forecasts))
    return np.abs(forecasts - outcomes) ** (2 if name == "square" else 1)
