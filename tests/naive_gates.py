"""The gated blend of auto for bytes, from its definition in docs/method.md."""

from collections import defaultdict

import numpy as np


def gates_after(bits, surprises):
    """What each gate says after a sequence's bits so far, given whether each was a surprise."""
    whole = len(bits) - len(bits) % 8
    calm = [*reversed(surprises), True].index(True)
    in_bytes = [any(surprises[max(start, 0) : max(start + 8, 0)]) for start in range(whole - 40, whole + 1, 8)]
    return [
        ("byte so far", *bits[whole:]),
        ("last byte", *(bits[whole - 8 : whole] if whole else [0] * 8)),
        ("calm", min(calm, 255) // 4),
        ("surprises", *in_bytes, len(bits) % 8),
    ]


def blended(forecasts, ys, groups):
    """`forecasts` has a row for each round, and a column for each member."""
    members = forecasts.shape[1]
    exponents, offsets = np.full(members, 1 / members), defaultdict(lambda: np.zeros(members + 1))
    histories, blends = defaultdict(lambda: ([], [])), []
    for t, (said, y, group) in enumerate(zip(forecasts, ys, groups, strict=True)):
        bits, surprises = histories[group]
        inputs, gates = np.append(np.log((said + 1e-12) / (1 - said + 1e-12)), 1), gates_after(bits, surprises)
        p = 1 / (1 + np.exp(-(np.append(exponents, 0) + sum(offsets[gate] for gate in gates)) @ inputs))
        blends.append(p)
        exponents = exponents + (0.001 + 0.2 / np.sqrt(t + 30)) * (y - p) * inputs[:-1]
        for gate in gates:
            offsets[gate] += 0.003 * (y - p) * inputs
        bits.append(y)
        surprises.append(abs(y - p) > 0.35)
    return np.array(blends)
