"""Where compiled code is kept."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_COMPILED_SOURCES = ("jit/**/*.py", "specialists/*.py", "*/kernels/*.py", "experts/methods/*.py")


@cache
def code_folder() -> Path:
    """A folder named for all the compiled sources, since a kernel's code holds that of the steps that it calls."""
    package = Path(__file__).parent.parent
    sources = b"".join(path.read_bytes() for pattern in _COMPILED_SOURCES for path in sorted(package.glob(pattern)))
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("dgprune")) / f"{zlib.crc32(sources):08x}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def can_keep_code() -> bool:
    """Whether what is compiled now will be there for later runs."""
    return os.access(code_folder(), os.W_OK)


def code_file(function: Callable[..., Any], variant: str) -> Path:
    """The file for one variant of a kernel's code."""
    name = f"{function.__module__}.{function.__qualname__}".replace(".<locals>", "")
    return code_folder() / f"{name}-{variant}"


def has_kept_code(function: Callable[..., Any]) -> bool:
    """Whether any variant of a kernel has been compiled before."""
    return any(code_folder().glob(code_file(function, "*").name))
