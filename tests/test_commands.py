import csv
import io
import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import dgprune
from dgprune.cli import with_wildcards_expanded

from helpers import DGPRUNE, EXAMPLES

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
PANEL = "day,y,a,b\nmon,1,0.9,0.4\ntue,0,,0.3\nwed,,0.5,0.5\n"


def test_the_printed_report(command):
    assert command("report vlmm:2 s.txt", s_txt="001" * 20).out.splitlines() == SNAPSHOT.splitlines()


SNAPSHOT = """\
Read 1 sequence of 60 symbols; alphabet 0, 1.
vlmm:2: 60 rounds; 9 specialists

                     loss (nats)   bits/symbol   rules
  dgprune, online           8.63        0.2075
  start node alone         40.47        0.9731       1
  full graph                7.57        0.1819
  best pruning              7.57        0.1819       5
  compact pruning           7.57        0.1819       5

dgprune lost 1.06 nats more than the best pruning in hindsight; the proven bound on that regret is
2.94, and holds.
Online: Brier 0.0352, accuracy 0.9833, AUC 0.9938.

The compact pruning, busiest rules first:
  rounds   rate of 1   when
      20       1.000   y[-1] == 0 and y[-2] == 0
      19       0.000   y[-1] == 1
      19       0.000   y[-1] == 0 and y[-2] == 1
       1       0.000   at the start
       1       0.000   y[-1] == 0 and y[-1] at the start

Next prediction: P(1) = 0.0250
"""


def test_predictions_are_printed_at_full_precision(command):
    rows = list(csv.DictReader(command("predict vlmm:3 s.txt --warmup 1", s_txt="0 1 1 NA 0 1").out.splitlines()))
    report = dgprune.evaluate("vlmm:3", [0, 1, 1, None, 0, 1], warmup=1)
    assert [float(row["p"]) for row in rows] == report.p.tolist()
    assert [(row["t"], row["y"], row["loss"] == "") for row in rows][:4] == [
        ("0", "0", True),
        ("1", "1", False),
        ("2", "1", False),
        ("3", "", True),
    ]
    assert sum(float(row["loss"] or 0) for row in rows) == pytest.approx(report.loss)


def test_json_is_strict(command):
    summary = json.loads(
        command("report g.dg s.txt --json", g_dg="node n = 1", s_txt="10").out, parse_constant=pytest.fail
    )
    assert (summary["loss"], summary["best"]["loss"], summary["regret"]) == ("inf", "inf", None)


def test_a_pruned_file_loads_again(command):
    data = EXAMPLES / "seattle-weather.csv"
    first = json.loads(command(f"report {EXAMPLES / 'rain.dg'} {data} --pruned p.dg --penalty 20 --json").out)
    again = json.loads(command(f"report p.dg {data} --json").out)
    assert again["full_loss"] == pytest.approx(first["compact"]["loss"])
    assert "is valid: 3 nodes" in command("check p.dg").out


def test_generate_and_simulate_write_what_the_other_commands_read(command):
    command("generate vlmm:2,decay=0.5 --alphabet rain,sun,fog -o g.dg")
    command("simulate g.dg --rounds 300 --seed 4 -o s.txt")
    assert command("simulate g.dg --rounds 300 --seed 4").out == Path("s.txt").read_text()
    scores = json.loads(command("compare s.txt g.dg vlmm:2,decay=0.5 --json").out)
    assert (scores[0]["rounds"], scores[0]["loss"]) == (300, pytest.approx(scores[1]["loss"]))


def test_simulate_reads_the_columns_of_a_table(command):
    graph = "node n = 0.5 if a > 1 then yes else no\nnode yes = 1\nnode no = 0"
    assert command("simulate g.dg d.csv", g_dg=graph, d_csv="a,b\n0,0\n2,0\n").out == "0\n1\n"


