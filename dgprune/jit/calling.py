"""Calling a kernel from Python: as machine code or, where that would not pay, as it is written."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dgprune.jit.folder import can_keep_code, has_kept_code
lazy from dgprune.jit.internals.functions import compiled_kernel

COMPILED = os.environ.get("NUMBA_DISABLE_JIT", "") in ("", "0")

# Plain Python takes about half a second over so many cells, as long as numba takes to start. Compiling takes ten.
_MOST_INTERPRETED_CELLS = 150_000
_INTERPRETED_SECONDS = 2.0


@dataclass
class _Command:
    """What a short-lived process has asked for."""

    seconds_left: float = 0.0  # to spend in kernels as plain Python
    say: Callable[[str], None] | None = None


_COMMAND = _Command()


def spare_the_compiler(say: Callable[[str], None]) -> None:
    """For a process that runs one command: a little work is done in plain Python if it is not compiled yet.

    If a kernel does have to be compiled, `say` is told why that takes time.
    """
    _COMMAND.seconds_left, _COMMAND.say = _INTERPRETED_SECONDS, say


def _explain_compiling() -> None:
    if say := _COMMAND.say:
        kept = "later runs reuse them" if can_keep_code() else "set NUMBA_CACHE_DIR to a writable folder to keep them"
        _COMMAND.say = None
        say(f"Compiling dgprune's loops, which takes some seconds; {kept}.")


def cells_of_arrays(*arguments: Any) -> float:
    """The work in a call that passes once over its arrays."""
    return sum(cells_of_arrays(*each) if isinstance(each, tuple) else np.size(each) for each in arguments)


class Kernel:
    """A function that Python calls. `work` says, given a call's arguments, about how many cells it will visit."""

    def __init__(self, function: Callable[..., Any], work: Callable[..., float], nogil: bool) -> None:
        self._function, self._work, self._nogil = function, work, nogil
        self.call: Callable[..., Any] = self._choose if COMPILED else self._interpret

    @cached_property
    def compiled(self) -> Any:
        """numba's dispatcher."""
        return compiled_kernel(self._function, _explain_compiling, self._nogil)

    def _interpret(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # compiled arithmetic overflows and divides by zero in silence
            return self._function(*arguments)

    def _choose(self, *arguments: Any) -> Any:
        is_small = _COMMAND.seconds_left > 0 and self._work(*arguments) <= _MOST_INTERPRETED_CELLS
        if not is_small or has_kept_code(self._function):
            # The run that pays for numba compiles all that it needs, so that later ones are quick throughout.
            self.call, _COMMAND.seconds_left = self.compiled, 0.0
            return self.call(*arguments)
        start = time.process_time()
        result = self._interpret(*arguments)
        _COMMAND.seconds_left -= time.process_time() - start
        return result
