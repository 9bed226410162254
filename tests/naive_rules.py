"""Reads a printed rule as a test, by turning it into Python. Imports nothing from the package."""

import re
from decimal import Decimal


class Missing:
    """Every comparison with it is false."""

    def _false(self, *_):
        return False

    def _missing(self, *_):
        return self

    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __bool__ = _false
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _missing
    __hash__ = object.__hash__


class NoneOf:
    def __init__(self, values):
        self.values = values

    def __contains__(self, value):
        return value is not MISSING and value not in self.values


MISSING = Missing()


def as_python(rule):
    rule = re.sub(r"y\[-(\d+)\] at the start", lambda found: f"missing(y[-{int(found[1]) + 1}])", rule)
    rule = rule.replace("at the start", "missing(y[-1])")
    rule = re.sub(r"y\[-1\.\.-(\d+)\] is (\w+)", r'(context(\1) == "\2")', rule)
    rule = re.sub(r"(\w+)\[-(\d+)\]", r'earlier("\1", \2)', rule)
    return re.sub(r"not in (\{.*?\})", r"in NoneOf(\1)", rule) or "True"


def rounds_selected(rule, ys, rows, starts=(), warmup=0):
    """The numbers of the scored rounds in which a rule holds."""
    code, selected, past = compile(as_python(rule), rule, "eval"), [], []
    for number, (y, row) in enumerate(zip(ys, rows, strict=True)):
        past = [] if number in starts else past
        cells = {name: MISSING if value is None else value for name, value in row.items()}
        known = [each["y"] for each in past if each["y"] is not None]

        def earlier(name, lag, past=past, known=known):
            values = known if name == "y" else [each[name] for each in past]
            return values[-lag] if lag <= len(values) else MISSING

        names = {"earlier": earlier, "NoneOf": NoneOf, "missing": lambda value: value is MISSING, "t": len(past)}
        names["context"] = lambda length, known=known: "".join(map(str, known[::-1][:length]))
        if y is not None and len(past) >= warmup and eval(code, names | cells):
            selected.append(number)
        past.append(cells | {"y": y})
    return selected


def fewest_places(holds, threshold, values):
    """The fewest decimal places of a threshold, in [-2, 2], that gives each of the values the same answer."""
    for places in range(4):
        for step in range(-2 * 10**places, 2 * 10**places + 1):
            short = float(Decimal(step).scaleb(-places))
            if all(holds(value, short) == holds(value, threshold) for value in values):
                return places
    raise ValueError("the values are too close")
