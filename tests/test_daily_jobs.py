"""After any series of runs, the forecasts are those of one batch run, or the run is refused and changes nothing."""

import csv
import datetime
import io
import json
import random
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dgprune
from dgprune import cli, limits
from dgprune.data.symbols import symbol_text
from dgprune.files import sources
from dgprune.saving.files import load_settled
from dgprune.saving.history import History

from helpers import EXAMPLES

GRAPH = "outcome rain > 0\nnode s = learn if rain[-1] > 1 or t % 2 == 0 then vlmm(2) else x\nnode x = learn"
LAGGED = """node s = learn if a > 0.5 then l else r
node l = learn if b[-2] > 0.5 or t % 3 == 0 then vlmm(2) else r
node r = learn"""
JOB = "predict markov:1 d.csv --key d --state s"
OLD_JOBS = Path(__file__).parent / "old_jobs"


def table(text):
    """Rows written as in "1,0 2,1", under the header d,y."""
    return "\n".join(["d,y", *text.split()]) + "\n"


def batch(command, text, job=JOB):
    return command(job.replace("d.csv", "b.csv").replace(" --state s", ""), b_csv=text).out.splitlines()


SPELLINGS = {
    "numbers": [str, lambda key: f"{key}.0", lambda key: f" {key:03}"],
    "dates": [
        lambda key, form=form: (datetime.datetime(2024, 1, 13) + datetime.timedelta(key)).strftime(form)
        for form in ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%dT%H:%M:%S", "%d %b %Y")
    ],
    "text": [lambda key: f"id{key * 7919 % 10007}"],
}


