"""Messages, progress and interrupts."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dgprune.reports.text import printable

_SLOW_BYTES = 2**16


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def explain_compiling() -> None:
    from dgprune.kernels.compiling import when_compiling

    when_compiling(say)


@contextmanager
def progress_bar(paths: Sequence[str]) -> Iterator[Callable[[int], None] | None]:
    """Yields a function to call with each count of bytes read, if there is a terminal to show it on."""
    size = sum(Path(path).stat().st_size for path in paths if Path(path).is_file())
    if not sys.stderr.isatty() or size < _SLOW_BYTES:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    packed = any(path.endswith((".gz", ".parquet")) for path in paths)
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("predicting", total=None if packed else size)
        yield lambda count: progress.advance(task, count)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C until the end of a step that must not be left half done."""
    caught = []
    before = signal.signal(signal.SIGINT, lambda *_: caught.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if caught:
        raise KeyboardInterrupt
