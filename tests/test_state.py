import io
import json
import resource
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dgprune

from helpers import DGPRUNE
from zoo import MODELS, data_for

FIXTURES = Path(__file__).parent / "states"
GRAPH = "outcome rain > 0\nnode s = learn if rain[-1] > 1 or t % 2 == 0 then vlmm(2) else x\nnode x = learn"


@pytest.mark.parametrize("model", ["vlmm:40", "bayes:over=vlmm:40+markov:1"])
def test_a_full_tree_stops_with_its_state_saved_and_can_go_on(command, model):
    text = "".join(map(str, np.random.default_rng(0).integers(0, 2, 30_000)))
    whole = command(f"predict {model} s.txt", s_txt=text).out.splitlines()
    stopped = command(f"predict {model} s.txt --state s --memory 1M", 2)
    assert "memory limit of 1 MiB" in stopped.err
    assert stopped.out.splitlines() + command(f"predict {model} s.txt --state s --resume").out.splitlines()[1:] == whole


def test_another_model_a_newer_format_and_damage_are_refused_by_name(command):
    command("predict vlmm:2 a.txt --state s", a_txt="0110")
    assert "holds the model 'vlmm:2', not 'vlmm:3'" in command("predict vlmm:3 a.txt --state s", 2).err
    assert "--warmup 0" in command("predict vlmm:2 a.txt --state s --warmup 1", 2).err
    Path("cut").write_bytes(Path("s").read_bytes()[:-40])
    assert "cut is damaged" in command("predict vlmm:2 a.txt --state cut", 2).err
    with zipfile.ZipFile("new", "w") as archive:
        archive.writestr("dgprune.json", '{"format": 3}')
    assert "format 3" in command("predict vlmm:2 a.txt --state new", 2).err


def test_a_graph_matches_its_state_whatever_its_comments_and_order(command):
    command("predict g.dg d.csv --state s", g_dg=GRAPH, d_csv="rain\n1\n")
    command("predict h.dg d.csv --state s --append", h_dg="start s  # new\n" + "\n".join(reversed(GRAPH.splitlines())))
    assert (
        "before a change" in command("predict h.dg d.csv --state s --append", 2, h_dg=GRAPH.replace("> 1", "> 2")).err
    )


def test_a_full_disk_leaves_the_old_state_whole(command):
    command(
        "predict vlmm:30 a.txt --state s",
        a_txt="0110",
        b_txt="".join(map(str, np.random.default_rng(0).integers(0, 2, 9000))),
    )
    before = Path("s").read_bytes()
    done = subprocess.run(
        [*DGPRUNE, "predict", "vlmm:30", "b.txt", "--state", "s", "--append"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "unchanged" in done.stderr, Path("s").read_bytes()) == (2, True, before)
    assert sorted(path.name for path in Path().iterdir()) == ["a.txt", "b.txt", "s", "s.lock"]


def test_a_kill_while_saving_leaves_the_old_state_whole(command):
    command("predict vlmm:3 a.txt --state s", a_txt="0110")
    script = "import dgprune, os; p = dgprune.Predictor.load('s'); p.update(1)"
    script += "; os.fsync = lambda _: os.kill(os.getpid(), 9); p.save('s')"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    command("predict vlmm:3 a.txt --state s --append")
    assert dgprune.Predictor.load("s").rows == 8


def test_two_runs_on_one_state_lose_nothing(command):
    command("predict vlmm:9 a.txt --state s", a_txt="011" * 100_000)
    runs = [
        subprocess.Popen(
            [*DGPRUNE, "predict", "vlmm:9", "a.txt", "--state", "s", "--append"], stdout=subprocess.DEVNULL
        )
        for _ in range(3)
    ]
    assert [run.wait() for run in runs] == [0, 0, 0]
    one, other = dgprune.Predictor.load("s"), dgprune.Predictor.load("s")
    assert one.rows == 1_200_000
    one.save("s")
    one.save("s")
    with pytest.raises(dgprune.StateError, match="another run"):
        other.save("s")


@pytest.mark.parametrize("name", sorted(json.loads((FIXTURES / "expected.json").read_text())))
def test_a_version_1_file_resumes_as_it_did(name):
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    predictor = dgprune.Predictor.load(FIXTURES / f"{name}.v1")
    assert predictor.run(expected["y"], expected["X"]) == pytest.approx(np.array(expected["p"]), rel=1e-12)
    assert predictor.report().best.loss == pytest.approx(expected["best"], rel=1e-9)


def _saved(name, folder):
    predictor = dgprune.Predictor(MODELS[name])
    predictor.run(*data_for(MODELS[name], 0, 15))
    predictor.save(path := folder / "state")
    return path


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, place, flip):
    path = _saved("vlmm:6", tmp_path_factory.mktemp("flip"))
    expected, data = dgprune.Predictor.load(path).report().to_dict(), bytearray(path.read_bytes())
    data[place % len(data)] ^= flip
    path.write_bytes(data)
    with suppress(dgprune.StateError):
        assert dgprune.Predictor.load(path).report().to_dict() == expected


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        "vlmm:70,discount=0.9,share=0.1",
        "vlmm:40,y,c",
        "graph of 20 symbols",
        "auto",
        "auto of 5 symbols",
        "bytes:9",
        "universal-share",
        "universal-mixture",
        "hmm",
        "fixed-share",
    ],
)
@settings(max_examples=50)
@given(st.randoms(use_true_random=True))
def test_wrong_contents_under_a_right_checksum_raise_only_dgprune_errors(tmp_path_factory, name, random):
    """Run with NUMBA_BOUNDSCHECK=1, this shows that no state takes a kernel out of bounds."""
    path = _saved(name, tmp_path_factory.mktemp("forged"))
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    member = random.choice([member for member in members for _ in range(5 if "pool" in member else 1)])
    if member.endswith(".json"):
        header = json.loads(members[member])
        part = random.choice([header, header["model"]])
        part[random.choice(list(part))] = random.choice([None, -1, 1e99, "x", [], {}, [[]], True])
        members[member] = json.dumps(header)
    else:
        array, file = np.load(io.BytesIO(members[member])), io.BytesIO()
        if array.size:
            cells = array.reshape(-1).view(f"i{min(array.itemsize, 8)}")
            place = random.choice(np.flatnonzero(cells).tolist() or [0])
            cells[place] = np.array(
                random.choice(
                    [0, -1, 2**40, 2**32 + 9, random.choice(cells), int(cells[place]) ^ 1 << random.randrange(40)]
                )
            ).astype(cells.dtype)
        np.save(file, array.reshape(-1)[:-1] if random.random() < 0.1 else array)
        members[member] = file.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    with suppress(dgprune.DgpruneError):
        predictor = dgprune.Predictor.load(path)
        assert len(predictor.run(*data_for(MODELS[name], 1, 15))) == 15
        assert predictor.report().to_dict()