class World:
    """The true history, and the changes that life makes to it."""

    def __init__(self, seed, model, grouped):
        self.random, self.symbols, self.grouped = random.Random(seed), ["0", "1"], grouped
        self.spellings = SPELLINGS[self.random.choice(list(SPELLINGS))]
        self.columns, self.model = ["a", "b"], model
        if model in ("vlmm:2", "auto"):
            self.symbols = ["sun", "fog"]
        self.rows = [self.row(100 * number, 0) | {"y": self.symbols[number % 2]} for number in range(3)]

    def row(self, key, group):
        cells = {name: self.cell() for name in "abc"}
        return {"d": key, "g": group, "y": self.random.choice([*self.symbols, *self.symbols, ""])} | cells

    def cell(self):
        return self.random.choice(["", *(str(tenths / 10) for tenths in range(1, 10))])

    def change(self):
        """Returns the first row that an input must hold to show the change."""
        rows, random = self.rows, self.random
        kind = random.choice(["append"] * 4 + ["late", "late", "correct", "insert", "remove", "widen"])
        place = random.randrange(max(len(rows) - random.choice([3, 6, 99]), 2), len(rows))
        if kind == "append":
            group = rows[-1]["g"] + (random.random() < 0.3)
            groups = [
                random.randrange(3) if self.grouped == "interleaved" else group for _ in range(random.randint(1, 3))
            ]
            rows += [self.row(rows[-1]["d"] + 100 * step, group) for step, group in enumerate(groups, 1)]
            return len(rows)
        if kind == "late":
            place = next((number for number in reversed(range(len(rows))) if not rows[number]["y"]), place)
            rows[place]["y"] = random.choice(self.symbols)
        elif kind == "correct":
            rows[place][random.choice("ab")] = self.cell()
        elif kind == "insert" and rows[place]["d"] - rows[place - 1]["d"] > 1:
            rows.insert(place, self.row((rows[place]["d"] + rows[place - 1]["d"]) // 2, rows[place - 1]["g"]))
        elif kind == "remove" and place < len(rows) - 1 and self.is_inside_a_group(place):
            del rows[place]
            return place - 1
        elif kind == "widen" and self.model in ("vlmm:2", "auto"):
            self.symbols = ["sun", "fog", "hail"]
            rows[place]["y"] = "hail"
        elif kind == "widen":
            self.columns = ["a", "b", "c"]
            return 0
        return place

    def is_inside_a_group(self, place):
        return not self.grouped or len({row["g"] for row in self.rows[place - 1 : place + 2]}) == 1

    def text(self, first, spell):
        names = ["g"] * bool(self.grouped) + ["y", *self.columns]
        lines = [",".join([spell(row["d"]), *(str(row[name]) for name in names)]) for row in self.rows[first:]]
        return "\n".join([",".join(["d", *names]), *lines]) + "\n"


def forecasts(output):
    """By round, without the key, which is printed as it was spelled, or the group."""
    rows = csv.DictReader(output.splitlines())
    return {row["t"]: [cell for name, cell in row.items() if name not in ("d", "g")] for row in rows}


@pytest.mark.parametrize("model", ["g.dg", "vlmm:2", "auto", "fixed-share", "seg"])
@pytest.mark.parametrize("seed", range(16))
def test_random_histories_given_whole_or_as_windows_equal_one_batch_run(command, capfd, monkeypatch, model, seed):
    monkeypatch.setattr(limits, "REVISED_ROWS", 8)
    world, printed, unseen = (
        World(f"{seed} {model}", model, grouped=("together", "interleaved", "", "")[seed % 4]),
        {},
        0,
    )
    Path("g.dg").write_text(LAGGED)
    options = "--key d" + " --group g" * bool(world.grouped) + " --delay 2" * (seed % 5 == 1)
    for step in range(14):
        known = len(world.rows)
        unseen = min(unseen, known, *(world.change() for _ in range(world.random.randint(0, 2))), known)
        first = max(min(unseen, len(world.rows) - 1) - world.random.randint(0, 4), 0)
        first = 0 if world.random.random() < 0.35 else first
        spell, piped = world.random.choice(world.spellings), step > 0 and world.random.random() < 0.25
        expected = forecasts(command(f"predict {model} b.csv {options}", b_csv=world.text(0, spell)).out)
        before = Path("s").read_bytes() if step else None
        Path("d.csv").write_text(world.text(first, spell))
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("d.csv").read_bytes())))
            code = cli.run(shlex.split(f"predict {model} {'-' if piped else 'd.csv'} {options} --state s"))
        out, err = capfd.readouterr()
        if code:
            assert (code, first > 0, out, Path("s").read_bytes()) == (2, True, "", before), err
            assert "delet" not in err
            continue
        unseen = len(world.rows)
        printed = {t: row for t, row in (printed | forecasts(out)).items() if t in expected}
        assert printed == expected, f"step {step}"
        closed = max(number for number, row in enumerate(world.rows, 1) if row["y"])
        assert dgprune.Predictor.load("s").rows == closed


