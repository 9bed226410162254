"""The rounds of any decision graph: route, forecast, update.

Each edge on a round's path is an awake specialist, which says what its head predicts (Freund, Schapire, Singer and
Warmuth 1997, section 4.2).
"""

import math

import numpy as np

from dgprune.graphs.kernels.contexts import (
    column_context,
    enter_sequence,
    outcome_context,
    packed,
    position_of,
    remember_outcome,
)
from dgprune.graphs.kernels.correcting import consult_with_baseline
from dgprune.graphs.kernels.counters import add_counts, count_of, observe, total_count
from dgprune.graphs.kernels.ctw import find_stops, mix_and_update
from dgprune.graphs.kernels.kneser_ney import consult_kneser_ney
from dgprune.graphs.kernels.layout import (
    AT_START,
    COUNTER,
    FIRST_ROOT,
    PACKED_BYTE,
    SUMMED_LOSS,
    Batch,
    Path,
    State,
    Tables,
    round_cells,
)
from dgprune.graphs.kernels.noting import note_mixed
from dgprune.graphs.kernels.plain_graph import learn_plain_round
from dgprune.graphs.kernels.routes import route_rows
from dgprune.graphs.kernels.styles import BYTE_TREES, CTW_TREE, FROM_STATUS, KNESER_NEY_TREE, LOOKUP_TREE
from dgprune.graphs.kernels.tries import branch_off, descend, drop_silent, shared_bits
from dgprune.jit.compiling import Array, exp, helper, index, inlined, signed, sized_kernel, unsigned
from dgprune.specialists.losses import loss_of
from dgprune.specialists.rounds import (
    ARRIVE,
    DEFER,
    LEARN,
    is_scored,
    move_on,
    moves_on,
    note_forecast,
    rows_in,
    score_log_loss,
    score_loss,
    teaches,
)
from dgprune.specialists.weights import (
    BAYES,
    apply_rule,
    find_shares,
    loss_under,
    mean_factor,
    predict_and_update,
    redraw,
)
from dgprune.specialists.wide import scale


@inlined
def _walk_graph(graph: Tables, path: Path, place: int) -> tuple[int, int]:
    """Wake the written edges on one of the routes. Returns their count, and the tree that comes next or -1."""
    count, number = signed(0), signed(0)
    for step in range(path.lengths[index(place)]):
        number = signed(path.routes[step, index(place)])
        row = graph.edges[unsigned(number)].row
        path.awake.offsets[unsigned(count)], path.edges[unsigned(count)] = row, number
        count += row != 0  # arithmetic, because the data decides this and a branch would be mispredicted
    return count, signed(graph.edges[unsigned(number)].tree)


@inlined
def _enter_in_journal(journal: Array, rows: Array, first: int, count: int) -> None:
    for i in range(first, count if len(journal) else first):
        journal[0] += 1
        journal[journal[0]] = rows[i]


@inlined
def _walk_tree(
    graph: Tables, state: State, path: Path, batch: Batch, row: int, number: int, written: int, grow: bool, peek: bool
) -> int:
    """Wake the chains of a generated tree too, and return the count of all that are awake.

    Unless the tree may `grow`, the rows of a new context last for this round only.
    """
    words, status, rows, bits = state.words, state.status[0], path.awake.offsets, path.bits
    used = status.used
    if graph.style == BYTE_TREES:
        number = (status.byte_so_far if graph.packed_column < 0 else packed(graph, batch, row, signed(PACKED_BYTE))) - 1
    tree, root, source = graph.trees[number], FIRST_ROOT + number, state.history
    key = outcome_context(status, tree, graph.padded)
    if tree.source != FROM_STATUS:
        source = words
        key = column_context(graph, state, tree, batch, row, peek)
    count, shared, used_with_context = written, signed(-1), status.used
    if words[root]:
        count = descend(words, root, tree.bits, source, key, rows, bits, written)
        _enter_in_journal(path.journal, rows, written, count)
        shared = min(shared_bits(words, signed(rows[count - 1]), tree.bits, source, key), key.bits)
        if bits[count - 1] == AT_START:
            shared = min(shared, signed(bits[count - 2]))  # a start leaf's context is its parent's
    if shared < tree.bits:
        count = branch_off(graph, state, tree, root, source, key, rows, bits, written, shared, grow)
        _enter_in_journal(path.journal, rows, written, count)
    if status.used == used_with_context:
        status.used = used  # a context of columns that is already in the tree need not be kept
    elif grow and tree.bits > 64 and tree.source == FROM_STATUS:
        status.history_needed = status.history_end
    if (tree.shift or tree.first_level) and graph.style != KNESER_NEY_TREE:
        count = drop_silent(tree, rows, bits, written, count)
    return count


