"""Summing losses in the order of their rounds, so that no total depends on where a block ends."""

from dgprune.jit.compiling import Array, kernel, record

TOTAL = record(
    rounds="i8",  # that were scored
    loss="f8",
    unseen="i8",
    worst_loss="f8",
    worst_row="i8",  # within the block, or -1 if it is not there
    worst_position="i8",
)


@kernel
def add_up(losses: Array, is_unseen: Array, positions: Array, begins: Array, totals: Array) -> None:
    """Add a block to `totals`. The first takes the rows before begins[0], and each later one those from the next on."""
    first = 0
    for number in range(len(totals)):
        total, last = totals[number], begins[number] if number < len(begins) else len(losses)
        for row in range(first, last):
            loss = losses[row]
            if loss != loss:
                continue
            if not total.rounds or loss > total.worst_loss:
                total.worst_loss, total.worst_row, total.worst_position = loss, row, positions[row]
            total.rounds += 1
            total.loss += loss
            total.unseen += is_unseen[row]
        first = last
