"""Saved states on the command line: keeping one, reporting on it, drawing, sampling and scoring."""

import csv
import io
import json
import pickle
import tracemalloc
from collections import Counter

import naive_scoring
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dgprune
from dgprune.files import sources

from helpers import EXAMPLES, close

WEATHER = f"{EXAMPLES / 'rain.dg'} {EXAMPLES / 'seattle-weather.csv'}"
LOG = "user,event\nann,in\nbo,in\nann,buy\nbo,out\nann,out\n"


def rows(result):
    return list(csv.DictReader(io.StringIO(result.out)))


def column(result, name):
    return [row[name] for row in rows(result)]


@pytest.fixture
def genes(command):
    command("report markov:2 train.fa --save genes.state", train_fa=">a\nACGTACGTACGT\n>b\nACGTAACC\n")
    return "genes.state"


@pytest.mark.parametrize("model", ["vlmm:3", "auto", "ctw:2 --last 3", "markov:1 --delay 1 --warmup 1"])
def test_a_state_reports_as_one_run_on_all_the_files_would(model, report, command, folder):
    first = report(f"{model} a.txt --save s.state", a_txt="ABCABCAABBC", b_txt="CCABAB")
    saved = (folder / "s.state").read_bytes()
    assert report("s.state") | {"read": None} == first | {"read": None}
    both = report(f"{model} a.txt b.txt") | {"read": None}
    assert report("s.state b.txt --save other.state") | {"read": None} == both
    assert "includes the 11 rounds in s.state" in command("report s.state b.txt --html page.html").err
    assert (folder / "s.state").read_bytes() == saved
    command("report s.state b.txt --save s.state")
    assert report("s.state") | {"read": None} == report("other.state") | {"read": None} == both


def test_a_state_keeps_its_outcome_and_groups(report):
    options = "--outcome event --group user"
    report(f"markov:1 log.csv {options} --save s.state", log_csv=LOG)
    both = report(f"markov:1 log.csv log.csv {options}")["loss"]
    assert report("s.state log.csv")["loss"] == report(f"s.state log.csv {options}")["loss"] == both


def test_predict_goes_on_from_what_report_saved(command):
    command("report vlmm:2 a.txt --save s.state", a_txt="0110101", b_txt="011", ab_txt="0110101011")
    assert rows(command("predict vlmm:2 b.txt --state s.state")) == rows(command("predict vlmm:2 ab.txt"))[7:]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report genes.state train.fa --set alpha=2", "cannot be changed"),
        ("report genes.state train.fa --alphabet ACGTN", "another alphabet"),
        ("report genes.state train.fa --warmup 2", "trained with no --warmup"),
        ("report genes.state train.fa --delay 2", "trained with no --delay"),
        ("report genes.state bad.txt --save genes.state", "not in the alphabet"),
        ("report genes.state train.fa --rules 1 --save genes.state", "no penalty prunes"),
        ("report markov:1 train.fa --save train.fa", "would overwrite"),
        ("report markov:1 train.fa --save bad.txt", "not a state file"),
        ("report markov:1 train.fa --save nowhere/s.state", "folder does not exist"),
        ("report markov:1", "Missing argument"),
        ("report vlmm:1 train.fa --transitions t.csv", "goes with markov:K"),
        ("predict genes.state train.fa", "after --state"),
        ("draw genes.state genes.state", "would overwrite"),
        ("simulate genes.state -n 3 -o genes.state", "would overwrite"),
        ("simulate genes.state -n 3 --prefix AAZ", "in the prefix, the outcome 'Z' is not in the alphabet"),
        ("simulate auto -n 3", "report --save"),
        ("score train.fa genes.state genes.state", "given twice"),
        ("score genes.state train.fa", "give the data first"),
        ("score train.fa bad.txt", "bad.txt is damaged, or is not a dgprune state file"),
        ("report absent.state", "there is no absent.state"),
        ("report genes.state empty.txt --save genes.state", "empty"),
        ("report genes.state train.fa --outcome z", "another outcome"),
        ("report markov:1 train.fa --save s.dg", "taken for a model's name"),
        ("report markov:1 train.fa --transitions bad.txt", "not a .csv file"),
        ("score empty.txt genes.state", "empty"),
    ],
)
def test_a_refusal_leaves_the_files_alone(line, message, genes, command, folder):
    before = (folder / genes).read_bytes()
    assert message in command(line, code=2, bad_txt="ACGTZ", empty_txt="").err
    assert ((folder / genes).read_bytes(), (folder / "bad.txt").read_text()) == (before, "ACGTZ")


