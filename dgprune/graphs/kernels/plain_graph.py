"""A short cut for the commonest round of a written graph: learned, of two symbols, under log loss, and with no tree.

It does the arithmetic of any other round in two loops in place of five, and gives the same bits.
"""

from dgprune.graphs.kernels.counters import observe
from dgprune.graphs.kernels.layout import Batch, Path, State, Tables
from dgprune.jit.compiling import index, inlined, signed, unsigned
from dgprune.specialists.rounds import note_forecast, score_log_loss
from dgprune.specialists.weights import gain, redraw
from dgprune.specialists.wide import LEAST_LOOSE, NO_EXTREMES, SAFE, is_untidy, scale_loosely, tidy


@inlined
def learn_plain_round(graph: Tables, state: State, path: Path, batch: Batch, row: int, place: int) -> bool:
    """Forecast, score and learn the row whose route is at `place`. False, with nothing changed, if it is not plain."""
    pool, alpha, rows, factors = state.pool, graph.alpha, path.awake.offsets, path.awake.factors
    outcome, length = signed(batch.outcomes[index(row)]) & 1, path.lengths[index(place)]
    if graph.edges[unsigned(path.routes[unsigned(length - 1), index(place)])].tree >= 0:
        return False
    count, total, said, kept = signed(0), 0.0, 0.0, 0.0
    for step in range(length):
        edge = graph.edges[unsigned(path.routes[step, index(place)])]
        at, counter = signed(edge.row), signed(edge.counter)
        if not at:
            continue
        if counter:
            inverse = 1.0 / (pool[counter] + pool[counter + 1] + alpha * 2)
            says, factor = (pool[counter + 1] + alpha) * inverse, (pool[counter + outcome] + alpha) * inverse
        else:
            says, factor = graph.fixed[edge.fixed, 1], graph.fixed[edge.fixed, outcome]
            if factor < LEAST_LOOSE:
                return False
        rows[index(count)], path.counters[index(count)], factors[index(count)] = at, counter, factor
        count, total, said, kept = count + 1, total + pool[at], said + pool[at] * says, kept + pool[at] * factor
    if said < SAFE or kept < SAFE:
        return False

    extremes, two, loss_at = NO_EXTREMES, signed(2), unsigned(graph.loss_at)
    for i in range(count):
        at, counter = signed(rows[i]), signed(path.counters[i])
        if counter:
            observe(pool, state.words, state.status, counter, two, outcome, graph.discount)
        extremes = scale_loosely(pool, at, gain(factors[i], total, kept), extremes)
        if loss_at:
            extremes = scale_loosely(pool, at + loss_at, factors[i], extremes)
            observe(pool, state.words, state.status, at + graph.tally_at, two, outcome, 1.0)
    if is_untidy(extremes):
        tidy(pool, rows, count, signed(0))
        tidy(pool, rows, count, signed(loss_at))
    if graph.share:
        redraw(pool, rows[:count], rows[:count], graph.prior_at, graph.share)

    note_forecast(state.progress, said / total, float(outcome))
    loss = score_log_loss(state.progress, (kept / total, 0.0), len(batch.losses) > 0)
    if len(batch.p):
        batch.p[index(row), 0] = said / total
    if len(batch.losses):
        batch.losses[index(row)] = loss
    return True
