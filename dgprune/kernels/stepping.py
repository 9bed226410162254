"""One round at a time. Unpacking a kernel's arguments costs more than a round, so that is done once, into a box."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import NativeValue, models, register_model, unbox

from dgprune.kernels.compiling import signed, stepping_kernel
from dgprune.kernels.expert_rounds import run_experts
from dgprune.kernels.graph_rounds import run_rounds

# An array takes nine words at most, and a machine and its batch hold under fifty arrays and numbers.
_BOX_WORDS = 1024


class _Box(numba.types.CPointer):  # type: ignore[misc]
    """A pointer that Python passes as an integer."""


register_model(_Box)(models.PointerModel)


@unbox(_Box)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind)))


@stepping_kernel
def _fill(box: Any, contents: Any) -> None:
    box[0] = contents


@stepping_kernel
def graph_step(box: Any, outcome: int, peek: bool) -> Any:
    machine, batch = box[0]
    batch.outcomes[0] = outcome
    run_rounds(machine, batch, signed(0), signed(1), peek)
    return batch.p[0, 0]


@stepping_kernel
def expert_step(box: Any, outcome: float, awake: int, low: float, high: float, peek: bool) -> Any:
    machine, batch = box[0]
    for cell in range(awake):
        if not low <= batch.advice[cell] <= high:
            return math.nan
    batch.outcomes[0], batch.starts[1] = outcome, awake
    run_experts(machine, batch, signed(0), signed(1), peek)
    return batch.p[0]


class Bound(NamedTuple):
    step: Callable[..., float]  # compiled, and called without numba's dispatch on types
    box: int
    owners: object  # the box is valid as long as these live


def bind(step: Any, machine: Any, batch: Any, *examples: Any) -> Bound:
    contents, room = (machine, batch), np.zeros(_BOX_WORDS, np.int64)
    kind = numba.typeof(contents)
    _fill.compile((_Box(kind), kind))(room.ctypes.data, contents)  # type: ignore[attr-defined]
    return Bound(step.compile((_Box(kind), *map(numba.typeof, examples))), room.ctypes.data, (room, contents))