@pytest.mark.parametrize("model", ["vlmm:2", "auto"])
def test_train_learns_as_evaluate_and_the_command_do(model, command, folder):
    sequences = ["ABCAB", "CAB"]
    predictor = dgprune.train(model, sequences=sequences)
    assert predictor.report().to_dict() == dgprune.evaluate(model, sequences=sequences).to_dict()
    command(f"report {model} a.txt --format lines --save s.state", a_txt="\n".join(sequences))
    for saved in ("s.state", folder / "s.state"):
        assert dgprune.score(saved, "CABBA")["loss"] == dgprune.score(predictor, "CABBA")["loss"]
        assert dgprune.simulate(saved, 20, seed=0).tolist() == dgprune.simulate(predictor, 20, seed=0).tolist()


def test_a_state_keeps_all_of_a_long_end(report, monkeypatch):
    monkeypatch.setattr("dgprune.runs.scorer._MOST_WAITING", 10)
    first = report("markov:1 a.txt --last 90% --save s.state", a_txt="011" * 50_000)
    assert report("s.state")["last"] == first["last"]


def test_a_state_without_hindsight_scores_but_does_not_report(command):
    dgprune.train("vlmm:2", "0110", hindsight=False).save("s.state")
    assert column(command("score a.txt s.state", a_txt="011"), "rounds") == ["3"]
    for line in ("report s.state", "draw s.state"):
        assert "hindsight=False" in command(line, code=2).err


def test_a_file_with_a_models_name_does_not_hide_the_model(genes, report, folder):
    (folder / genes).rename("auto")
    assert report("auto a.txt", a_txt="011")["rounds"] == 3
    assert report("./auto")["model"] == "markov:2"


def test_a_state_is_drawn_with_what_it_learned(command):
    command("report vlmm:8 a.txt --save tree.state", a_txt="001" * 50)
    assert "50 rounds" in command("draw tree.state").out
    command(f"report {WEATHER} --save rain.state")
    assert "%" in command("draw rain.state").out
    command("report auto a.txt --save auto.state")
    assert "auto is not a graph" in command("draw auto.state", code=2).err


@pytest.mark.parametrize(("model", "alphabet"), [("vlmm:3", "01"), ("ctw:3", "ABC"), ("auto", "01"), ("auto", "ABC")])
def test_each_draw_follows_the_forecast_that_scoring_uses(model, alphabet):
    predictor = dgprune.Predictor(model, alphabet=alphabet)
    predictor.run(np.random.default_rng(0).choice(list(alphabet), 30).repeat(2))
    before, history = pickle.dumps(predictor), list(alphabet[::-1])
    sample = dgprune.simulate(predictor, 25, seed=3, prefix=history)
    for symbol, draw in zip(sample, np.random.default_rng(3).random(25), strict=True):
        ways = dgprune.score(predictor, sequences=[[*history, each] for each in alphabet])["loss"]
        p = np.exp(-ways) / np.exp(-ways).sum()
        assert str(symbol) == alphabet[int(draw < p[1]) if len(p) == 2 else np.searchsorted(p.cumsum(), draw)]
        history.append(str(symbol))
    assert pickle.dumps(predictor) == before


def test_a_long_sample_keeps_the_learned_rates():
    predictor = dgprune.Predictor("markov:0")
    predictor.run([1, 1, 1, 0])
    assert dgprune.simulate(predictor, 600_000, seed=0).mean() == pytest.approx(0.7, abs=0.003)


