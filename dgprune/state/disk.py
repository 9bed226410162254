"""Locking a state file, and replacing it in one step."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from dgprune.errors import StateError


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process that is using this state file."""
    lock = FileLock(f"{Path(path).resolve()}.lock", is_singleton=True)
    try:
        lock.acquire()
    except OSError as error:
        raise StateError(f"cannot write beside {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` once all are on disk. The caller holds the lock."""
    file = Path(path).resolve()
    draft = file.with_name(f".{file.name}.partial")  # the lock makes this name ours
    try:
        with draft.open("wb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(file, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    except OSError as error:
        raise StateError(f"cannot write {path}: {error.strerror}; what it held before is unchanged") from None
    finally:
        with suppress(OSError):
            draft.unlink()