@pytest.mark.parametrize("seed", range(24))
def test_random_stretches_of_any_groups_never_lose_a_row(command, seed):
    chance, job = random.Random(seed), f"{JOB} --group g"
    spell, names = SPELLINGS[("numbers", "dates", "text")[seed % 3]][0], "ABC"[: 1 + seed % 4]
    outcomes, printed = {name: [chance.choice("01"), ""] for name in names}, {}

    def text(stretches):
        return grouped(" ".join(f"{g},{spell(d)},{outcomes[g][d]}" for g, days in stretches.items() for d in days))

    for step in range(10):
        stretches = {name: range(2) for name in names}
        if step:
            stretches = {}
            for name in sorted(chance.sample(names, chance.randint(1, len(names)))):
                first = chance.choice([0, chance.randrange(len(outcomes[name]) + 1)])
                stretches[name] = days = range(first, first + chance.randint(1, 4))
                outcomes[name][first : days.stop] = [chance.choice(["0", "1", ""]) for _ in days]
        printed |= forecasts(command(job, d_csv=text(stretches)).out)
        history = History.of(load_settled("s", None, 2**30).consumed)
        rows = [
            (g, [*map(spell, range(50))].index(symbol_text(d)))
            for g, d in zip(history.groups.tolist(), history.keys.tolist(), strict=True)
        ]
        assert sorted(rows, key=lambda row: row[0]) == [(g, d) for g in names for d in range(len(outcomes[g]))]
        whole = grouped(" ".join(f"{g},{spell(d)},{outcomes[g][d]}" for g, d in rows))
        assert printed == forecasts("\n".join(batch(command, whole, job))), f"step {step}"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1,0 2,0 4,0 5,0 6,", "1,0 2,0 3,1 4,0 5,0 6,"),
        ("1,0 2,0 3,1 4,0 5,0 6,", "1,0 2,0 4,0 5,0 6,"),
        ("1,1 2, 3,0 4,", "1,1 2,1 3,0 4,"),
        ("2,1 3,0 4,", "1,1 2,1 3,0 4,"),
        ("1,a 2,b 3,a 4,", "1,a 2,b 3,a 4,c 5,"),
        ("1,a 2,b 3,c 4,", "1,a 2,b 3,a 4,"),
    ],
)
def test_a_changed_history_is_learned_again_and_the_run_says_so(command, first, second):
    command(JOB, d_csv=table(first))
    result = command(JOB, d_csv=table(second))
    lines = result.out.splitlines()[1:]
    assert lines == batch(command, table(second))[-len(lines) :]
    assert "learned again" in result.err


@pytest.mark.parametrize(
    ("window", "options", "whole"),
    [
        ("2,1", "", "1,1 2,1 4,0 5,1 6,"),
        ("2,1 3,1 4,0 5,1 6,1 7,", "", "1,1 2,1 3,1 4,0 5,1 6,1 7,"),
        ("7,", "", "1,1 2, 4,0 5,1 6, 7,"),
        ("5,1 7,", "", "1,1 2, 4,0 5,1 7,"),
        ("2,1 7,", "--append", "1,1 2,1 4,0 5,1 6, 7,"),
        ("1,0 7,", "--append", "1,0 2, 4,0 5,1 6, 7,"),
        ("2,1 7,", "--resume", "1,1 2,1 7,"),
        ("3,1", "--order-by d", "1,1 2, 3,1 4,0 5,1 6,"),
        ("3,1", "--keep-order", "1,1 2, 4,0 5,1 6, 3,1"),
    ],
)
def test_recent_rows_alone_fill_in_outcomes_and_revise_the_rows_after_them(command, window, options, whole):
    command(JOB, d_csv=table("1,1 2, 4,0 5,1 6,"))
    if options and window[0] != "1":
        assert options.split()[0] in command(JOB, 2, d_csv=table(window)).err
    lines = command(f"{JOB} {options}", d_csv=table(window)).out.splitlines()[1:]
    assert lines
    assert lines == batch(command, table(whole))[-len(lines) :]


def test_a_window_cannot_reach_past_the_limit_but_the_whole_history_can(command, monkeypatch):
    monkeypatch.setattr(limits, "REVISED_ROWS", 3)
    command(JOB, d_csv=table("1,1 2, 3,0 4,1 5,1 6,"))
    assert len(command(JOB, d_csv=table("2, 3,0 4,0 5,1 6,")).out.splitlines()) == 4
    assert "give the whole history, from '1'" in command(JOB, 2, d_csv=table("2,1 3,0 4,0 5,1 6,")).err
    whole = table("1,1 2,1 3,0 4,0 5,1 6,")
    assert command(JOB, d_csv=whole).out.splitlines()[1:] == batch(command, whole)[2:]


def test_an_old_batch_given_again_drops_none_of_the_later_ones(command):
    for rows in ("1,1 2,0", "3,0 4,1", "1,1 2,0"):
        command(JOB, d_csv=table(rows))
    assert dgprune.Predictor.load("s").rows == 4


