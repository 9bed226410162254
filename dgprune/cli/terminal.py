"""Messages, progress and interrupts."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress

from dgprune.text import printable
lazy from dgprune.jit.calling import spare_the_compiler

_SLOW_BYTES = 2**16
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def say(message: str) -> None:
    """Tell the user something, on standard error."""
    with suppress(OSError):  # the terminal may have hung up
        print(printable(message), file=sys.stderr, flush=True)


def begin_kernels() -> None:
    """Have a small first run do without the compiler, and a larger one say why it is slow."""
    spare_the_compiler(say)


@contextmanager
def progress_bar(paths: Sequence[str]) -> Iterator[Callable[[int], None] | None]:
    """Yields a function to call with each count of bytes read, if there is a terminal to show it on."""
    size = sum(Path(path).stat().st_size for path in paths if Path(path).is_file())
    if not sys.stderr.isatty() or size < _SLOW_BYTES:
        yield None
        return
    packed = any(path.endswith((".gz", ".bgz", ".bz2", ".xz", ".parquet", ".xlsx")) for path in paths)
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("predicting", total=None if packed else size)
        yield lambda count: progress.advance(task, count)


class Stopped(KeyboardInterrupt):
    """A signal has asked the program to end."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.exit_code = 128 + number


@contextmanager
def _handling(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """A signal that is ignored, as SIGHUP is under nohup, stays so."""
    numbers = [number for number in _ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, previous in zip(numbers, before, strict=True):
            signal.signal(number, previous)


def stopping_on_signals() -> AbstractContextManager[None]:
    """Make SIGTERM and SIGHUP raise, as Ctrl-C does, so that a state can be saved on the way out."""

    def stop(number: int, frame: Any) -> None:
        raise Stopped(number)

    return _handling(stop)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back those signals until the end of a step that must not be left half done."""
    caught: list[int] = []
    with _handling(lambda number, frame: caught.append(number)):
        yield
    if caught:
        raise Stopped(caught[0])
