"""How kernels and their steps are declared.

Each stays a Python function, which gives the same answers as its machine code. With NUMBA_DISABLE_JIT=1 nothing is
compiled, so that a debugger can step through them.
"""

import functools
import math
from collections.abc import Callable
from operator import itemgetter, setitem
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dgprune.jit.calling import COMPILED, Kernel, cells_of_arrays
lazy from dgprune.jit.internals.references import boxed

Array = NDArray[Any]

_MULTIPLIERS = (0x5851F42D4C957F2D, 0x2545F4914F6CDD1D)  # odd, with well-mixed bits


def _marked[Function: Callable[..., Any]](function: Function, **marks: Any) -> Function:
    vars(function).update(marks)
    return function


def _primitive[Function: Callable[..., Any]](function: Function) -> Function:
    """A function for use inside kernels, whose compiled form `internals.functions` gives."""
    return _marked(function, dgprune_primitive=True)


# Casts. numba compiles a function again for each literal or narrow argument type, and tests a signed index for being
# negative. As Python, NumPy's unsigned types would turn sums into floats.
signed = cast(Callable[[Any], int], np.int64)
flag = cast(Callable[[Any], bool], np.bool_)


@_primitive
def unsigned(value: Any) -> int:
    """An index below 2^32."""
    return signed(value)


@_primitive
def index(value: Any) -> int:
    """An index that may pass 2^32."""
    return signed(value)


@_primitive
def log(value: float) -> float:
    """Gives an infinity or NaN where math's own would raise."""
    return np.float64(math.log(value) if value > 0 else -math.inf if value == 0 else math.nan)


@_primitive
def exp(value: float) -> float:
    """Gives an infinity where math's own would raise."""
    try:
        return np.float64(math.exp(value))
    except OverflowError:
        return np.float64(math.inf)


@_primitive
def trailing_zeros(word: int) -> int:
    """The 0 bits below a word's lowest 1."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@_primitive
def prefetch(array: Array, place: int) -> None:
    """Ask the processor to fetch an element that will soon be read."""


@_primitive
def either[Value](condition: Any, if_true: Value, if_false: Value) -> Value:
    """A choice that the data makes, and that is therefore compiled without a branch, which would be mispredicted."""
    return if_true if condition else if_false


class Record(np.void):  # type: ignore[misc]
    """A row of a table, in Python. NumPy's own records take twenty times as long to find a field."""


def _field(name: str) -> property:
    return property(itemgetter(name), lambda row, value: setitem(row, name, value))


def record(**fields: Any) -> np.dtype[Any]:
    """The type of a table's rows, whose fields a kernel reads and writes by name, as in `table[i].rows += 1`."""
    for name in fields:
        setattr(Record, name, _field(name))
    return np.dtype((Record, np.dtype(list(fields.items()), align=True)))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A step in a kernel's hot path. A call would copy seven words for each array."""
    return _marked(function, dgprune_step="inlined")


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that kernels call."""
    return _marked(function, dgprune_step="helper")


def rare[Function: Callable[..., Any]](function: Function) -> Function:
    """A step that few rounds take. It is kept out of line, where it takes no registers from the loop that calls it."""
    return _marked(function, dgprune_step="rare")


def _called_from_python[Function: Callable[..., Any]](
    function: Function, work: Callable[..., float], nogil: bool
) -> Function:
    own = Kernel(function, work, nogil)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return own.call(*arguments)

    return cast(Function, _marked(call, kernel=own, dgprune_step="helper"))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls, as other kernels may.

    Its code is kept on disk under its qualified name, so closures that differ need different `__qualname__`s.
    """
    return _called_from_python(function, cells_of_arrays, nogil=True)


def sized_kernel[Function: Callable[..., Any]](work: Callable[..., float]) -> Callable[[Function], Function]:
    """A kernel whose arrays do not tell its size. `work` takes its arguments, and counts the cells that it visits."""
    return lambda function: _called_from_python(function, work, nogil=True)


def stepping_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel for `bind`, too short to be worth releasing the GIL for."""
    return _called_from_python(function, cells_of_arrays, nogil=False)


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


@stepping_kernel
def _fill(box: Any, contents: Any) -> None:
    box[0] = contents


def bind(step: Callable[..., float], contents: Any, *examples: Any) -> Bound:
    """Prepare a stepping kernel, which finds `contents` in `box[0]` and takes further arguments like `examples`.

    Unpacking a kernel's arrays costs more than a round, so single rounds have it done once, here.
    """
    if not COMPILED:
        return Bound(lambda *arguments: float(step(*arguments)), [contents], None)
    direct, box, room = boxed(vars(step)["kernel"].compiled, vars(_fill)["kernel"].compiled, contents, examples)
    return Bound(direct, box, (room, contents))
