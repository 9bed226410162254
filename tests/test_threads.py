"""An ensemble's members run on all the cores, and give the same bits as on one."""

import os
import threading

import numpy as np
import pytest

import dgprune
from dgprune.ensembles import engine
from dgprune.graphs.engine import GraphEngine

RANDOM = np.random.default_rng(0)
ROWS = 7000
TABLE = {"x": RANDOM.random(ROWS), "g": RANDOM.integers(0, 5, ROWS)}


@pytest.mark.parametrize(
    ("model", "symbols", "options"),
    [
        ("auto", 2, {}),
        ("auto", 5, {"warmup": 2}),
        ("auto", 200, {}),
        ("auto:bytes", 2, {"groups": TABLE["g"]}),
        ("auto", 2, {"X": TABLE, "known": "all"}),
        ("auto", 2, {"delay": 7}),
        ("fixed-share:over=vlmm:2..6", 2, {}),
    ],
)
def test_threads_change_no_bit(monkeypatch, model, symbols, options):
    ys, threads, runs = np.random.default_rng(1).integers(0, symbols, ROWS), set(), []
    make_batch = GraphEngine._count_groups if options.get("delay") else GraphEngine._run
    monkeypatch.setattr(
        GraphEngine,
        make_batch.__name__,
        lambda *arguments: threads.add(threading.get_ident()) or make_batch(*arguments),
    )
    for cores, stretch in ((1, ROWS), (3, 1000 if "delay" not in options else ROWS)):
        monkeypatch.setattr(os, "process_cpu_count", lambda cores=cores: cores)
        monkeypatch.setattr(engine, "_LONGEST_STRETCH", stretch)
        report = dgprune.evaluate(model, ys, **options)
        runs.append([report.loss, *report.losses, *report.metrics])
        assert (threads == {threading.get_ident()}) == (cores == 1)
    np.testing.assert_equal(*runs)


def test_a_members_error_reaches_the_caller(monkeypatch):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(GraphEngine, "_run", fail)
    with pytest.raises(MemoryError):
        dgprune.Predictor("auto").run([0, 1] * ROWS)
