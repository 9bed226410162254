import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import dgprune


def test_one_bad_file_is_reported_and_the_rest_are_ranked(command):
    result = command(
        "compare a.txt bad.txt b.txt markov:0 markov:1 --jobs 2 --json",
        2,
        a_txt="01" * 50,
        bad_txt="0.5 1.5",
        b_txt="1" * 50,
    )
    scored = [(score["data"], score["model"]) for score in json.loads(result.out) if not score["error"]]
    assert scored == [("a.txt", "markov:1"), ("a.txt", "markov:0"), ("b.txt", "markov:0"), ("b.txt", "markov:1")]
    assert "bad.txt" in result.err
    assert "measurement" in result.err


def test_built_in_models_take_the_outcome_of_the_file_beside_them(command):
    files = {
        "d_csv": "mm,a\n0,0.5\n2.5,0.5\n",
        "g_dg": "outcome mm > 0\nnode n = 0.5",
        "h_dg": "outcome mm > 1\nnode n = 0.5",
    }
    assert len(command("compare d.csv g.dg markov:0 bayes --experts a", **files).out.splitlines()) == 4
    assert "different outcomes" in command("compare d.csv g.dg h.dg", 2).err


def test_python_takes_arrays_tables_and_files(folder):
    Path("s.txt").write_text("0110")
    scores = dgprune.compare(
        {"list": [0, 1, 1, 0], "pair": ([0, 1, 1, 0], {"a": [1] * 4}), "file": Path("s.txt")}, ["vlmm:2"]
    )
    assert [score.loss for score in scores] == [dgprune.evaluate("vlmm:2", "0110").loss] * 3


def test_every_row_has_its_own_true_label():
    graphs = [dgprune.parse("node n = 0.5"), dgprune.parse("node n = 0.9")]
    scores = dgprune.compare({"ones": [1] * 9}, [*graphs, "vlmm:2", dgprune.vlmm(2).with_settings(decay=2)])
    assert {score.model for score in scores} == {"graph (1)", "graph (2)", "vlmm:2", "vlmm:2,decay=2"}
    assert scores[-1].model == "graph (1)"


@pytest.mark.filterwarnings("ignore")
def test_a_dask_cluster_gives_the_same_scores_when_a_worker_is_lost_midway(folder):
    files = [f"{number}.txt" for number in range(12)]
    for number, name in enumerate(files):
        Path(name).write_text("".join(map(str, np.random.default_rng(number).integers(0, 2, 200_000))))
    models = ["vlmm:20", "ctw:20"]
    expected = dgprune.compare([*files, "absent.txt"], models)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as pool:
        running = pool.submit(dgprune.compare, [*files, "absent.txt"], models, scheduler=cluster.scheduler_address)
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not running.done()
            time.sleep(0.01)
        nanny = next(nanny for nanny in cluster.workers.values() if nanny.worker_address == busy[0])
        os.kill(nanny.pid, signal.SIGKILL)
        assert not running.done()
        assert running.result(timeout=300) == expected