@inlined
def _mix_distributions(graph: Tables, state: State, path: Path, written: int, count: int) -> float:
    """Add the weighted mean of the awake specialists' distributions to `path.forecast`, but for the smoothing.

    That is the same for every symbol, and is returned.
    """
    pool, awake, forecast, symbols = state.pool, path.awake, path.forecast, graph.symbols
    if graph.style == CTW_TREE:
        find_stops(pool, awake, count, graph.prior_at)
    else:
        find_shares(pool, awake, count, graph.prior_at)
    smoothing = 0.0
    for i in range(count):
        counter = signed(graph.edges[path.edges[i]].counter if i < written else awake.offsets[i] + COUNTER)
        if counter:
            factor = awake.shares[i] / (total_count(pool, counter, symbols) + graph.alpha * symbols)
            add_counts(pool, state.words, counter, symbols, factor, forecast)
            smoothing += factor * graph.alpha
        else:
            for symbol in range(symbols):
                forecast[symbol] += awake.shares[i] * graph.fixed[graph.edges[path.edges[i]].fixed, symbol]
    return smoothing


@inlined
def _consult(
    graph: Tables, state: State, path: Path, i: int, counter: int, symbols: int, outcome: int, learn: bool
) -> None:
    """Take down what a learning node says, and the chance that it gives `outcome` unless that is -1."""
    pool, awake, alpha = state.pool, path.awake, graph.alpha
    inverse = 1.0 / (total_count(pool, counter, symbols) + alpha * symbols)
    awake.says[i] = (pool[counter + 1] + alpha) * inverse if symbols == 2 else 1.0
    if learn:
        seen = observe(pool, state.words, state.status, counter, symbols, outcome, graph.discount)
        awake.factors[i] = (seen + alpha) * inverse
    elif outcome >= 0:
        awake.factors[i] = (count_of(pool, state.words, counter, symbols, outcome) + alpha) * inverse


@inlined
def _consult_path(
    graph: Tables, state: State, path: Path, written: int, count: int, symbols: int, outcome: int, mode: int
) -> None:
    """Consult the head of each awake edge. As the mode says, teach it, and add to the edge's loss and tally."""
    pool, awake, learn = state.pool, path.awake, outcome >= 0 and teaches(mode)
    # With a baseline or Kneser-Ney, the heads have been consulted and taught already.
    if path.baseline is None and graph.style != KNESER_NEY_TREE:
        for i in range(written):
            edge = graph.edges[unsigned(path.edges[i])]
            if edge.counter:
                _consult(graph, state, path, i, signed(edge.counter), symbols, outcome, learn)
            else:
                awake.says[i] = graph.fixed[edge.fixed, 1]
                awake.factors[i] = graph.fixed[edge.fixed, outcome]
        for place in range(written, count):
            i = signed(unsigned(place))
            _consult(graph, state, path, i, signed(awake.offsets[i]) + COUNTER, symbols, outcome, learn)
    if graph.loss_at and outcome >= 0 and mode in (LEARN, DEFER):
        for i in range(count):
            row = signed(awake.offsets[i])
            loss_at = row + unsigned(graph.loss_at)
            if graph.rule == BAYES:
                scale(pool, loss_at, awake.factors[i])
            else:
                pool[loss_at + SUMMED_LOSS] += loss_of(loss_under(graph.rule), awake.says[i], np.float64(outcome))
            observe(pool, state.words, state.status, row + unsigned(graph.tally_at), symbols, outcome, 1.0)


@inlined
def _go_by(graph: Tables, state: State, batch: Batch, row: int) -> None:
    if batch.outcomes[index(row)] >= 0 and graph.position_column < 0:
        remember_outcome(state.history, state.status[0], graph.symbol_bits, signed(batch.outcomes[index(row)]))
    move_on(state.progress)


