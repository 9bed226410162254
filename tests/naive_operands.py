"""Operands by their definitions, in exact fractions. Imports nothing from the package.

An operand is a tuple: ("cell", name, lag), ("y", lag), ("t",), ("number", n), (sign, left, right), ("holds", test),
(window, operand, rows), ("since", test) or ("by", operand, column). A test is (comparator, left, right).
"""

import operator
from fractions import Fraction

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, "==": operator.eq, "!=": operator.ne}
WINDOWS = {"sum": lambda values: sum(map(Fraction, values)), "min": min, "max": max}
WINDOWS["mean"] = lambda values: WINDOWS["sum"](values) / len(values)


def text(piece):
    kind, *parts = piece
    if kind in ("cell", "y"):
        return (parts[0] if kind == "cell" else "y") + (f"[-{parts[-1]}]" if parts[-1] else "")
    if kind in ARITHMETIC or kind in COMPARATORS:
        return f"({text(parts[0])} {kind} {text(parts[1])})"
    if kind in WINDOWS:
        return f"{kind}({text(parts[0])}, {parts[1]})"
    if kind == "by":
        return f"{text(parts[0])} by {parts[1]}"
    return {"t": "t", "number": str(parts[:1])[1:-1]}.get(kind) or kind.replace("holds", "") + text(parts[0])


def in_own_row(piece):
    """The names that it reads in its own row."""
    kind, *parts = piece
    if kind in ("cell", "y"):
        return set() if parts[-1] else {parts[0] if kind == "cell" else "y"}
    if kind in WINDOWS or kind == "since":
        return set()
    return set().union(*(in_own_row(part) for part in parts if isinstance(part, tuple)))


class Table:
    """`arrived[i]` counts the rows whose outcomes, and `late` columns, are known when row i is forecast."""

    def __init__(self, rows, arrived, late, keys=()):
        self.rows, self.arrived, self.late, self.keys = rows, arrived, {"y", *late}, keys

    def before(self, row, keys, piece):
        """The rows of its own history that a lag or a window of `piece` sees."""
        read = in_own_row(piece)
        end = self.arrived[row] if read & self.late else row
        same = (i for i in range(end) if all(self.rows[i][key] == self.rows[row][key] for key in keys))
        return [i for i in same if "y" not in read or self.rows[i]["y"] is not None]

    def value(self, piece, row, keys=None):
        """A double, or None if it is missing."""
        (kind, *parts), keys = piece, self.keys if keys is None else keys
        if kind == "number":
            return parts[0]
        if kind == "by":
            return self.value(parts[0], row, (*keys, parts[1]))
        if kind == "holds":
            return self.value(parts[0], row, keys)
        if kind in ARITHMETIC or kind in COMPARATORS:
            left, right = (self.value(part, row, keys) for part in parts)
            if left is None or right is None or (kind == "/" and not right):
                return None
            return float((ARITHMETIC | COMPARATORS)[kind](left, right))
        if kind in ("cell", "y") and not parts[-1]:
            return self.rows[row][parts[0] if kind == "cell" else "y"]
        if any(self.rows[row][key] is None for key in keys):
            return None
        return self.from_history(kind, parts, row, keys)

    def from_history(self, kind, parts, row, keys):
        if kind == "t":
            return len(self.before(row, keys, ("t",)))
        if kind == "since":
            held = [i for i in self.before(row, keys, parts[0]) if self.value(parts[0], i, keys)]
            return sum(i >= held[-1] for i in self.before(row, keys, ("t",))) if held else None
        if kind in WINDOWS:
            values = [self.value(parts[0], i, keys) for i in self.before(row, keys, parts[0])[-parts[1] :]]
            present = [value for value in values if value is not None]
            return float(WINDOWS[kind](present)) if present else None
        unlagged = (kind, *parts[:-1], 0)
        earlier = self.before(row, keys, unlagged)
        return self.value(unlagged, earlier[-parts[-1]], keys) if parts[-1] <= len(earlier) else None


def arrivals(delay, rows):
    """For each row, how many outcomes have arrived before it is forecast."""
    if isinstance(delay, int):
        return [max(row - delay, 0) for row in range(len(rows))]
    days = [row[delay] for row in rows]
    return [days.index(day) for day in days]