def test_the_command_samples_after_a_prefix(command):
    command("report auto a.txt --save s.state", a_txt="sun rain snow " * 500)
    assert command("simulate s.state -n 4 --prefix 'sun rain'").out.split() == ["snow", "sun", "rain", "snow"]
    flip = "node n = 0.5 if y[-1] then a else b\nnode a = 0\nnode b = 1"
    assert command("simulate flip.dg -n 3 --prefix 1", flip_dg=flip).out.split() == ["0", "1", "0"]


def test_a_trained_graph_is_sampled_on_the_rows_of_a_table(command):
    table = "a,y\n" + "0,0\n5,1\n" * 500
    command("report g.dg t.csv --save s.state", g_dg="node n = none if a > 1 then vlmm(0) else vlmm(0)", t_csv=table)
    assert command("simulate s.state new.csv", new_csv="a\n7\n7\n0\n").out.split() == ["1", "1", "0"]
    assert "which a prefix does not have" in command("simulate s.state new.csv --prefix 1", code=2).err


def test_an_auto_with_a_forest_is_sampled_and_scored_on_the_rows_of_a_table(command):
    values = np.random.default_rng(0).choice([0, 5], 1500)
    table = "a,y\n" + "".join(f"{a},{int(a > 0)}\n" for a in values)
    command("report auto t.csv --known all --save s.state", t_csv=table)
    assert command("simulate s.state new.csv", new_csv="a\n5\n5\n0\n5\n").out.split() == ["1", "1", "0", "1"]
    assert "has learned from 'a'; give a table" in command("simulate s.state -n 3", code=2).err
    scores = command("score new.csv s.state", new_csv="a,y\n5,1\n0,0\n0,1\n5,1\n")
    assert column(scores, "worst_position") == ["2"]
    assert "known column 'a'" in command("score new.csv s.state", code=2, new_csv="b,y\n5,1\n").err
    command(f"report auto {EXAMPLES / 'seattle-weather.csv'} --outcome 'wind > 3' --save wind.state")
    refusal = command(f"simulate wind.state {EXAMPLES / 'seattle-weather.csv'}", code=2).err
    assert "earlier rows of 'wind'" in refusal


@pytest.mark.parametrize("options", [{"model": "markov:1", "delay": 1}, {"model": "bayes"}, {"model": "lookup:1"}])
def test_what_cannot_be_sampled_is_refused(options):
    with pytest.raises(dgprune.ModelError, match="sampled"):
        dgprune.simulate(dgprune.Predictor(**options), 3)


@pytest.mark.parametrize(
    ("name", "text", "options", "ids"),
    [
        ("new.fa", ">x one\nACG\nT\n>empty\n>=y\nTTNG\n", "", ["x", "'=y"]),
        ("new.fq", "@x one\nACGT\n+\nIIII\n@y,z\nTTNG\n+\nIIII\n", "", ["x", "y,z"]),
        ("new.txt", "A C G T\n\nT T NA G\n", "--format lines", ["1", "3"]),
        ("new.csv", "who,y\n7,A\n8,T\n8,T\n7,C\n7,G\n8,\n8,G\n7,T\n", "--group who", ["7", "8"]),
        ("new.csv", "id,a,b,c,d\nx,A,C,G,T\ny,T,T,,G\n", "--outcome a..d", ["x", "y"]),
        ("new.csv", "a,b,c,d\nA,C,G,T\nT,T,,G\n", "--outcome a..d", ["1", "2"]),
    ],
)
def test_each_format_gives_its_ids_and_the_same_scores(name, text, options, ids, genes, command, folder):
    (folder / name).write_text(text)
    result = command(f"score {name} {genes} {options}")
    expected = dgprune.score(genes, sequences=["ACGT", ["T", "T", None, "G"]])
    assert list(rows(result)[0]) == list(expected)
    assert column(result, "id") == ids
    assert list(map(float, column(result, "loss"))) == expected["loss"].tolist()
    predicted = rows(command(f"predict markov:0 {name} {options} --alphabet ACGT --ids"))
    for each in ids:
        assert [row["position"] for row in predicted if row["id"] == each] == list("0123")


