"""The pieces that every text report shares."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

WIDTH = 100


def printable(text: str) -> str:
    """Users' names must not drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """A user's text, whole, in a form that can be wrapped."""
    return printable(text).replace("\n", " ")


def clipped(text: str, width: int) -> str:
    """A text on one line of at most `width`, with its middle left out if need be."""
    text = one_line(text)
    return text if len(text) <= width else f"{text[: width // 3]} ... {text[width // 3 + 5 - width :]}"


def some(names: Sequence[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(one_line, names[:most])) + rest


def count_text(count: int) -> str:
    """A whole number with commas or, if huge, as a power of ten."""
    return f"{count:,}" if count < 10**12 else f"10^{math.log10(count):.1f}"


def counted(count: int, noun: str) -> str:
    """A count and its noun: 1 round, 2 rounds."""
    return f"1 {noun}" if count == 1 else f"{count_text(count)} {noun}s"


def number_text(value: float | None) -> str:
    """A loss or a bound, or a dash for none."""
    if value is None:
        return "-"
    return f"{value:,.2f}" if value == 0 or 0.1 <= abs(value) < 1e12 else f"{value:.3g}"


def columns(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Lines of a table whose columns are right-aligned, but for those in `left`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (
        (c.ljust(w) if i in left else c.rjust(w) for i, (c, w) in enumerate(zip(row, widths, strict=True)))
        for row in rows
    )
    return ["  " + "   ".join(row).rstrip() for row in cells]


def paragraph(text: str) -> list[str]:
    """A text as lines that fit the screen."""
    return textwrap.wrap(printable(text), WIDTH, break_on_hyphens=False)


def loss_headings(loss_name: str) -> tuple[str, str]:
    """The headings over `loss_cells`."""
    return {"log": ("loss (nats)", "bits/symbol"), "square": ("square loss", "RMSE")}.get(
        loss_name, ("absolute loss", "mean")
    )


def loss_cells(loss_name: str, loss: float, rounds: int) -> tuple[str, str]:
    """A total loss, and what it comes to for one round."""
    if not rounds:
        return number_text(loss), "-"
    mean = loss / rounds
    scaled = mean / math.log(2) if loss_name == "log" else math.sqrt(mean) if loss_name == "square" else mean
    return number_text(loss), mean_text(scaled)


def mean_text(mean: float) -> str:
    """A figure for one round."""
    return f"{mean:,.4f}" if mean == 0 or 0.001 <= mean < 1e9 else f"{mean:.4g}"


def distribution_text(alphabet: Sequence[str], p: Any, most: int = 4) -> str:
    """A forecast, or the likeliest few symbols of one."""
    if isinstance(p, float):
        return f"P({one_line(alphabet[1])}) = {p:.4f}"
    likeliest = sorted(sorted(range(len(alphabet)), key=lambda symbol: -p[symbol])[:most])
    return "  ".join(f"{one_line(alphabet[symbol])}:{p[symbol]:.3f}" for symbol in likeliest)
