"""One round of a graph, for a caller in Python."""

from typing import Any

from dgprune.graphs.kernels.rounds import run_rounds
from dgprune.jit.compiling import signed, stepping_kernel


@stepping_kernel
def graph_step(box: Any, outcome: int, peek: bool) -> Any:
    machine, batch = box[0]
    batch.outcomes[0] = outcome
    run_rounds(machine, batch, signed(0), signed(1), peek)
    return batch.p[0, 0]
