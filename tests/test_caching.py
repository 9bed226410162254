"""The compiled code on disk saves time, and nothing that happens to it changes an answer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dgprune.jit import calling, compiling, folder

EXAMPLES = Path(__file__).parent.parent / "examples"
SCRIPT = """
import sys
import numpy as np
from dgprune.experts.kernels.history import list_awake

for kind in sys.argv[1:]:
    values = np.zeros(2)
    list_awake(np.array([3, 4], kind), 2, 1, 2, values, np.zeros(2, np.int32), np.zeros(2, np.int64))
    assert values.tolist() == [3, 4]
print(sum(list_awake.kernel.compiled.stats.cache_hits.values()))
"""


def first(values):
    return values[0]


def loaded_from_disk():
    """Run a kernel as a new process would, and say whether it was spared compiling."""
    kernel = compiling.kernel(first)
    assert kernel(np.array([2.5])) == 2.5
    return bool(kernel.kernel.compiled.stats.cache_hits)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "code_folder", lambda: tmp_path)
    assert (loaded_from_disk(), loaded_from_disk()) == (False, True)
    (only,) = tmp_path.iterdir()
    return only


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(4), lambda data: data[:-9] + bytes(9)],
    ids=["empty", "truncated", "zeros", "changed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(file, damage):
    file.write_bytes(damage(file.read_bytes()))
    file.chmod(0o444)
    assert (loaded_from_disk(), loaded_from_disk()) == (False, True)


def test_a_file_that_can_be_neither_read_nor_replaced_only_costs_time(file):
    file.unlink()
    file.mkdir()
    assert (loaded_from_disk(), loaded_from_disk(), list(file.parent.iterdir())) == (False, False, [file])


def test_without_a_folder_the_user_is_told_how_to_keep_the_code(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(folder, "code_folder", lambda: tmp_path / "absent")
    monkeypatch.setattr(calling._COMMAND, "say", said.append)
    assert not loaded_from_disk()
    assert "set NUMBA_CACHE_DIR" in said[0]


def test_first_runs_at_once_keep_each_signatures_code_apart(tmp_path):
    def start(*kinds):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen([sys.executable, "-c", SCRIPT, *kinds], env=environment, stdout=subprocess.PIPE)

    kinds = "f8", "f4", "i8"
    runs = [start(kind) for kind in kinds]
    assert [int(run.communicate()[0]) for run in runs] == [0, 0, 0]
    assert int(start(*kinds).communicate()[0]) == 3


def test_a_small_first_run_needs_no_compiler_and_gives_the_same_report(tmp_path, report):
    line = f"{EXAMPLES / 'rain.dg'} {EXAMPLES / 'seattle-weather.csv'}"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dgprune", "report", *line.split(), "--json"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
    )
    assert "numba" not in done.stderr
    assert json.loads(done.stdout) == report(line)


@pytest.mark.parametrize(("cells", "seconds", "interpreted"), [(10, 1.0, True), (10**6, 1.0, False), (10, 0.0, False)])
def test_a_command_interprets_only_a_little_work(tmp_path, monkeypatch, cells, seconds, interpreted):
    monkeypatch.setattr(folder, "code_folder", lambda: tmp_path)
    monkeypatch.setattr(calling._COMMAND, "seconds_left", seconds)
    assert compiling.kernel(first)(np.full(cells, 2.5)) == 2.5
    assert any(tmp_path.iterdir()) != interpreted


def test_a_command_takes_compiled_code_if_there_is_any(file, monkeypatch):
    monkeypatch.setattr(calling._COMMAND, "seconds_left", 1.0)
    assert loaded_from_disk()
    assert calling._COMMAND.seconds_left == 0
