"""Names and values as a .dg file spells them."""

import json
import re

from dgprune.errors import ModelError, quoted

Value = float | str

_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_KEYWORDS = {"not", "and", "or", "in", "if", "then", "else", "match"}


def name_text(name: str, reserved: tuple[str, ...] = ()) -> str:
    """A name, in backquotes unless it is a plain word that is neither a keyword nor `reserved`."""
    if _PLAIN_NAME.fullmatch(name) and name not in _KEYWORDS and name not in reserved:
        return name
    if not name or "\n" in name or "\r" in name:
        raise ModelError(f"the name {quoted(name)} is empty or holds a line end, so a .dg file cannot hold it")
    return f"`{name.replace('`', '``')}`"


def value_text(value: Value) -> str:
    """A number, or a string in quotes."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(float(value)).removesuffix(".0")