def test_experts_take_a_key_a_prior_and_show_their_weights(command):
    lines = command("predict sbayes d.csv --key day --prior a=3,b=1 --weights", d_csv=PANEL).out.splitlines()
    assert lines[0] == "day,t,p,y,loss,w_a,w_b"
    assert list(map(float, lines[1].split(",")[1:])) == pytest.approx([0, 0.775, 1, -math.log(0.775), 0.75, 0.25])
    assert "Prediction for the last row: P(1) = 0.5000" in command("report sbayes d.csv --experts a,b").out


def test_users_text_stays_text_in_a_spreadsheet_and_a_terminal(command):
    table = 'k,y\n=1+1,@sum\n"a,b",-2\n+x,\x1b[31m\n'
    rows = list(csv.reader(command("predict vlmm:0 d.csv --key k", d_csv=table).out.splitlines()))
    assert [(row[0], row[-2]) for row in rows[1:]] == [("'=1+1", "'@sum"), ("a,b", "-2"), ("'+x", "\\x1b[31m")]
    assert "\x1b" not in command("report vlmm:0 d.csv").out


@pytest.mark.parametrize(
    ("key", "shown"), [("=1+1", "'=1+1"), ('"a,b"', "a,b"), ("\x1b[31m", "\\x1b[31m"), ("x ", "x")]
)
def test_one_odd_key_among_many_stays_text(command, key, shown):
    table = "k,y\n" + "".join(f"k{number},1\n" for number in range(6000)) + f"{key},1\n"
    rows = list(csv.reader(command("predict vlmm:0 d.csv --key k", d_csv=table).out.splitlines()))
    assert [row[0] for row in rows[-2:]] == ["k5999", shown]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report vlmm:2 absent.txt", "absent.txt: cannot read it"),
        ("report vlmm:2 .", "cannot read it"),
        ("report vlmm:2 empty.txt", "empty"),
        ("predict vlmm:2 empty.txt", "empty"),
        ("report vlmm:2 s.txt --set dekay=1", "did you mean 'decay'"),
        ("report vlmm:2 d.csv --pruned s.txt", "not overwritten"),
        ("simulate vlmm:2,a s.txt -o s.txt", "would overwrite"),
        ("report vlmm:2 s.txt --html no/page.html", "folder does not exist"),
        ("report vlmm:2 s.txt --penalty -1", "penalty"),
        ("report vlmm:2 s.txt --ahead 40", "4,096 continuations"),
        ("report auto s.txt --pruned p.dg", "go with a graph"),
        ("report sbayes ids.csv --outcome 'y == \"id1\"'", "a column of numbers for each expert"),
        ("report vlmm:2 s.txt --memory lots", "500M"),
        ("report vlmm:2 s.txt --encoding klingon", "unknown encoding"),
        ("report vlmm:2 d.csv --order-by day --keep-order", "not both"),
        ("compare d.csv vlmm:1 markov:1 --experts a", "--experts and --prior go with"),
        ("report sbayes s.txt", "no header"),
        ("report vlmm:2 d.csv --outcome a", "measurement"),
        ("report vlmm:2 d.csv --outcome 'a >> 1'", "expected"),
        ("report vlmm:2 ids.csv", "1,000 distinct symbols in 1,000 rounds"),
        ("generate vlmm:60", "limit"),
        ("generate ctw:2", "no written form"),
        ("draw vlmm:2 x.jpg", ".svg"),
        ("compare vlmm:2 s.txt", "data first"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(command, line, message):
    ids = "y\n" + "".join(f"id{number}\n" for number in range(1000))
    result = command(line, 2, s_txt="0110", empty_txt="\n", d_csv=PANEL, ids_csv=ids)
    assert message in result.err
    assert (result.out, Path("s.txt").read_text()) == ("", "0110")


@pytest.mark.parametrize("arguments", [["--help"], ["check", str(EXAMPLES / "rain.dg")], ["generate", "vlmm:2"]])
def test_commands_without_data_do_not_import_numba(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *DGPRUNE[1:], *arguments], capture_output=True, text=True, check=True
    )
    assert " click" in done.stderr
    assert "numba" not in done.stderr