@pytest.mark.parametrize("window", ["", "--window 7"])
@pytest.mark.parametrize("form", ["fasta", "lines", "groups"])
def test_where_blocks_end_changes_nothing(form, window, genes, command, monkeypatch):
    random = np.random.default_rng(0)
    reads = ["".join(random.choice(list("ACGT"), length)) for length in random.integers(1, 300, 20)]
    cells = [f"g{n},{read[t]}\n" for t in range(300) for n, read in enumerate(reads) if t < len(read)]
    text, options = {
        "fasta": ("".join(f">read{n} of many\n{read}\n" for n, read in enumerate(reads)), ""),
        "lines": ("\n".join(reads), "--format lines"),
        "groups": ("who,y\n" + "".join(cells), "--group who"),
    }[form]
    lines = f"score new.txt {genes} {options} {window}", f"predict markov:1 new.txt {options} --ids"
    whole = [command(line, new_txt=text).out for line in lines]
    monkeypatch.setattr(sources, "BLOCK", 100)
    assert [command(line).out for line in lines] == whole


def test_the_command_classifies_and_names_unseen_symbols(genes, command):
    command("report auto runs.txt --save runs.state", runs_txt="TTTTTTGGGGGG" * 5)
    result = command(f"score new.fa {genes} runs.state", new_fa=">x\nACGTACGT\n>y\nTTTTGG\n>z\nNN\n")
    assert column(result, "best") == ["genes", "runs", ""]
    assert list(rows(result)[0])[-2:] == ["loss_genes", "loss_runs"]
    assert result.out.splitlines()[-1] == "z,0,0,,0,,,,,0,0"
    assert result.err == "runs never saw 'A' (2), 'C' (2); each such round, 4 in all, is charged a loss of 30.00\n"


def test_a_log_and_lines_score_alike_whichever_the_state_learned_from(command):
    command("report markov:1 log.csv --outcome event --group user --save log.state", log_csv=LOG)
    command("report markov:1 lines.txt --format lines --save lines.state", lines_txt="in buy out\nin out\n")
    lines = (
        "log.csv log.state",
        "log.csv lines.state --outcome event --group user",
        "lines.txt log.state --format lines",
        "lines.txt lines.state --format lines",
    )
    assert len({tuple(column(command(f"score {line}"), "loss")) for line in lines}) == 1
    assert "differ in their outcome" in command("score log.csv log.state lines.state", code=2).err


def test_a_table_is_scored_with_the_columns_and_the_days_of_its_training(command):
    command(f"report {WEATHER} --delay date --save s.state")
    result = command(f"score {EXAMPLES / 'seattle-weather.csv'} s.state --window 365")
    expected = dgprune.score("s.state", X=pd.read_csv(EXAMPLES / "seattle-weather.csv"), window=365)
    assert list(map(float, column(result, "loss"))) == expected["loss"].tolist()
    assert column(result, "start") == ["0", "365", "730", "1095", "1460"]
    assert set(column(result, "worst_symbol")) <= {"0", "1"}


def test_predict_adds_ids_only_when_asked(command):
    plain = command("predict markov:1 a.txt b.txt", a_txt="011", b_txt="10").out.splitlines()
    assert plain[0] == "t,p,y,loss"
    ends = ["id,position", "1,0", "1,1", "1,2", "2,0", "2,1"]
    with_ids = command("predict markov:1 a.txt b.txt --ids").out.splitlines()
    assert with_ids == [f"{line},{end}" for line, end in zip(plain, ends, strict=True)]
    assert dgprune.predict("markov:1", ["a.txt", "b.txt"], ids=True).positions.tolist() == [0, 1, 2, 0, 1]


