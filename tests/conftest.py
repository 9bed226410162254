import json
import re
import shlex
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from dgprune import cli
from dgprune.jit import calling

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def compiled_throughout(monkeypatch):
    """A command in this process would leave small work to plain Python, in its own test and in later ones."""
    monkeypatch.setattr(calling, "_INTERPRETED_SECONDS", 0.0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(folder, capfd):
    """Runs a command line in an empty folder, after writing the files given as name_suffix="text"."""

    def run(line, code=0, **files):
        for name, content in files.items():
            (folder / ".".join(name.rsplit("_", 1))).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        exit_code, (out, err) = cli.run(shlex.split(line)), capfd.readouterr()
        # Which test is the first to need a kernel depends on their order.
        result = Result(exit_code, out, re.sub("^Compiling .*\n", "", err, flags=re.MULTILINE))
        assert result.code == code, result.err
        return result

    return run


@pytest.fixture
def report(command):
    """Like `command`, for the JSON of the report command."""
    return lambda line, **files: json.loads(command(f"report {line} --json", **files).out)