def test_a_history_that_ends_sooner_drops_the_rows_after_it_only_when_asked(command):
    command(JOB, d_csv=table("1,1 2,0 3,1 4,1"))
    before = Path("s").read_bytes()
    assert "keeps 2 rows" in command(JOB, d_csv=table("1,1 2,0")).err
    assert Path("s").read_bytes() == before
    assert "without 2 rows" in command(f"{JOB} --resume").err
    assert dgprune.Predictor.load("s").rows == 2


def test_the_first_row_alone_is_no_whole_history(command):
    command(JOB, d_csv=table("1, 2,0 3,1 4,"))
    assert "passes over '2'" in command(JOB, 2, d_csv=table("1,1 4,1")).err
    assert command(JOB, d_csv=table("1,1")).out.splitlines() == batch(command, table("1,1 2,0 3,1 4,"))


def grouped(text):
    return table(text).replace("d,y", "g,d,y")


@pytest.mark.parametrize(
    ("window", "options", "whole"),
    [
        ("A,1,1 A,2,0 A,4,1", "", "A,1,1 A,2,0 A,4,1 C,1,1 C,2,1 C,4,"),
        ("A,4,1 A,5, C,4,0 C,5,", "", "A,1,1 A,2,0 A,4,1 A,5, C,1,1 C,2,1 C,4,0 C,5,"),
        ("C,4,0 A,4,1", "", "A,1,1 A,2,0 A,4,1 C,1,1 C,2,1 C,4,0"),
        ("A,1,0 C,2,0", "", "A,1,0 A,2,0 A,4, C,1,1 C,2,0 C,4,"),
        ("A,4,1 B,4,1 C,4,0", "", "A,1,1 A,2,0 A,4,1 B,4,1 C,1,1 C,2,1 C,4,0"),
        ("A,3,1", "--order-by d", "A,1,1 C,1,1 A,2,0 C,2,1 A,3,1 A,4, C,4,"),
        ("A,5,1 C,5,", "", "A,1,1 A,2,0 A,4, C,1,1 C,2,1 C,4, A,5,1 C,5,"),
        ("C,4,1 A,5,", "", "A,1,1 A,2,0 A,4, C,1,1 C,2,1 C,4,1 A,5,"),
        ("A,2,1", "--resume", "A,1,1 A,2,1 C,1,1 C,2,1 C,4,"),
        ("A,1,1 A,2,1", "--resume", "A,1,1 A,2,1"),
    ],
)
def test_each_group_has_its_own_window(command, window, options, whole):
    job = f"{JOB} --group g"
    printed = forecasts(command(job, d_csv=grouped("A,1,1 A,2,0 A,4, C,1,1 C,2,1 C,4,")).out)
    printed |= forecasts(command(f"{job} {options}", d_csv=grouped(window)).out)
    expected = forecasts("\n".join(batch(command, grouped(whole), job)))
    assert {t: printed[t] for t in expected} == expected
    assert command(job, d_csv=grouped(whole)).err == ""


@pytest.mark.parametrize(
    ("window", "message"), [("B,1,1 B,4,1", "over '2' of group 'B'"), ("A,2,1", "'3' of group 'A'")]
)
def test_a_refused_window_names_the_group(command, window, message):
    command(f"{JOB} --group g", d_csv=grouped("A,1,1 A,3,0 B,1,1 B,2,1 B,4,1"))
    assert message in command(f"{JOB} --group g", 2, d_csv=grouped(window)).err


