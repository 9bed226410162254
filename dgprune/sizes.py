"""Sizes in bytes, as people write them."""

import re
from numbers import Real

from dgprune.errors import LimitError, quoted


def byte_count(size: int | str) -> int:
    """From a number of bytes, or from text such as 500M or 8G."""
    if isinstance(size, Real):
        return int(min(max(float(size), 0), 2**62))
    if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([MG])(?:i?B)?", str(size).strip(), re.IGNORECASE)):
        raise LimitError(f"write the memory limit as a size such as 500M or 8G, not {quoted(size)}")
    return int(float(found[1]) * (2**20 if found[2].upper() == "M" else 2**30))
