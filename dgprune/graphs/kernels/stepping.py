"""One round of a graph, for a caller in Python."""

from typing import Any

from dgprune.conditions.kernels.steps import work_out
from dgprune.graphs.kernels.lanes import run_stretch
from dgprune.jit.compiling import signed, stepping_kernel


@stepping_kernel
def graph_step(box: Any, outcome: int, mode: int) -> Any:
    """Run the one row of the boxed batch. Returns its forecast, if there are two symbols."""
    graph, state, path, batch = box[0]
    batch.outcomes[0] = outcome
    run_stretch(graph, state, path, batch, signed(0), signed(1), mode)
    return batch.p[0, 0] if len(batch.p) else 0.0


@stepping_kernel
def graph_step_with_history(box: Any, outcome: int, mode: int) -> Any:
    """The same for a row whose columns have to be worked out first."""
    (graph, state, path, batch), program, memory, rows = box[0]
    batch.outcomes[0], rows.schedule[0].mode = outcome, mode
    work_out(program, memory, rows)
    run_stretch(graph, state, path, batch, signed(0), signed(1), mode)
    return batch.p[0, 0] if len(batch.p) else 0.0