def test_a_rerun_prints_each_groups_open_rows_and_names_groups_that_share_keys(command):
    first = command(f"{JOB} --group g", d_csv=grouped("A,1,1 A,2, B,1,0 B,2,")).out.splitlines()
    assert [line.split(",")[-1] for line in first] == list("gAABB")
    assert command(f"{JOB} --group g").out.splitlines() == first[::2]


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        ("2024.1 2024.2 2024.9", "2024.10 2024.11", 5),
        ("2024.1 2024.2 2024.9", "2024.9 2024.10", 4),
        ("2024.8 2024.9", "2024.10", 3),
        ("1.1 3.7 2.2", "1.10", 4),
        ("0.25 0.5 0.75", "0.50 0.75 1.00", 4),
        ("0.10 0.20 0.90", "0.9 1", 4),
        ("2024-01 2024-02 2024-03", "Jan-24 Feb-24 Mar-24 Apr-24", 4),
        ("Mar-30 Mar-31", "Apr-01", 3),
    ],
)
def test_keys_that_differ_stay_apart_and_respelled_ones_do_not(command, first, second, rows):
    for keys in (first, second):
        command(JOB, d_csv=table(" ".join(f"{key},1" for key in keys.split())))
    assert dgprune.Predictor.load("s").rows == rows


@pytest.mark.parametrize(("a", "b"), [("1.1", "1.10"), ("01", "1")])
def test_groups_that_differ_in_a_zero_stay_apart(command, report, a, b):
    job, whole = f"{JOB} --group g", grouped(f"{a},1,1 {a},2,0 {b},1,0 {b},2,1")
    assert report("markov:1 d.csv --group g --order-by d", d_csv=whole)["read"]["sequences"] == 2
    command(job, d_csv=whole.replace(f"{b},2,1\n", ""))
    assert command(job, d_csv=grouped(f"{b},2,1")).out.splitlines()[1] == f"{batch(command, whole, job)[-1]},{b}"


def test_a_pipe_that_runs_backwards_saves_nothing(command, monkeypatch):
    text = table("2024-01-03,1 2024-01-02,0 2024-01-01,0")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert "newer to older" in command(JOB.replace("d.csv", "-"), 2).err
    assert not Path("s").exists()


def test_a_window_without_an_experts_column_is_told_what_to_do(command):
    job = JOB.replace("markov:1", "seg")
    command(job, d_csv="d,a,b,y\n1,0.2,0.6,1\n2,0.3,0.7,0\n")
    assert "d.csv: it has no column 'b'" in command(job, 2, d_csv="d,a,y\n3,0.2,1\n").err


def test_a_half_written_last_line_is_completed(command):
    job = "predict seg d.csv --key d --state s"
    command(job, d_csv="d,a,b,y\n1,500,520,510\n2,490,530,5")
    whole = "d,a,b,y\n1,500,520,510\n2,490,530,505\n3,480,540,\n"
    assert command(job, d_csv=whole).out.splitlines()[1:] == batch(command, whole, job)[2:]


@pytest.mark.parametrize("window", [False, True])
def test_each_group_gets_a_new_row_under_the_same_key(command, window):
    job, first, new = f"{JOB} --group g", "d,g,y\n1,a,1\n2,a,0\n1,b,0\n2,b,0\n", "3,a,1\n3,b,\n"
    command(job, d_csv=first)
    lines = command(job, d_csv=f"d,g,y\n{new}" if window else first + new).out.splitlines()
    assert [line[:-2] for line in lines[1:]] == batch(command, first + new, job)[5:]


def test_a_group_goes_on_under_another_spelling(command):
    job = f"{JOB} --group g"
    command(job, d_csv="d,g,y\n1,01,1\n2,02,0\n3,01,1\n")
    lines = command(job, d_csv="d,g,y\n4,1,1\n5,2,\n").out.splitlines()
    assert lines[1:] == batch(command, "d,g,y\n1,1,1\n2,2,0\n3,1,1\n4,1,1\n5,2,\n", job)[4:]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d 00:00:00", "%Y%m%d"])
def test_respelled_dates_are_no_new_rows(command, form):
    job = f"predict {EXAMPLES / 'rain.dg'} d.csv --key date --state s"
    weather = pd.read_csv(EXAMPLES / "seattle-weather.csv")
    command(job, d_csv=weather.to_csv(index=False))
    weather["date"] = pd.to_datetime(weather["date"]).dt.strftime(form)
    for rows in (weather, weather[-40:]):
        assert command(job, d_csv=rows.to_csv(index=False))[1:] == ("date,t,p,y,loss\n", "")


