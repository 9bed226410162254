"""Who may save a state, and what a save leaves as it was."""

import codecs
import fcntl
import os
import signal
import stat
import tempfile
import threading
from pathlib import Path

import pytest

import dgprune
from dgprune.saving.disk import check_writable, finish_saving, locked, replacing

ANN, BOB, TEAM = 60_001, 60_002, 60_010
OLD, NEW = b"old " * 100, b"new " * 50
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


@pytest.fixture(params=[0o777, 0o1777], ids=["open folder", "sticky folder"])
def state(request):
    """Ann's state, which her team may write, in a folder that anyone can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(request.param)
        # Other users may not be able to read Python's own files, so load what filelock would load on first use.
        codecs.lookup("ascii")
        with locked(Path(folder) / "other"):
            Path(folder, "other.lock").unlink()
        file = Path(folder) / "state"
        file.write_bytes(OLD)
        os.chown(file, ANN, TEAM)
        file.chmod(0o660)
        yield file


def run_as(user, action):
    """Run `action` in a process of that user's, and say how it ended."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.setgroups([TEAM])
            os.setgid(user)
            os.setuid(user)
            os.umask(0o077)
            action()
            os.write(writer, b"done")
        except BaseException as error:
            os.write(writer, f"{type(error).__name__}: {error}".encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with os.fdopen(reader) as pipe:
        return pipe.read() or "killed"


def save(file, content=NEW):
    with locked(file), replacing(file) as stream:
        stream.write(content)


def permissions(file):
    return file.stat().st_uid, file.stat().st_gid, stat.S_IMODE(file.stat().st_mode)


@as_root
@pytest.mark.parametrize("users", [(0, ANN, BOB), (BOB, 0, ANN), (ANN, BOB, 0)])
def test_users_take_turns_and_the_state_keeps_its_owner_group_and_mode(state, users):
    for user, content in zip(users, (NEW, OLD * 3, b"short"), strict=True):
        assert run_as(user, lambda content=content: save(state, content)) == "done"
        assert (state.read_bytes(), permissions(state)) == (content, (ANN, TEAM, 0o660))
    assert {path.name for path in state.parent.iterdir()} <= {"state", "state.lock"}


@as_root
def test_a_lock_file_that_only_root_may_write_still_locks(state):
    lock = Path(f"{state}.lock")
    lock.touch()
    lock.chmod(0o644)

    def save_while_others_wait():
        with locked(state), lock.open() as other:
            with pytest.raises(BlockingIOError):
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            save(state)

    assert (run_as(ANN, save_while_others_wait), state.read_bytes()) == ("done", NEW)


@as_root
def test_a_lock_file_that_only_root_may_read_is_replaced_or_else_named(state):
    Path(f"{state}.lock").touch(0o600)
    ending = run_as(ANN, lambda: save(state))
    if state.parent.stat().st_mode & stat.S_ISVTX:
        assert ("state.lock" in ending, state.read_bytes()) == (True, OLD)
    else:
        assert (ending, state.read_bytes()) == ("done", NEW)


@as_root
@pytest.mark.parametrize("syncs", range(5))
def test_a_kill_at_any_step_of_another_users_save_leaves_one_whole_state(state, syncs):
    def save_until_killed():
        left = iter(range(syncs, -1, -1))
        os.fsync = lambda _: next(left) or os.kill(os.getpid(), signal.SIGKILL)
        save(state)

    assert run_as(BOB, save_until_killed) == "killed"
    assert run_as(ANN, lambda: finish_saving(state)) == "done"
    assert (state.read_bytes(), permissions(state)) == (OLD if syncs < 2 else NEW, (ANN, TEAM, 0o660))
    assert run_as(ANN, lambda: save(state)) == run_as(BOB, lambda: save(state)) == "done"


@as_root
def test_a_user_who_may_not_write_the_state_or_its_folder_is_refused(state):
    state.chmod(0o644)
    assert "it is read-only" in run_as(BOB, lambda: save(state))
    state.parent.chmod(0o755)
    assert "its folder is read-only" in run_as(ANN, lambda: check_writable(state))
    assert state.read_bytes() == OLD


def test_a_read_only_state_opens_but_is_not_replaced(tmp_path):
    file = tmp_path / "state"
    dgprune.Predictor("markov:1").save(file)
    file.chmod(0o444)
    before, predictor = file.read_bytes(), dgprune.Predictor.load(file)
    predictor.update(1)
    for action in (check_writable, predictor.save):
        with pytest.raises(dgprune.StateError, match="read-only"):
            action(file)
    assert file.read_bytes() == before


def test_a_path_that_cannot_hold_a_state_is_refused_early(tmp_path):
    with pytest.raises(dgprune.StateError, match="folder does not exist"):
        check_writable(tmp_path / "absent" / "state")
    with pytest.raises(dgprune.StateError, match="is a folder"):
        check_writable(tmp_path)
    check_writable(tmp_path / "state")
    assert not list(tmp_path.iterdir())


def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    file, syncs = tmp_path / "state", []
    monkeypatch.setattr(os, "fsync", lambda fd: syncs.append((stat.S_ISDIR(os.fstat(fd).st_mode), file.exists())))
    save(file)
    assert syncs == [(False, False), (True, True)]


def test_threads_wait_for_each_other(tmp_path):
    file = tmp_path / "state"
    save(file, b"")

    def append():
        for _ in range(5):
            with locked(file):
                save(file, file.read_bytes() + b".")

    threads = [threading.Thread(target=append) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert file.read_bytes() == b"." * 15
