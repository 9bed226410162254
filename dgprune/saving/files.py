"""State files: a zip of a JSON header and NumPy arrays, with a checksum on each. docs/format.md describes it."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from dgprune.errors import DgpruneError, StateError
from dgprune.runs.engine import Engine
from dgprune.runs.last import checked_last
from dgprune.runs.model import Model
from dgprune.runs.options import Options
from dgprune.saving.descriptions import describe, matching, rebuild
from dgprune.saving.disk import check_writable, finish_saving, locked, replacing
from dgprune.saving.format_1.arrays import upgraded
from dgprune.saving.format_1.consumed import upgraded_record
from dgprune.saving.history import caught_up
from dgprune.starting import start

FORMAT = 2
_HEADER = "dgprune.json"
_CONSUMED = "consumed."
# What reading arbitrary bytes as a zip, as JSON or as arrays can raise.
_DAMAGE = (
    zipfile.BadZipFile, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, RuntimeError,
    MemoryError, SyntaxError, TokenError, OSError,
)  # fmt: skip


class State(NamedTuple):
    """What a state file holds."""

    engine: Engine
    consumed: dict[str, Any]  # what a job has recorded of its input
    revisions: dict[str, str]  # of each file that the state came from or went to


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("compressed")
    header: dict[str, Any] = json.loads(archive.read(_HEADER))
    if header["format"] not in (1, FORMAT):
        raise StateError(
            f"it has format {int(header['format'])}, and this dgprune reads up to {FORMAT}; upgrade dgprune"
        )
    return header


@contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        stream = path.open("rb")
    except OSError as error:
        raise StateError(f"cannot read {path}: {error.strerror}") from None
    with stream, reading_record(path), zipfile.ZipFile(stream) as archive:
        yield archive


@contextmanager
def reading_record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Whatever goes wrong in interpreting a file's contents is put down to the file."""
    try:
        yield
    except DgpruneError as error:
        raise StateError(f"cannot use the state file {path}: {error}") from None
    except _DAMAGE:
        raise StateError(f"{path} is damaged, or is not a dgprune state file") from None


def load_settled(path: str | os.PathLike[str], model: Model | None, memory: int) -> State:
    """The state as it was saved: without the latest rows of a job with a key, which are in its record."""
    finish_saving(path)
    with _reading(Path(path)) as archive:
        header = _header(archive)
        model = rebuild(header["model"]) if model is None else matching(header["model"], model)
        flags = {name: bool(header[name]) for name in ("hindsight", "absent_is_missing")}
        flags["keep_rounds"] = bool(header.get("keep_rounds", True))
        group, delay, last = header.get("group"), header.get("delay", 0), checked_last(header.get("last"))
        engine = start(model, Options(header["warmup"], memory, **flags, group=group, delay=delay, last=last))
        arrays, consumed = {}, dict(header["consumed"])
        for name in header["arrays"]:
            with archive.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reaching the end is what checks the checksum
                    raise ValueError("longer than its array")
            if name.startswith(_CONSUMED):
                consumed[name.removeprefix(_CONSUMED)] = array
            else:
                arrays[name] = array
        engine.restore(upgraded(engine, arrays) if header["format"] == 1 else arrays)
        if header["format"] == 1:
            consumed = upgraded_record(engine, consumed)
        return State(engine, consumed, {str(Path(path).resolve()): header["revision"]})


def load(path: str | os.PathLike[str], model: Model | None, memory: int) -> State:
    """The state after every row that it has seen. If given, `model` must be the saved one."""
    state = load_settled(path, model, memory)
    if not state.consumed.get("key"):
        return state
    with reading_record(path):
        return state._replace(consumed=caught_up(state.engine, state.consumed))


def save(state: State, path: str | os.PathLike[str]) -> None:
    """Replace the file in one step, and note its new revision in `state`."""
    file, arrays, options = Path(path).resolve(), state.engine.arrays(), state.engine.options
    consumed = {}
    for name, value in state.consumed.items():
        if isinstance(value, np.ndarray):
            arrays[f"{_CONSUMED}{name}"] = value
        else:
            consumed[name] = value
    header = {
        "format": FORMAT,
        "revision": secrets.token_hex(8),
        "model": describe(state.engine.model),
        "warmup": int(options.warmup),
        "hindsight": options.hindsight,
        "keep_rounds": options.keep_rounds,
        "absent_is_missing": options.absent_is_missing,
        "group": options.group,
        "delay": options.delay if isinstance(options.delay, str) else int(options.delay),
        "last": options.last and str(options.last),
        "consumed": consumed,
        "arrays": list(arrays),
    }
    check_writable(path)
    with locked(file):
        if str(file) in state.revisions and file.exists():
            with _reading(file) as archive:
                if _header(archive)["revision"] != state.revisions[str(file)]:
                    raise StateError(
                        "another run has saved to it since this one read it; load it again, or save elsewhere"
                    )
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_HEADER, json.dumps(header))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    state.revisions[str(file)] = str(header["revision"])
