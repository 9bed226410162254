"""State files: a zip of a JSON header and NumPy arrays, with a checksum on each. docs/state.md has the format."""

import json
import os
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from dgprune.errors import DgpruneError, StateError
from dgprune.models.base import Model
from dgprune.predictor import Predictor
from dgprune.state import format_1
from dgprune.state.descriptions import describe, matching, rebuild
from dgprune.state.disk import locked, replacing

FORMAT = 2
_HEADER = "dgprune.json"
# What reading arbitrary bytes as a zip, as JSON or as arrays can raise.
_DAMAGE = (
    zipfile.BadZipFile, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, RuntimeError,
    MemoryError, SyntaxError, TokenError, OSError,
)  # fmt: skip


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
    try:
        with stream, zipfile.ZipFile(stream) as archive:
            yield archive
    except DgpruneError as error:
        raise StateError(f"cannot use the state file {path}: {error}") from None
    except _DAMAGE:
        raise StateError(f"{path} is damaged, or is not a dgprune state file") from None


def load(path: str | os.PathLike[str], model: Model | None, memory: int) -> Predictor:
    with _reading(Path(path)) as archive:
        header = _header(archive)
        model = rebuild(header["model"]) if model is None else matching(header["model"], model)
        flags = {name: bool(header[name]) for name in ("hindsight", "absent_is_missing")}
        predictor = Predictor(model, alphabet=None, warmup=header["warmup"], memory=memory, **flags)
        arrays = {}
        for name in header["arrays"]:
            with archive.open(f"{name}.npy") as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # reaching the end is what checks the checksum
                    raise ValueError("longer than its array")
        predictor.engine.restore(format_1.upgraded(predictor.engine, arrays) if header["format"] == 1 else arrays)
        predictor.consumed = dict(header["consumed"])
        predictor.revisions[str(Path(path).resolve())] = header["revision"]
    return predictor


def save(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    file, arrays, options = Path(path).resolve(), predictor.engine.arrays(), predictor.engine.options
    header = {
        "format": FORMAT,
        "revision": secrets.token_hex(8),
        "model": describe(predictor.model),
        "warmup": int(options.warmup),
        "hindsight": options.hindsight,
        "absent_is_missing": options.absent_is_missing,
        "consumed": predictor.consumed,
        "arrays": list(arrays),
    }
    if not file.parent.is_dir():
        raise StateError(f"cannot write {path}: its folder does not exist")
    with locked(file):
        if str(file) in predictor.revisions and file.exists():
            with _reading(file) as archive:
                if _header(archive)["revision"] != predictor.revisions[str(file)]:
                    raise StateError(
                        "another run has saved to it since this one read it; load it again, or save elsewhere"
                    )
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_HEADER, json.dumps(header))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    predictor.revisions[str(file)] = str(header["revision"])
