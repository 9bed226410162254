"""Ensembles: auto on a file's bits against zpaq, all the cores against one, and looking ahead."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dgprune

from timing import bits_of, data_folder, peak_megabytes, run, seconds, show

calgary = data_folder() / "calgary"
with tempfile.TemporaryDirectory() as name:
    file, archive = Path(name) / "text", Path(name) / "text.zpaq"
    file.write_bytes(((calgary / "book1").read_bytes() + (calgary / "book2").read_bytes())[: 10**6])
    report = (sys.executable, "-m", "dgprune", "report", "auto", file, "--format", "bits")

    def zpaq():
        archive.unlink(missing_ok=True)
        run("zpaq", "add", archive, file, "-m5", stderr=subprocess.DEVNULL)

    show("auto on 1 MB of text", *seconds(partial(run, *report), zpaq, repeats=4), "zpaq -m5")
    print(f"its peak memory: {peak_megabytes(*report):.0f} MB")


def on_one_core(job):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    job()
    os.sched_setaffinity(0, cores)


def learn_bases():
    predictor = dgprune.Predictor("auto", alphabet="ACGT")
    predictor.run(bases)
    return predictor


bits, bases = bits_of(calgary / "book1", 10**6), "".join(np.random.default_rng(0).choice(list("ACGT"), 10**5))
for work, job in {
    "auto on 10^6 bits": partial(dgprune.evaluate, "auto", bits),
    "auto on 10^5 bases": learn_bases,
    "switching over vlmm:8..15": partial(dgprune.evaluate, "switching:over=vlmm:8..15", bits),
}.items():
    show(f"{work}, on {os.process_cpu_count()} cores", *seconds(job, partial(on_one_core, job)), "one")
show("ahead(4) after 10^5 bases", *seconds(partial(learn_bases().ahead, 4), learn_bases), "learning them")
