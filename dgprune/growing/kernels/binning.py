"""Round thresholds for an operand, and the bin of each of its values."""

import math

from dgprune.jit.compiling import Array, helper, index, kernel, signed

# Values that differ by less than this share of their size differ by rounding errors, as 0.1 + 0.2 and 0.3 do.
_SAME = 1e-12
_TINY, _HUGE = 1e-290, 1e290
_ROUNDEST = 1000


@helper
def _roundest(low: float, high: float) -> tuple[float, int]:
    """The roundest number from `low` to just below `high`, and how round: 2k for a multiple of 10^k, 1 more for 5s."""
    if low <= 0 < high:
        return 0.0, _ROUNDEST
    roundness = 2 * signed(math.floor(math.log10(max(abs(low), abs(high))))) + 2
    while True:
        place, step = roundness >> 1, 5.0 if roundness & 1 else 1.0
        power = math.pow(10.0, float(abs(place)))
        # Dividing by a power of ten gives the double nearest to a decimal. Multiplying by 0.1 does not.
        up, down = (power, 1.0) if place >= 0 else (1.0, power)
        multiple = math.floor(low * down / (step * up))
        for near in range(2):
            number = (multiple + near) * step * up / down
            if low <= number < high:
                return number, roundness
        roundness -= 1


@kernel
def round_thresholds(ordered: Array, shares: Array, thresholds: Array, roundness: Array) -> int:
    """Put a threshold between each two quantiles that differ, and return how many there are.

    `ordered` is a sorted sample with any NaN last, and the `shares` of the quantiles rise from 0 to 1.
    """
    present, count = len(ordered), 0
    while present and ordered[present - 1] != ordered[present - 1]:
        present -= 1
    if not present:
        return 0
    low = max(ordered[0], -_HUGE)
    for share in shares:
        high = min(ordered[signed(share * (present - 1) + 0.5)], _HUGE)
        if high - low > max(_SAME * max(abs(low), abs(high)), _TINY):
            thresholds[count], roundness[count] = _roundest(low, high)
            low, count = high, count + 1
    return count


@kernel
def fill_bins(values: Array, thresholds: Array, count: int, bins: Array) -> None:
    """A value's bin is how many of the `count` thresholds are below it, or count + 1 if it is missing.

    Infinities follow the thresholds, up to 256 in all.
    """
    # A search with a fixed number of steps has no branch to mispredict.
    if count < 4:
        for row in range(len(values)):
            value = values[row]
            below = signed(thresholds[0] < value) + signed(thresholds[1] < value) + signed(thresholds[2] < value)
            bins[row] = below if value == value else count + 1
        return
    for first in range(0, len(values), 512):
        last, step = min(first + 512, len(values)), 128
        for row in range(first, last):
            bins[index(row)] = 0
        while step:
            for row in range(first, last if step <= count else first):
                below = signed(bins[index(row)])
                bins[index(row)] = below + step * signed(thresholds[index(below + step - 1)] < values[index(row)])
            step >>= 1
        for row in range(first, last):
            bins[index(row)] = bins[index(row)] if values[index(row)] == values[index(row)] else count + 1