@pytest.mark.parametrize(("header", "lines"), [("", ["1", "1", "0"]), ("a,y\n", ["5,1", "5,1", "5,0"])])
def test_a_pipe_is_answered_line_by_line_and_ctrl_c_is_quiet(folder, header, lines):
    with subprocess.Popen([*DGPRUNE, "predict", "markov:0", "-", "--state", "state"], **PIPES) as process:
        process.stdin.write(header)
        for t, line in enumerate(lines):
            print(line, file=process.stdin, flush=True)
            assert t or process.stdout.readline() == "t,p,y,loss\n"
            assert float(process.stdout.readline().split(",")[1]) == pytest.approx((t + 0.5) / (t + 1))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()
    assert dgprune.Predictor.load("state").rows == 3


@pytest.mark.parametrize("text", ["1\n0\n7\n1\n", "a,y\n5,1\n5,0\n5,7\n", "a,y\n5,1\n5,0\n5\n5,1\n"])
def test_the_lines_before_a_bad_one_on_a_pipe_are_answered_and_saved(command, monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert len(command("predict markov:0 - --state state", 2).out.splitlines()) == 3
    assert dgprune.Predictor.load("state").rows == 2


def test_a_closed_pipe_is_quiet_and_saves_nothing(folder):
    Path("s.txt").write_text("01" * 500_000)
    with subprocess.Popen([*DGPRUNE, "predict", "markov:0", "s.txt", "--state", "state"], **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 141
        assert [line for line in process.stderr if "Compiling" not in line] == []
    assert not Path("state").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("key", [[], ["--key", "k"]])
@pytest.mark.parametrize(("ending", "code"), [("SIGTERM", 143), ("SIGHUP", 129), ("closed output", 141)])
def test_a_pipe_is_saved_however_it_is_stopped(folder, key, ending, code):
    line = [*DGPRUNE, "predict", "markov:0", "-", "--state", "state", *key]
    # Under nohup, the command would inherit a SIGHUP that is ignored.
    with subprocess.Popen(line, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL), **PIPES) as process:
        print("k,y\n1,1\n2,0", file=process.stdin, flush=True)
        assert [process.stdout.readline() for _ in range(3)][-1].split(",")[-2] == "0"
        if ending == "closed output":
            process.stdout.close()
            print("3,1", file=process.stdin, flush=True)
        else:
            process.send_signal(getattr(signal, ending))
        assert process.wait(timeout=120) == code
    assert dgprune.Predictor.load("state").rows == (3 if ending == "closed output" else 2)


def test_wildcards_are_expanded_as_a_shell_would(folder):
    for name in ("b.txt", "a.txt"):
        Path(name).touch()
    assert with_wildcards_expanded(["vlmm:2", "*.txt", "*.csv"]) == ["vlmm:2", "a.txt", "b.txt", "*.csv"]


def test_a_report_reads_standard_input_as_a_whole_file():
    done = subprocess.run(
        [*DGPRUNE, "report", "vlmm:1", "-", "--json"], input="GATTACA", capture_output=True, text=True
    )
    assert json.loads(done.stdout)["alphabet"] == ["A", "C", "G", "T"]


def test_it_runs_with_nowhere_to_keep_compiled_code_and_says_why_it_waits(folder):
    Path("file").write_text("y,a\n" + "1,0.5\n" * 10_000)
    nowhere = {"HOME": "file/home", "XDG_CACHE_HOME": str(folder / "file/cache"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [*DGPRUNE, "predict", "bayes", "file"], env=os.environ | nowhere, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[1].startswith("0,0.5,1,")
    assert "set NUMBA_CACHE_DIR" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_on_a_terminal(folder):
    Path("s.txt").write_text("01" * 100_000)
    reader, terminal = os.openpty()
    with subprocess.Popen(
        [*DGPRUNE, "report", "markov:1", "s.txt"],
        stderr=terminal,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm"},
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while part := os.read(reader, 4096):
                shown += part
    assert b"100%" in shown
