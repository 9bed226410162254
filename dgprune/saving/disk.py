"""Locking a state file, and replacing it so that a crash loses nothing and its owner, group and mode stay."""

import os
import re
import shutil
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from dgprune.errors import StateError

# While a state is overwritten in place, it begins with this note, which names the user whose draft is being copied.
_NOTE = b"dgprune is saving for user %010d\n"
_NOTE_BYTES = len(_NOTE % 0)


class _HeldLocks(threading.local):
    def __init__(self) -> None:
        self.files: set[Path] = set()


_HELD = _HeldLocks()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a state that could not be saved, or that is marked read-only. Root heeds that mark too."""
    file = Path(path).resolve()
    try:
        if not file.parent.is_dir():
            raise StateError(f"cannot write {path}: its folder does not exist")
        if file.is_dir():
            raise StateError(f"cannot write {path}: it is a folder")
        if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
            raise StateError(f"cannot write {path}: it is read-only; make it writable, or work on a copy")
    except OSError as error:
        raise StateError(f"cannot write {path}: {error.strerror}") from None
    if not os.access(file.parent, os.W_OK):
        raise StateError(f"cannot write {path}: its folder is read-only")


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process or thread that is using this state file. A thread may lock it again."""
    file = Path(path).resolve()
    if file in _HELD.files:
        yield
        return
    with ExitStack() as stack:
        try:
            _acquire(Path(f"{file}.lock"), stack)
        except OSError as error:
            raise StateError(f"cannot lock {path} through {file.name}.lock beside it: {error.strerror}") from None
        _HELD.files.add(file)
        stack.callback(_HELD.files.remove, file)
        finish_saving(file)
        yield


def _acquire(file: Path, stack: ExitStack) -> None:
    """Hold the lock on this lock file until `stack` closes, whoever made the file."""
    lock = FileLock(file, mode=0o666)  # so that the next user can open it
    try:
        stack.enter_context(lock)
    except PermissionError:
        if sys.platform == "win32" or not file.is_file():
            raise
        if os.access(file, os.R_OK):
            import fcntl

            # filelock turns down some files of other users, but being able to read one is enough to lock it.
            fcntl.flock(stack.enter_context(file.open("rb")), fcntl.LOCK_EX)
        else:
            # There is no way to wait for this one. If it is in use, saving still refuses to undo the other run's work.
            file.unlink()
            stack.enter_context(lock)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` once all are on disk. The caller holds the lock."""
    check_writable(path)
    file, user = Path(path).resolve(), 0 if sys.platform == "win32" else os.geteuid()
    draft = _draft_of(file, user)  # the lock makes this name ours
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as stream:
            alike = _copy_permissions(file, stream.fileno())
            yield stream
            _sync(stream)
        if alike:
            draft.replace(file)
            _sync_folder(file.parent)
        else:
            _sync_folder(file.parent)
            with file.open("r+b") as target:
                target.write(_NOTE % user)
                _sync(target)
    except OSError as error:
        raise StateError(f"cannot write {path}: {error.strerror}; what it held before is unchanged") from None
    finally:
        if _saving_user(file) is None:
            with suppress(OSError):
                draft.unlink()
    finish_saving(path)


def finish_saving(path: str | os.PathLike[str]) -> None:
    """Complete a save that overwrites the state in place, if one was begun. Call this before reading a state.

    Only root can give a new file to another user. So anyone else who saves another user's state copies a draft over
    it, its first bytes last. If that is cut short, the note in those bytes lets the next run do it again.
    """
    file = Path(path).resolve()
    if _saving_user(file) is None:
        return
    with locked(file):
        if (user := _saving_user(file)) is None:  # it was finished while we waited
            return
        draft = _draft_of(file, user)
        try:
            if draft.lstat().st_uid != user:
                raise StateError(f"{path} was left half saved, and {draft.name} beside it is not that save's draft")
            with draft.open("rb") as source, file.open("r+b") as target:
                head = source.read(_NOTE_BYTES)
                target.seek(len(head))
                shutil.copyfileobj(source, target)
                target.truncate()
                _sync(target)
                target.seek(0)
                target.write(head)
                _sync(target)
        except OSError as error:
            raise StateError(
                f"cannot finish saving {path} from {draft.name} beside it: {error.strerror}; the next run tries again"
            ) from None
        with suppress(OSError):
            draft.unlink()


def _draft_of(file: Path, user: int) -> Path:
    """Each user has a name of their own, since a shared folder may not let one remove another's leftovers."""
    return file.with_name(f".{file.name}.{user}.partial")


def _saving_user(file: Path) -> int | None:
    """Who is overwriting the file, or was when their run was killed."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(_NOTE_BYTES)
            if (digits := re.search(rb"\d+", head)) and head == _NOTE % int(digits[0]):
                return int(digits[0])
    return None


def _copy_permissions(file: Path, draft: int) -> bool:
    """Give the draft the file's group, mode and owner, as far as is allowed. Returns whether it has them all."""
    if sys.platform == "win32" or not file.exists():
        return True
    wanted = file.stat()
    with suppress(OSError):
        os.fchown(draft, -1, wanted.st_gid)
    os.fchmod(draft, stat.S_IMODE(wanted.st_mode))
    with suppress(OSError):
        os.fchown(draft, wanted.st_uid, -1)
    actual = os.fstat(draft)
    return (actual.st_uid, actual.st_gid) == (wanted.st_uid, wanted.st_gid)


def _sync(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())


def _sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
