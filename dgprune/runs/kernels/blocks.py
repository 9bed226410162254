"""Summing losses in a bounded number of equal blocks."""

from dgprune.jit.compiling import Array, index, kernel


@kernel
def add_to_blocks(losses: Array, sums: Array, rounds: int, shift: int) -> tuple[int, int]:
    """Add each loss but NaN to `sums`, which hold so many `rounds`, 2^`shift` to a block. Returns those two anew.

    When the blocks are full, each pair of them becomes one.
    """
    for loss in losses:
        if loss != loss:
            continue
        if rounds >> shift == len(sums):
            for block in range(len(sums)):
                sums[block] = sums[2 * block] + sums[2 * block + 1] if 2 * block < len(sums) else 0.0
            shift += 1
        sums[index(rounds >> shift)] += loss
        rounds += 1
    return rounds, shift
