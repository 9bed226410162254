"""Non-negative numbers with a double's precision and no underflow.

A wide number (value, sunk) means value * 2^(-200 * sunk). In a pool it takes two slots, and a sunk number's
value is kept below 2^-400. A sum of stored values that reaches SAFE is therefore right without reading
any exponent, which is what makes exact weights cheap.
"""

import math

import numpy as np

from dgprune.jit.compiling import Array, helper, inlined, log, rare, signed

Wide = tuple[float, float]
Extremes = tuple[float, float]  # of some stored values: the least, and the most of a sunk one times its exponent
NO_EXTREMES = (1.0, 0.0)

SUNK = 1  # the slot of a stored number's exponent

STEP = 2.0**200
LOG_STEP = math.log(STEP)
SAFE = 2.0**-300
FLOOR = 2.0**-800
LEAST_LOOSE = 2.0**-200
_CEILING = 2.0**-400
_HALF_STEP = 2.0**100


@rare
def _near_one(value: float, sunk: float) -> Wide:
    while 0.0 < value < 1.0 / _HALF_STEP:
        value, sunk = value * STEP, sunk + 1.0
    while _HALF_STEP < value < math.inf:
        value, sunk = value / STEP, sunk - 1.0
    return value, sunk


@helper
def wide(value: float, sunk: float) -> Wide:
    """Bring the value near 1, where products cannot underflow."""
    return (value, sunk) if 1.0 / _HALF_STEP <= value <= _HALF_STEP else _near_one(value, sunk)


@helper
def times(a: Wide, b: Wide) -> Wide:
    """The product."""
    return wide(a[0] * b[0], a[1] + b[1])


@helper
def over(a: Wide, b: Wide) -> Wide:
    """The quotient."""
    return wide(a[0] / b[0], a[1] - b[1])


@helper
def plain(a: Wide) -> float:
    """The nearest double."""
    value, sunk = a
    if sunk > 5.0:
        return 0.0
    while sunk > 0.0:
        value, sunk = value / STEP, sunk - 1.0
    return value


@helper
def plus(a: Wide, b: Wide) -> Wide:
    """The sum."""
    if a[0] == 0.0 or (b[0] != 0.0 and b[1] < a[1]):
        a, b = b, a
    return wide(a[0] + plain((b[0], b[1] - a[1])), a[1])


@helper
def nats(a: Wide) -> float:
    """Minus the logarithm: the log loss of a probability."""
    return a[1] * LOG_STEP - log(a[0])


@helper
def load(pool: Array, at: int) -> Wide:
    """The number that is stored at an offset."""
    return wide(pool[at], pool[at + SUNK])


@helper
def store(pool: Array, at: int, a: Wide) -> None:
    """Store a number, as a plain double unless it is far below SAFE."""
    sunk = a[1] - 3.0 if a[1] > 3.0 and a[0] > 0.0 else 0.0
    pool[at] = plain((a[0], a[1] - sunk))
    pool[at + SUNK] = sunk


@rare
def _scale_widely(pool: Array, at: int, factor: Wide) -> None:
    store(pool, at, times(load(pool, at), wide(factor[0], factor[1])))


@inlined
def scale(pool: Array, at: int, factor: float) -> None:
    """Multiply a stored number by a double."""
    value = pool[at] * factor
    if value < FLOOR or value * pool[at + SUNK] > _CEILING:
        _scale_widely(pool, at, (factor, 0.0))
    else:
        pool[at] = value


@inlined
def scale_loosely(pool: Array, at: int, factor: float, extremes: Extremes) -> Extremes:
    """`scale`, without its tests, for a factor from LEAST_LOOSE to 2^200. The extremes tell whether to `tidy`."""
    value = pool[at] = pool[at] * factor
    (least, most), if_sunk = extremes, value * pool[at + SUNK]
    return least if least < value else value, most if most > if_sunk else if_sunk


@inlined
def is_untidy(extremes: Extremes) -> bool:
    """Whether any of the numbers that were scaled loosely needs to be tidied."""
    return extremes[0] < FLOOR or extremes[1] > _CEILING


@rare
def tidy(pool: Array, offsets: Array, count: int, slot: int) -> None:
    """Leave some numbers as `scale` would have."""
    for i in range(count):
        scale(pool, signed(offsets[i]) + slot, 1.0)


@inlined
def multiply(pool: Array, at: int, factor: Wide) -> None:
    """Multiply a stored number by a wide one."""
    if factor[1] == 0.0:
        scale(pool, at, factor[0])
    else:
        _scale_widely(pool, at, factor)


@rare
def _deposit_widely(pool: Array, at: int, source: int, factor: Wide) -> None:
    store(pool, at, plus(load(pool, at), times(load(pool, source), wide(factor[0], factor[1]))))


@inlined
def deposit(pool: Array, at: int, source: int, factor: Wide) -> None:
    """Add `factor` times the number at `source` to the number at `at`."""
    amount = pool[source] * factor[0]
    if amount >= FLOOR and pool[at + SUNK] + pool[source + SUNK] + factor[1] == 0.0:
        pool[at] += amount
    else:
        _deposit_widely(pool, at, source, factor)


def from_logs(logs: Array) -> Array:
    """Wide numbers, each in a row of two."""
    finite = np.isfinite(logs)
    sunk = np.round(np.where(finite, logs, 0.0) / -LOG_STEP) + 0.0
    return np.column_stack([np.exp(logs + sunk * LOG_STEP), sunk])


def stored_from_logs(logs: Array) -> Array:
    """The same as `store` would leave them."""
    values, sunk = from_logs(logs).T
    lifted = np.minimum(sunk, 3.0)
    return np.column_stack([values * STEP**-lifted, sunk - lifted])


def stored_nats(values: Array, sunk: Array) -> Array:
    """`nats` of stored numbers, from Python."""
    with np.errstate(divide="ignore"):
        losses: Array = sunk * LOG_STEP - np.log(values)
    return losses
