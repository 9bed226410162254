"""One round at a time. Unpacking a kernel's arguments costs more than a round, so they are boxed once."""

import math
from collections.abc import Callable
from typing import Any

import numba
from numba.experimental import structref
from numba.extending import intrinsic

from dgprune.kernels.compiling import counted_kernel
from dgprune.kernels.expert_rounds import run_experts
from dgprune.kernels.graph_rounds import run_rounds


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class _Box(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Box, _BoxType, ["machine", "batch"])


@intrinsic  # type: ignore[untyped-decorator]
def _borrowed(typing_context: Any, value: Any) -> Any:
    """Nested tuples of arrays without their owners, so that reading the box counts no references."""

    def strip(context: Any, builder: Any, kind: Any, part: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, part)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for place, inner in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
            part = builder.insert_value(part, strip(context, builder, inner, builder.extract_value(part, place)), place)
        return part

    return value(value), lambda context, builder, signature, arguments: strip(context, builder, value, arguments[0])


@counted_kernel
def _box(machine: Any, batch: Any) -> Any:
    return _Box(_borrowed(machine), _borrowed(batch))


@counted_kernel
def graph_step(box: Any, outcome: int, peek: bool) -> Any:
    box.batch.outcomes[0] = outcome
    run_rounds(box.machine, box.batch, numba.int64(0), numba.int64(1), peek)
    return box.batch.p[0, 0]


@counted_kernel
def expert_step(box: Any, outcome: float, awake: int, low: float, high: float, peek: bool) -> Any:
    for cell in range(awake):
        if not low <= box.batch.advice[cell] <= high:
            return math.nan
    box.batch.outcomes[0] = outcome
    box.batch.starts[1] = awake
    run_experts(box.machine, box.batch, numba.int64(0), numba.int64(1), peek)
    return box.batch.p[0]


def bind(step: Any, machine: Any, batch: Any, *examples: Any) -> tuple[Callable[..., float], Any]:
    """The compiled step, without numba's dispatch on types, and the box to pass it."""
    box = _box(machine, batch)
    box.owners = machine, batch
    return step.compile(tuple(map(numba.typeof, (box, *examples)))), box