@pytest.mark.parametrize("rows", [5, 6000])
def test_times_in_any_unit_zone_or_file_are_the_same_keys(command, rows):
    times = pd.date_range("2024-03-30", periods=rows, freq="61s", tz="Europe/Paris")
    frame = pd.DataFrame({"d": times.as_unit("ns"), "y": np.arange(rows) % 3 == 0})
    frame.to_parquet("d.parquet")
    assert len(command(JOB.replace("csv", "parquet")).out.splitlines()) == rows + 1
    frame.assign(d=times.as_unit("us").tz_convert("UTC")).to_parquet("d.parquet")
    assert len(command(JOB.replace("csv", "parquet")).out.splitlines()) == 1
    assert len(command(JOB, d_csv=frame.to_csv(index=False)).out.splitlines()) == 1


def test_keys_that_cannot_be_recognised_are_refused(command):
    command(JOB, d_csv=table("2024-02-01,1 2024-02-02,0 2024-02-03,1"))
    assert "spell them as before" in command(JOB, 2, d_csv=table("45323,1 45324,0 45325,1")).err
    assert "--dates" in command(JOB, 2, d_csv=table("03/02/2024,1 04/02/2024,")).err
    assert len(command(f"{JOB} --dates dmy").out.splitlines()) == 2


def test_a_history_under_other_names_is_refused(command):
    bits = np.random.default_rng(0).integers(0, 2, 50)
    command(JOB, d_csv=table(" ".join(f"run{number},{y}" for number, y in enumerate(bits))))
    renamed = table(" ".join(f"RUN-{number},{y}" for number, y in enumerate(bits)))
    assert "under other keys" in command(JOB, 2, d_csv=renamed).err


@pytest.mark.parametrize(("rows", "message"), [("c,1 c,1", "twice"), ("a,1 b,0 a,1", "twice"), ("c,1 ,1", "empty")])
def test_a_key_that_is_there_twice_or_is_empty_is_refused(command, rows, message):
    command(JOB, d_csv=table("a,1 b,0"))
    before = Path("s").read_bytes()
    assert message in command(JOB, 2, d_csv=table(rows)).err
    assert "--key d" in command("predict markov:1 d.csv --state s", 2).err
    assert Path("s").read_bytes() == before


@pytest.mark.parametrize("options", ["", "--group g"])
def test_a_pipe_that_arrives_line_by_line_is_revised_like_a_file(command, monkeypatch, options):
    monkeypatch.setattr(limits, "REVISED_ROWS", 4)
    monkeypatch.setattr(sources, "BLOCK", 5)
    rows = [f"{number},{number // 7},{number * number % 5 % 2}" for number in range(30)]
    for first, end, changed in ((0, 9, None), (0, 15, 2), (12, 22, 13), (22, 30, None)):
        if changed:
            rows[changed] = rows[changed][:-1] + str(1 - int(rows[changed][-1]))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(["d,g,y", *rows[first:end]]).encode())))
        lines = command(f"{JOB.replace('d.csv', '-')} {options}").out.splitlines()[1:]
        assert lines == batch(command, "\n".join(["d,g,y", *rows[:end]]), f"{JOB} {options}")[1 + (changed or first) :]


def test_a_full_tree_keeps_its_keys_and_can_go_on(command):
    bits = np.random.default_rng(0).integers(0, 2, 30_000)
    job, text = "predict vlmm:40 d.csv --key d --state s", table(" ".join(f"{d},{y}" for d, y in enumerate(bits)))
    stopped = command(f"{job} --memory 1M", 2, d_csv=text).out.splitlines()
    assert stopped + command(job).out.splitlines()[1:] == batch(command, text, job)


