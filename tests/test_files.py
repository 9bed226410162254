import gzip
import io
import json

import pandas as pd
import pytest

import dgprune
from dgprune.data.alphabet import Alphabet
from dgprune.files import sources
from dgprune.files.sequences import text_tables

GRAPH = """node a = learn if wind > 2.25 then b else c
node b = learn if sky == "dark grey" then c else d
node c = learn
node d = 0.3
"""
CLEAN = "wind,sky,y\n2.5,dark grey,1\n0.5,blue,0\n3.5,blue,1\n,dark grey,0\n2.5,dark grey,1\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("3.5", "\ufeffwind,sky,y\n3.5"),
        CLEAN.replace("wind,sky,y", "WIND,Sky,Y"),
        CLEAN.replace("\n", ",\n").replace("y,\n", 'y,"a note\non two lines"\n', 1),
        "\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,\n  \n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("dark grey", ' "dark grey"'),
        CLEAN.replace("\n", ",\n"),
        "Weather, by day\nsep=,\n\n" + CLEAN,
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
        CLEAN.replace(",1\n", ",1.0\n"),
        CLEAN.replace("\n,", "\nNA,"),
        CLEAN.replace("blue", '"two\nlines, ""quoted"""'),
        CLEAN.replace("0.5,blue", '0.5,5" of snow'),
        CLEAN.replace("3.5", '"1,234.5"'),
        CLEAN.replace("3.5", "1\xa0234.5"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("block", [2, 2**17])
def test_a_table_as_people_save_it_gives_the_same_result(command, monkeypatch, text, block):
    expected = command("predict g.dg clean.csv", g_dg=GRAPH, clean_csv=CLEAN).out
    monkeypatch.setattr(sources, "BLOCK", block)
    assert command("predict g.dg messy.csv", messy_csv=text).out == expected


def test_parquet_and_gzip_give_the_same_result(command):
    expected = command("predict g.dg clean.csv", g_dg=GRAPH, clean_csv=CLEAN).out
    pd.read_csv(io.StringIO(CLEAN)).astype({"y": bool, "sky": "category"}).to_parquet("d.parquet")
    assert command("predict g.dg d.parquet").out == expected
    assert command("predict g.dg d.csv.gz", **{"d.csv_gz": gzip.compress(CLEAN.encode())}).out == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("wind,sky,y\n", "empty"),
        (CLEAN.replace("y\n", "yy\n", 1), "did you mean 'yy'"),
        (CLEAN.replace("wind", "wnid"), "g.dg:1:19: unknown column 'wind'; did you mean 'wnid'"),
        (CLEAN.replace("0.5,blue,0", "\n0.5,blue,2"), "d.csv, line 4, the outcome"),
        (CLEAN.replace("0.5", "calm"), "d.csv, line 3, column 'wind': 'calm'"),
        (CLEAN.replace("0.5,", ""), "line 3 has 2 cells but the header has 3"),
        (CLEAN.replace("0.5", '"1,234"'), "decimal or thousands"),
        (CLEAN.replace(",", ";").replace("2.5", "2,5").replace("0.5", "1.234"), "decimal or thousands"),
        (CLEAN.replace("3.5,blue", '3.5,"blue'), "line 4 opens a quote"),
        ("wind,wind,sky,y\n1,2,a,1\n", "twice"),
        (CLEAN.replace("2.5,dark", "2.5,Dark"), "'Dark grey' is nearly the graph's 'dark grey'"),
        ("day,wind,sky,y\n1,3,a,1\n2,3,a,0\nTotal,6,,1\n", "looks like a total"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("blue", "bl\xe5").encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_bad_or_ambiguous_table_is_named(command, text, message):
    result = command("report g.dg d.csv", 2, g_dg=GRAPH, d_csv=text)
    assert message.replace(", the outcome", ", column 'y'") in result.err
    assert not result.out


@pytest.mark.parametrize(
    "text",
    [
        "0110\n1\n",
        "\ufeff0 1 1 0 1",
        "0,1,1,\r\n0,1\r\n",
        "0\n\n1\n1\n0\n1",
        "0.0 1.0 1.0 0.0 1.0",
        "no yes YES No yes",
    ],
)
def test_a_sequence_as_people_type_it_gives_the_same_result(command, text):
    assert (
        json.loads(command("report vlmm:2 s.txt --json", s_txt=text).out)["loss"]
        == dgprune.evaluate("vlmm:2", "01101").loss
    )


def test_words_and_gaps_survive_any_block_boundary(command, monkeypatch):
    text = "rain,sun,,fog, ,sun,rain\n" * 9
    expected = command("predict vlmm:1 s.txt", s_txt=text.replace("\n", ",")).out
    assert expected.startswith("t,p_fog,p_rain,p_sun,y,loss\n")
    for block in (1, 3, 5, 7):
        monkeypatch.setattr(sources, "BLOCK", block)
        assert command("predict vlmm:1 s.txt --format words", s_txt=text).out == expected


def test_characters_or_words_must_be_said_when_either_could_be_meant(command):
    assert "--format chars" in command("report vlmm:1 s.txt", 2, s_txt="10 11 01 10 10 11").err
    assert json.loads(command("report vlmm:1 s.txt --format words --json").out)["alphabet"] == ["01", "10", "11"]
    assert json.loads(command("report vlmm:1 s.txt --format chars --json").out)["rounds"] == 12


@pytest.mark.parametrize("block", [5, 2**17])
def test_records_files_and_groups_are_independent_sequences(command, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    expected = dgprune.evaluate("vlmm:3", sequences=["ACGTACGG", "TTGCA"]).loss
    files = {
        "r.fa_gz": gzip.compress(b">one, long\r\nACGT\r\nacgg\r\n>empty\n>two\nTTGCA"),
        "a_txt": "ACGTACGG",
        "b_txt": "TTGCA",
        "t_csv": "id,base\n" + "".join(f"{int(i > 7)},{base}\n" for i, base in enumerate("ACGTACGGTTGCA")),
    }
    for data in ("r.fa.gz", "a.txt b.txt", "t.csv --outcome base --group id"):
        assert json.loads(command(f"report vlmm:3 {data} --json", **files).out)["loss"] == expected


def test_bits_are_read_high_bit_first(command):
    assert [
        line.split(",")[2] for line in command("predict markov:0 b.bin --format bits", b_bin=b"\xc1").out.split()[1:]
    ] == list("11000001")
    assert "--format bits" in command("report markov:0 b.bin", 2).err


@pytest.mark.parametrize("pieces", [[b"0", b"1", b"1", b"0"], [b"0\n", b"11\n", b"0\n"], [b"n", b"o yes ", b"yes\n0"]])
def test_a_stream_may_arrive_in_any_pieces(pieces):
    tables = text_tables(pieces, None, ("0", "1"))
    assert [y for table in tables for y in Alphabet().encode(table, table.outcomes, None)] == [0, 1, 1, 0]
