"""How symbols are named."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real

from dgprune import limits
from dgprune.errors import LimitError, ModelError, quoted

BINARY = ("0", "1")
_MOST_DIGITS = 80


def symbol_text(value: object) -> str:
    """A value as text, such that 2, 2.0 and "2" are one symbol."""
    if isinstance(value, str):
        return value.strip() or str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < _MOST_DIGITS:
        whole, _, fraction = f"{value:f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").removesuffix(".") if value else "0"
    if isinstance(value, Real) and not isinstance(value, Integral):
        # A float32 stands for the decimal that it prints as.
        narrow = getattr(value, "itemsize", 8) < 8
        return repr(float(str(value) if narrow else value)).removesuffix(".0")
    return str(value)


def checked_alphabet(symbols: Iterable[object]) -> tuple[str, ...]:
    """The symbols as text. Refuses too few, too many, or one that comes twice."""
    alphabet = tuple(map(symbol_text, symbols))
    if len(alphabet) > limits.SYMBOLS:
        raise LimitError(f"an alphabet may have at most {limits.SYMBOLS} symbols, and this has {len(alphabet):,}")
    if len(alphabet) < 2 or "" in alphabet:
        raise ModelError("an alphabet needs at least two symbols, none of them empty")
    symbol, count = Counter(alphabet).most_common(1)[0]
    if count > 1:
        raise ModelError(f"the alphabet lists {quoted(symbol)} twice")
    return alphabet