@helper
def run_any_rounds(graph: Tables, state: State, path: Path, batch: Batch, first: int, last: int, mode: int) -> None:
    """Run rows `first` to `last` in one mode. The caller has made room in the pool and the history."""
    pool, status, progress, awake = state.pool, state.status[0], state.progress, path.awake
    symbols, prior_at, rows = graph.symbols, graph.prior_at, awake.offsets
    log_loss, peek = graph.rule == BAYES, not moves_on(mode)
    wants_p, wants_losses = len(batch.p) > 0 and mode != ARRIVE, len(batch.losses) > 0 and mode != ARRIVE
    may_be_plain = mode == LEARN and symbols == 2 and log_loss and path.baseline is None and len(graph.edges) > 1
    next_sequence = routed_from = routed_to = first
    for row in range(first, last):
        if row == next_sequence:
            next_sequence = enter_sequence(state.status, progress, batch.starts, row, last)
        if row == routed_to:
            routed_from, routed_to = row, min(row + len(path.lengths), next_sequence)
            route_rows(graph, state, path, batch, routed_from, routed_to, mode)
        used = status.used
        scored = is_scored(position_of(graph, state, batch, row), mode, batch.outcomes[row] >= 0, graph.warmup)
        outcome = signed(batch.outcomes[row]) if scored else signed(-1)
        if scored and may_be_plain and learn_plain_round(graph, state, path, batch, row, row - routed_from):
            _go_by(graph, state, batch, row)
            continue
        learn = scored and teaches(mode)
        grow = (learn or (scored and mode == DEFER)) and not status.full

        written, tree = _walk_graph(graph, path, row - routed_from)
        count = _walk_tree(graph, state, path, batch, row, tree, written, grow, peek) if tree >= 0 else written

        noted = scored and not peek and progress.counts[0].noted > 0
        notes_all = noted and symbols > 2 and graph.notes_forecasts != 0
        mixes, smoothing = notes_all or (symbols > 2 and wants_p), 0.0
        consult_with_baseline(graph, state, path, path.baseline, batch, row, written, count, outcome, mode, mixes)
        if graph.style == KNESER_NEY_TREE:
            smoothing, count = consult_kneser_ney(graph, state, path, count, outcome, learn, mixes), signed(1)
        elif mixes and path.baseline is None:
            smoothing = _mix_distributions(graph, state, path, written, count)
        if mixes:
            for symbol in range(symbols if wants_p else 0):
                batch.p[row, symbol] = path.forecast[symbol] + smoothing
                if not notes_all:
                    path.forecast[symbol] = 0.0
            if notes_all:
                note_mixed(graph, state, path, written, count, smoothing, outcome)

        lead = pool[rows[0] + COUNTER + 1] - pool[rows[0] + COUNTER] if graph.style == LOOKUP_TREE else 0.0
        if symbols == 2:
            # A constant lets the compiler strip the loops bare.
            _consult_path(graph, state, path, written, count, signed(2), outcome, mode)
        else:
            _consult_path(graph, state, path, written, count, symbols, outcome, mode)
        if graph.style == LOOKUP_TREE:
            # A context's two specialists differ in weight by e^eta for each step of the lead of ones over zeros.
            awake.says[0] = 1.0 / (1.0 + exp(-graph.eta * lead))

        ruled = 0.0
        if not log_loss:
            ruled = apply_rule(pool, awake, count, prior_at, graph.rule, graph.eta, np.float64(outcome))
        if graph.style == CTW_TREE:
            forecast, given = mix_and_update(pool, awake, count, prior_at, scored, learn)
            chance = (given, 0.0)
        else:
            forecast, chance = predict_and_update(pool, awake, count, prior_at, learn)
            if scored and not learn:
                chance = mean_factor(pool, awake, count, prior_at)
        if not log_loss:
            forecast = ruled
        if learn and graph.share and chance[0]:
            redraw(pool, rows[:count], rows[:count], prior_at, graph.share)
        if not grow:
            status.used = used

        loss = math.nan
        if noted and not notes_all:
            note_forecast(progress, forecast, float(outcome))
        if scored and not peek:
            if log_loss:
                loss = score_log_loss(progress, chance, wants_losses)
            else:
                loss = score_loss(progress, loss_of(loss_under(graph.rule), forecast, np.float64(outcome)))
        if symbols == 2 and wants_p:
            batch.p[row, 0] = forecast
        if wants_losses:
            batch.losses[row] = loss
        if not peek:
            _go_by(graph, state, batch, row)


@sized_kernel(lambda graph, state, path, batch, schedule: rows_in(schedule) * round_cells(graph, path))
def run_schedule(graph: Tables, state: State, path: Path, batch: Batch, schedule: Array) -> None:
    """The same for each stretch of a schedule."""
    for stretch in schedule:
        run_any_rounds(graph, state, path, batch, stretch.first, stretch.last, stretch.mode)
