"""One round of a combination of experts, for a caller in Python."""

import math
from typing import Any

from dgprune.experts.kernels.rounds import run_experts
from dgprune.jit.compiling import signed, stepping_kernel


@stepping_kernel
def expert_step(box: Any, outcome: float, awake: int, low: float, high: float, peek: bool) -> Any:
    machine, batch = box[0]
    for cell in range(awake):
        if not low <= batch.advice[cell] <= high:
            return math.nan
    batch.outcomes[0], batch.starts[1] = outcome, awake
    run_experts(machine, batch, signed(0), signed(1), peek)
    return batch.p[0]