def test_rounds_learned_in_python_are_never_thrown_away(command):
    command(JOB, d_csv=table("1,1 2,0"))
    predictor = dgprune.Predictor.load("s")
    predictor.update(1)
    predictor.save("s")
    assert command(JOB, d_csv=table("1,1 2,0 3,1")).out.splitlines()[1].startswith("3,3,")
    assert "in Python" in command(JOB, 2, d_csv=table("1,0 2,0 3,1")).err


def test_day_first_dates_in_the_recent_rows_keep_their_meaning(command, monkeypatch):
    monkeypatch.setattr(limits, "REVISED_ROWS", 2)
    Path("g.dg").write_text("node s = learn if month(d) == 2 then a else b\nnode a = learn\nnode b = learn")
    job, rows = JOB.replace("markov:1", "g.dg"), "31/01/2024,0 01/02/2024,1 03/02/2024,1"
    command(job, d_csv=table(rows))
    assert (
        command(job, d_csv=table("02/13/2024,")).out.split(",")[-3]
        == batch(command, table(f"{rows} 13/02/2024,"), job)[-1].split(",")[2]
    )


@pytest.mark.parametrize(
    "runs",
    [
        ["y\n1\n0\nNA", "y\n1\n0\n1\nNA"],
        ["y\n1\n0\n0", "y\n0\n1", "y\n0\n1"],
        ["y\n1\n0\n0", "y\n0\n1\n1", "y\n1\n1", "y\n0\n1\n1"],
    ],
)
def test_without_a_key_a_repeat_is_refused(command, runs):
    job = "predict markov:1 d.csv --state s"
    for text in runs[:-1]:
        command(job, d_csv=text)
    before, refused = Path("s").read_bytes(), command(job, 2, d_csv=runs[-1])
    assert ("--append" in refused.err, refused.out, Path("s").read_bytes()) == (True, "", before)
    command(f"{job} --append")


def test_without_a_key_a_rolling_window_or_a_corrected_history_is_refused(command):
    bits, job = "".join(map(str, np.random.default_rng(0).integers(0, 2, 300))), "predict vlmm:2 d.txt --state s"
    command(job, d_txt=bits[:200])
    for text in (bits[100:], str(1 - int(bits[0])) + bits[1:]):
        assert "latest rounds" in command(job, 2, d_txt=text).err
    command(job, d_txt=bits[200:])


@pytest.mark.parametrize("name", sorted(json.loads((OLD_JOBS / "runs.json").read_text())))
def test_a_job_of_format_1_goes_on_as_it_did(command, name):
    case = json.loads((OLD_JOBS / "runs.json").read_text())[name]
    shutil.copy(OLD_JOBS / f"{name}.v1", "s")
    for text, expected in case["runs"]:
        result = command(case["command"], d_csv=text, g_dg=case["graph"])
        assert pd.read_csv(io.StringIO(result.out)).to_numpy(float) == pytest.approx(
            pd.read_csv(io.StringIO(expected)).to_numpy(float), rel=1e-12, nan_ok=True
        )


def test_a_job_of_format_1_goes_back_to_an_old_group_only_with_its_whole_history(command):
    case, row = json.loads((OLD_JOBS / "runs.json").read_text())["groups-ensemble"], "999,p,0.5,0.5,1\n"
    shutil.copy(OLD_JOBS / "groups-ensemble.v1", "s")
    assert "give the whole history" in command(case["command"], 2, d_csv=f"d,g,a,b,y\n{row}").err
    whole = case["history"] + row
    assert command(case["command"], d_csv=whole).out.splitlines() == batch(command, whole, case["command"])
    assert command(case["command"], d_csv="d,g,a,b,y\n1000,p,0.5,0.5,1\n").out.count("\n") == 2


