"""A forest's rounds."""

from typing import Any

from dgprune.conditions.kernels.steps import work_out
from dgprune.forests.kernels.inputs import keep_inputs, read_inputs
from dgprune.forests.kernels.layout import (
    DEPTH,
    FIRST_MEAN,
    LAYERS,
    OUTPUTS,
    PATH,
    RECENT,
    REGRESSION,
    Work,
    base_of,
)
from dgprune.forests.kernels.regression import enter_values, learn_regression, regress
from dgprune.forests.kernels.splitting import try_to_split
from dgprune.forests.kernels.trees import edge_of, find_paths, mix, run_tree
from dgprune.forests.kernels.waking import wake_sources
from dgprune.jit.compiling import Array, helper, index, log, signed, sized_kernel, stepping_kernel
from dgprune.specialists.blending import blend, first_free, learn_blend, symbols_in
from dgprune.specialists.rounds import ARRIVE, is_scored, moves_on, rows_in, teaches


@helper
def _run_layer(work: Work, layer: int, outcome: int) -> None:
    settings, state, scratch, awake, many = work.settings, work.state, work.scratch, work.awake, work.many
    learned, symbols, mean = state.status[0].learned, symbols_in(many), FIRST_MEAN + layer
    base, slot = base_of(layer), index(learned % RECENT)
    for symbol in range(symbols):
        scratch.said[mean, symbol] = 0.0
        if outcome >= 0:
            state.bases[layer, slot, symbol] = scratch.said[base, symbol]
    for tree in range(layer * settings.trees, (layer + 1) * settings.trees):
        run_tree(settings, state, scratch, awake, tree, base, outcome, many)
        for symbol in range(symbols):
            scratch.said[mean, symbol] += scratch.tree_said[index(tree), symbol] / settings.trees
        if outcome >= 0 and scratch.leaves[index(tree)] % PATH < DEPTH:
            node = signed(scratch.paths[index(scratch.leaves[index(tree)])])
            leaf = state.nodes[index(node)]
            is_recent = leaf.latest >= 0 and learned - leaf.latest < RECENT
            state.gaps[index(tree), slot] = learned - leaf.latest if is_recent else 0
            leaf.latest, leaf.rounds = learned, leaf.rounds - 1
            if leaf.rounds <= 0:
                try_to_split(work, tree, node)


@helper
def _run_round(work: Work, row: int, mode: int) -> None:
    settings, state, scratch, awake, many = work.settings, work.state, work.scratch, work.awake, work.many
    batch = work.batch
    status, symbols, trees = state.status[0], symbols_in(many), len(state.trees)
    outcome, position = signed(batch.outcomes[row]), signed(batch.columns[batch.positions, row])
    if not (teaches(mode) and is_scored(position, mode, outcome >= 0, batch.warmup)):
        outcome = -1
    read_inputs(state, scratch, batch, row)
    find_paths(state, scratch, symbols)
    regress(state, scratch, many)
    if outcome >= 0:
        state.outcomes[status.learned % RECENT] = outcome
        keep_inputs(state, scratch)
    for layer in range(LAYERS):
        _run_layer(work, layer, outcome)
    for output in range(OUTPUTS):
        said = scratch.said[REGRESSION + output]
        for symbol in range(1, symbols):
            scratch.logs[output, symbol] = log(said[symbol] / said[0])
    exponents, blended = state.exponents, scratch.tree_said[trees]
    blend(exponents, scratch.logs, signed(OUTPUTS), many, blended)
    # Bayes's rule over the blend and all the trees is what gives the forest a bound.
    for place in range(trees + 1):
        awake.offsets[place] = edge_of(len(state.nodes) + place, symbols)
    mix(state.pool, awake, trees + 1, scratch.tree_said, outcome, scratch.node_said[0])
    if mode != ARRIVE:
        for symbol in range(first_free(many), symbols):
            batch.p[row, symbol - first_free(many)] = scratch.node_said[0, symbol]
    if outcome >= 0:
        logs, drift = scratch.logs, settings.blend_drift
        learn_blend(exponents, state.covariance, logs, signed(OUTPUTS), many, blended, outcome, drift, scratch.vectors)
        enter_values(settings, state, scratch, batch, row, symbols)
        learn_regression(settings, state, scratch, outcome, many)
        wake_sources(settings, state, scratch, batch, row, many)
        status.learned += 1
    status.rows += moves_on(mode)


@sized_kernel(lambda work, schedule: rows_in(schedule) * (2000 + 20 * len(work.batch.columns)))
def run_schedule(work: Work, schedule: Array) -> None:
    """Run each stretch of a schedule."""
    for stretch in schedule:
        for row in range(stretch.first, stretch.last):
            _run_round(work, row, stretch.mode)


@stepping_kernel
def forest_step(box: Any, outcome: int, mode: int) -> Any:
    """Work out the columns of the one row of the boxed batch, and run it. Returns the first of its forecast."""
    work, program, memory, rows = box[0]
    rows.outcomes[0], rows.schedule[0].mode = outcome, mode
    work_out(program, memory, rows)
    _run_round(work, signed(0), mode)
    return work.batch.p[0, 0]