def test_positions_count_the_rows_that_resume_skips(command):
    command("predict markov:1 a.txt --state s.state", a_txt="011")
    assert column(command("predict markov:1 a.txt --state s.state --resume --ids", a_txt="01100"), "position") == [
        "3",
        "4",
    ]
    assert "--ids does not go" in command("predict markov:1 a.txt --state s.state --key k --ids", code=2).err


@pytest.mark.parametrize(("symbols", "top"), [(2, 1), (2, 5), (5, 3), (200, 4)])
def test_the_top_symbols_are_the_likeliest_and_ties_go_to_the_earlier(symbols, top, command, monkeypatch):
    text = " ".join(f"s{n}" for n in [*range(symbols), *np.random.default_rng(0).integers(0, symbols, 300)])
    command("check auto", a_txt=text)
    whole = dgprune.predict("markov:1", "a.txt")
    monkeypatch.setattr("dgprune.jobs.runs._MOST_CELLS", 7 * symbols)
    p = np.column_stack([1 - whole.p, whole.p]) if symbols == 2 else whole.p
    order, result = np.argsort(-p, kind="stable")[:, :top], dgprune.predict("markov:1", "a.txt", top=top)
    assert np.array_equal(result.top, np.array(whole.alphabet)[order])
    assert np.array_equal(result.p, np.take_along_axis(p, order, 1))
    assert np.array_equal(result.losses, whole.losses)
    printed = command(f"predict markov:1 a.txt --top {top}")
    assert list(rows(printed)[0])[:3] == ["t", "top1", "top1_p"]
    assert column(printed, f"top{order.shape[1]}") == result.top[:, -1].tolist()


def test_top_holds_a_bounded_block_of_forecasts(folder):
    (folder / "a.txt").write_text(" ".join(f"s{n}" for n in np.random.default_rng(0).integers(0, 250, 40_000)))
    dgprune.predict("markov:0", "a.txt", top=1)
    tracemalloc.start()
    dgprune.predict("markov:0", "a.txt", top=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 250 * 8 / 2


def test_top_is_refused_for_real_outcomes(command):
    assert "real numbers" in command("predict seg a.csv --top 2", code=2, a_csv="y,a\n1.5,2\n").err


@given(
    st.integers(0, 4) | st.just(40),
    st.sampled_from([2, 3, 20]),
    st.lists(st.lists(st.none() | st.integers(0, 19), min_size=1, max_size=60), min_size=1, max_size=4),
    st.sampled_from(["", ",discount=0.5"]),
)
def test_the_transitions_equal_a_count_by_hand(order, symbols, numbers, setting):
    sequences = [[None if n is None else str(n % symbols) for n in sequence] for sequence in numbers]
    table = dgprune.evaluate(f"markov:{order}{setting}", sequences=sequences, alphabet=range(symbols)).transitions()
    assert list(table) == [*(f"y[-{lag}]" for lag in range(order, 0, -1)), "y", "count", "rate"]
    counts, totals = naive_scoring.transition_counts(sequences, order), Counter()
    for step, count in counts.items():
        totals[step[:-1]] += count
    steps = sorted(counts, key=lambda step: [-1 if symbol is None else int(symbol) for symbol in step])
    expected = [(*step, counts[step], close(counts[step] / totals[step[:-1]])) for step in steps]
    assert list(zip(*table.values(), strict=True)) == expected


def test_the_command_writes_the_transitions(command, folder):
    command("report markov:1 a.txt --separator '>' --save s.state --transitions t.csv", a_txt="=ad > buy\n=ad > =ad\n")
    expected = "y[-1],y,count,rate\n,'=ad,2,1\n'=ad,'=ad,1,0.5\n'=ad,buy,1,0.5\n"
    assert (folder / "t.csv").read_text() == expected
    assert json.loads(command("report s.state --transitions again.csv --json").out)["rounds"] == 4
    assert (folder / "again.csv").read_text() == expected
