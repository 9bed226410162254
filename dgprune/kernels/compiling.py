"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from dgprune.kernels.caching import CodeCache, can_keep_code

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for use inside kernels. numba compiles a function again for each literal or narrow argument type, and
# tests a signed index for being negative.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32)
flag = cast(Callable[[Any], bool], np.bool_)

# Kernels allocate nothing, so reference counting would be pure overhead.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**(_OPTIONS | options))(function)
    compiled._cache = CodeCache(function)
    return cast(Function, compiled)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    say: Callable[[str], None] | None = None

    def on_start(self, started: Any) -> None:
        if self.say and started.data["dispatcher"].py_func.__module__.startswith("dgprune"):
            kept = "later runs reuse them"
            if not can_keep_code():
                kept = "set NUMBA_CACHE_DIR to a writable folder to keep them"
            self.say(f"Compiling dgprune's loops, which takes some seconds; {kept}.")
            self.say = None

    def on_end(self, ended: Any) -> None:
        pass


_LISTENER = _FirstCompile()
event.register("numba:compile", _LISTENER)


def when_compiling(say: Callable[[str], None]) -> None:
    """Have `say` told why, the next time that a kernel is not in the cache."""
    _LISTENER.say = say


def kernel(function: Function) -> Function:
    """A loop that Python calls."""
    return _cached(function, nogil=True)


def many_array_kernel(function: Function) -> Function:
    """A kernel with dozens of arrays. Read from far up the stack, they can stall a short loop threefold."""
    return _cached(function, nogil=True, forceinline=True)


def stepping_kernel(function: Function) -> Function:
    """A kernel too short to be worth releasing the GIL for."""
    return _cached(function)


def inlined(function: Function) -> Function:
    """A step in a kernel's hot path. A call would copy seven words for each array."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """A step that kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
