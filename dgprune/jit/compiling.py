"""How kernels are declared.

With NUMBA_DISABLE_JIT=1 they run as plain Python, so that a debugger can step through them, and give the same answers.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numpy.typing import NDArray

from dgprune.jit import internals
from dgprune.jit.internals import can_keep_code

Array = NDArray[Any]

_MULTIPLIERS = (0x5851F42D4C957F2D, 0x2545F4914F6CDD1D)  # odd, with well-mixed bits
COMPILED = not numba.config.DISABLE_JIT

# Casts for use inside kernels. numba compiles a function again for each literal or narrow argument type, and
# tests a signed index for being negative. As Python, NumPy's unsigned types would turn sums into floats.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32 if COMPILED else np.int64)
index = cast(Callable[[Any], int], np.uint64 if COMPILED else np.int64)  # for an index that may pass 2^32
flag = cast(Callable[[Any], bool], np.bool_)


def _log(value: float) -> np.float64:
    return np.float64(math.log(value) if value > 0 else -math.inf if value == 0 else math.nan)


def _exp(value: float) -> np.float64:
    try:
        return np.float64(math.exp(value))
    except OverflowError:
        return np.float64(math.inf)


def _trailing_zeros(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


# For use inside kernels: the 0 bits below a word's lowest 1, and a hint that an element will soon be read.
trailing_zeros = cast(Callable[[int], int], internals.trailing_zeros if COMPILED else _trailing_zeros)
prefetch = cast(Callable[[Array, int], None], internals.prefetch if COMPILED else lambda array, place: None)
# For use inside kernels. One that calls another with dozens of arrays hands it a box, and the other finds them in
# `box[0]`. Copying 2 kB of arguments can take a microsecond.
box_of = cast(Callable[[Any], Any], internals.box_of if COMPILED else lambda contents: [contents])
first_in = cast(Callable[[Any], Any], internals.first_in if COMPILED else lambda box: [box[0][0]])
# For use inside kernels. Compiled, math's own give an infinity where Python's raise.
log = cast(Callable[[float], float], math.log if COMPILED else _log)
exp = cast(Callable[[float], float], math.exp if COMPILED else _exp)


def record(**fields: Any) -> np.dtype[Any]:
    """The type of a table's rows, whose fields a kernel reads and writes by name, as in `table[i].rows += 1`."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def when_compiling(say: Callable[[str], None]) -> None:
    """Have `say` told why, the next time that a kernel is not in the cache."""

    def explain() -> None:
        kept = "later runs reuse them" if can_keep_code() else "set NUMBA_CACHE_DIR to a writable folder to keep them"
        say(f"Compiling dgprune's loops, which takes some seconds; {kept}.")

    internals.NEXT_COMPILATION.call = explain


def _interpreted[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled arithmetic overflows and divides by zero in silence."""

    @functools.wraps(function)
    def quietly(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*arguments)

    return cast(Function, quietly)


def _kept[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return cast(Function, internals.compiled_and_kept(function, **options)) if COMPILED else _interpreted(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls.

    Its code is kept on disk under its qualified name, so closures that differ need different `__qualname__`s.
    """
    return _kept(function, nogil=True)


def many_array_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel with dozens of arrays. Read from far up the stack, they can stall a short loop threefold."""
    return _kept(function, nogil=True, forceinline=True)


def stepping_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel for `bind`, too short to be worth releasing the GIL for."""
    return _kept(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step in a kernel's hot path. A call would copy seven words for each array."""
    return cast(Function, internals.compiled_step(function, forceinline=True)) if COMPILED else function


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that kernels call."""
    return cast(Function, internals.compiled_step(function)) if COMPILED else function


@inlined
def scrambled(word: int) -> int:
    """A one-to-one map of 64-bit words, in which each bit of the result depends on all of theirs."""
    for multiplier in _MULTIPLIERS:
        word = signed(word ^ (word >> 32 & 0xFFFFFFFF)) * multiplier
    return word ^ (word >> 32 & 0xFFFFFFFF)


class Bound(NamedTuple):
    """A stepping kernel and its first argument: call `step(box, ...)`."""

    step: Callable[..., float]
    box: Any
    owners: object  # the box is valid as long as these live


def bind(step: Callable[..., float], contents: Any, *examples: Any) -> Bound:
    """Prepare a stepping kernel, which finds `contents` in `box[0]` and takes further arguments like `examples`.

    Unpacking a kernel's arrays costs more than a round, so single rounds have it done once, here.
    """
    if not COMPILED:
        return Bound(lambda *arguments: float(step(*arguments)), [contents], None)
    direct, box, room = internals.boxed(step, contents, examples)
    return Bound(direct, box, (room, contents))
