"""Whole commands: start-up, large CSV files against duckdb, a daily job, and memory on long streams."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from timing import peak_megabytes, run, seconds, show

EXAMPLES = Path(__file__).parent.parent / "examples"
DGPRUNE = (sys.executable, "-m", "dgprune")
GRAPH = """node s = learn if a > 0.5 then l else r
node l = learn if b > 20 then m else x
node r = learn if sky == "grey" then m else z
node m = learn if y[-1] then x else z
node x = learn
node z = learn
"""

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    weather, numba = EXAMPLES / "seattle-weather.csv", partial(run, sys.executable, "-c", "import numba")
    (bits := folder / "bits.txt").write_text("0110100111" * 10**5)
    (advice := folder / "advice.csv").write_text("y,a,b\n" + "1,0.7,0.4\n0,0.6,0.1\n" * 10**4)
    for number, (work, *arguments) in enumerate(
        [
            ("the README's example", "report", EXAMPLES / "rain.dg", weather),
            ("vlmm:16 on 10^6 bits", "report", "vlmm:16", bits),
            ("auto on 10^6 bits", "report", "auto", bits),
            ("auto on 20,000 rows of advice", "report", "auto", advice, "--experts", "all"),
            ("grow on the weather", "grow", weather, "--outcome", "precipitation > 0", "-o", folder / "grown.dg"),
            ("auto on the weather", "report", "auto", weather, "--outcome", "precipitation > 0"),
        ]
    ):
        uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"code{number}")}
        command = partial(run, *DGPRUNE, *arguments, env=uncompiled, stderr=subprocess.DEVNULL)
        first = seconds(command, repeats=1)[0]
        later, importing = seconds(command, numba)
        print(
            f"{work}: {first:.1f} s at first; {first / importing:.1f}, then {later / importing:.1f} times import numba"
        )

    table, graph, out = folder / "rows.csv", folder / "graph.dg", folder / "out.csv"
    graph.write_text(GRAPH)
    rows = "round(random(), 4) a, round(40 * random(), 1) b,"
    rows += " ['grey', 'blue'][1 + (random() < 0.4)::int] sky, (random() < 0.3)::int y"
    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(f"copy (select {rows} from range(10000000)) to '{table}'")

    def predict():
        with out.open("wb") as file:
            run(*DGPRUNE, "predict", graph, table, stdout=file)

    read = partial(duckdb.sql, f"create or replace table rows as from '{table}'")
    show(
        "report on 10^7 CSV rows",
        *seconds(partial(run, *DGPRUNE, "report", graph, table), read, repeats=3),
        "duckdb reading",
    )
    copy = partial(duckdb.sql, f"copy (from '{table}') to '{folder / 'copy.csv'}'")
    show("predict on 10^7 CSV rows", *seconds(predict, copy, repeats=3), "duckdb reading and writing")

    keyed, before, state = folder / "keyed.csv", folder / "before.state", folder / "job.state"
    job = (*DGPRUNE, "predict", graph, keyed, "--key", "k", "--state")
    for kind, key in (
        ("numbers", "range"),
        ("times", "timestamp '2020-01-01' + to_minutes(range)"),
        ("text", "uuid()"),
    ):
        duckdb.sql(f"create or replace table keyed as select {key} k, {rows} from range(1000001)")
        duckdb.sql(f"copy (from keyed limit 1000000) to '{keyed}'")
        before.unlink(missing_ok=True)
        run(*job, before)
        duckdb.sql(f"copy keyed to '{keyed}'")
        times = seconds(lambda: run(*job, shutil.copy(before, state)), partial(run, *DGPRUNE, "report", graph, keyed))
        show(f"a daily job on 10^6 old keys and a new one, as {kind}", *times, "report")

    for rounds in (10**6, 10**8):
        (sequence := folder / "bits.txt").write_text("0110100111" * (rounds // 10))
        peaks = [
            peak_megabytes(*DGPRUNE, command, EXAMPLES / "streaks.dg", sequence) for command in ("report", "predict")
        ]
        print(f"peak memory on {rounds:,} rounds: report {peaks[0]:.0f} MB, predict {peaks[1]:.0f} MB")
