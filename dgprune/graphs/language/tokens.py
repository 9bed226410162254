"""What the tokens of a .dg text mean, and the error that points at one."""

import json
import math
from dataclasses import dataclass

from lark import Token

from dgprune.conditions.spelling import Value
from dgprune.errors import DgpruneError, ModelError


@dataclass
class Mistake(Exception):
    """An error at a place in a text that the builder does not have."""

    position: int | None
    message: str
    kind: type[DgpruneError] = ModelError


def name_of(token: Token) -> str:
    """A name, without any backquotes."""
    return token[1:-1].replace("``", "`") if token.type == "QUOTED_NAME" else str(token)


def value_of(token: Token) -> Value:
    """A number, or a string without its quotes and escapes."""
    if token.type == "NUMBER":
        if math.isinf(number := float(token)):
            raise Mistake(token.start_pos, "this number is too large")
        return number
    try:
        return str(json.loads(token, strict=False).encode().decode())
    except ValueError:
        raise Mistake(token.start_pos, r"unknown escape in this string; write \\ for a backslash") from None


def whole(token: Token, low: int, high: int, message: str) -> int:
    """A whole number from `low` to `high`. Any other gets the message."""
    number = float(token)
    if not (low <= number <= high and number.is_integer()):
        raise Mistake(token.start_pos, message)
    return int(number)