@pytest.mark.parametrize("name", ["graph", "experts"])
def test_a_job_of_format_1_notices_a_corrected_cell_in_its_whole_history(command, name):
    case = json.loads((OLD_JOBS / "runs.json").read_text())[name]
    shutil.copy(OLD_JOBS / f"{name}.v1", "s")
    text = case["runs"][0][0].replace(",0.9,", ",0.1,", 1)
    assert command(case["command"], d_csv=text, g_dg=case["graph"]).out.splitlines() == batch(
        command, text, case["command"]
    )


@pytest.mark.parametrize("model", ["g.dg", "auto --outcome 'rain > 0'", "seg --outcome rain"])
def test_a_daily_job_with_retries_equals_one_batch_run(command, model):
    random = np.random.default_rng(0)
    days = [f"day {day},{random.integers(9)},{random.integers(9)},{random.integers(4)}" for day in range(31)]
    batch = command(
        f"predict {model} d.csv --key date", g_dg=GRAPH, d_csv="\n".join(["date,a,b,rain", *days])
    ).out.splitlines()
    for day in range(1, 31):
        table = "\n".join(["date,a,b,rain", *days[:day], days[day][:-1]])
        _, today, tomorrow = command(f"predict {model} d.csv --key date --state s", d_csv=table).out.splitlines()
        assert (today, tomorrow.split(",")[:3]) == (batch[day], batch[day + 1].split(",")[:3])
        if day % 4 == 0:
            assert command(f"predict {model} d.csv --key date --state s").out.splitlines()[1:] == [tomorrow]
    assert dgprune.Predictor.load("s").rows == 30


def test_without_a_key_consumed_data_is_refused_skipped_or_appended_as_asked(command):
    whole = command("predict vlmm:2 w.txt", w_txt="ABC" + "ABCCA" + "CB" + "ABCABCCACB").out.splitlines()
    command("predict vlmm:2 a.txt --state s", a_txt="ABC")
    refused = command("predict vlmm:2 b.txt --state s", 2, b_txt="ABCCA")
    assert ("--append" in refused.err, refused.out) == (True, "")
    assert command("predict vlmm:2 b.txt --state s --append").out.splitlines()[1:] == whole[4:9]
    assert "--resume needs" in command("predict vlmm:2 c.txt --state s --resume", 2, c_txt="B" * 20).err
    assert command("predict vlmm:2 c.txt --state s --resume", c_txt="ABCABCCACB").out.splitlines()[1:] == whole[9:11]


def test_groups_carry_on_across_runs(command):
    rows = [f"{number},{number // 4},{number % 3 % 2}" for number in range(12)]
    batch = command("predict vlmm:2 d.csv --key k --group g", d_csv="\n".join(["k,g,y", *rows])).out.splitlines()
    parts = [
        command("predict vlmm:2 d.csv --key k --group g --state s", d_csv="\n".join(["k,g,y", *rows[:end]])).out
        for end in (6, 8, 12)
    ]
    assert [line for part in parts for line in part.splitlines()[1:]] == batch[1:]


def test_python_and_the_command_take_turns_on_one_state(command, folder):
    command("predict markov:1 a.csv --key d --group g --state s", a_csv="g,d,y\nA,1,1\nA,2,\nB,1,0\nB,2,\n")
    (folder / "b.csv").write_text("g,d,y\nA,2,1\nA,3,0\nB,2,0\n")
    new = dgprune.predict("markov:1", folder / "b.csv", key="d", group="g", state=folder / "s")
    whole = dgprune.evaluate("markov:1", sequences=[[1, 1, 0], [0, 0]])
    assert (new.p.tolist(), new.losses.tolist()) == (whole.p[new.t].tolist(), whole.losses[new.t].tolist())
    assert {("A", "2"), ("A", "3"), ("B", "2")} <= set(zip(new.groups, map(str, new.keys), strict=True))
    assert dgprune.Predictor.load("s").report().loss == whole.loss


def test_predict_says_that_it_takes_files():
    with pytest.raises(dgprune.DataError, match="takes files"):
        dgprune.predict("vlmm:1", [0, 1, 1])
