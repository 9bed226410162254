"""One round at a time. Unpacking a kernel's arguments costs more than a round, so they are boxed once."""

from collections.abc import Callable
from typing import Any

import numba
from numba.experimental import structref

from dgprune.kernels.compiling import counted_kernel
from dgprune.kernels.expert_rounds import run_experts
from dgprune.kernels.graph_rounds import run_rounds


@structref.register
class _BoxType(numba.types.StructRef):  # type: ignore[misc]
    pass


class _Box(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Box, _BoxType, ["machine", "batch"])


@counted_kernel
def _box(machine: Any, batch: Any) -> Any:
    return _Box(machine, batch)


@counted_kernel
def graph_step(box: Any, outcome: int, peek: bool) -> Any:
    box.batch.outcomes[0] = outcome
    run_rounds(box.machine, box.batch, numba.int64(0), numba.int64(1), peek)
    return box.batch.p[0, 0]


@counted_kernel
def expert_step(box: Any, outcome: float, awake: int, peek: bool) -> Any:
    box.batch.outcomes[0] = outcome
    box.batch.starts[1] = awake
    run_experts(box.machine, box.batch, numba.int64(0), numba.int64(1), peek)
    return box.batch.p[0]


def bind(step: Any, machine: Any, batch: Any, *examples: Any) -> tuple[Callable[..., float], Any]:
    """The compiled step, without numba's dispatch on types, and the box to pass it."""
    box = _box(machine, batch)
    return step.compile(tuple(map(numba.typeof, (box, *examples)))), box
