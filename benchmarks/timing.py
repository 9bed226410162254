"""What the benchmarks share."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def data_folder():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True, help="the folder that docs/benchmarks.md describes")
    return parser.parse_args().data


def bits_of(path, count=None):
    return np.unpackbits(np.fromfile(path, np.uint8))[:count]


def seconds(*jobs, repeats=5, clock=time.perf_counter):
    """The best time of each job, run in turn so that a busy spell hits them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for number, job in enumerate(jobs):
            start = clock()
            job()
            best[number] = min(best[number], clock() - start)
    return best


def show(work, ours, theirs, peer):
    ratios = f"{theirs / ours:.2f}x as fast, {ours / theirs:.2f}x the time"
    print(f"{work}: {ours * 1e3:,.1f} ms; {peer} {theirs * 1e3:,.1f} ms; {ratios}", flush=True)


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **({"stdout": subprocess.DEVNULL} | options))


def peak_megabytes(*command):
    """A small process starts the command, because a child's peak includes what it was forked from."""
    waiter = "import resource, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
    waiter += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", waiter, *map(str, command)])) / 1024
