"""What a file is, and the line that says so."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import textwrap
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

import dgprune
from dgprune.files import sources

from helpers import DGPRUNE, EXAMPLES

RAIN = EXAMPLES / "rain.dg"
WEATHER = pd.read_csv(EXAMPLES / "seattle-weather.csv")
VISITS = [["Paid Search", "Email", "Direct"], ["Email", "Direct"]]


def shape(summary):
    return summary["read"]["sequences"], summary["rounds"], summary["alphabet"]


def write_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("days")
    for row in (["Seattle"], [], list(WEATHER), *WEATHER.assign(date=pd.to_datetime(WEATHER.date)).to_numpy().tolist()):
        sheet.append(row)
    book.save(path)


def write_parts(path):
    Path(path).mkdir()
    Path(path, "_SUCCESS").touch()
    for number in range(12):
        WEATHER[125 * number : 125 * number + 125].to_parquet(f"{path}/part-{number}.parquet")


WRITERS = {
    "d.jsonl": lambda path: WEATHER.to_json(path, orient="records", lines=True),
    "records.txt": lambda path: WEATHER.to_json(path, orient="records", lines=True),
    "d.xlsx": write_workbook,
    "parts": write_parts,
    "by-year.parquet": lambda path: WEATHER.assign(year=WEATHER.date.str[:4]).to_parquet(path, partition_cols=["year"]),
    "d.csv.bgz": lambda path: Path(path).write_bytes(
        b"".join(map(gzip.compress, WEATHER.to_csv().encode().partition(b"2014")))
    ),
    "d.csv.bz2": lambda path: Path(path).write_bytes(bz2.compress(WEATHER.to_csv().encode())),
    "d.csv.xz": lambda path: Path(path).write_bytes(lzma.compress(WEATHER.to_csv().encode())),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_table_gives_the_same_result(report, name):
    WRITERS[name](name)
    assert report(f"{RAIN} {name}")["loss"] == dgprune.evaluate(RAIN, X=WEATHER).loss


def test_a_workbook_with_two_fitting_sheets_needs_one_named(command, report):
    with pd.ExcelWriter("d.xlsx") as book:
        WEATHER[:10].to_excel(book, sheet_name="old")
        WEATHER[:20].to_excel(book, sheet_name="new")
    assert "--sheet" in command(f"report {RAIN} d.xlsx", 2).err
    assert report(f"{RAIN} d.xlsx --sheet new")["rounds"] == 20


def test_json_lines_may_leave_fields_out_but_must_be_objects(command, report, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 8)
    lines = '{"y": 1, "a": 0.9}\n\n{"y": 0, "b": 0.2}\n{"a": 0.7}\n'
    assert report("sbayes d.jsonl", d_jsonl=lines)["next"] == 0.7
    assert "line 5 is not a JSON object" in command("report sbayes d.jsonl", 2, d_jsonl=lines + "[1]\n").err


@pytest.mark.parametrize(
    ("encoding", "text"), [("utf-16", "x\ty\r\n1\tbl\xe5\r\n2\tr\xf8d\r\n"), ("windows-1252", "y\nbl\xe5\nr\xf8d")]
)
def test_another_encoding_is_named_and_then_read(command, report, encoding, text):
    assert "--encoding" in command("report markov:0 d.csv", 2, d_csv=text.encode(encoding)).err
    assert report(f"markov:0 d.csv --encoding {encoding}")["alphabet"] == ["bl\xe5", "r\xf8d"]


@pytest.mark.parametrize("options", ["", "--outcome y"])
@pytest.mark.parametrize(
    "text", ["x\ty\n5\train\n6\tsun\n7\tsun\n", "y\nrain\nsun\nsun\n", "A log\nx;Y\n5;rain\n6;sun\n7;sun"]
)
def test_a_table_is_one_whatever_its_name(report, text, options):
    assert shape(report(f"markov:1 d.txt {options}", d_txt=text)) == (1, 3, ["rain", "sun"])


def test_a_table_from_process_substitution():
    line = " ".join([*DGPRUNE, r"report markov:1 <(printf 'x\ty\n5\t1\n6\t0\n') --outcome y --json"])
    assert shape(json.loads(subprocess.run(["bash", "-c", line], capture_output=True).stdout)) == (1, 2, ["0", "1"])


def test_y_may_also_be_a_symbol(report):
    assert shape(report("markov:1 d.txt", d_txt="y\nn\ny\ny\n")) == (1, 4, ["n", "y"])
    assert shape(report("markov:1 d.txt --outcome y")) == (1, 3, ["n", "y"])
    assert shape(report("markov:1 d.txt", d_txt="day,y\n1,y\n2,n\n")) == (1, 2, ["n", "y"])
    assert shape(report("markov:1 d.txt --outcome y", d_txt="0110")) == (1, 4, ["0", "1"])


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("1 3 2\n1 3 3 2\n1 2", "--format lines", (3, 9, ["1", "2", "3"])),
        ("1 3 2\n1 3 3 2\n1 2", "--format words", (1, 9, ["1", "2", "3"])),
        ("in out\r\n" * 9, "--format lines", (9, 18, ["in", "out"])),
        ("GATTACA\nTAG\n", "--format lines", (2, 10, ["A", "C", "G", "T"])),
        ("Paid Search > Email > Direct\nEmail > Direct", "--separator '>'", (2, 5, ["Direct", "Email", "Paid Search"])),
        ("a>b>a>b", "--separator '>'", (1, 4, ["a", "b"])),
        ("rain;sun;sun;rain", "--separator ';'", (1, 4, ["rain", "sun"])),
        ("EM-EM-JL\nJL-EM-EM\n", "--separator '-'", (2, 6, ["EM", "JL"])),
        ("light rain,sun,light rain,sun", "--separator ','", (1, 4, ["light rain", "sun"])),
        ("sun\nsun showers\nsun\nsun showers\n", r"--separator '\n'", (1, 4, ["sun", "sun showers"])),
        ("weather\nrain\nsun\nsun\nrain\nsun\n", "--outcome", (1, 5, ["rain", "sun"])),
    ],
)
def test_a_text_that_could_be_read_two_ways_names_the_option_that_reads_it(command, report, text, option, expected):
    assert option in command("report markov:1 s.txt", 2, s_txt=text).err
    assert shape(report(f"markov:1 s.txt {option}{' weather' if option == '--outcome' else ''}")) == expected


def test_a_table_with_spaces_and_uneven_lines_of_known_characters_are_no_single_sequence(command):
    assert "commas or tabs" in command("report markov:1 s.txt", 2, s_txt="x y\n1 0\n2 1\n3 1\n").err
    assert "--format lines" in command("report markov:1 s.txt --alphabet ACGT", 2, s_txt="GATT\nTAGACA\nGG\n").err


@pytest.mark.parametrize("block", [3, 2**17])
def test_lines_are_the_sequences_that_python_takes(report, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    text = "\r\n".join(map(" > ".join, VISITS * 5))
    assert (
        report("vlmm:2 s.txt --separator '>'", s_txt=text)["loss"]
        == dgprune.evaluate("vlmm:2", sequences=VISITS * 5).loss
    )


def test_wrapped_words_are_one_sequence(report):
    text = "rain sun sun fog " * 40
    wrapped = "\n".join(textwrap.wrap(text, 72))
    assert report("vlmm:2 s.txt", s_txt=wrapped)["loss"] == dgprune.evaluate("vlmm:2", text).loss


def test_a_symbol_with_a_space_is_one_round_as_simulate_writes_it(command, report):
    command("simulate g.dg --rounds 50 -o s.txt", g_dg='alphabet "fog", "light rain", "sun"\nnode n = [0.3, 0.4, 0.3]')
    for model in ("g.dg", "markov:1"):
        assert shape(report(f"{model} s.txt")) == (1, 50, ["fog", "light rain", "sun"])


def test_a_table_with_a_sequence_in_each_row(command, report):
    text, sequences = "id,Jan,Feb,Mar\np1,work,work,ill\np2,ill,work,\n", [["work", "work", "ill"], ["ill", "work"]]
    expected, frame = dgprune.evaluate("vlmm:2", sequences=sequences).loss, pd.read_csv(io.StringIO(text))
    summary = report("vlmm:2 d.csv --outcome Jan..Mar", d_csv=text)
    assert (summary["loss"], summary["read"]["sequences"], summary["read"]["left_out"]) == (expected, 2, ["id"])
    for table in (frame, frame.set_index("id"), pl.from_pandas(frame).lazy()):
        assert dgprune.evaluate("vlmm:2", sequences=table).loss == expected
    assert command("predict vlmm:2 d.csv --outcome Jan..Mar --key id").out.splitlines()[-1].startswith("p2,5,")
    with pytest.raises(dgprune.DataError, match="seems to name the sequences"):
        dgprune.evaluate("vlmm:2", sequences=pd.DataFrame({"who": list("pqr"), "Jan": list("aab"), "Feb": list("abb")}))


@pytest.mark.parametrize("block", [40, 2**17])
@pytest.mark.parametrize(
    "text",
    [
        "@r1\nGATTACA\n+\n@III+>I\n@r2 x\nTTGC\n+r2\nIIII\n",
        "; made today\n>r1\nGATT\nACA\n>r2\nTTGC\n",
        "# made today\r\n\r\n>r1\r\nGATTACA\r\n>r2\r\nTTGC\r\n",
        ">r1\nNNNNgatNNtaRYca\n>r2\nTT-GCnn\n",
    ],
)
def test_reads_and_genomes_are_their_bases_alone(report, monkeypatch, block, text):
    monkeypatch.setattr(sources, "BLOCK", block)
    summary = report("vlmm:2 g.txt", g_txt=text)
    assert shape(summary) == (2, 11, list("ACGT"))
    assert summary["loss"] == dgprune.evaluate("vlmm:2", sequences=["GATTACA", "TTGC"]).loss
    assert summary["read"]["missing"] == summary["unscored_rounds"] == (11 if "N" in text else 0)


def test_n_is_a_symbol_in_a_protein_or_when_the_alphabet_lists_it(report):
    assert report("markov:0 p.fa", p_fa=">p\nMKNNELQA\n")["rounds"] == 8
    assert report("markov:0 g.fa --alphabet ACGTN", g_fa=">g\nACGNNT\n")["rounds"] == 6


def test_a_cut_fastq_file_is_refused(command):
    assert "record 2" in command("report markov:0 r.fq", 2, r_fq="@a\nAC\n+\nII\n@b\nACGT\n+\nII").err


@pytest.mark.parametrize(
    ("arguments", "rounds"),
    [
        ({"sequences": ["MK", "NA"], "alphabet": "MKNA"}, 4),
        ({"sequences": ["MK", "NA"]}, 4),
        ({"y": "NA", "alphabet": "MKNA"}, 2),
        ({"sequences": ["baac"] * 1000}, 4000),
        ({"sequences": ["ACGT\n", "GGTA\n"]}, 8),
        ({"sequences": ["aab", "bba"] * 9}, 54),
        ({"sequences": ["in out out", "in", "out in"]}, 6),
    ],
)
def test_strings_in_python_are_read_alike(arguments, rounds):
    assert dgprune.evaluate("markov:1", **arguments).rounds == rounds


@pytest.mark.parametrize("block", [2, 2**17])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_blank_line_in_a_single_column_is_a_missing_outcome(command, monkeypatch, block, end):
    monkeypatch.setattr(sources, "BLOCK", block)
    pl.DataFrame({"y": [None, 1, None, None, 0, None]}).write_csv("d.csv", line_terminator=end)
    lines = command("predict markov:0 d.csv").out.splitlines()[1:]
    assert [line.split(",")[2] for line in lines] == ["", "1", "", "", "0", ""]


def test_inches_beside_cells_of_several_lines(report, monkeypatch):
    rows = ['5" of snow,1', *['"two\nlines",0', "plain,1"] * 20]
    for block in range(5, 25):
        monkeypatch.setattr(sources, "BLOCK", block)
        assert report("markov:0 d.csv", d_csv="\n".join(["note,y", *rows]))["rounds"] == 41


def test_a_title_that_is_the_outcomes_name_is_no_header(report):
    assert report("markov:0 d.csv --outcome rain", d_csv="Rain,\nday,rain\nMon,1\nTue,0\n")["rounds"] == 2


@pytest.mark.parametrize(
    ("line", "opening"),
    [
        (
            f"{RAIN} {EXAMPLES / 'seattle-weather.csv'}",
            "Read a table of 1,461 rows (in order of date); outcome precipitation > 0; alphabet 0, 1;"
            " used date, precipitation, temp_max, temp_min, wind; left out weather.",
        ),
        (
            "auto d.csv --group g",
            "Read a table of 3 rows in 2 sequences; outcome y; alphabet 0, 1; used g, a.",
        ),
        ("seg d.csv", "Read a table of 3 rows; outcome y; real outcomes; used a; left out g."),
        ("vlmm:2 s.txt s.txt", "Read 2 sequences of 10 symbols in all, 2 missing; alphabet rain, sun."),
    ],
)
def test_a_report_opens_with_what_was_read(command, line, opening):
    files = {"d_csv": "g,a,y\nu,0.5,1\nu,0.5,0\nv,0.5,1\n", "s_txt": "rain,,sun,sun,rain"}
    assert command(f"report {line}", **files).out.splitlines()[0] == opening


@pytest.mark.parametrize("option", ["--separator '>'", "--format lines"])
def test_splitting_lines_does_not_go_with_a_column(command, option):
    refused = command(f"report markov:1 d.csv --outcome path {option}", 2, d_csv="path,n\na > b,3\na > c,1\n")
    assert "cannot go with a table's columns" in refused.err


def test_a_first_symbol_that_never_comes_again_is_doubted_only_if_it_stands_out(command, report):
    assert shape(report("markov:1 s.txt", s_txt="sun\nrain\nrain\nfog\nfog\n")) == (1, 5, ["fog", "rain", "sun"])
    for text in ("Sky\nrain\nrain\nfog\nfog\n", "sky\nrain\nfog\nrain\nfog\n"):
        assert (
            f"--outcome {text[:3]}; if it is a symbol, give --format" in command("report auto s.txt", 2, s_txt=text).err
        )
        assert report("markov:1 s.txt --format words")["rounds"] == 5


@pytest.mark.parametrize("body", ["  1 acgtn acgta\n 11 ccg\n", "ACGTN ACGTA 10\nCCG 13\n"])
def test_position_numbers_in_a_fasta_record_are_no_symbols(report, body):
    assert report("markov:1 g.fa", g_fa=f">g\n{body}") == report("markov:1 g.fa", g_fa=">g\nACGTNACGTACCG\n")


def test_a_zip_archive_is_named_as_one(command):
    WEATHER.to_csv("d.csv.zip")
    assert "zip archive; unzip it" in command(f"report {RAIN} d.csv.zip", 2).err
